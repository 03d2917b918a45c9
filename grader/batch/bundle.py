"""One student's files in memory, so that they can be sent to another process or machine."""

import io
import re
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

from grader.batch.archives import iter_tar_chunks, list_tar
from grader.batch.entries import (
    ARCHIVE_SUFFIXES,
    MAX_BUNDLE_BYTES,
    MAX_BUNDLE_FILES,
    UNLISTED_FILES,
    ArchiveError,
    Entry,
    list_archive,
    restore_file_names,
)
from grader.paths import SUFFIXES
from grader.submission import MAX_LISTED_FILES
from grader.submission.unreadable import can_contain_code

MAX_ARCHIVE_DEPTH = 3
MAX_PATH_BYTES = 700  # with the scratch directory's path, still below macOS's limit of 1,024
_MAX_QUOTED_PATH_LENGTH = 80
MAX_FILE_NAME_BYTES = 200  # file systems allow 255

_FORBIDDEN_ON_WINDOWS = re.compile(
    r'[<>:"/\\|?*]|[. ]$|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))', re.IGNORECASE
)


@dataclass
class Bundle:
    files: dict[str, bytes] = field(default_factory=dict)  # by relative POSIX path
    skip_reasons: list[str] = field(default_factory=list)  # sentences that name a skipped file
    # The files that are not in `files`: those that may contain code, then a few of the others.
    unused_names: list[str] = field(default_factory=list)
    is_too_large: bool = False
    skipped_code_reason: str = ""  # the first skip reason of a source file, a zip or a directory
    # Totals for the limits. They still include the zips that have been extracted.
    file_count: int = 0
    total_bytes: int = 0
    tar_bytes: int = 0  # a tar is decompressed whole, including the files that are not used
    # For each extracted file, the path of the outermost archive that it came from.
    archive_names: dict[str, str] = field(default_factory=dict)

    def add_entries(self, entries: Iterable[Entry], prefix: str = "") -> None:
        """Read `entries` into `files`, or none of them if together they exceed a limit.

        `prefix` is empty, or a directory path that ends in "/".
        """
        selected = self._select_entries(entries, prefix)
        file_count = self.file_count + len(selected)
        total_bytes = self.total_bytes + sum(entry.size for _, entry in selected)
        if file_count > MAX_BUNDLE_FILES or total_bytes > MAX_BUNDLE_BYTES:
            limits = f"{MAX_BUNDLE_FILES:,} files or {MAX_BUNDLE_BYTES >> 20} MB of code"
            self._add_skip_reason(prefix or "The submission", f"exceeds the limit of {limits}")
            self.is_too_large = True
            return
        self.file_count, self.total_bytes = file_count, total_bytes
        for name, entry in selected:
            try:
                self.files[name] = entry.read()
            except ArchiveError as error:
                self._add_skip_reason(name, str(error))

    def list_source_names(self) -> list[str]:
        return [name for name in self.files if name.lower().endswith(SUFFIXES)]

    def extract_archives(self) -> Bundle:
        """Return a copy in which each archive is replaced by its members."""
        bundle = deepcopy(self)
        for depth in range(MAX_ARCHIVE_DEPTH + 1):
            names = [name for name in bundle.files if name.lower().endswith(ARCHIVE_SUFFIXES)]
            for name in names:
                content = bundle.files.pop(name)
                try:
                    if depth == MAX_ARCHIVE_DEPTH:
                        raise ArchiveError(f"is nested more than {MAX_ARCHIVE_DEPTH} archives deep")
                    bundle._extract_archive(name, content, is_only_archive=len(names) == 1)
                except ArchiveError as error:
                    bundle._add_skip_reason(name, str(error))
        return bundle

    def _select_entries(self, entries: Iterable[Entry], prefix: str) -> list[tuple[str, Entry]]:
        """Return the entries to read, with their names in `files`, and record the others."""
        selected = []
        for entry in entries:
            name = prefix + "/".join(map(sanitize_file_name, entry.parts))
            if entry.skip_reason:
                self._add_skip_reason(prefix + entry.name, entry.skip_reason)
            elif entry.is_directory:
                continue
            elif not entry.is_used:
                self._add_unused_name(name)
            elif entry.size > entry.max_size:
                size, limit = f"{entry.size / 2**20:,.1f} MB", f"{entry.max_size / 2**20:g} MB"
                self._add_skip_reason(name, f"has {size}; the limit is {limit}")
                self.is_too_large = True
            elif len(name.encode()) > MAX_PATH_BYTES:
                self._add_skip_reason(entry.parts[-1], f"has a path of over {MAX_PATH_BYTES} bytes")
            else:
                selected.append((name, entry))
        return selected

    def _extract_archive(self, name: str, content: bytes, is_only_archive: bool) -> None:
        """Add the members beside it, or in a directory of its name if names could collide."""
        entries = restore_file_names(self._list_members(name, content))
        parent_prefix = name[: name.rfind("/") + 1]
        has_collision = any(parent_prefix + entry.name in self.files for entry in entries)
        prefix = parent_prefix if is_only_archive and not has_collision else f"{name}/"
        earlier_names = set(self.files)
        self.add_entries(entries, prefix)
        outermost_name = self.archive_names.get(name, name)
        self.archive_names |= dict.fromkeys(self.files.keys() - earlier_names, outermost_name)

    def _list_members(self, name: str, content: bytes) -> list[Entry]:
        if name.lower().endswith(".zip"):
            return list_archive(io.BytesIO(content))
        tar = io.BytesIO()
        for chunk in iter_tar_chunks(content):
            self.tar_bytes += tar.write(chunk)
            if self.tar_bytes > MAX_BUNDLE_BYTES:
                self.is_too_large = True
                raise ArchiveError(f"exceeds the limit of {MAX_BUNDLE_BYTES >> 20} MB uncompressed")
        return list_tar(tar.getvalue())

    def _add_skip_reason(self, name: str, predicate: str) -> None:
        self._add_unused_name(name)
        may_have_code = name.lower().endswith((*SUFFIXES, *ARCHIVE_SUFFIXES, "/", UNLISTED_FILES))
        subject = name.removesuffix(UNLISTED_FILES) or "The directory"
        if len(subject) > _MAX_QUOTED_PATH_LENGTH:
            half_length = _MAX_QUOTED_PATH_LENGTH // 2
            subject = f"{subject[:half_length]}…{subject[-half_length:]}"
        reason = f"{subject} {predicate}."
        if may_have_code and not self.skipped_code_reason:
            self.skipped_code_reason = reason
        if len(self.skip_reasons) < MAX_LISTED_FILES:
            self.skip_reasons.append(reason)

    def _add_unused_name(self, name: str) -> None:
        if can_contain_code(name):
            self.unused_names.insert(0, name)
            del self.unused_names[MAX_BUNDLE_FILES:]
        elif len(self.unused_names) < MAX_LISTED_FILES:
            self.unused_names.append(name)


def sanitize_file_name(name: str) -> str:
    """Return `name` as one path component that is valid on every file system."""
    truncated = name.encode()[-MAX_FILE_NAME_BYTES:].decode(errors="ignore")
    return _FORBIDDEN_ON_WINDOWS.sub("_", truncated)


def write_files(files: Mapping[str, bytes], directory: Path) -> list[str]:
    """Write `files` into `directory`, overwriting nothing. Return the names that collided."""
    collisions = []
    for name, content in files.items():
        path = directory / name
        try:
            if "/" in name:
                path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.write(content)
        except FileExistsError, NotADirectoryError:
            collisions.append(name)
    return collisions
