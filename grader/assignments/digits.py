"""The bundled data: the course's 5,000 digits, and weights trained on them."""

import mmap
import sys
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grader.arrays import Array, roll
from grader.errors import GraderError

# The wheel has the fixtures inside the package, and a checkout has them beside it.
FIXTURES_DIRECTORY = Path(__file__).parents[1] / "fixtures"
if not FIXTURES_DIRECTORY.is_dir():
    FIXTURES_DIRECTORY = Path(__file__).parents[2] / "fixtures"
# Printed by fixtures/rebuild.py.
CHECKSUMS = {
    "digits.npy": 0x5544F4A1D34198DB,
    "labels.npy": 0x77CA839D953C915A,
    "weights.npy": 0x9B239BDC00321876,
}
COURSE_SIZES = (400, 25, 10)
WEIGHT_SHAPES = tuple((outputs, inputs + 1) for inputs, outputs in pairwise(COURSE_SIZES))
IMAGE_SIDE = 20
MMAP_THRESHOLD_BYTES = 31 * 2**20  # glibc does not raise the threshold to 32 MiB or more


class Digits(NamedTuple):
    X: Array  # 5000 × 400, each image flattened column by column
    y: Array  # class indices: 0 to 8 for the digits 1 to 9, and 9 for the digit 0


@cache
def load_bundled_digits() -> Digits:
    _raise_mmap_threshold()
    return freeze_digits(_load_fixture("digits.npy"), (_load_fixture("labels.npy") + 9) % 10)


@cache
def load_bundled_weights() -> list[Array]:
    return roll(_load_fixture("weights.npy").copy(), WEIGHT_SHAPES)


def freeze_digits(X: Array, y: Array) -> Digits:
    """Return the digits with a read-only X, since all submissions share one copy."""
    X = np.ascontiguousarray(X, dtype=float)
    X.flags.writeable = False
    return Digits(X, y.astype(np.int64))


def compute_checksum(path: Path) -> int:
    """Return the sum of the file's 64-bit words: 1 ms for the digits, where CRC-32 takes 11."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        _request_huge_pages(content)
        return int(np.frombuffer(content, "<u8").sum())


def _request_huge_pages(content: mmap.mmap) -> None:
    """Make Linux cache a file in huge pages, if it is called before the file is first read.

    Each call on the digits maps their file, which then takes 1.5 ms less. This saves about 4% of
    the CPU time of a batch of 40 (28 paired runs, in series that gave 2% to 8%).
    """
    if sys.platform == "linux":
        with suppress(OSError):  # the kernel may not support them
            content.madvise(mmap.MADV_HUGEPAGE)


def _raise_mmap_threshold() -> None:
    """Make glibc reuse heap memory for arrays the size of X, which avoids page faults.

    Freeing a mapped block raises glibc's mmap threshold to its size. The second block then grows
    the heap, which stays allocated. This saves 3.5% of the CPU time of `grader run` (the median of
    180 paired runs of about 0.4 s), and about 2% in a batch of 40.
    """
    for _ in range(2):
        np.empty(MMAP_THRESHOLD_BYTES, np.uint8)


def _load_fixture(name: str) -> Array:
    """Memory-map a fixture, so that the judge and every worker share one copy."""
    path = FIXTURES_DIRECTORY / name
    with suppress(OSError, ValueError):
        if compute_checksum(path) == CHECKSUMS[name]:
            return np.asarray(np.load(path, mmap_mode="r"))
    raise GraderError(f"The fixture {path} is missing or damaged. Reinstall backprop-grader.")
