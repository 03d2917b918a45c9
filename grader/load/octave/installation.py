"""Locate the Octave installation without starting Octave."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from grader.errors import GraderError

# The installers for Windows and macOS do not add Octave to PATH. Each key is the environment
# variable that holds the base directory of its glob pattern.
_WINDOWS_PATTERNS = frozendict(
    ProgramFiles="GNU Octave/Octave-*/mingw64/bin",
    LOCALAPPDATA="Programs/GNU Octave/Octave-*/mingw64/bin",
    SystemDrive="Octave/Octave-*/mingw64/bin",
)
_MACOS_PATTERNS = (
    "opt/homebrew/bin",
    "usr/local/bin",
    "opt/local/bin",
    "Applications/Octave*.app/Contents/Resources/usr/bin",
)

# The whole installation prefix is not made readable, because it may be a home directory.
_PREFIX_SUBDIRECTORIES = ("lib", "lib64", "libexec/octave", "share/octave")
_SYSTEM_LIBRARY_PATHS = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache")


class Installation(NamedTuple):
    executable: str
    readable: tuple[str, ...]  # paths that the sandbox must let Octave read and execute
    environment: dict[str, str]  # environment variables that Octave needs


def find_octave() -> Installation:
    """Return the installation of the `octave-cli` on PATH, or else in a default directory."""
    command = shutil.which("octave-cli") or shutil.which("octave-cli", path=_build_fallback_path())
    if command is None:
        raise GraderError(
            "grading .m files needs Octave, and octave-cli is not on PATH. Install it with "
            "`sudo apt install octave`, `brew install octave`, `winget install GNU.Octave` "
            "or `conda install -c conda-forge octave`."
        )
    executable = Path(command).resolve()
    prefix = executable.parent.parent
    paths = [
        executable,
        *(prefix / subdirectory for subdirectory in _PREFIX_SUBDIRECTORIES),
        *_list_bundle_paths(executable),
        *map(Path, _SYSTEM_LIBRARY_PATHS),
    ]
    readable = dict.fromkeys(str(path) for path in paths if path.exists())
    # conda's build finds Octave's function files only through OCTAVE_HOME.
    environment = {"OCTAVE_HOME": str(prefix)} if (prefix / "conda-meta").is_dir() else {}
    return Installation(str(executable), tuple(readable), environment)


def _list_bundle_paths(executable: Path) -> list[Path]:
    """Return the macOS application bundle that contains `executable`, if there is one.

    Octave.app is a Homebrew tree under Contents/Resources/usr. Each library has its own prefix
    there, beside Octave's, and a bundle holds no user files.
    """
    return [
        directory.parent
        for directory in executable.parents
        if directory.name == "Contents" and directory.parent.suffix == ".app"
    ]


def _build_fallback_path() -> str:
    """Return the installers' default directories as a search path, newest version first."""
    searches = [
        (Path(base + os.sep), pattern)  # SystemDrive is "C:", which is relative without the slash
        for variable, pattern in _WINDOWS_PATTERNS.items()
        if (base := os.environ.get(variable))
    ]
    if os.path.isdir("/Applications"):
        searches += [(Path("/"), pattern) for pattern in _MACOS_PATTERNS]
    return os.pathsep.join(
        str(directory)
        for base_directory, pattern in searches
        for directory in sorted(base_directory.glob(pattern), key=os.path.getmtime, reverse=True)
    )
