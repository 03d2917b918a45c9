"""The public gradient checkers: the numerics of `grader.gradcheck`, and the wrong line."""

from grader.checker.api import assert_gradient, check_gradient, check_layer

__all__ = ["assert_gradient", "check_gradient", "check_layer"]
