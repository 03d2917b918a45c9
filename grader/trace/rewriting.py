"""Running existing Python functions with code compiled from a changed syntax tree."""

import ast
import gc
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import CodeType, FunctionType
from typing import Any

# Rewritten code holds its hook as a constant, so no namespace of the program gains a name.
_HOOK_PLACEHOLDER = "\0hook"
_POSITION_FIELDS = ("lineno", "col_offset", "end_lineno", "end_col_offset")


def build_hook_attribute(name: str) -> ast.expr:
    """Return the expression `hook.name`, for a tree that is passed to `compile_functions`."""
    return ast.Attribute(ast.Constant(_HOOK_PLACEHOLDER), name)


def build_hook_call(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(build_hook_attribute(name), list(arguments))


def locate_new_nodes[T: ast.AST](node: T, origin: ast.AST) -> T:
    """Give `origin`'s position to `node`, and to the nodes below it down to those that have one."""
    position = {name: getattr(origin, name) for name in _POSITION_FIELDS if hasattr(origin, name)}
    pending: list[Any] = [node]
    for item in pending:  # grows during the loop
        fields = vars(item)
        for field in fields.values():
            for child in field if type(field) is list else (field,):
                if isinstance(child, ast.AST) and not hasattr(child, "lineno"):
                    pending.append(child)
        if item._attributes:
            fields |= position
    return node


def copy_node[T: ast.AST](node: T) -> T:
    """Return a shallow copy, in a fifth of the time of `copy.copy`."""
    copied = type(node).__new__(type(node))
    vars(copied).update(vars(node))
    return copied


def compile_functions(
    statements: Sequence[ast.stmt], filename: str, hook: object
) -> dict[Hashable, CodeType]:
    """Return the code of each function in `statements`, by `get_code_key`. Run none of them.

    Each node must have a position; see `locate_new_nodes`.
    """
    module = ast.Module(list(statements), [])
    with warnings.catch_warnings(action="ignore"):
        module_code = compile(module, filename, "exec", dont_inherit=True)
    codes: list[CodeType] = []

    def bind_hook(constant: object) -> object:
        if isinstance(constant, CodeType):
            codes.append(constant.replace(co_consts=tuple(map(bind_hook, constant.co_consts))))
            return codes[-1]
        return hook if type(constant) is str and constant == _HOOK_PLACEHOLDER else constant

    bind_hook(module_code)
    # Two lambdas on one line may share a key, and must not receive each other's code.
    key_counts = Counter(map(get_code_key, codes))
    return {key: code for code in codes if key_counts[key := get_code_key(code)] == 1}


def get_code_key(code: CodeType) -> Hashable:
    """Return what identifies a function before and after it is rewritten."""
    parameters = code.co_varnames[: code.co_argcount]
    return code.co_filename, code.co_qualname, code.co_firstlineno, parameters, code.co_freevars


def find_functions(
    is_selected: Callable[[str], object], namespaces: Collection[dict[str, Any]] = ()
) -> list[FunctionType]:
    """Return the functions in this process whose `co_filename` is selected.

    `namespaces` are their globals, if known, which makes the search faster.
    """
    distinct = {id(namespace): namespace for namespace in namespaces}.values()
    objects = gc.get_referrers(*distinct) if distinct else gc.get_objects()
    functions: Iterable[Any] = filter(FunctionType.__instancecheck__, objects)
    selected = []
    for function in functions:
        # Reading `__code__` is an audited event, and too slow for each function of each library.
        spec = function.__globals__.get("__spec__")
        is_other_module = spec and spec.has_location and not is_selected(spec.origin)
        if not is_other_module and is_selected(function.__code__.co_filename):
            selected.append(function)
    return selected


@contextmanager
def replace_code(
    functions: Iterable[FunctionType], transform: Callable[[CodeType], CodeType]
) -> Iterator[None]:
    """Within the block, each of `functions` runs `transform` of its code."""
    original_codes = {function: function.__code__ for function in functions}
    try:
        for function, code in original_codes.items():
            function.__code__ = transform(code)
        yield
    finally:
        for function, code in original_codes.items():
            function.__code__ = code


def select_code(codes: Mapping[Hashable, CodeType]) -> Callable[[CodeType], CodeType]:
    """Return the transform for `replace_code` that installs the result of `compile_functions`."""
    return lambda code: codes.get(get_code_key(code), code)
