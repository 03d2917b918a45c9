"""`grader explain`: a worked derivation of backpropagation, beside a submission's values."""
