"""Semaphores for `multiprocessing` that work within one process, which is all that a worker has.

Even `multiprocessing.pool.ThreadPool` creates named semaphores. Those live in /dev/shm, which other
processes share and a confined worker cannot open.
"""

import contextlib
import importlib
import sys
lazy import threading

_RECURSIVE_MUTEX = 0  # a `kind` in `multiprocessing.synchronize`


def install_thread_semaphores() -> None:
    """Replace the semaphores of `multiprocessing`. The worker must be unable to start a process."""
    if sys.platform != "win32":  # There they need no file.
        with contextlib.suppress(ImportError):
            module = importlib.import_module("_multiprocessing")

            vars(module)["SemLock"] = ThreadSemLock


class ThreadSemLock:
    """The interface of `_multiprocessing.SemLock`, as `multiprocessing.synchronize` uses it."""

    SEM_VALUE_MAX = 2**31 - 1
    handle = 0
    name = None  # A name would start the resource tracker, which is a process.

    def __init__(self, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> None:
        self.kind, self.maxvalue = kind, maxvalue
        self._value = value
        self._condition = threading.Condition()
        self._acquire_count = 0
        self._owner_id: int | None = None

    def acquire(self, block: bool = True, timeout: float | None = None) -> bool:
        with self._condition:
            if not (self.kind == _RECURSIVE_MUTEX and self._is_mine()):
                if not self._condition.wait_for(self._get_value, timeout if block else 0):
                    return False
                self._value -= 1
                self._owner_id = threading.get_ident()
            self._acquire_count += 1
            return True

    def release(self) -> None:
        with self._condition:
            if self.kind == _RECURSIVE_MUTEX and not self._is_mine():
                raise AssertionError("attempt to release recursive lock not owned by thread")
            if self._value >= self.maxvalue:
                raise ValueError("semaphore or lock released too many times")
            self._acquire_count -= 1
            if not (self.kind == _RECURSIVE_MUTEX and self._acquire_count):
                self._value += 1
                self._condition.notify()

    def __enter__(self) -> bool:
        return self.acquire()

    def __exit__(self, *exc_info: object) -> None:
        self.release()

    def _count(self) -> int:
        return self._acquire_count

    def _get_value(self) -> int:
        return self._value

    def _is_mine(self) -> bool:
        return self._acquire_count > 0 and self._owner_id == threading.get_ident()

    def _is_zero(self) -> bool:
        return self._value == 0
