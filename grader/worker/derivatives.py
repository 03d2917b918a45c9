"""Corrupts what computes derivatives for the learner's code, to see whether its gradient changes.

A gradient from backpropagation stays the same, even if the code also runs a gradient check.
"""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import reduce
from types import CodeType
from typing import Any, NamedTuple

from grader.arrays import map_leaves
from grader.load.python.source_map import SourceMap
from grader.trace.rewriting import find_functions, replace_code
from grader.worker.protocol import AUTODIFF, COMPLEX_STEP, FINITE_DIFFERENCES


def _double_leaves(value: Any) -> Any:
    return map_leaves(lambda leaf: None if leaf is None else 2 * leaf, value)


def _double_derivative_field(result: Any) -> Any:
    if "df" in result:  # SciPy's root finders share the loop that returns this.
        result["df"] = 2 * result["df"]
    return result


class _Hook(NamedTuple):
    """A library's internal function, through which its public ones pass under any name."""

    module: str
    attribute: str  # may be dotted
    seed_index: int | None = None  # of the argument in which the derivative is linear
    double_result: Callable[[Any], Any] = _double_leaves  # used if there is no such argument


_HOOKS = {
    AUTODIFF: (
        _Hook("autograd.core", "backward_pass", 0),
        _Hook("autograd.core", "JVPNode.initialize_root", 1),
        _Hook("jax._src.interpreters.ad", "backward_pass3", 4),
        _Hook("jax._src.api", "_jvp", 2),
        _Hook("torch.autograd", "_engine_run_backward", 1),
        _Hook("tensorflow.python.eager.imperative_grad", "imperative_grad"),
    ),
    FINITE_DIFFERENCES: (
        _Hook("numdifftools.core", "Derivative.__call__"),
        _Hook("scipy.optimize._numdiff", "_dense_difference"),
        _Hook("scipy._lib._elementwise_iterative_method", "_loop", None, _double_derivative_field),
    ),
}


def corrupt_derivatives(program: object, method: str) -> AbstractContextManager[None] | None:
    """Return a context in which `method` gives wrong derivatives, or None if it is not in use."""
    if method == COMPLEX_STEP:
        if isinstance(program, SourceMap) and any(map(_mentions_imag, program.sources.values())):
            return replace_code(find_functions(program.has_code_file), _replace_imaginary_part)
        return None
    hooks = [hook for hook in _HOOKS[method] if hook.module in sys.modules]
    return _install_hooks(hooks) if hooks else None


def _mentions_imag(source: str) -> bool:
    """The word "image" does not count."""
    return "imag" in source and bool(re.search(r"\bimag\b", source))


def _replace_imaginary_part(code: CodeType) -> CodeType:
    """Return `code` with `.real` in place of `.imag`."""
    return code.replace(
        co_names=tuple("real" if name == "imag" else name for name in code.co_names),
        co_consts=tuple(
            _replace_imaginary_part(constant) if isinstance(constant, CodeType) else constant
            for constant in code.co_consts
        ),
    )


@contextmanager
def _install_hooks(hooks: list[_Hook]) -> Iterator[None]:
    with ExitStack() as stack:
        for hook in hooks:
            *path, name = hook.attribute.split(".")
            try:
                owner = reduce(getattr, path, sys.modules[hook.module])
                original = getattr(owner, name)
            except AttributeError:  # another release of the library
                continue
            stack.callback(setattr, owner, name, original)
            setattr(owner, name, _wrap_function(original, hook))
        # A compiled function would not call the hook, or would keep its effect afterwards.
        if clear_caches := getattr(sys.modules.get("jax"), "clear_caches", None):
            clear_caches()
            stack.callback(clear_caches)
        yield


def _wrap_function(function: Callable[..., Any], hook: _Hook) -> Callable[..., Any]:
    def double_derivative(*arguments: Any, **keywords: Any) -> Any:
        if hook.seed_index is None:
            return hook.double_result(function(*arguments, **keywords))
        before, (seed, *after) = arguments[: hook.seed_index], arguments[hook.seed_index :]
        return function(*before, _double_leaves(seed), *after, **keywords)

    return double_derivative
