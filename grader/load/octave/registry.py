"""Resolve function names to definitions in the learner's .m files and in the handouts."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from pathlib import PurePosixPath
from posixpath import basename, dirname, join

from grader.load.cell import Cell
from grader.load.octave.global_setup import build_setup_source
from grader.load.octave.library import MATLAB_NAMES, MATLAB_SOURCE
from grader.load.octave.parsing import Definition, ParsedFile, parse_file, parse_source
from grader.load.octave.search_path import PathEntry, list_path_entries
from grader.load.octave.slicing import list_steps
from grader.load.program import ErrorInfo, LoadError, LoadRequest, SourceFiles
from grader.location import SourceLocation
from grader.paths import DOWNLOAD_COPY_PATTERN

# What is appended to the stem of a duplicate file, any number of times: " (1)" by a browser,
# " - Copy" by a file manager, "-1" by Canvas. The lookahead skips the download pattern's optional
# separator: a separator that could match in two ways would make backtracking exponential.
_COPY_MARK = rf"(?:[ _-]*(?:(?=\(){DOWNLOAD_COPY_PATTERN}|copy)|[ -]\d+)*"

# The course's exercise has about 20 files. A directory with a whole class has more.
_MAX_DRIVERS_PER_DIRECTORY = 100

_MALFORMED_HEADER_MESSAGE = "This line should read like: function [out1, out2] = name(in1, in2)"

# Returns those of the names that Octave has a function for.
type BuiltinFinder = Callable[[list[str]], set[str]]


class FunctionRegistry:
    """The functions of a submission. A file is read only when a name resolves to it.

    `register_functions` registers the functions of the submitted file `entry`, and the graded
    functions on its path. `resolve_helpers` then adds everything that those call.

    A name resolves as in an Octave that was started in the directory of `entry`: to a subfunction,
    a file in `private`, in that directory or on the path, and then to a builtin. Only a name that
    Octave would not find may resolve to a handout, a MATLAB function or a file in a subdirectory.
    """

    def __init__(self, entry: str, files: SourceFiles, load_request: LoadRequest) -> None:
        self.learner_files: dict[str, ParsedFile] = {}  # by path
        self.functions: dict[str, Definition] = {}  # those that the judge may call, by name
        self.helpers: dict[str, Definition] = {}  # those that another file calls, by that name
        # The helpers in each `private` directory, by `get_scope` and then by name.
        self.private_helpers: dict[str, dict[str, Definition]] = {}
        self.unreachable_paths: dict[str, str] = {}  # for each undefined name, a file of that name
        self.global_setup: Definition | None = None  # to be run before the first call
        self.builtin_names: set[str] = set()  # the referenced names that Octave has a function for
        self.entry = entry
        self._load_request = load_request
        self._script_paths = [entry]  # the files whose functions are visible everywhere
        self._graded_names = load_request.function_names
        self._files = files
        self._handout_sources = load_request.handouts
        self._provided_files: dict[str, ParsedFile] = {}
        self._read_errors: dict[str, ErrorInfo] = {}
        self._list_siblings = cache(files.list_siblings)  # each call is a round trip to the judge
        self._find_by_name = cache(files.find_by_name)
        # What surrounds the function name in the name of `entry`: "ann_" and "-1" in "ann_f-1.m".
        self._file_prefix = self._file_suffix = ""
        self._read_file(entry)

    def create_driver_registry(self, path: str) -> FunctionRegistry:
        """Return an empty registry for an Octave that runs the file at `path`."""
        registry = FunctionRegistry(path, self._files, self._load_request)
        registry._list_siblings, registry._find_by_name = self._list_siblings, self._find_by_name
        registry._file_prefix, registry._file_suffix = self._file_prefix, self._file_suffix
        return registry

    def has_own_prefix(self, path: str) -> bool:
        """Return False for "bo_main.m" if the submitted file is "ann_cost.m"."""
        return basename(path).startswith(self._file_prefix)

    def register_functions(self) -> None:
        stem = PurePosixPath(self.entry).stem
        other_names = []
        for name in self._graded_names:
            if match := re.fullmatch(rf"(.*_)?{name}({_COPY_MARK})", stem, re.IGNORECASE):
                self._file_prefix, self._file_suffix = match[1] or "", match[2]
                self._load_definition(self.entry, name)  # renames a misnamed first function
            else:
                other_names.append(name)
        for definition in self.learner_files[self.entry].definitions:
            if definition.name:
                self.functions[definition.name] = definition

        # A sibling cost.m must not be graded instead of a submitted costVectorized.m, so skip a
        # sibling with as many parameters as a submitted function. Unrelated functions often have
        # 0 or 1 parameters in common, so those counts are ignored.
        parameter_counts = {len(function.parameters) for function in self.functions.values()}
        parameter_counts -= {0, 1}
        for name in other_names:
            if name in self.functions:
                continue
            sibling = self._find_private(name, self.entry) or self._find_on_path(name)
            if sibling and sibling.name and len(sibling.parameters) not in parameter_counts:
                self.functions[name] = sibling

    def resolve_helpers(self, find_builtins: BuiltinFinder) -> None:
        """Register every function that the registered ones call, directly or indirectly."""
        self.resolve_references(list(self.functions.values()), find_builtins)
        if setup := self._build_global_setup():
            self.global_setup = setup
            self.resolve_references([setup], find_builtins)
        for helpers in (*self.private_helpers.values(), self.helpers):
            for name, helper in helpers.items():
                if helper.name and helper.file in self.learner_files:
                    self.functions.setdefault(name, helper)

    def load_script(self, name: str) -> tuple[str, ParsedFile] | None:
        """Return the script `name` beside the entry file, and make its functions visible."""
        path = join(dirname(self.entry), f"{name}.m")
        if path not in self._list_siblings(self.entry) or not self._read_file(path).is_script:
            return None
        self._script_paths.append(path)
        return path, self.learner_files[path]

    def list_errors(self) -> list[ErrorInfo]:
        """Return an error for each unreadable file, malformed function header and missing `end`."""
        errors = list(self._read_errors.values())
        for parsed_file in self.learner_files.values():
            for definition in parsed_file.definitions:
                if definition.has_malformed_header:
                    location = self.get_location(definition, definition.line)
                    errors.append(ErrorInfo("syntax-error", _MALFORMED_HEADER_MESSAGE, [location]))
                elif definition.unclosed_block:
                    line, message = definition.unclosed_block
                    location = self.get_location(definition, line)
                    errors.append(ErrorInfo("syntax-error", message, [location]))
        return errors

    def list_reachable_in_file(self, definition: Definition) -> list[Definition]:
        """Return `definition`, followed by the functions of its file that it can reach."""
        return _list_reachable(definition, self._find_subfunction)

    def list_reachable(self, definition: Definition) -> list[Definition]:
        """Return `definition`, followed by the functions of any file that it can reach."""
        return _list_reachable(
            definition,
            lambda caller, name: (
                self._find_subfunction(caller, name)
                or self.private_helpers.get(self.get_scope(caller.file), {}).get(name)
                or self.helpers.get(name)
            ),
        )

    def get_scope(self, path: str) -> str:
        """Return the directory whose `private` functions the file at `path` can call."""
        directory = dirname(path if path in self.learner_files else self.entry)
        return dirname(directory) if basename(directory) == "private" else directory

    def get_location(self, definition: Definition, line: int) -> SourceLocation:
        """Return the location of `line`, or of the last line if the file is shorter."""
        cell = Cell(definition.file, None, self._get_parsed_file(definition).source.rstrip())
        return cell.get_location(min(line, len(cell.lines)), definition.name)

    def _get_parsed_file(self, definition: Definition) -> ParsedFile:
        return self.learner_files.get(definition.file) or self._provided_files[definition.file]

    def _find_subfunction(self, caller: Definition, name: str) -> Definition | None:
        return self._get_parsed_file(caller).find_definition(name)

    def resolve_references(self, callers: list[Definition], find_builtins: BuiltinFinder) -> None:
        """Register as helpers what `callers` call, directly or indirectly."""
        visited_names = set(self.helpers)
        while callers:
            references = list(self._iter_external_references(callers))
            callers = []
            names = []
            for name, caller_path in references:
                if helper := self._find_private(name, caller_path):
                    helpers = self.private_helpers.setdefault(self.get_scope(caller_path), {})
                    if name not in helpers:
                        helpers[name] = helper
                        callers.append(helper)
                elif name not in visited_names:
                    visited_names.add(name)
                    names.append(name)
            self.builtin_names |= find_builtins(names) if names else set()
            for name in names:
                if helper := self._find_helper(name, name in self.builtin_names):
                    self.helpers[name] = helper
                    callers.append(helper)

    def _iter_external_references(self, callers: list[Definition]) -> Iterator[tuple[str, str]]:
        """Yield each name that a caller's file uses but does not define, with that file."""
        for caller in callers:
            for function in self.list_reachable_in_file(caller):
                for name in function.referenced_names:
                    if not self._find_subfunction(function, name):
                        yield name, caller.file

    def _find_helper(self, name: str, is_builtin: bool) -> Definition | None:
        # The functions of a script are visible everywhere, and precede all files.
        for script in (self.learner_files[path] for path in reversed(self._script_paths)):
            if script.is_script and (definition := script.find_definition(name)):
                return definition
        if is_builtin:
            # Drivers are not read for a builtin, since every submission would pay for that.
            return self._find_sibling(name, is_builtin=True) or self._find_in_entries(
                name, self._list_own_path_entries()
            )
        return (
            self._find_on_path(name)
            or self.functions.get(name)
            or self._load_provided(name)
            or self._find_off_path(name)
        )

    def _find_private(self, name: str, caller_path: str) -> Definition | None:
        directory = join(self.get_scope(caller_path), "private")
        path = join(directory, f"{name}.m")
        exists = path in self._list_siblings(join(directory, "any.m"))
        return self._load_first_definition(name, [path]) if exists else None

    def _find_on_path(self, name: str) -> Definition | None:
        if sibling := self._find_sibling(name):
            return sibling
        if not self._find_by_name(f"{name}.m"):  # so that no driver needs to be read
            return None
        # The course's submit.m adds `lib`, and is often not handed in.
        default_entry = PathEntry(join(dirname(self.entry), "lib"))
        driver_entries = [*entries for _, entries in self._drivers]
        entries = [*self._list_own_path_entries(), *driver_entries, default_entry]
        return self._find_in_entries(name, entries)

    def _find_in_entries(self, name: str, entries: list[PathEntry]) -> Definition | None:
        paths = [*filter(entry.contains, self._find_by_name(f"{name}.m")) for entry in entries]
        return self._load_first_definition(name, paths)

    def _find_off_path(self, name: str) -> Definition | None:
        """Find the only `name`.m below the submitted file's directory.

        Learners add such directories to the path at the prompt or in MATLAB's menu, which leaves
        no trace. A graded function there is more likely a draft, or a published solution.
        """
        paths = self._find_by_name(f"{name}.m")
        subtree = PathEntry(dirname(self.entry), is_recursive=True)
        nested_paths = list(filter(subtree.contains, paths))
        if len(nested_paths) == 1 and name not in self._graded_names:
            return self._load_first_definition(name, nested_paths)
        if other_paths := [path for path in paths if path not in self._read_errors]:
            self.unreachable_paths[name] = other_paths[0]
        return None

    def _list_own_path_entries(self) -> list[PathEntry]:
        """Return what the submitted file and its helpers add to the path."""
        return [
            *list_path_entries(path, parsed_file.source, dirname(self.entry))
            for path, parsed_file in self.learner_files.items()
        ]

    @cached_property
    def _drivers(self) -> list[tuple[str, list[PathEntry]]]:
        """The source and path entries of each file that may call the submitted one, nearest first.

        These are its siblings, and the files above it that add its directory to the path.
        """
        drivers = []
        for parent in PurePosixPath(self.entry).parents:
            paths = self._list_siblings(str(parent / "any.m"))
            for path in [path for path in paths if path.endswith(".m")][
                :_MAX_DRIVERS_PER_DIRECTORY
            ]:
                # Only ASCII keywords and directory names matter here, so a wrong guess is harmless.
                content = self._files.read(path) or b""
                source = "\n".join(content.decode("utf-8-sig", "replace").splitlines())
                entries = list_path_entries(path, source, dirname(path))
                entries.insert(0, PathEntry(dirname(path)))
                if any(entry.contains(self.entry) for entry in entries):
                    drivers.append((source, entries))
        return drivers

    def _build_global_setup(self) -> Definition | None:
        """Return a function that sets the globals that the judge does not, as a script does."""
        global_names = {
            name
            for parsed_file in self.learner_files.values()
            for definition in parsed_file.definitions
            for name in definition.global_names
            if not self._load_request.is_injectable_name(name)
        }
        if not global_names:
            return None
        entry_file = self.learner_files[self.entry]
        sources = [source for source, _ in self._drivers if "global" in source]
        # A script that calls a graded function is more likely the driver than one that does not.
        sources.sort(key=lambda source: not any(name in source for name in self._graded_names))
        # A function that uses the globals does not set them up, unless it is one like `main`.
        first_names = [*function.referenced_names for function in entry_file.definitions[:1]]
        is_driver = entry_file.is_script or any(name in first_names for name in self._graded_names)
        sources = [source for source in sources if source != entry_file.source]
        for source in [entry_file.source, *sources] if is_driver else sources:
            steps = list_steps("<setup>", parse_source("<setup>", source), lambda name: None)
            if setup_source := build_setup_source(steps, global_names, self._graded_names):
                return self._add_provided_file("<setup>", setup_source).definitions[0]
        return None

    def _find_sibling(self, name: str, is_builtin: bool = False) -> Definition | None:
        """Find `name` beside the submitted file: in `name`.m, or else in a renamed copy."""
        paths = {path.rpartition("/")[2]: path for path in self._list_siblings(self.entry)}
        exact_names = [f"{self._file_prefix}{name}{self._file_suffix}.m", f"{name}.m"]
        file_names = [file_name for file_name in exact_names if file_name in paths]
        # Sum.m must not shadow `sum`. Compiling the pattern takes a millisecond for each name.
        if not is_builtin and any(name.lower() in file_name.lower() for file_name in paths):
            prefix = re.escape(self._file_prefix)
            copy_pattern = re.compile(rf"(?:{prefix})?{name}{_COPY_MARK}\.m", re.IGNORECASE)
            # The copy with the highest number is the newest: "f (10).m" comes before "f (9).m".
            file_names += sorted(
                filter(copy_pattern.fullmatch, paths),
                key=lambda file_name: (len(file_name), file_name),
                reverse=True,
            )
        return self._load_first_definition(name, [paths[file_name] for file_name in file_names])

    def _load_provided(self, name: str) -> Definition | None:
        """Return the course's handout `name`, or else the grader's version of MATLAB's function."""
        if source := self._handout_sources.get(f"{name}.m"):
            return self._add_provided_file(f"<handout>/{name}.m", source).definitions[0]
        if name in MATLAB_NAMES:
            return self._add_provided_file("<matlab>", MATLAB_SOURCE).find_definition(name)
        return None

    def _add_provided_file(self, path: str, source: str) -> ParsedFile:
        if path not in self._provided_files:
            self._provided_files[path] = parse_source(path, source)
        return self._provided_files[path]

    def _load_first_definition(self, name: str, paths: Iterable[str]) -> Definition | None:
        for path in paths:
            try:
                if definition := self._load_definition(path, name):
                    return definition
            except LoadError as error:  # only the functions that need this file will fail
                self._read_errors[path] = error.error_info
        return None

    def _load_definition(self, path: str, name: str) -> Definition | None:
        """Return the definition that a call to `name` runs, when `name` resolves to `path`."""
        parsed_file = self._read_file(path)
        if definition := parsed_file.find_definition(name):
            return definition
        if parsed_file.is_script:
            unnamed = (definition for definition in parsed_file.definitions if not definition.name)
            return next(unnamed, None)
        # Octave calls a file's first function by the file's name, whatever its header says.
        self.learner_files[path] = parse_source(path, parsed_file.source, first_function_name=name)
        return self.learner_files[path].definitions[0]

    def _read_file(self, path: str) -> ParsedFile:
        if path not in self.learner_files:
            self.learner_files[path] = parse_file(path, self._files.read(path) or b"")
        return self.learner_files[path]


def _list_reachable(
    start: Definition, find_callee: Callable[[Definition, str], Definition | None]
) -> list[Definition]:
    """Return the call graph of `start` in breadth-first order."""
    reachable, visited_ids = [start], {id(start)}
    for caller in reachable:  # the list grows during the loop
        for name in caller.referenced_names:
            callee = find_callee(caller, name)
            if callee and id(callee) not in visited_ids:
                visited_ids.add(id(callee))
                reachable.append(callee)
    return reachable
