"""Find the scripts that may call the submitted functions, and the functions that they need."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from grader.load.octave.library import STAND_IN_SOURCES
from grader.load.octave.parsing import Definition, ParsedFile
from grader.load.octave.registry import BuiltinFinder, FunctionRegistry
from grader.load.octave.slicing import Step, list_steps
from grader.load.program import MAX_DRIVERS, LoadError, SourceFiles

_MAX_CALLER_COUNT = 20
# Found in the name of a function that reads a file: `load`, `csvread`, or a learner's `getData`.
DATA_READER_PATTERN = re.compile(r"(?i)load|read|data|fopen")
_ENTRY_POINT_NAMES = ("main", "run")
_FIRST_CODE_LINE = re.compile(rb"(?m)^[ \t]*[^\s%#].*")
_HEADER_WITH_PARAMETERS = re.compile(rb"\s*function\b[^(%#]*\(\s*\w")


class Driver(NamedTuple):
    path: str
    steps: list[Step]
    registry: FunctionRegistry  # resolves names as an Octave that runs this file does
    referenced_names: list[str]  # the functions that a slice of `steps` may call

    def resolve_helpers(self, find_builtins: BuiltinFinder) -> None:
        root = build_root(self.path, self.referenced_names)
        self.registry.resolve_references([root], find_builtins)


def load_drivers(submitted: FunctionRegistry, files: SourceFiles) -> list[Driver]:
    """Load the submitted file and its callers, as far as each can be run by its name alone."""
    # One parameter is too few for a function of both the weights and the data.
    names = {
        name
        for name, function in submitted.functions.items()
        if len(function.parameters) > 1 or function.global_names
    }
    caller_paths = _find_callers(submitted, files, names)
    names |= {PurePosixPath(path).stem for path in caller_paths}
    has_globals = any(function.global_names for function in submitted.functions.values())
    drivers = []
    for path in caller_paths:
        # Checked before the file is parsed, since most callers are such functions.
        first_line = _FIRST_CODE_LINE.search(files.read(path) or b"")
        if not first_line or _HEADER_WITH_PARAMETERS.match(first_line[0]):
            continue
        with suppress(LoadError):
            registry = submitted.create_driver_registry(path)
            if _is_entry_point(parsed_file := registry.learner_files[path]):
                steps = list_steps(path, parsed_file, registry.load_script)
                referenced_names = _iter_needed_names(steps, registry, names, has_globals)
                drivers.append(Driver(path, steps, registry, list(referenced_names)))
    drivers.sort(key=lambda driver: not any("load" in step.reads for step in driver.steps))
    return drivers[:MAX_DRIVERS]


def build_root(path: str, names: Iterable[str]) -> Definition:
    """Return a definition without code that calls `names` from the file at `path`."""
    return Definition(path, 1, "", tuple(dict.fromkeys(names)))


def _find_callers(submitted: FunctionRegistry, files: SourceFiles, names: set[str]) -> list[str]:
    """Return the submitted file, and the files that mention it or `names`, even indirectly."""
    entry = PurePosixPath(submitted.entry)
    paths = [submitted.entry]
    queries = [str(entry.with_name(f"{name}.m")) for name in sorted({*names, entry.stem})]
    for query in queries:  # the list grows during the loop
        for path in files.find_importers(query):
            if path not in paths and submitted.has_own_prefix(path):
                paths.append(path)
                queries += [path] if len(paths) < _MAX_CALLER_COUNT else []
    return paths[:_MAX_CALLER_COUNT]


def _is_entry_point(parsed_file: ParsedFile) -> bool:
    """A function that loads no data, such as the course's `submit`, is not the program."""
    if parsed_file.is_script:
        return True
    names = [*function.referenced_names for function in parsed_file.definitions]
    has_usual_name = parsed_file.definitions[0].name in _ENTRY_POINT_NAMES
    return has_usual_name or any(map(DATA_READER_PATTERN.search, names))


def _iter_needed_names(
    steps: list[Step], registry: FunctionRegistry, caller_names: set[str], has_globals: bool
) -> Iterator[str]:
    """Yield the functions that a slice may call. One that only plots is never parsed."""
    definitions = [*file.definitions for file in registry.learner_files.values()]
    calling_names = caller_names | {definition.name for definition in definitions}
    known_names = {"end", *STAND_IN_SOURCES}
    for step in steps:
        may_call = not step.reads.isdisjoint(calling_names)
        if may_call and step.defines_handle:
            calling_names |= step.writes
        if may_call or step.writes or step.keyword or step.may_write_any or has_globals:
            yield from sorted(step.reads - known_names)
        known_names |= step.overwrites
