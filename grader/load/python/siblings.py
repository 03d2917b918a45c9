"""Find graded functions in sibling files that the entry file does not import.

Some courses use one file for each function. A directory may also contain someone else's solution,
so a sibling is used only if it cannot be replacing the learner's own attempt.
"""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from string import digits

from grader.load.program import LoadError, SourceFiles
from grader.load.python.callables import CallableEntry, CallableIndex, get_parameters
from grader.load.python.module import Module
from grader.load.python.parsing import InvalidStatement, remove_literals
from grader.load.python.registry import ModuleRegistry
from grader.load.python.usage import get_parameter_names
from grader.paths import simplify_name

# Matches the normalized stem of a file of helpers: utils.py, my_functions.py, nn_tools2.py.
_HELPER_FILE_PATTERN = (
    r"(?:ex\d*|nn|my|ml)?(?:util|helper|func|common|tool|lib|activation)[a-z]*\d*"
)
_DERIVATIVE_NAME_PATTERN = r"prime|deriv|grad"
# The letters that an abbreviated name must keep after its first word. `relu_grad` abbreviates
# `relu_gradient`; with fewer letters, the second word is ambiguous.
_MIN_ABBREVIATION_LENGTH = 4
# A function with this many parameters may be a main function that reads the others as globals.
_MIN_MAIN_ARITY = 4
_MAX_NUMBERED_FILES = 5


def add_sibling_functions(
    index: CallableIndex,
    registry: ModuleRegistry,
    files: SourceFiles,
    entry_module: Module,
    graded_names: list[str],
) -> None:
    """Add to `index` each of `graded_names` that it lacks, if a suitable sibling defines it."""
    for name in graded_names:
        indexed_names = {simplify_name(key.rpartition(".")[2]) for key in index.entries}
        if simplify_name(name) in indexed_names:
            continue
        for module in _iter_candidate_modules(registry, files, entry_module, name):
            arities = _get_function_arities(module)
            spelling = _find_spelling(name, arities)
            if not spelling:
                continue
            if index.is_called(module, spelling):
                can_use = True
            elif _is_complete_solution(arities, graded_names):
                can_use = _shares_work(index, module, graded_names) and (
                    arities[spelling] == 1 and not _has_unary_attempt(index, name)
                )
            elif arities[spelling] > 1:
                can_use = _can_use_main_function(index, entry_module, name, graded_names) or (
                    _shares_work(index, module, graded_names)
                    and not _has_attempt(index, name, arities[spelling], graded_names)
                )
            else:
                can_use = not _has_unary_attempt(index, name)
            if can_use:
                if module.path not in registry.modules:
                    registry.add_module(module)
                index.add_callable(module, spelling)
                break


def _iter_candidate_modules(
    registry: ModuleRegistry, files: SourceFiles, entry_module: Module, name: str
) -> Iterator[Module]:
    """Yield the file named after the function, then imported files, helpers and related files."""
    siblings = [*files.list_siblings(entry_module.path), *registry.written_files]
    stems = {
        path: _normalize_stem(path) for path in sorted(siblings) if path.lower().endswith(".py")
    }
    paths = [path for path, stem in stems.items() if _find_spelling(name, [stem])]
    paths += registry.modules
    paths += [
        path
        for path, stem in stems.items()
        if stem == _get_first_word(name) or re.fullmatch(_HELPER_FILE_PATTERN, stem)
    ]
    paths += files.find_importers(entry_module.path)
    # Numbered files, such as ex4-1.py and ex4-2.py, may be parts of one solution.
    series = _normalize_stem(entry_module.path).rstrip(digits)
    numbered = [path for path, stem in stems.items() if stem.rstrip(digits) == series]
    for path in dict.fromkeys([*paths, *numbered[:_MAX_NUMBERED_FILES]]):
        if path != entry_module.path:
            with suppress(LoadError):
                module = registry.modules.get(path) or registry.read_module(path)
                if module and (path in paths or _has_only_helpers(module)):
                    yield module


def _has_only_helpers(module: Module) -> bool:
    return all(arity < _MIN_MAIN_ARITY for arity in _get_function_arities(module).values())


