"""A unit of source text with its own line numbers: a whole script, or one notebook cell."""

from functools import cached_property

from grader.location import SourceLocation

# Long enough to identify a line, without filling a report with a pasted matrix.
_MAX_SOURCE_LINE_LENGTH = 300
# Classic Mac OS line endings, and invisible characters that come with code copied from a web page
# or another file: the no-break space, the zero-width space and the byte-order mark.
_CHARACTER_REPLACEMENTS = str.maketrans({"\r": "\n", "\u00a0": " ", "\u200b": None, "\ufeff": None})


class Cell:
    """Source text from `file`. `number` counts a notebook's cells from 1; a script has None."""

    def __init__(
        self, file: str, number: int | None, text: str, execution_count: object = None
    ) -> None:
        self.file = file
        self.number = number
        self.execution_count = execution_count if isinstance(execution_count, int) else None
        self.text = text.replace("\r\n", "\n").translate(_CHARACTER_REPLACEMENTS)
        # The `co_filename` of its code. The angle brackets stop Python from opening it as a path.
        self.code_filename = f"<{file}>" if number is None else f"<{file}, cell {number}>"

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def get_location(self, line: int, function: str = "") -> SourceLocation:
        source = self.lines[line - 1] if 0 < line <= len(self.lines) else ""
        return SourceLocation(
            self.file, self.number, line, function, source.strip()[:_MAX_SOURCE_LINE_LENGTH]
        )

    def format_line_reference(self, line: int) -> str:
        """Return a reference to `line` for a message, such as "line 3 of cell 2"."""
        container = self.file if self.number is None else f"cell {self.number}"
        return f"line {line} of {container}"
