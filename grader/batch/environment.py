"""Identifying the software on a machine that a mark may depend on."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import all_suffixes
from pathlib import Path
from typing import NamedTuple

from grader.batch.fingerprints import compute_file_digests, compute_fingerprint
from grader.errors import GraderError
from grader.load.octave.installation import find_octave
from grader.paths import GRADER_DIRECTORY, PACKAGE_DIRECTORIES
from grader.sandbox import interpreter, paths

# The first component of a path in a RECORD file, in a row that has the file's digest.
_RECORDED_NAME_PATTERN = rb"\n([^/,\n]+)[^,\n]*,sha"
_BYTECODE_DIRECTORY = "__pycache__"


class Environment(NamedTuple):
    """Digests that contain no location, so they are equal for two copies of an installation."""

    # The interpreter, the grader's code and every importable package. A list of the modules that
    # a submission imports would be incomplete: its process can be killed before it reports them.
    python: str
    octave: str  # empty if there is none


def inspect_environment(is_confined: bool) -> Environment:
    """`is_confined` says whether submissions run in the sandbox, where they can import less."""
    packages = (
        sorted(_describe_path_entry(Path(entry), is_confined))
        for entry in dict.fromkeys(interpreter.build_search_path())
    )
    python = compute_fingerprint(_read_grader_files(), sys.version, *filter(None, packages))
    return Environment(python, _identify_octave())


def _read_grader_files() -> dict[str, bytes]:
    """The version would miss an edit in a checkout. The fixtures have checksums of their own."""
    directory = GRADER_DIRECTORY
    files = {}
    for path in _iter_files(directory):
        name = path[len(directory) + 1 :]
        if not name.endswith(".npy"):
            files[name] = Path(path).read_bytes()
    return files


def _describe_path_entry(directory: Path, is_confined: bool) -> Iterator[str]:
    """Yield a description of each thing that can be imported from an entry of `sys.path`.

    An installer's RECORD has the digests of a distribution's files. That saves visiting them,
    which can take a minute for a large installation on a network drive.
    """
    is_package_directory = directory.name in PACKAGE_DIRECTORIES
    if not is_package_directory and interpreter.is_installation_entry(str(directory)):
        return  # the standard library, for which the interpreter's version stands
    recorded_names: set[bytes] = set()
    for record_path in directory.glob("*.dist-info/RECORD"):
        with suppress(OSError):
            record = b"\n" + record_path.read_bytes()
            recorded_names.update(re.findall(_RECORDED_NAME_PATTERN, record))
            yield compute_fingerprint({record_path.parent.name: record})
    if is_package_directory:
        members = set(directory.glob("*"))
    else:
        members = set(map(Path, paths.list_pip_installed_paths(str(directory))))
        if not is_confined:
            members.update(*(directory.glob(f"*{suffix}") for suffix in all_suffixes()))
            members.update(file.parent for file in directory.glob("*/__init__.py"))
    for member in members:
        if os.fsencode(member.name) not in recorded_names and member.name != _BYTECODE_DIRECTORY:
            yield from _describe_files(member)


def _describe_files(top: Path) -> Iterator[str]:
    """Yield the relative path, size and modification time of `top`, or of each file below it."""
    for path in _iter_files(str(top)) if top.is_dir() else [str(top)]:
        with suppress(OSError):
            status = os.stat(path)
            yield f"{path.removeprefix(str(top.parent))} {status.st_size} {status.st_mtime_ns}"


def _iter_files(directory: str) -> Iterator[str]:
    for parent, subdirectories, names in os.walk(directory):
        subdirectories[:] = sorted(set(subdirectories) - {_BYTECODE_DIRECTORY})
        yield from (os.path.join(parent, name) for name in sorted(names) if name[0] != ".")


def _identify_octave() -> str:
    """Return a digest of the executable, and of the versions in the names of its directories."""
    try:
        executable = Path(find_octave().executable)
    except GraderError:
        return ""
    share_directory = executable.parent.parent / "share" / "octave"
    directories = [*share_directory.glob("*"), *share_directory.glob("packages/*")]
    names = sorted(directory.name for directory in directories)
    return compute_fingerprint({}, *compute_file_digests([executable]).values(), names)
