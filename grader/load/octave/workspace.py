"""The generated .m files that Octave runs, and the map from their lines to the learner's."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from grader.load.octave.interpreter import Interpreter
from grader.load.octave.library import REDUCTION_SOURCES, STUB_SOURCES
from grader.load.octave.parsing import Definition
from grader.load.octave.registry import FunctionRegistry
from grader.location import SourceLocation


class Variant(NamedTuple):
    """Changes to a copy of the learner's code. Only the copy's entry points can reach it."""

    rewrite_code: Callable[[Definition], str]  # must preserve line numbers
    stub_sources: Mapping[str, str] = frozendict()  # by name; these override helpers too


class Workspace:
    """Each file holds one function and the subfunctions that it reaches.

    So a syntax error affects only the functions that need the broken one.
    """

    def __init__(
        self, parent_directory: Path, registry: FunctionRegistry, variant: Variant | None = None
    ) -> None:
        """Write the helpers of `registry` and their stubs to a new directory."""
        self._root = Path(tempfile.mkdtemp(prefix="", dir=parent_directory))
        self._registry, self._variant = registry, variant
        # For each generated file's path, the definition and source line of each of its lines.
        self._line_origins: dict[tuple[str, ...], list[tuple[Definition, int] | None]] = {}
        self._entry_points: dict[tuple[Definition, str], str] = {}
        # Each scope with private functions has its own directory. All others share that of None.
        self._directories = {
            scope: self._root / str(index)
            for index, scope in enumerate([None, *registry.private_helpers])
        }
        # A function in `private` shadows a builtin only for the learner's code, not for Octave's.
        hidden_helpers = {
            name: helper
            for name, helper in registry.helpers.items()
            if variant or name in registry.builtin_names
        }
        stub_sources = _select_stubs(registry)
        for scope, directory in self._directories.items():
            private_directory = directory / "private"
            private_directory.mkdir(parents=True)
            private_helpers = {} if scope is None else registry.private_helpers[scope]
            if variant:  # every directory has a copy of each helper, so it needs all of theirs
                all_scopes = registry.private_helpers.values()
                private_helpers = {**helpers for helpers in (*all_scopes, private_helpers)}
            _write_sources(private_directory, stub_sources)
            for name, helper in (hidden_helpers | private_helpers).items():
                self._write_function_file(private_directory / f"{name}.m", helper)
            _write_sources(private_directory, variant.stub_sources if variant else {})
        for name, helper in registry.helpers.items():
            if name not in hidden_helpers:
                self._write_function_file(self._get_directory(helper) / f"{name}.m", helper)
        if setup := not variant and registry.global_setup:
            self._write_function_file(self._get_directory(setup) / f"{setup.name}.m", setup)

    def add_to_path(self, interpreter: Interpreter) -> None:
        """Each entry point that is written after this costs a scan of Octave's path: 20 ms."""
        interpreter.call_function("addpath", *map(str, self._directories.values()))

    def ensure_entry_point(self, definition: Definition, body: str = "") -> str:
        """Return the name of a generated function that can call what `definition` can.

        It runs `body` if that is given, and otherwise returns a handle to `definition`.
        """
        if (definition, body) not in self._entry_points:
            name = f"grader_entry_{self._root.name}_{len(self._entry_points)}"
            self._entry_points[definition, body] = name
            # `mlock` keeps a learner's `clear all` from unloading the subfunctions.
            code = body or f"handle = @{definition.name};"
            preamble = f"function handle = {name} ()\nmlock ();\n{code}\nend"
            path = self._get_directory(definition) / f"{name}.m"
            self._write_function_file(path, definition, preamble.split("\n"))
        return self._entry_points[definition, body]

    def get_source_location(self, generated_file: str, line: int) -> SourceLocation | None:
        """Return the origin of `line` of `generated_file`, or None unless the learner wrote it."""
        path = PureWindowsPath(generated_file)  # splits at both kinds of slash
        # Octave may spell the directories above these differently, as through a symbolic link.
        origins = self._line_origins.get(path.parts[-3:]) or self._line_origins.get(path.parts[-4:])
        if not origins or line < 1:
            return None
        origin = origins[min(line, len(origins)) - 1]
        if origin is None:
            return None
        definition, source_line = origin
        if definition.file not in self._registry.learner_files:
            return None
        return self._registry.get_location(definition, source_line)

    def _get_directory(self, definition: Definition) -> Path:
        scope = self._registry.get_scope(definition.file)
        return self._directories.get(scope) or self._directories[None]

    def _write_function_file(
        self, path: Path, definition: Definition, preamble_lines: Sequence[str] = ()
    ) -> None:
        lines = list(preamble_lines)
        origins: list[tuple[Definition, int] | None] = [None] * len(lines)
        for function in self._registry.list_reachable_in_file(definition):
            code = self._variant.rewrite_code(function) if self._variant else function.code
            for source_line, text in enumerate(code.split("\n"), start=function.line):
                lines.append(text)
                origins.append((function, source_line))
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        self._line_origins[path.relative_to(self._root.parent).parts] = origins


def _select_stubs(registry: FunctionRegistry) -> dict[str, str]:
    names = registry.builtin_names & STUB_SOURCES.keys()
    definitions = [*file.definitions for file in registry.learner_files.values()]
    return {name: STUB_SOURCES[name] for name in names} | {
        name: REDUCTION_SOURCES[name]
        for definition in definitions
        for name in definition.matlab_reductions
    }


def _write_sources(directory: Path, sources: Mapping[str, str]) -> None:
    for name, source in sources.items():
        (directory / f"{name}.m").write_text(source, encoding="utf-8")
