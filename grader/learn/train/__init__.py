"""`grader train`: training the digit classifier with a submission, and the resulting page."""
