"""Map running code and tracebacks to locations in the learner's source."""

import ast
import opcode
from collections.abc import Mapping
from types import TracebackType

from grader.load.cell import Cell
from grader.load.program import DataFiles, ErrorInfo, ObservedCall, Signature
from grader.load.python.errors import ExceptionContext, UnresolvedNameError, classify_exception
from grader.load.python.parsing import parse_cell
from grader.location import SourceLocation

# Infinite recursion produces a thousand frames. The outermost and the innermost ones are kept.
_MAX_FRAME_COUNT = 8


class SourceMap:
    """The base class of both Python implementations of `Program`."""

    functions: list[Signature]
    syntax_errors: list[ErrorInfo]

    def __init__(self, cells: Mapping[str, Cell]) -> None:
        self._cells = cells  # by the `co_filename` of their code
        self._statements: dict[str, list[ast.stmt]] = {}
        self.sources: Mapping[tuple[str, int | None], str] = {
            (cell.file, cell.number): cell.text for cell in cells.values()
        }

    def follow_calls(self, name: str, data_files: DataFiles) -> list[ObservedCall]:
        """Return the program's own calls of the function `name`, with `data_files` as its data."""
        return []

    def follow_repeated_calls(self, name: str, data_files: DataFiles) -> list[ObservedCall]:
        """Return the first call of `name` that gets an array which an earlier one has changed."""
        return []

    def has_code_file(self, code_filename: str) -> bool:
        return code_filename in self._cells

    def get_code_filename(self, file: str, cell_number: int | None) -> str:
        cells = self._cells.items()
        return next(name for name, cell in cells if (cell.file, cell.number) == (file, cell_number))

    def list_statements(self, code_filename: str) -> list[ast.stmt]:
        """Return the top-level statements from which the code of `code_filename` is compiled."""
        if code_filename not in self._statements:
            self._statements[code_filename] = parse_cell(self._cells[code_filename])
        return self._statements[code_filename]

    def find_location(self, code_filename: str, line: int) -> SourceLocation | None:
        """Return the location of `line`, or None if `code_filename` is not the learner's code."""
        cell = self._cells.get(code_filename)
        return cell.get_location(line) if cell else None

    def describe_error(self, error: BaseException) -> ErrorInfo:
        """Describe `error`, with only those frames of its traceback that are the learner's."""
        locations: list[SourceLocation] = []
        offsets: list[int] = []
        innermost = None
        traceback = error.__traceback__
        while traceback:
            code = traceback.tb_frame.f_code
            if cell := self._cells.get(code.co_filename):
                function_name = "" if code.co_name == "<module>" else code.co_name
                line = traceback.tb_lineno or code.co_firstlineno
                locations.append(cell.get_location(line, function_name))
                offsets.append(traceback.tb_lasti)
                innermost = traceback, cell, line, self.list_statements
            traceback = traceback.tb_next
        if isinstance(error, UnresolvedNameError):
            error_info = error.error_info
            locations += error_info.frames
            offsets += [0] * len(error_info.frames)
        else:
            context = ExceptionContext(*innermost) if innermost else ExceptionContext()
            error_info = classify_exception(error, context)
        return error_info._replace(
            frames=_trim_frames(locations),
            offsets=_trim_frames(offsets),
            is_explicit=innermost is not None and _is_explicit(error, innermost[0]),
        )


def _is_explicit(error: BaseException, traceback: TracebackType) -> bool:
    """Return whether `error` originates in a `raise` at `traceback`, and wraps no OSError."""
    if traceback.tb_next or isinstance(error.__context__, OSError):
        return False
    return traceback.tb_frame.f_code.co_code[traceback.tb_lasti] == opcode.opmap["RAISE_VARARGS"]


def _trim_frames[T](frames: list[T]) -> list[T]:
    return frames[:1] + frames[1:][-(_MAX_FRAME_COUNT - 1) :]
