"""Listing the files of a directory or a zip archive without reading them.

An archive is read in place: no member name is ever opened as a path.
"""

import io
import os
import re
import stat
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple, cast

from grader.assignments import DATA_FILE_LIMITS
from grader.errors import GraderError
from grader.paths import (
    DOWNLOAD_COPY_PATTERN,
    ENVIRONMENT_MARKERS,
    MAX_NOTEBOOK_BYTES,
    SUFFIXES,
    get_size_limit,
    is_environment,
    is_ignored_path,
)
from grader.render.wording import escape_control_characters
from grader.submission.unreadable import can_contain_code

MAX_ENTRIES = 200_000  # 100 files each for 2,000 students
# For one student, including nested zips. A whole course's repository has 200 files and 30 MB.
MAX_BUNDLE_FILES = 2000
MAX_BUNDLE_BYTES = 256 * 2**20
MAX_DEPTH = 100  # of directories; far below Python's recursion limit
MAX_ZIP_LISTING_BYTES = 32 * 2**20  # zipfile parses a central directory of this size in 1-2 s

ARCHIVE_SUFFIXES = (".zip", ".tar.gz", ".tgz", ".tar")
UNLISTED_FILES = "*"  # the last part of an entry that stands for the rest of a directory

# Values of `Entry.skip_reason`.
IS_LINK = "is a link, which is not followed"
IS_OUTSIDE_ARCHIVE = "points outside its archive"

# A platform or a browser adds a suffix for the content type, and numbers a repeated name before the
# last suffix: "ex4.py.txt", "ex4.ipynb (1).json", "ex4.tar-1.gz".
_COPY_NUMBER = rf"(?P<number>(?:-\d+|{DOWNLOAD_COPY_PATTERN})*)"
_RENAMED_FILE = re.compile(
    rf"(?P<stem>.+)(?:(?P<suffix>\.py|\.ipynb|\.m)|(?P<tar>\.tar)){_COPY_NUMBER}"
    r"(?(tar)\.gz|\.(?:txt|json))",
    re.IGNORECASE,
)
_TOO_MANY_MEMBERS = f"lists too many files; the limit is {MAX_ENTRIES:,}"
_TOO_DEEP = f"is nested more than {MAX_DEPTH} directories deep"
_MAX_UNUSED_ENTRIES = 1000  # of one student and one kind
_CHUNK_BYTES = 2**20
_MAX_ENVIRONMENTS = 200  # in one zip, since each member is compared with each of them
_ENCRYPTED_FLAG = 0x1
_UTF8_NAME_FLAG = 0x800
# bzip2 and LZMA are excluded because zipfile does not limit the expanded size of their chunks.
_SUPPORTED_COMPRESSIONS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_CORRUPT_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    OverflowError,
    ValueError,
)

type PathParts = tuple[str, ...]


class ArchiveError(GraderError):
    """An archive or a member is corrupt or exceeds a limit.

    The message is a predicate, such as "is damaged", which the caller prefixes with the name.
    """


class Entry(NamedTuple):
    """A file, or a directory if the last of `parts` is empty."""

    parts: PathParts
    size: int = 0
    read: Callable[[], bytes] = bytes
    skip_reason: str = ""  # why it must not be read, as a predicate that follows its name
    download_name: str = ""  # the top-level name in the class's download

    @property
    def name(self) -> str:
        return "/".join(self.parts)

    @property
    def suffix(self) -> str:
        return split_suffix(self.parts[-1])[1].lower()

    @property
    def is_archive(self) -> bool:
        return self.suffix in ARCHIVE_SUFFIXES

    @property
    def is_directory(self) -> bool:
        return not self.parts[-1]

    @property
    def max_size(self) -> int:
        """The size limit in bytes for this type of file, or 0 if grading does not use the type."""
        if self.suffix in SUFFIXES:
            return get_size_limit(Path(self.parts[-1]))
        if self.parts[-1] in DATA_FILE_LIMITS:
            return DATA_FILE_LIMITS[self.parts[-1]]
        return MAX_NOTEBOOK_BYTES if self.is_archive else 0

    @property
    def is_used(self) -> bool:
        """Whether grading uses this type of file: code, an assignment's data, or an archive."""
        return self.max_size > 0

    def describe(self) -> str:
        return f"{self.name} {self.skip_reason}".strip()


def split_suffix(name: str) -> tuple[str, str]:
    """Like `os.path.splitext`, but ".tar.gz" is one suffix."""
    stem, suffix = os.path.splitext(name)
    inner_stem, inner_suffix = os.path.splitext(stem)
    is_tar = f"{inner_suffix}{suffix}".lower() == ".tar.gz"
    return (inner_stem, inner_suffix + suffix) if is_tar else (stem, suffix)


