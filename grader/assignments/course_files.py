"""Selecting the digits and weights to grade on: the bundled ones, or the course's .mat files."""

import re
import struct
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
lazy import hashlib
lazy import zlib

import numpy as np
lazy from scipy.io import loadmat

from grader.arrays import Array, roll
from grader.assignments import DATA_FILE_LIMITS
from grader.assignments.digits import (
    WEIGHT_SHAPES,
    Digits,
    freeze_digits,
    load_bundled_digits,
    load_bundled_weights,
)
from grader.assignments.network import Network
from grader.errors import UsageError

DATA_FILE, WEIGHTS_FILE = "ex4data1.mat", "ex4weights.mat"
WEIGHTS_DIRECTORIES = (".", "data", "Data")  # relative to the submission
MAX_WEIGHTS_FILE_BYTES = DATA_FILE_LIMITS[WEIGHTS_FILE]
# The SHA-256 and the byte count of the course's Theta1 and Theta2, as a .mat file stores them.
COURSE_MATRIX_DIGESTS = (
    ("fc83c737cd87ebc46af70f51c3d32ff66630994a2acdf9739bf03c6cc8e51202", 25 * 401 * 8),
    ("7c05a523f1f92179ffe8b26e440c029e868c3e7f61ce36e1f8c798c4adf0a9b8", 10 * 26 * 8),
)

# A level 5 MAT-file is a header, then for each variable a tag (type, byte count) and its data.
MAT_HEADER_BYTES = 128
MAT_TAG = struct.Struct("<II")
MAT_COMPRESSED_TYPE = 15
MAX_MAT_VARIABLES = 8
# What else `save` writes into a .mat file, by a pattern for the first bytes. SciPy reads none.
UNSUPPORTED_FORMATS = frozendict(
    {
        rb"[#%] (?:Created by Octave|name: )": "Octave's text format",
        rb"Octave-1-[LB]": "Octave's binary format",
        rb"MATLAB 7\.3": "MATLAB's 7.3 format",
        rb"\x89HDF": "HDF5 format",
        rb"\x1f\x8b": "gzip format",
    }
)


class Dataset(NamedTuple):
    X: Array
    y: Array
    thetas: list[Array]
    note: str  # for the report: where the data came from


@lru_cache(4)
def load_dataset(fixtures: Path | None, course_weights: bytes | None) -> Dataset:
    """Load the directory `fixtures`, else the result of `find_course_weights`, else our data."""
    if fixtures:
        return _load_fixtures(fixtures)
    if course_weights:
        thetas = roll(np.frombuffer(course_weights, "<f8").copy(), WEIGHT_SHAPES, "F")
        note = f"The weights are the course's {WEIGHTS_FILE}."
    else:
        thetas = load_bundled_weights()
        note = "The weights are the grader's own, so J differs from the course's 0.287629."
    return Dataset(*load_bundled_digits(), thetas, note)


def find_course_weights(submission_directory: Path | None) -> bytes | None:
    """Return the course's weights, if a file beside the submission contains exactly those."""
    if submission_directory is None:
        return None
    for directory in WEIGHTS_DIRECTORIES:
        file = submission_directory / directory / WEIGHTS_FILE
        try:
            if not file.is_file() or file.stat().st_size > MAX_WEIGHTS_FILE_BYTES:
                continue
            variables = list(_iter_raw_variables(file.read_bytes()))
        except OSError, zlib.error:
            continue
        matrices = [_find_matrix(variables, digest, size) for digest, size in COURSE_MATRIX_DIGESTS]
        if all(matrices):
            return b"".join(matrices)
    return None


def _iter_raw_variables(content: bytes) -> Iterator[bytes]:
    """Yield the bytes of each variable in a .mat file.

    The file is the learner's, so it is not given to SciPy's compiled reader: a damaged file can
    crash that, and importing it takes longer than grading.
    """
    offset = MAT_HEADER_BYTES
    for _ in range(MAX_MAT_VARIABLES):
        start = offset + MAT_TAG.size
        if start > len(content):
            return
        data_type, size = MAT_TAG.unpack_from(content, offset)
        offset = start + size
        data = content[start:offset]
        if data_type == MAT_COMPRESSED_TYPE:
            data = zlib.decompressobj().decompress(data, MAX_WEIGHTS_FILE_BYTES)
        yield data


def _find_matrix(variables: Sequence[bytes], digest: str, size: int) -> bytes:
    """Return the `size` bytes with this SHA-256, or b"". A variable ends with its numbers."""
    for variable in variables:
        if hashlib.sha256(variable[-size:]).hexdigest() == digest:
            return variable[-size:]
    return b""


def _load_fixtures(directory: Path) -> Dataset:
    data_file, weights_file = directory / DATA_FILE, directory / WEIGHTS_FILE
    if not (data_file.exists() or weights_file.exists()):
        raise UsageError(f"--fixtures {directory} holds neither {DATA_FILE} nor {WEIGHTS_FILE}.")
    digits = _read_digits(data_file) if data_file.exists() else load_bundled_digits()
    if not weights_file.exists():
        note = f"The digits are {data_file}; the weights are the grader's own."
        return Dataset(*digits, load_bundled_weights(), note)
    return Dataset(*digits, _read_weights(weights_file, digits), f"The weights are {weights_file}.")


def _read_digits(file: Path) -> Digits:
    X, y = _read_arrays(file, "X", "y")
    if X.shape != (5000, 400) or y.size != 5000 or set(y.flat) != set(range(1, 11)):
        raise UsageError(f"{file} must hold X (5000×400) and y (5,000 labels from 1 to 10).")
    return freeze_digits(X, y.ravel() - 1)


def _read_weights(file: Path, digits: Digits) -> list[Array]:
    thetas = _read_arrays(file, "Theta1", "Theta2")
    if tuple(theta.shape for theta in thetas) != WEIGHT_SHAPES:
        raise UsageError(f"{file} must hold Theta1 (25×401) and Theta2 (10×26).")
    _, a = Network().forward(thetas, digits.X)
    if not np.all((a[3] > 0) & (a[3] < 1)):  # the cost would contain log(0)
        raise UsageError(f"The weights in {file} give outputs of exactly 0 or 1 on the digits.")
    return thetas


def _read_arrays(file: Path, *names: str) -> list[Array]:
    _require_supported_format(file, names)
    try:
        variables = loadmat(file)
        arrays = [np.ascontiguousarray(variables[name], dtype=float) for name in names]
    except KeyError as error:
        raise UsageError(f"{file} has no variable {error}.") from error
    except Exception as error:  # SciPy raises many exception types for a damaged file
        raise UsageError(f"{file} is damaged or not a MATLAB file: {error}") from error
    if not all(np.isfinite(array).all() for array in arrays):
        raise UsageError(f"{file} is damaged: it holds values that are not finite.")
    return arrays


def _require_supported_format(file: Path, names: Sequence[str]) -> None:
    try:
        with file.open("rb") as stream:
            header = stream.read(MAT_HEADER_BYTES)
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from error
    for pattern, format_name in UNSUPPORTED_FORMATS.items():
        if re.match(pattern, header):
            raise UsageError(
                f"{file} is in {format_name}, which the grader cannot read. In Octave or MATLAB, "
                f"load it and save it again with `save -v7 {file.name} {' '.join(names)}`."
            )