def _get_function_arities(module: Module) -> dict[str, int]:
    """Return the parameter count of each function that `module` defines itself."""
    arities: dict[str, int] = {}
    for step in module.steps:
        match step.node:
            case InvalidStatement(parameters=list(names)):
                arity = len(names)
            case (ast.FunctionDef() as function) | ast.Assign(_, ast.Lambda() as function):
                arity = len(get_parameter_names(function))
            case _:
                continue
        arities |= dict.fromkeys(step.names, arity)
    return arities


def _is_complete_solution(defined_names: Iterable[str], graded_names: list[str]) -> bool:
    return len(graded_names) > 1 and all(
        _find_spelling(name, defined_names) for name in graded_names
    )


def _can_use_main_function(
    index: CallableIndex, entry_module: Module, name: str, graded_names: list[str]
) -> bool:
    """Return whether `name`, a function with several parameters, may come from a sibling.

    Such a function is the core of a solution, so the entry file must clearly belong with it: it is
    named after another graded function, or it is a driver that defines nothing and uses `name`.
    """
    entry_stem = _normalize_stem(entry_module.path)
    if any(_find_spelling(other, [entry_stem]) for other in graded_names if other != name):
        return True
    return not index.entries and any(
        name in remove_literals(cell.text) for cell in entry_module.cells
    )


def _shares_work(index: CallableIndex, module: Module, graded_names: list[str]) -> bool:
    """Return whether `module` provides a graded function that is in use, or builds on one."""
    used_names = {
        *dotted_name
        for step in module.steps
        for usage in filter(None, [step.usage.deferred])
        for dotted_name in usage.reads
    }
    imported_stems = {*(*imported.module, imported.attribute) for imported in module.imports}
    for entry in index.entries.values():
        path = entry.definition.step.cell.file
        if _is_graded(entry, graded_names) and (
            path == module.path
            or (entry.name in used_names and PurePosixPath(path).stem in imported_stems)
        ):
            return True
    return False


def _has_attempt(index: CallableIndex, name: str, arity: int, graded_names: list[str]) -> bool:
    """Return whether an ungraded function in `index` may be `name` under another name."""
    return any(
        not _is_graded(entry, graded_names)
        and (
            len(get_parameters(entry.definition).names) >= min(arity, _MIN_MAIN_ARITY)
            or simplify_name(entry.method_name or entry.name) in simplify_name(name)
        )
        for entry in index.entries.values()
    )


def _is_graded(entry: CallableEntry, graded_names: list[str]) -> bool:
    return any(_find_spelling(name, [entry.method_name or entry.name]) for name in graded_names)


def _has_unary_attempt(index: CallableIndex, name: str) -> bool:
    """Return whether a function in `index` may be the one-parameter `name` under another name.

    For `relu_gradient`, the functions `d_relu` and `derivative` count, and `relu` does not.
    """
    first_word = _get_first_word(name)
    for entry in index.entries.values():
        entry_name = simplify_name(entry.method_name or entry.name)
        if len(get_parameters(entry.definition).names) != 1 or entry_name == first_word:
            continue
        if first_word in entry_name or re.search(_DERIVATIVE_NAME_PATTERN, entry_name):
            return True
    return False


def _find_spelling(name: str, candidates: Iterable[str]) -> str | None:
    """Return the longest candidate that equals or abbreviates `name`, in any naming style."""
    normalized_name = simplify_name(name)
    min_length = min(len(_get_first_word(name)) + _MIN_ABBREVIATION_LENGTH, len(normalized_name))
    lengths = {}
    for candidate in candidates:
        normalized_candidate = simplify_name(candidate)
        is_prefix = normalized_name.startswith(normalized_candidate)
        if is_prefix and len(normalized_candidate) >= min_length:
            lengths[candidate] = len(normalized_candidate)
    return max(lengths, key=lengths.__getitem__, default=None)


def _normalize_stem(path: str) -> str:
    return simplify_name(posixpath.splitext(posixpath.basename(path))[0])


def _get_first_word(name: str) -> str:
    """Return the first word of a snake_case or camelCase `name`, in lower case."""
    return re.split(r"_|(?<=[a-z])(?=[A-Z])", name)[0].lower()