def restore_file_name(name: str) -> str:
    """Return `name` with the suffix that its author gave it."""
    match = _RENAMED_FILE.fullmatch(name)
    return f"{match['stem']}{match['number']}{match['suffix'] or '.tar.gz'}" if match else name


def restore_file_names(entries: Sequence[Entry]) -> list[Entry]:
    """Restore each name, unless a file has it: "ex4.py.txt" beside "ex4.py" is only a copy."""
    paths = {entry.parts for entry in entries}
    restored = ((*entry.parts[:-1], restore_file_name(entry.parts[-1])) for entry in entries)
    return [
        entry if parts in paths else entry._replace(parts=parts)
        for entry, parts in zip(entries, restored, strict=True)
    ]


def normalize_file_name(name: str) -> str:
    """Return `name` as one printable line in NFC, since macOS stores accents decomposed."""
    printable = escape_control_characters(unicodedata.normalize("NFC", name))
    return printable.replace("\n", " ").replace("\t", " ")


@lru_cache(1024)
def _is_ignored_name(name: str) -> bool:
    # No path exists below the null device, so `is_ignored_path` decides by the name alone.
    return name in ("Thumbs.db", "desktop.ini") or is_ignored_path(Path(os.devnull, name))


def list_directory(directory: Path, is_excluded: Callable[[Path], bool]) -> list[Entry]:
    """Return the entries below `directory`, depth first and sorted by name.

    Whatever one of its subdirectories contains, the others are listed.
    """
    top_paths = _list_children(directory.resolve(), is_excluded)
    entries: list[Entry] = []
    for path in top_paths:
        subtree = _walk_path(path, (), path, is_excluded)
        # A single subdirectory may contain the whole class.
        is_class = len(top_paths) == 1
        entries += islice(subtree, MAX_ENTRIES + 1) if is_class else _limit_entries(subtree)
        if len(entries) > MAX_ENTRIES:
            raise GraderError(f"{directory} exceeds the limit of {MAX_ENTRIES:,} files.")
    return entries


def list_shared_files(root: Path, is_excluded: Callable[[Path], bool]) -> list[Entry]:
    """Return the files below `root` to copy to each student. None of them may be left out."""
    entries = list_directory(root, is_excluded)
    for entry in entries:
        if entry.parts[-1] == UNLISTED_FILES:
            directory = root.joinpath(*entry.parts[:-1])
            raise GraderError(f"Cannot share --root {root}: {directory} {entry.skip_reason}.")
    return [entry for entry in entries if entry.is_used and not entry.is_archive]


def _list_children(directory: Path, is_excluded: Callable[[Path], bool]) -> list[Path]:
    children = (directory / name for name in sorted(os.listdir(directory)))
    return [path for path in children if not (_is_ignored_name(path.name) or is_excluded(path))]


def _walk_path(
    path: Path, parent_parts: PathParts, top_path: Path, is_excluded: Callable[[Path], bool]
) -> Iterator[Entry]:
    """Yield the entries of `path` and of everything below it. Raise no OSError.

    `top_path` is the top-level path that contains `path`. A link is followed only to a file inside
    it, so that no student can link to another's submission.
    """
    parts = (*parent_parts, normalize_file_name(path.name))
    try:
        status = path.lstat()
        if stat.S_ISLNK(status.st_mode) and parent_parts and _is_link_into(path, top_path):
            status = path.stat()
    except OSError as error:
        yield Entry(parts, skip_reason=f"cannot be read ({error.strerror})")
        return
    if stat.S_ISLNK(status.st_mode):
        yield Entry(parts, skip_reason=IS_LINK)
    elif stat.S_ISREG(status.st_mode):
        yield Entry(parts, status.st_size, path.read_bytes)
    elif stat.S_ISDIR(status.st_mode) and not _is_only_environment(path, path == top_path):
        yield Entry((*parts, ""))
        if len(parts) > MAX_DEPTH:
            yield Entry((*parts, UNLISTED_FILES), skip_reason=_TOO_DEEP)
            return
        try:
            children = _list_children(path, is_excluded)
        except OSError as error:
            yield Entry((*parts, UNLISTED_FILES), skip_reason=f"cannot be read ({error.strerror})")
            return
        for child in children:
            yield from _walk_path(child, parts, top_path, is_excluded)


def _is_only_environment(directory: Path, is_top_level: bool) -> bool:
    """After `python -m venv .`, a student's directory is an environment with source files."""
    if is_top_level and os.path.exists(directory / "pyvenv.cfg"):
        return not any(file.suffix in SUFFIXES for file in directory.glob("*"))
    return is_environment(directory)


