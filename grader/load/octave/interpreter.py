"""The client of an Octave process that runs serve.m.

For each request, the client writes the file `request`, sends one byte to Octave's standard input,
waits for a marker on Octave's standard error, and reads the file `reply`.

Each Octave statement takes about 5 µs, so a request is laid out for vectorized reading. Its first
line is an expression that builds a function's name, and the arguments of each of its calls, from a
cell array of matrices. The rest are doubles: the size of a table, that table with the shape of one
matrix in each column, and the elements of each matrix.

A reply is one value, encoded entirely as doubles: the character code of its type tag, the number of
dimensions, the dimensions, and the elements in column-major order. The tags are "r" (real),
"z" (complex), "t" (text), "s" (struct, whose elements are its fields: an encoded name and then an
encoded value) and "c" (cell array). A cell array is laid out for vectorized writing: a table with
the kind and shape of each item, the elements of its matrices of doubles, its rows of cells joined
into one encoded cell array, and then each other item as an encoded value.
"""

import contextlib
import errno
import math
import os
import re
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
lazy from numpy.typing import NDArray

from grader.arrays import copy_column_major
from grader.errors import GraderError
from grader.load.octave.library import SERVER_SOURCES
from grader.sandbox.limits import MAX_FILE_BYTES
from grader.sandbox.program import start_program, wait_for_program

_READY_MARKER = re.compile(rb"<<octave is ready>>\r?\n")  # Octave writes CRLF on Windows
_OCTAVE_OPTIONS = ("--norc", "--no-history", "--no-line-editing", "--no-init-path", "--quiet")

_MAX_STDERR_TAIL_LINES = 5  # enough to hold the reason for a crash
_MAX_STDERR_CHUNK_BYTES = 2**16
_DOUBLE_BYTES = 8
_WRITE_BLOCK_SIZE = 2**17
_MIN_KEPT_SIZE = 100_000  # Sending the digits again takes 25 ms, and comparing them 5 ms.


class OctaveError(Exception):
    """An error that Octave raised during a request. The process is still running."""

    def __init__(self, message: str, stack: list[tuple[str, int]]) -> None:
        super().__init__(message)
        self.stack = stack  # file and line of each frame, innermost first


class OctaveExitError(Exception):
    """The Octave process has exited. The message is the tail of its standard error."""

    def __init__(self, exit_status: int, stderr_tail: str) -> None:
        super().__init__(stderr_tail)
        self.exit_status = exit_status


class CellArray(list[object]):
    """A list that is sent as a cell array even if it holds only numbers."""


class Interpreter:
    def __init__(self, executable: str, directory: Path) -> None:
        """Start Octave in the background, and create `directory` for the files of the protocol.

        Call `wait_until_started` before the first request.
        """
        directory.mkdir()
        for name, source in SERVER_SOURCES.items():
            (directory / f"{name}.m").write_text(source, encoding="utf-8")
        self._request_path = directory / "request"
        self._reply_path = directory / "reply"
        self._kept_array: NDArray[Any] | None = None
        literal = "'" + directory.as_posix().replace("'", "''") + "'"
        command = [executable, *_OCTAVE_OPTIONS, "--eval", f"addpath({literal}); serve({literal})"]
        try:
            self._process = start_program(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE)
        except OSError as error:
            raise GraderError(f"Octave ({executable}) did not start: {error}") from error
        self.pid = self._process.pid

    def wait_until_started(self) -> None:
        try:
            import_module("numpy")  # See `grader.worker.deferred_imports`.
            self._wait_until_ready()
        except ImportError as error:
            raise GraderError(f"NumPy cannot be imported in the sandbox: {error}") from error
        except OctaveExitError as error:
            reason = str(error) or f"exit status {error.exit_status}"
            raise GraderError(f"Octave did not start: {reason}") from error

    def call_function(self, name: str, *arguments: object) -> Any:
        """Call a function of serve.m or of Octave itself, and return its first output."""
        [result] = self.call_repeatedly(name, [arguments])
        if isinstance(result, OctaveError):
            raise result
        return result

    def call_repeatedly(self, name: str, argument_lists: Iterable[Sequence[object]]) -> list[Any]:
        """Make the calls in one request, up to the first that raises. Its result is the error.

        A large array among the arguments becomes read-only, since Octave keeps it for later calls.
        """
        # Some file systems flush an overwritten file to the disk, but not a new one.
        self._request_path.unlink(missing_ok=True)
        self._reply_path.unlink(missing_ok=True)
        try:
            self._write_request(CellArray([name, *map(CellArray, argument_lists)]))
        except BaseException:
            self._kept_array = None
            raise
        assert self._process.stdin
        with contextlib.suppress(OSError):  # if Octave has exited, the wait below raises
            self._process.stdin.write(b".")
            self._process.stdin.flush()
        self._wait_until_ready()
        with self._reply_path.open("rb") as file:
            results, *error_fields = read_value(file)
        if not error_fields:
            return list(results)
        message, files, lines = error_fields
        error = OctaveError(message, list(zip(files, map(int, lines.flat), strict=True)))
        if isinstance(results, list):
            return [*results, error]
        self._kept_array = None  # Octave may have failed to read it
        raise error

    def _write_request(self, request: CellArray) -> None:
        arrays: list[NDArray[Any]] = []

        def add_array(array: NDArray[Any]) -> str:
            """Octave keeps the latest large array, so that it need not be sent again."""
            is_large = array.size >= _MIN_KEPT_SIZE
            if is_large:
                if self._kept_array is not None and np.array_equal(array, self._kept_array):
                    return "keep_array()"
                array.flags.writeable = False  # Unlike a copy, this takes no time.
                self._kept_array = array
            arrays.append(array)
            return f"keep_array(a{{{len(arrays)}}})" if is_large else f"a{{{len(arrays)}}}"

        expression = _format_value(request, add_array, {})
        rank = max(array.ndim for array in arrays)
        shapes = [*array.shape + (1,) * (rank - array.ndim) for array in arrays]
        with self._request_path.open("wb") as file:
            file.write(f"@(a){expression}\n".encode())
            for array in (np.array([rank, len(arrays), *shapes]), *arrays):
                _write_doubles(file, array)

    def _wait_until_ready(self) -> None:
        """Forward Octave's standard error until the ready marker arrives."""
        assert self._process.stderr
        stderr_tail: deque[str] = deque(maxlen=_MAX_STDERR_TAIL_LINES)
        previous_chunk = b""  # after a very long line, the marker may span two chunks
        while chunk := self._process.stderr.readline(_MAX_STDERR_CHUNK_BYTES):
            text = _READY_MARKER.sub(b"", chunk).decode(errors="replace").replace("\r\n", "\n")
            sys.stderr.write(text)
            if _READY_MARKER.search(previous_chunk + chunk):
                return
            previous_chunk = chunk
            stderr_tail.append(text.strip())
        raise OctaveExitError(wait_for_program(self._process), " ".join(stderr_tail).strip())


