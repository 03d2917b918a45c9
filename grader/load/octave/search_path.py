"""Find the directories that a file's calls to `addpath` add, without running the file."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from grader.load.octave.tokens import Token, find_calls, split_statements, tokenize_source

_ABSOLUTE_PATH = re.compile(r"[A-Za-z]:/|[/~]")
_PATH_SEPARATOR = re.compile(r";|:(?!/)")  # not the colon after a drive letter
_END_OPTIONS = ("-end", "1")
_OPTIONS = (*_END_OPTIONS, "-begin", "0", "-frozen")
_MAX_EXPANDED_TOKENS = 200  # `a = [a a]`, repeated, would otherwise grow exponentially


class PathEntry(NamedTuple):
    directory: str  # relative to the root, or else an absolute path on the learner's machine
    is_recursive: bool = False  # added with `genpath`

    def contains(self, path: str) -> bool:
        """Return whether this entry makes the file at `path` callable."""
        # Most learners have a file system that ignores case.
        directory = PurePosixPath(self.directory.lower())
        parents = PurePosixPath(path.lower()).parents
        for parent in parents if self.is_recursive else parents[:1]:
            if _ABSOLUTE_PATH.match(self.directory):
                # The root's own path on that machine is unknown, so only the rest is compared.
                if parent.parts and directory.parts[-len(parent.parts) :] == parent.parts:
                    return True
            # An entry of "../.." is above the root, and its subdirectories include the root.
            elif parent == directory or (self.is_recursive and set(directory.parts) == {".."}):
                return True
            if parent.name == "private" or parent.name.startswith(("@", "+")):
                break  # `genpath` skips these
        return False


def list_path_entries(path: str, source: str, working_directory: str) -> list[PathEntry]:
    """Return the entries that the file at `path` adds, in the order in which Octave searches."""
    if "addpath" not in source:
        return []
    entries: list[PathEntry] = []
    variables: dict[str, list[Token]] = {}
    for statement in split_statements(tokenize_source(source)):
        code = [token for token in statement if token.is_code]
        if len(code) > 2 and code[1].text == "=":
            variables[code[0].text] = _expand_variables(code[2:], variables)
        arguments = [
            _expand_variables(argument, variables) for argument in _iter_arguments(statement)
        ]
        options = [_join_strings(argument) or argument[0].text for argument in arguments]
        added_entries = [
            entry
            for argument, option in zip(arguments, options, strict=True)
            if option not in _OPTIONS
            for entry in _evaluate_argument(argument, path, working_directory)
        ]
        index = len(entries) if set(options).intersection(_END_OPTIONS) else 0
        entries[index:index] = added_entries
    return entries


def _iter_arguments(statement: Sequence[Token]) -> Iterator[Sequence[Token]]:
    """Yield the tokens of each argument of `addpath`, in function syntax or command syntax."""
    code = [token for token in statement if token.is_code]
    calls = find_calls(code)
    for index, token in enumerate(code):
        if token.text != "addpath":
            continue
        if index in calls:
            yield from (code[span.start : span.stop] for span in calls[index] if span)
            continue
        rest = statement[statement.index(token) + 1 :]
        text = "".join(other.text for other in rest if other.kind != "comment")
        for word in re.findall(r"""'[^']*'|"[^"]*"|\S+""", text):
            yield [token._replace(kind="string", text=word)]


def _expand_variables(tokens: Sequence[Token], variables: Mapping[str, list[Token]]) -> list[Token]:
    return [*variables.get(token.text, [token]) for token in tokens][:_MAX_EXPANDED_TOKENS]


def _join_strings(tokens: Sequence[Token]) -> str:
    """Return the path that the string literals among `tokens` spell, as `fullfile` joins them."""
    strings = [token.text.strip("'\"") for token in tokens if token.kind == "string"]
    # "fullpath" is an option of `mfilename`, and a file name is the argument of `which`.
    components = [text for text in strings if not re.fullmatch(r"fullpath(ext)?|.*\.m", text)]
    return "/".join(components).replace("\\", "/")


def _evaluate_argument(
    tokens: Sequence[Token], path: str, working_directory: str
) -> Iterator[PathEntry]:
    """Evaluate an expression such as `genpath(fullfile(pwd, "..", "lib"))`."""
    names = [token.text for token in tokens if token.kind == "name"]
    # Each `fileparts` removes one component from the file's path, or from the working directory.
    base = path if "mfilename" in names or "which" in names else working_directory
    base = posixpath.join(base, *[".."] * names.count("fileparts"))
    has_base = bool({*names} - {"genpath", "fullfile", "strcat", "filesep"})
    for text in _PATH_SEPARATOR.split(_join_strings(tokens)):
        is_absolute = not has_base and _ABSOLUTE_PATH.match(text)
        directory = text if is_absolute else posixpath.join(base, text.lstrip("/"))
        yield PathEntry(posixpath.normpath(directory), "genpath" in names)