def _limit_entries(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Yield enough of one student's `entries` to grade them, or to show that they are too many."""
    counts: Counter[tuple[bool, bool]] = Counter()
    used_bytes = 0
    for index, entry in enumerate(entries):
        is_read = entry.is_used and not entry.skip_reason and entry.size <= entry.max_size
        # Of a data set of images, a few names suffice. They must not displace possible work.
        kind = is_read, not entry.is_directory and can_contain_code(entry.parts[-1])
        counts[kind] += 1
        if is_read or counts[kind] <= _MAX_UNUSED_ENTRIES:
            yield entry
        used_bytes += entry.size if is_read else 0
        used_count = counts[True, True] + counts[True, False]
        if index >= MAX_ENTRIES or used_count > MAX_BUNDLE_FILES or used_bytes > MAX_BUNDLE_BYTES:
            yield Entry((entry.parts[0], UNLISTED_FILES), skip_reason="is too large to list")
            return


def _is_link_into(link: Path, directory: Path) -> bool:
    return link.resolve().is_relative_to(directory) and link.is_file()


class _SizeLimitedReader(io.BufferedReader):
    """Rejects an oversized central directory, which zipfile requests in a single `read`."""

    def read(self, size: int | None = -1, /) -> bytes:
        if (size or 0) > MAX_ZIP_LISTING_BYTES:
            raise ArchiveError(f"{_TOO_MANY_MEMBERS}, or {MAX_ZIP_LISTING_BYTES >> 20} MB of names")
        return super().read(size)


def list_archive(file: IO[bytes]) -> list[Entry]:
    """Return the entries of the zip in `file`. They can be read while `file` is open."""
    try:
        archive = zipfile.ZipFile(_SizeLimitedReader(cast(io.RawIOBase, file)))
    except _CORRUPT_ZIP_ERRORS as error:
        raise ArchiveError("is not a zip archive, or is damaged") from error
    members = archive.infolist()[: MAX_ENTRIES + 1]
    return select_members([_build_zip_entry(archive, member) for member in members])


def select_members(entries: Sequence[Entry]) -> list[Entry]:
    """Return the `entries` of an archive without hidden files and installed packages."""
    if len(entries) > MAX_ENTRIES:
        raise ArchiveError(_TOO_MANY_MEMBERS)
    environments = _find_environments(entries)
    return [
        entry
        for entry in entries
        if entry.parts[0]
        and not any(map(_is_ignored_name, entry.parts))
        and not entry.name.startswith(environments)
    ]


def _find_environments(entries: Sequence[Entry]) -> tuple[str, ...]:
    """Return the prefixes of the first few environments that have no source file at their top."""
    source_directories = {entry.parts[:-1] for entry in entries if entry.suffix in SUFFIXES}
    directories = dict.fromkeys(
        entry.parts[: entry.parts.index(marker)]
        for entry in entries
        for marker in ENVIRONMENT_MARKERS
        if marker in entry.parts[1:]
    )
    prefixes = (f"{'/'.join(parts)}/" for parts in directories if parts not in source_directories)
    return tuple(islice(prefixes, _MAX_ENVIRONMENTS))


def _build_zip_entry(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Entry:
    name = member.filename
    if not member.flag_bits & _UTF8_NAME_FLAG:
        with suppress(UnicodeError):  # macOS and Canvas write UTF-8 names without setting the flag
            name = name.encode("cp437").decode()
    read = partial(_read_member, archive, member)
    return build_member_entry(name, member.file_size, read, _get_skip_reason(member))


def build_member_entry(name: str, size: int, read: Callable[[], bytes], skip_reason: str) -> Entry:
    is_absolute = re.match(r"[/\\]|[A-Za-z]:[/\\]", name)
    name = normalize_file_name(name)
    *directories, file_name = re.split(r"[/\\]", name)
    if is_absolute or ".." in (*directories, file_name):
        return Entry((f"'{name}'",), skip_reason=IS_OUTSIDE_ARCHIVE)
    parts = (*(directory for directory in directories if directory not in ("", ".")), file_name)
    return Entry(parts, size, read, skip_reason)


def _get_skip_reason(member: zipfile.ZipInfo) -> str:
    if stat.S_ISLNK(member.external_attr >> 16):
        return IS_LINK
    if member.flag_bits & _ENCRYPTED_FLAG:
        return "needs a password"
    if member.compress_type not in _SUPPORTED_COMPRESSIONS:
        return "is compressed by another method than deflate"
    return ""


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Read in chunks, so that a member that understates its size cannot exhaust the memory."""
    try:
        with archive.open(member) as file:
            return b"".join(iter(partial(file.read, _CHUNK_BYTES), b""))
    except _CORRUPT_ZIP_ERRORS as error:
        raise ArchiveError("is damaged in its archive") from error
