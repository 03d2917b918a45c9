"""Loading an instructor's assignment file, and listing the files that it depends on."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from threading import Lock
from types import CodeType, FrameType, ModuleType
from typing import NamedTuple

from grader.spec import Assignment, Part
from grader.spec.errors import (
    InvalidAssignmentError,
    get_instructor_code,
    is_instructor_file,
    wrap_assignment_errors,
)
from grader.spec.file_reads import ReadRecorder
from grader.spec.validation import validate_parts


class _CacheEntry(NamedTuple):
    assignment: Assignment
    contents: dict[Path, bytes | None]  # of the file, and of the modules that it imported
    module_names: list[str]
    recorder: ReadRecorder

    def is_stale(self) -> bool:
        has_changed_source = any(_read_file(file) != old for file, old in self.contents.items())
        return has_changed_source or self.recorder.has_changed_data()


_cache: dict[Path, _CacheEntry] = {}
_import_lock = Lock()  # loading changes the import system, which all threads share


def load_assignment_file(file: Path) -> tuple[Assignment, tuple[Path, ...]]:
    """Return the validated assignment and its source files. Rerun it only after a change."""
    with _import_lock:
        entry = _cache.get(file)
        if not entry or entry.is_stale():
            # Another assignment may have a module of the same name, or this one an edited module.
            _unload_modules([*cached.module_names for cached in _cache.values()])
            entry = _cache[file] = _execute_file(file)
        return entry.assignment, tuple(entry.contents)


def list_data_files(assignment: Assignment) -> list[Path]:
    """Return the starters of a loaded assignment file, and the files that it has tried to read."""
    entry = next((entry for entry in _cache.values() if entry.assignment is assignment), None)
    if not entry:
        return []
    directory = assignment.starter_directory
    starters = directory.absolute().glob("*.*") if directory else ()
    own_starters = [file for file in starters if file.is_file() and is_instructor_file(str(file))]
    files = {*entry.recorder.source_files, *entry.recorder.data_files, *own_starters}
    return sorted(files - entry.contents.keys())


@lru_cache(16)
def validate_assignment(assignment: Assignment) -> tuple[Path, ...]:
    """Validate the parts that are not built in, and return the files that contain their code."""
    validate_parts([part for part in assignment.parts if _list_instructor_code(part)])
    code_objects = [*_list_instructor_code(part) for part in assignment.parts]
    files = (Path(code.co_filename) for code in code_objects)
    return tuple(dict.fromkeys(file.resolve() for file in files if file.is_file()))


def _list_instructor_code(part: Part) -> list[CodeType]:
    return list(filter(None, map(get_instructor_code, (part.function.reference, part.probes))))


def _execute_file(file: Path) -> _CacheEntry:
    source = file.read_bytes()
    try:
        code = compile(source, str(file), "exec", dont_inherit=True)
    except SyntaxError as error:
        raise InvalidAssignmentError(str(file), error.lineno, error.msg) from error
    module = ModuleType(f"assignment in {file.stem}")
    module.__file__ = str(file)
    earlier_modules = set(sys.modules)
    recorder = ReadRecorder(file)
    sys.modules[module.__name__] = module  # dataclasses look their module up there
    try:
        with _allow_sibling_imports(file.parent):
            with wrap_assignment_errors(code, "loading it"):
                exec(code, vars(module))
            assignment = getattr(module, "assignment", None)
            if not isinstance(assignment, Assignment):
                raise InvalidAssignmentError(
                    str(file), None, "it must set `assignment` to an Assignment"
                )
            # Validation calls the functions, which also runs the imports inside them.
            code_files = validate_assignment(assignment)
    except BaseException:
        _unload_modules(_find_instructor_modules(earlier_modules))
        raise
    modules = _find_instructor_modules(earlier_modules)
    # The recorder also has the files that were executed without an import, as by `runpy`.
    source_files = [*recorder.source_files, *sorted(modules.values()), *code_files]
    contents = {path: _read_file(path) for path in source_files}
    return _CacheEntry(assignment, contents | {file: source}, list(modules), recorder)


def _find_instructor_modules(earlier_modules: set[str]) -> dict[str, Path]:
    """Return the file of each instructor's module that is not among `earlier_modules`."""
    new_names = set(sys.modules) - earlier_modules
    files = {name: getattr(sys.modules[name], "__file__", None) for name in new_names}
    return {
        name: Path(file).resolve()
        for name, file in files.items()
        if file and is_instructor_file(file)
    }


def _unload_modules(names: Iterable[str]) -> None:
    for name in names:
        sys.modules.pop(name, None)


def _read_file(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None


@contextmanager
def _allow_sibling_imports(directory: Path) -> Iterator[None]:
    finder = _SiblingFinder(directory)
    saved_path, saved_dont_write_bytecode = sys.path[:], sys.dont_write_bytecode
    sys.meta_path.append(finder)
    sys.dont_write_bytecode = True  # cached bytecode would be one more copy of the solution
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        sys.path[:], sys.dont_write_bytecode = saved_path, saved_dont_write_bytecode


class _SiblingFinder:
    """Finds the modules beside the assignment file, but only for the instructor's own imports.

    Submissions may be in that directory too. If it were on `sys.path`, a submission named after a
    module that a library tries to import would run outside the sandbox.
    """

    def __init__(self, directory: Path) -> None:
        self._directory = str(directory)
        sys.path_importer_cache.pop(self._directory, None)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        frame: FrameType | None = sys._getframe(1)
        while frame and frame.f_globals.get("__name__", "").startswith(("importlib", "_frozen")):
            frame = frame.f_back
        if path is None and frame and is_instructor_file(frame.f_code.co_filename):
            return PathFinder.find_spec(name, [self._directory])
        return None
