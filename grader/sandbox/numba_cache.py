"""Lets `numba.njit(cache=True)` run in a worker, where the learner's source file does not exist."""

import os
from typing import Self


class ScratchCacheLocator:
    """The interface of `numba.core.caching._CacheLocator`, for a cache that is never reused."""

    def __init__(self, py_file: str) -> None:
        self._py_file = py_file  # Numba reads this attribute.
        self._cache_path = os.path.abspath(f"numba-{os.urandom(8).hex()}")

    @classmethod
    def from_function(cls, py_func: object, py_file: str) -> Self:
        return cls(py_file)

    def ensure_cache_path(self) -> None:
        os.makedirs(self._cache_path, exist_ok=True)

    def get_cache_path(self) -> str:
        return self._cache_path

    def get_source_stamp(self) -> int:
        return 0

    def get_disambiguator(self) -> str:
        return "0"


ENVIRONMENT = frozendict(NUMBA_CACHE_LOCATOR_CLASSES=f"{__name__}.{ScratchCacheLocator.__name__}")
