"""Standard output and standard error."""

import io
import os
import sys
lazy from contextlib import suppress

lazy import colorama  # installed only on Windows

MIN_WIDTH_COLUMNS, MAX_WIDTH_COLUMNS = 60, 100


def configure_streams() -> None:
    """Write UTF-8 in any locale, and enable ANSI escape sequences on Windows."""
    # Python sets a stream to None if its file descriptor is closed, as after `>&-`.
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if sys.platform == "win32":
        colorama.just_fix_windows_console()


def flush_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):  # the reader may have closed the pipe
            stream.flush()


def supports_escape_sequences() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def supports_color() -> bool:
    return supports_escape_sequences() and not os.environ.get("NO_COLOR")


def get_height() -> int | None:
    """Return the number of rows of the screen, or None if the output only scrolls."""
    return (os.get_terminal_size().lines or None) if supports_escape_sequences() else None


def get_width() -> int:
    """Return the number of columns at which to wrap text."""
    columns = os.get_terminal_size().columns if sys.stdout.isatty() else 0
    if not columns:  # a pipe, or a pseudo-terminal whose size was never set
        return MAX_WIDTH_COLUMNS
    return min(max(columns, MIN_WIDTH_COLUMNS), MAX_WIDTH_COLUMNS)


def print_error(message: str) -> None:
    """Print `message` to standard error as one line, even if a file name in it has a newline."""
    line = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in message)
    with suppress(BrokenPipeError):  # as in `grader ... 2>&1 | head`
        print(f"grader: {line}", file=sys.stderr)
