"""The source files under a submission's root, as the judge provides them to a worker."""

import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from grader.errors import NothingToGradeError
from grader.paths import GRADER_DIRECTORY, SUFFIXES, get_size_limit, is_ignored_path

MAX_SEARCHED_ENTRIES = 50_000  # the root may be as large as a home directory
MAX_SEARCHED_SCRIPTS = 50  # in each directory, for a driver
MAX_TOTAL_BYTES = 128 * 2**20
# In a notebook, each line of code starts with a quotation mark.
_IMPORT_PATTERN = rb'(?m)^[ \t"]*(?:from|import) [\w., ]*\b%b\b'
_OCTAVE_CALL_PATTERN = rb"(?m)^(?![ \t]*[%%#]).*\b%b\b"


class SourceTree:
    """Implements `SourceFiles` for untrusted paths.

    `entry` is the submission, inside `root`. Nothing in `hidden` is read or listed.
    """

    def __init__(
        self,
        entry: Path,
        root: Path,
        hidden: Sequence[Path] = (),
        entry_content: bytes | None = None,  # for an `entry` that exists only in memory
    ) -> None:
        self._root = root
        self._hidden = [Path(GRADER_DIRECTORY), *(path.resolve() for path in hidden)]
        if entry.is_symlink() and not self._is_accessible(entry):
            raise NothingToGradeError(
                f"{entry.name} is a link to a file that is not part of the submission."
            )
        self.entry = entry.relative_to(root).as_posix()
        self.contents = {self.entry: entry_content or entry.read_bytes()}  # of every file read

    @property
    def paths(self) -> list[Path]:
        """The files read so far, the submission first."""
        return [self._root / name for name in self.contents]

    def read(self, path: str) -> bytes | None:
        if path not in self.contents:
            file = self._root / path
            total_bytes = sum(map(len, self.contents.values()))
            if not self._is_accessible(file) or total_bytes > MAX_TOTAL_BYTES:
                return None
            self.contents[path] = file.read_bytes()
        return self.contents[path]

    def list_siblings(self, path: str) -> list[str]:
        directory = (self._root / path).parent
        if not (directory.is_dir() and directory.resolve().is_relative_to(self._root)):
            return []
        names = sorted(name for name in os.listdir(directory) if name.lower().endswith(SUFFIXES))
        return [
            (PurePosixPath(path).parent / name).as_posix()
            for name in names
            if self._is_accessible(directory / name)
        ]

    def find_by_name(self, file_name: str) -> list[str]:
        files = (parent / file_name for parent in self._directories_by_file_name.get(file_name, ()))
        return [
            file.relative_to(self._root).as_posix() for file in files if self._is_accessible(file)
        ]

    def find_importers(self, path: str) -> list[str]:
        """Search the directory of `path`, and its parent."""
        file = self._root / path
        if not (file.suffix in (".py", ".m") and file.stem.isidentifier()):
            return []
        is_octave = file.suffix == ".m"
        globs = ("*.m",) if is_octave else ("*.py", "*.ipynb")
        pattern = _OCTAVE_CALL_PATTERN if is_octave else _IMPORT_PATTERN
        stem = file.stem.encode()
        scripts = [
            *sorted([*directory.glob(glob) for glob in globs])[:MAX_SEARCHED_SCRIPTS]
            for directory in (file.parent, file.parent.parent)
            if directory.is_relative_to(self._root)
        ]
        return [
            script.relative_to(self._root).as_posix()
            for script in scripts
            if script != file
            and self._is_accessible(script)
            and stem in (content := script.read_bytes())
            and re.search(pattern % stem, content)
        ]

    @cached_property
    def _directories_by_file_name(self) -> dict[str, list[Path]]:
        directories: dict[str, list[Path]] = {}
        entry_count = 0
        for directory, subdirectories, file_names in self._root.walk():
            subdirectories[:] = sorted(
                name for name in subdirectories if not is_ignored_path(directory / name)
            )
            for name in file_names:
                directories.setdefault(name, []).append(directory)
            entry_count += len(file_names) + len(subdirectories)
            if entry_count > MAX_SEARCHED_ENTRIES:
                break
        return directories

    def _is_accessible(self, file: Path) -> bool:
        try:
            target = file.resolve(strict=True)
            return (
                target.suffix.lower() in SUFFIXES
                and target.is_relative_to(self._root)
                and not any(target.is_relative_to(hidden) for hidden in self._hidden)
                and target.is_file()
                and target.stat().st_size <= get_size_limit(target)
                and os.access(target, os.R_OK)
            )
        except OSError, ValueError:
            return False
