"""`check_gradient`, `assert_gradient` and `check_layer`."""

import copy
import operator
from collections.abc import Callable
from typing import Any

from grader.gradcheck.check import check_problem
from grader.gradcheck.problem import Problem, open_problem
from grader.gradcheck.result import GradientCheck

# A right gradient does not need the tracer.
lazy from grader.checker.explanation import explain_fault
lazy from grader.checker.search import find_fault
lazy from grader.gradcheck.layer import LAYER_NAMES, LayerFunction


def check_gradient(
    f: Callable[..., Any],
    grad: Any,
    x: Any,
    *,
    args: Any = (),
    points: int = 1,
    seed: int = 0,
    locate: bool = True,
    batched: bool = False,
) -> GradientCheck:
    """Check every entry of a gradient against finite differences of f, in a few dozen calls.

    Args:
        f: takes an argument with the structure of x and returns one real number. At points other
            than x it may raise an exception or return NaN to reject a point outside its domain.
        grad: a function that takes the same argument and returns the gradient, with the structure
            of x; or that gradient at x; or True if f returns the pair (value, gradient). It may
            have keys such as "dW" for "W", and may omit keys.
        x: a number, an array or tensor, or nested containers, dataclasses and model objects of
            these. It is left as it was.
        args: further arguments of f and grad.
        points: the number of points to check: x, and random points near it.
        seed: seeds the random directions. The same seed gives the same result.
        locate: whether to search for the wrong entries and the wrong line of a wrong gradient.
        batched: whether f takes a list of arguments and returns a list of results, which saves
            round trips to a remote f. It must then return NaN outside its domain, and not raise.

    Returns:
        A result that is true only if its verdict is "right".

    Raises:
        TypeError, ValueError: x does not consist of finite real numbers, or f does not return one
            number. An exception that f or grad raises at x propagates.
    """
    with open_problem(f, grad, x, args, batched) as problem:
        return _run_check(problem, points, seed, locate)


def assert_gradient(
    f: Callable[..., Any], grad: Any, x: Any, *, args: Any = (), points: int = 1, seed: int = 0
) -> GradientCheck:
    """Call `check_gradient`, and raise AssertionError unless the verdict is "right"."""
    __tracebackhide__ = True  # pytest omits this frame from its tracebacks
    result = check_gradient(f, grad, x, args=args, points=points, seed=seed)
    if not result:
        raise AssertionError(f"{result} (seed {seed})")
    return result


def check_layer(
    layer: Any, /, *arguments: Any, points: int = 1, seed: int = 0, locate: bool = True
) -> GradientCheck:
    """Check the backward pass of an array-valued function, through a vector-Jacobian product.

        check_layer(forward, backward, *inputs)
        check_layer(layer, *inputs)

    `forward(*inputs)` returns `out` or `(out, cache)`. `backward(dout, cache)` returns a gradient
    for each floating-point array among the inputs, in order. `layer` is an object with those two
    methods, a `torch.autograd.Function` or a `jax.custom_vjp`. The gradients that an object stores,
    such as `self.dW`, are checked too. The inputs and the object are left as they were.

    `points`, `seed`, `locate` and the result are as for `check_gradient`.
    """
    function = LayerFunction(layer, arguments, operator.index(seed))
    with open_problem(function.compute_value, function.compute_gradient, function.x) as problem:
        problem.names, problem.may_use_stale_cache = LAYER_NAMES, False
        return _run_check(problem, points, seed, locate)


def _run_check(problem: Problem, point_count: int, seed: int, locate: bool) -> GradientCheck:
    result, sample = check_problem(problem, point_count, seed, locate)
    is_traceable = problem.has_gradient_function and not problem.is_batched
    if result.verdict != "wrong" or not (locate and is_traceable and sample):
        return result
    if fault := find_fault(problem, sample, result):
        message = f"{result}\n\n{explain_fault(fault, result.factor)}"
        result = copy.replace(
            result, message=message, file=fault.statement.filename, line=fault.line
        )
    problem.return_to_x()
    return copy.replace(result, evaluations=problem.evaluation_count)