def convert_value(value: object) -> str | Mapping[object, object] | CellArray | NDArray[Any]:
    """Return `value` with the type that it has in Octave. Nested values are not converted.

    A 1-D array becomes a column, a list of numbers a row, any other list a cell array, and None
    an empty matrix. A mapping stands for a struct.
    """
    if isinstance(value, str | Mapping | CellArray):
        return value
    if value is None:
        return np.zeros((0, 0))
    if isinstance(value, list | tuple):
        is_row = value and all(isinstance(item, int | float | np.number) for item in value)
        return np.array([value], np.float64) if is_row else CellArray(value)
    array = np.asarray(value)
    array = array if array.dtype == bool else array.astype(np.float64, copy=False)
    return array.reshape(-1, 1) if array.ndim < 2 else array


def _format_value(
    value: object, add_array: Callable[[NDArray[Any]], str], known: dict[int, tuple[object, str]]
) -> str:
    """Return an Octave expression for `value`. `add_array` returns that for a real array.

    `known` has the values so far and their expressions, by id, so that calls share their arguments.
    """
    if id(value) in known:
        return known[id(value)][1]
    match convert_value(value):
        case str() as text:
            expression = f"char({add_array(np.frombuffer(text.encode(), np.uint8)[np.newaxis])})"
        case CellArray() as items:
            expressions = ",".join([_format_value(item, add_array, known) for item in items])
            expression = f"{{{expressions}}}" if items else "cell(1,0)"
        case np.ndarray() as array:
            expression = f"logical({add_array(array)})" if array.dtype == bool else add_array(array)
        case fields:
            pairs = [*(str(key), CellArray([item])) for key, item in fields.items()]
            expressions = ",".join([_format_value(item, add_array, known) for item in pairs])
            expression = f"struct({expressions})"
    if "keep_array" not in expression:  # a later array may replace the kept one
        known[id(value)] = value, expression
    return expression


def read_value(file: IO[bytes]) -> Any:
    """Decode an array of two or more dimensions, a string, a dict, or a cell array as a list."""
    tag, dimension_count = map(int, _read_doubles(file, 2))
    shape = tuple(map(int, _read_doubles(file, dimension_count)))
    size = math.prod(shape)
    match chr(tag):
        case "c":
            return _read_items(file, size)
        case "s":
            return {read_value(file): read_value(file) for _ in range(size)}
        case "t":
            return _read_doubles(file, size).astype(np.uint8).tobytes().decode(errors="replace")
        case "z":
            return _read_doubles(file, 2 * size).view(np.complex128).reshape(shape, order="F")
        case _:
            return _read_doubles(file, size).reshape(shape, order="F")


def _read_items(file: IO[bytes], item_count: int) -> list[Any]:
    table = _read_doubles(file, 4 * item_count).reshape(-1, 4).astype(int).tolist()
    matrices = [
        _read_doubles(file, math.prod(shape)).reshape(shape, order="F") if is_matrix else None
        for is_matrix, _, *shape in table
    ]
    nested_items = iter(read_value(file) if any(row[1] for row in table) else ())
    items: list[Any] = []
    for matrix, (is_matrix, is_cell_row, _, column_count) in zip(matrices, table, strict=True):
        if is_cell_row:
            items.append(list(islice(nested_items, column_count)))
        else:
            items.append(matrix if is_matrix else read_value(file))
    return items


def _write_doubles(file: IO[bytes], array: NDArray[Any]) -> None:
    """Write in column-major order, in blocks: page faults make a whole copy twice as slow."""
    length = array.shape[-1]
    step = max(1, length * _WRITE_BLOCK_SIZE // max(1, array.size))
    for start in range(0, length, step):
        block = copy_column_major(array[..., start : start + step])
        file.write(block.T.astype(np.float64, copy=False).data)


def _read_doubles(file: IO[bytes], count: int) -> NDArray[np.float64]:
    # A bytearray makes the result writable.
    data = bytearray(file.read(_DOUBLE_BYTES * count))
    if len(data) < _DOUBLE_BYTES * count and file.tell() < MAX_FILE_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))  # Octave ignores a failed write
    return np.frombuffer(data, np.float64, count)
