"""Convert Octave's errors to finding codes, messages and locations in the learner's files."""

import re
import signal
import sys
from collections.abc import Callable, Mapping

from grader.load.octave.interpreter import OctaveError, OctaveExitError
from grader.load.program import ErrorInfo
from grader.location import SourceLocation

# Maps a file and line that Octave reports to the learner's location, or to None for other code.
type SourceMap = Callable[[str, int], SourceLocation | None]

# Functions of MATLAB, its toolboxes or Octave's add-on packages, and what to write instead.
_MATLAB_REPLACEMENTS = frozendict(
    dlogsig="your own function for the sigmoid's derivative",
    pagemtimes="a loop over the pages",
    string="num2str(x)",
)
# Functions that Octave has removed, and what to write instead.
_REMOVED_REPLACEMENTS = frozendict(
    isstr="ischar",
    findstr="strfind",
    flipdim="flip",
    isequalwithequalnans="isequaln",
    setstr="char",
    strvcat="char",
    sizemax="flintmax",
    shift="circshift",
    toascii="double",
    vectorize="elementwise operators",
)

_PARSE_ERROR_LOCATION = re.compile(
    r"(?: near line (?P<line>\d+)(?:, column \d+)?)? (?:of|in) file (?P<file>.+\.m)$", re.MULTILINE
)
# A position in a generated file, whose line numbers are not the learner's.
_GENERATED_POSITION = re.compile(r" near line \d+,? column \d+")
_UNDEFINED_NAME = re.compile(r"'(\w+)' undefined")
_OUT_OF_MEMORY = re.compile(
    r"out of memory|bad_alloc|memory allocation|cannot allocate", re.IGNORECASE
)
_SHAPE_MISMATCH = re.compile(r"nonconformant|dimensions? mismatch|can't reshape|only square matrix")
_BLOCKED_OPERATION = re.compile(
    r"permission denied|operation not permitted|unable to start subprocess"
    r"|(?:fork|popen2?)\b.* fail|process creation failed"
    r"|(?:unable to|cannot) (?:find|open)(?: \w+)? file",
    re.IGNORECASE,
)


def describe_error(
    error: BaseException, source_map: SourceMap, unreachable_paths: Mapping[str, str] = frozendict()
) -> ErrorInfo:
    """Describe an exception that `Interpreter.call_function` raised.

    `unreachable_paths` maps function names to files of those names that are not on Octave's path.
    """
    if isinstance(error, OctaveExitError):
        return _describe_exit(error)
    if not isinstance(error, OctaveError):
        code = "out-of-memory" if isinstance(error, MemoryError) else "exception"
        return ErrorInfo(code, f"{type(error).__name__}: {error}", [])
    frames = list_learner_frames(error, source_map)
    if match := _PARSE_ERROR_LOCATION.search(str(error)):
        # Octave 10 gives no line for an unclosed block, which it detects at the end of the file.
        line = int(match["line"] or sys.maxsize)
        if location := source_map(match["file"], line):
            frames.append(location)
        return ErrorInfo("syntax-error", _format_parse_error(str(error)), frames)
    code, message = _classify_runtime_error(str(error))
    if (match := _UNDEFINED_NAME.match(str(error))) and (path := unreachable_paths.get(match[1])):
        message += f" {path} is not on Octave's path: move it beside this file, or use addpath."
    return ErrorInfo(code, message, frames)


def list_learner_frames(error: OctaveError, source_map: SourceMap) -> list[SourceLocation]:
    """Return the stack frames of `error` that are in the learner's files, outermost first."""
    locations = (source_map(file, line) for file, line in reversed(error.stack))
    return [location for location in locations if location]


def _format_parse_error(octave_message: str) -> str:
    """Return Octave's reason, without the generated file's name and the quoted line."""
    without_quoted_line = octave_message.partition(">>>")[0]
    reason = _PARSE_ERROR_LOCATION.sub("", without_quoted_line).removeprefix("parse error")
    reason = " ".join(reason.split()).strip(": ")
    return f"Octave cannot parse this line: {reason or 'syntax error'}."


def _classify_runtime_error(octave_message: str) -> tuple[str, str]:
    """Return the finding code, and the message for the learner."""
    message = _GENERATED_POSITION.sub("", octave_message).strip()
    first_line = message.partition("\n")[0]
    if match := _UNDEFINED_NAME.match(message):
        return _classify_undefined_name(match[1])
    if "must be defined first" in message:  # as after `total += 1` with no `total`
        return "undefined-name", first_line
    if _OUT_OF_MEMORY.search(message):
        return "out-of-memory", first_line
    if _SHAPE_MISMATCH.search(message):
        return "shape-mismatch", first_line
    if _BLOCKED_OPERATION.search(message):
        return "blocked", (
            f"{first_line}. Graded code has no files or programs to use: "
            "all that it needs comes in its arguments."
        )
    if "dimensions must be scalar" in message:
        return "removed-api", (
            f"{first_line} Older Octave took the first element of a vector given as a dimension; "
            "write size(A, 1) for size(A)."
        )
    return "exception", first_line


def _classify_undefined_name(name: str) -> tuple[str, str]:
    if replacement := _MATLAB_REPLACEMENTS.get(name):
        return "removed-api", (
            f"{name} is a MATLAB function that plain Octave does not have. "
            f"Use {replacement} instead."
        )
    if replacement := _REMOVED_REPLACEMENTS.get(name):
        return "removed-api", f"Octave has dropped {name}. Use {replacement} instead."
    return "undefined-name", f"'{name}' is undefined: no variable or function has that name here."


def _describe_exit(error: OctaveExitError) -> ErrorInfo:
    if _OUT_OF_MEMORY.search(str(error)):
        return ErrorInfo("out-of-memory", "Octave ran out of memory.", [])
    if error.exit_status < 0:
        signal_description = signal.strsignal(-error.exit_status)
        return ErrorInfo("exited", f"Octave was ended by a signal ({signal_description}).", [])
    message = "The code ended Octave, as exit and quit do, before it returned."
    return ErrorInfo("exited", message, [])
