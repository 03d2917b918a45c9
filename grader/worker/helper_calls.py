"""Intercepting the calls that one graded function makes of another, its helper.

A worker is sent a helper's correct result only after it has reported correct arguments. So it
learns no more than it would from a correct helper of its own.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

from grader.arrays import iter_leaves
from grader.worker.layer_calls import list_results, overwrite_outputs
from grader.worker.values import copy_value

PENDING_KEY = "pending helper"  # in a result that reports a call; its value is the helper's name

type Namespace = dict[str, Any]
# Takes the helper, the leaves of its arguments, and a function that makes the actual call.
type Handler = Callable[[Helper, list[Any], Callable[[], Any]], Any]


class Helper(NamedTuple):
    name: str
    parameters: Sequence[str]
    returns_cache: bool
    cache_index: int | None  # of the parameter that takes the cache of another helper
    is_replaced: bool = True


class _PendingCall(BaseException):
    """Not an `Exception`, so that the submission does not catch it."""


@contextmanager
def intercept_helpers(
    namespaces: Iterable[Namespace], helpers: Sequence[Helper], handle: Handler
) -> Iterator[None]:
    """Within the block, `handle` gives the result of each call of one of `helpers`.

    A cache may have any layout, so it stands for the arguments of the call that returned it.
    """
    origins: list[tuple[Any, list[Any]]] = []

    def call(helper: Helper, original: Any, /, *arguments: Any, **keywords: Any) -> Any:
        later_names = helper.parameters[len(arguments) :]
        values = [*arguments, *(keywords[name] for name in later_names if name in keywords)]
        if (index := helper.cache_index) is not None and index < len(values):
            matches = (leaves for cache, leaves in reversed(origins) if cache is values[index])
            values[index] = next(matches, values[index])
        items = sorted(iter_leaves(values), key=lambda item: str(item[0]))  # dicts in any order
        leaves = [copy_value(leaf) for _, leaf in items]
        result = handle(helper, leaves, lambda: original(*arguments, **keywords))
        if helper.returns_cache:
            origins.append((list_results(result)[-1], leaves))
        return result

    unique_namespaces = {id(namespace): namespace for namespace in namespaces}.values()
    replacements = [
        (namespace, helper.name, partial(call, helper, _read_global(namespace, helper.name)))
        for namespace in unique_namespaces
        for helper in helpers
    ]
    with ExitStack() as stack:
        for namespace, name, replacement in replacements:
            if name in namespace:
                stack.callback(namespace.__setitem__, name, namespace[name])
            else:
                stack.callback(namespace.pop, name, None)
            namespace[name] = replacement
        yield


def _read_global(namespace: Namespace, name: str) -> Any:
    """The loader defines a function when its name is first evaluated. None if there is none."""
    with suppress(Exception):
        return eval(name, namespace)
    return None


def call_with_helper_results(
    call: Callable[[], Any],
    namespaces: Iterable[Namespace],
    helpers: Sequence[Helper],
    results: Sequence[Any],
) -> Any:
    """Return the result of `call`, or the name and arguments of the first call beyond `results`.

    `results` are for the calls of the replaced helpers, in order. None runs the learner's own.
    """
    remaining = iter(copy_value(results))

    def handle(helper: Helper, leaves: list[Any], call_own: Callable[[], Any]) -> Any:
        if not helper.is_replaced:
            return call_own()
        if (result := next(remaining, PENDING_KEY)) is PENDING_KEY:
            raise _PendingCall(
                {PENDING_KEY: helper.name} | {str(i): v for i, v in enumerate(leaves)}
            )
        if result is None:
            return call_own()
        if helper.returns_cache:
            # The learner's backward function may need the layout of the learner's cache.
            with suppress(Exception):
                *outputs, cache = list_results(call_own())
                overwrite_outputs(outputs, result)
                result = [*result[:-1], cache] if outputs else result
        return tuple(result) if isinstance(result, list) else result

    try:
        with intercept_helpers(namespaces, helpers, handle):
            return call()
    except _PendingCall as pending:
        return pending.args[0]
