"""Recording the values that a function computes, with the line and the inputs of each."""
