"""What a path tells about a file: source code, an installed library, a copy, or one to ignore."""

import os
lazy import re
lazy from pathlib import Path

GRADER_DIRECTORY = os.path.dirname(os.path.realpath(__file__))
SUFFIXES = (".py", ".ipynb", ".m")
# The largest published notebooks hold about 5 MB of stored plots, and scripts 50 KB of code.
MAX_NOTEBOOK_BYTES, MAX_SCRIPT_BYTES = 100 * 2**20, 2 * 2**20
PACKAGE_DIRECTORIES = ("site-packages", "dist-packages")
IGNORED_NAMES = ("__MACOSX", "__pycache__", "node_modules", *PACKAGE_DIRECTORIES)
ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
# What a browser appends to the stem of a second download: "ex4 (1).py", "ex4+(1).py".
DOWNLOAD_COPY_PATTERN = r"[ _+]?\(\d+\)"


def get_size_limit(file: Path) -> int:
    return MAX_NOTEBOOK_BYTES if file.suffix.lower() == ".ipynb" else MAX_SCRIPT_BYTES


def simplify_name(name: str) -> str:
    """Return the name of a file or a variable in lower case, with only letters and digits."""
    return re.sub(r"[\W_]", "", name).lower()


def is_ignored_path(path: Path) -> bool:
    """Return whether `path` is hidden, archive metadata, a cache, or installed packages."""
    name = path.name
    return name.startswith(".") or name in IGNORED_NAMES or is_environment(path)


def is_environment(path: Path) -> bool:
    """Return whether `path` is the directory of a virtual or a conda environment."""
    return any(os.path.exists(os.path.join(path, marker)) for marker in ENVIRONMENT_MARKERS)


def is_installed_file(file: str) -> bool:
    """Return whether `file` belongs to an installed package."""
    return any(component in PACKAGE_DIRECTORIES for component in file.split(os.sep))


def find_work_tree(directory: Path) -> Path | None:
    """Return the top of the git work tree that contains the resolved `directory`."""
    ancestors = (directory, *directory.parents)
    return next((ancestor for ancestor in ancestors if (ancestor / ".git").exists()), None)
