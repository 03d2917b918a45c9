"""The paths that a confined worker may read, and those that are hidden from it."""

import glob
import os
import sys
from collections.abc import Iterable, Iterator, Sequence

from grader.paths import GRADER_DIRECTORY
from grader.sandbox.interpreter import is_installation_entry

# The rest of a prefix stays unreadable, because the prefix may be a project's directory.
_PREFIX_SUBDIRECTORIES = ("lib", "lib64", "share/zoneinfo")


def list_installation_paths() -> list[str]:
    """Return the paths of the standard library, installed packages and their shared libraries."""
    prefixes = {sys.base_prefix, sys.base_exec_prefix}
    paths = [os.path.join(prefix, name) for prefix in prefixes for name in _PREFIX_SUBDIRECTORIES]
    for entry in sys.path:
        paths += [entry] if is_installation_entry(entry) else list_pip_installed_paths(entry)
    # A directory on LD_LIBRARY_PATH may contain anything, so only its libraries are readable.
    for directory in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep):
        if os.path.isabs(directory) and not os.path.realpath(directory).startswith("/usr/lib"):
            paths += glob.glob(os.path.join(glob.escape(directory), "*.so*"))
    return resolve_existing_paths(paths)


def list_importable_entries() -> list[str]:
    """Return the entries of `sys.path` that contain something a confined worker may import."""
    return [
        entry
        for entry in sys.path
        if is_installation_entry(entry) or list_pip_installed_paths(entry)
    ]


def list_grader_directories() -> list[str]:
    """Return the directory of the running `grader` package, and of other copies on `sys.path`."""
    copies = [os.path.join(entry, "grader") for entry in sys.path]
    return resolve_existing_paths([GRADER_DIRECTORY, *copies])


def add_bytecode_caches(paths: Sequence[str]) -> list[str]:
    """Return `paths` and the `__pycache__` of each module in them, which would reveal its code."""
    modules = [path for path in paths if path.endswith(".py")]
    return [*paths, *(os.path.join(os.path.dirname(path), "__pycache__") for path in modules)]


def resolve_existing_paths(paths: Iterable[str]) -> list[str]:
    return sorted({os.path.realpath(path) for path in paths if os.path.exists(path)})


def is_within(path: str, tree: str) -> bool:
    return path == tree or path.startswith(tree.rstrip(os.sep) + os.sep)


def remove_nested_trees(trees: Iterable[str]) -> list[str]:
    """Return the members of `trees` that are not inside another member."""
    outermost_trees: list[str] = []
    for tree in sorted(trees, key=lambda path: path.split(os.sep)):
        if not outermost_trees or not is_within(tree, outermost_trees[-1]):
            outermost_trees.append(tree)
    return outermost_trees


def subtract_paths(tree: str, hidden_paths: Iterable[str]) -> Iterator[str]:
    """Yield files and directories that together cover `tree` except for `hidden_paths`."""
    hidden_in_tree = [path for path in hidden_paths if is_within(path, tree)]
    if not hidden_in_tree:
        yield tree
    elif tree not in hidden_in_tree:
        for entry in _list_entries(tree):
            if not entry.is_symlink():  # Access to a link's target depends on the target's path.
                yield from subtract_paths(entry.path, hidden_in_tree)


def list_pip_installed_paths(directory: str) -> list[str]:
    """Return what `pip install --target` put into `directory`, which may also hold user files."""
    top_level_names: set[str] = set()
    for entry in _list_entries(directory):
        record_path = os.path.join(entry.path, "RECORD")
        if entry.name.endswith(".dist-info") and os.path.isfile(record_path):
            with open(record_path, encoding="utf-8", errors="replace") as record:
                for line in record:
                    relative_path = line.partition(",")[0]
                    top_level_names.add(relative_path.partition("/")[0])
    top_level_names -= {"", ".", "..", "__pycache__"}
    return [os.path.join(directory, name) for name in top_level_names]


def _list_entries(directory: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(directory) as entries:
            return list(entries)
    except OSError:
        return []
