"""Load a learner's files as a `Program` whose functions can be called. Runs inside the worker."""
