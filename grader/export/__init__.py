"""Export autograders for other platforms. Each includes a wheel of the running grader."""
