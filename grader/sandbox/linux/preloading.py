"""The slow libraries that a worker has used, so that the fork server can import them once.

In a class, each further student who uses scikit-learn's `OneHotEncoder` then saves over a second.
"""

from grader.sandbox.usage import read_memory_map

# Preloaded modules do not count against the memory limit. Under a lower limit than this, that
# could decide a mark.
MIN_MEMORY_MB = 1024
# Each has a compiled extension, and can be imported before a fork.
_MODULE_NAMES = (
    "numpy.random",
    "pandas",
    "scipy.optimize",
    "scipy.sparse",
    "scipy.special",
    "sklearn.preprocessing",
)


def find_used_modules(worker_pid: int) -> list[str]:
    """Return those of the libraries that the worker has mapped into its memory."""
    memory_map = read_memory_map(worker_pid)
    return [name for name in _MODULE_NAMES if f"/{name.replace('.', '/')}/".encode() in memory_map]
