"""`grader debug`: repeating the smallest failing call of a submission in a debugger."""
