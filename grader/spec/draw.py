"""The seeded random numbers from which probes are built."""

import random
from collections.abc import Callable
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from grader.arrays import Array

FIXED_SEED = 0  # of the probes that decide the marks
# Added to the submission's seed, so that --seed 0 does not draw the fixed probes again.
SEED_OFFSET = 2**48

type Shape = int | tuple[int, ...]
type FileLookup[T = object] = Callable[[Path | None], T]


class Draw:
    """Seeded numbers for building probes, and the directories that may contain their data."""

    def __init__(
        self, seed: int, submission_directory: Path | None = None, fixtures: Path | None = None
    ) -> None:
        self.seed = seed
        self._submission_directory = submission_directory
        self.file_lookups: dict[FileLookup, object] = {}  # with their results
        self.fixtures = fixtures  # the directory given with --fixtures
        # Set to judge code that runs only at the sizes of its own call; see OWN_SIZES_CHOICE.
        self.own_sizes: tuple[int, ...] = ()
        # Importing numpy.random would add a tenth to the time of a whole run.
        self._random = random.Random(seed)

    @property
    def is_seeded(self) -> bool:
        """Whether the probes only have to rule out stored answers, for which fewer may suffice."""
        return self.seed >= SEED_OFFSET

    def look_up_file[T](self, lookup: FileLookup[T]) -> T:
        """Return `lookup` of the submission's directory, and note that the probes depend on it."""
        result = self.file_lookups[lookup] = lookup(self._submission_directory)
        return result

    @cached_property
    def generator(self) -> np.random.Generator:
        """NumPy's own generator, for any other distribution."""
        return np.random.default_rng(self._random.getrandbits(128))

    def uniform(self, low: float, high: float, shape: Shape = ()) -> Array:
        count = prod(shape) if isinstance(shape, tuple | list) else shape
        fractions = (np.frombuffer(self._random.randbytes(4 * count), "<u4") + 0.5) / 2**32
        return np.reshape(low + (high - low) * fractions, shape)

    def normal(self, shape: Shape = ()) -> Array:
        """Return standard normal numbers, by the Box-Muller transform."""
        radius = np.sqrt(-2 * np.log(self.uniform(0, 1, shape)))
        return np.asarray(radius * np.cos(self.uniform(0, 2 * np.pi, shape)))

    def signed(self, low: float, high: float, shape: Shape = ()) -> Array:
        """Return magnitudes from `low` to `high` with random signs, so that none is near zero."""
        return np.asarray(self.uniform(low, high, shape) * np.sign(self.uniform(-1, 1, shape)))

    def integers(self, low: int, high: int, shape: Shape = ()) -> Any:
        """Return integers from `low` to `high - 1`; one `int` if `shape` is empty."""
        values = np.floor(self.uniform(low, high, shape)).astype(int)
        return values if values.ndim else int(values)

    def labels(self, classes: int, count: int) -> Array:
        """Return shuffled labels from 0, with every class present as far as `count` allows."""
        return np.argsort(self.uniform(0, 1, count)) % classes
