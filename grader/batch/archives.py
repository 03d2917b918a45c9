"""Listing a student's tar archive, and building an archive of the type that a student uploaded."""

import gzip
import io
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice

from grader.batch.entries import (
    IS_LINK,
    MAX_ENTRIES,
    ArchiveError,
    Entry,
    build_member_entry,
    select_members,
)

_CHUNK_BYTES = 2**16
_GZIP_SIGNATURE = b"\x1f\x8b"
_CORRUPT_TAR_ERRORS = (tarfile.TarError, OSError, EOFError, zlib.error, ValueError, RecursionError)


def iter_tar_chunks(content: bytes) -> Iterator[bytes]:
    """Yield the uncompressed tar in chunks. A browser may have decompressed it already."""
    is_compressed = content.startswith(_GZIP_SIGNATURE)
    file = gzip.GzipFile(fileobj=io.BytesIO(content)) if is_compressed else io.BytesIO(content)
    try:
        yield from iter(partial(file.read, _CHUNK_BYTES), b"")
    except _CORRUPT_TAR_ERRORS as error:
        raise ArchiveError("is damaged") from error


def list_tar(content: bytes) -> list[Entry]:
    """Return the entries of the uncompressed tar `content`. No member name is opened as a path."""
    try:
        archive = tarfile.TarFile(fileobj=io.BytesIO(content), encoding="utf-8")
        members = list(islice(archive, MAX_ENTRIES + 1))
    except _CORRUPT_TAR_ERRORS as error:
        raise ArchiveError("is not a tar archive, or is damaged") from error
    return select_members(
        [
            build_member_entry(
                f"{member.name}/" if member.isdir() else member.name,
                member.size,
                partial(_read_member, archive, member),
                "" if member.isfile() or member.isdir() else IS_LINK,
            )
            for member in members
        ]
    )


def build_archive(files: Mapping[str, bytes], suffix: str) -> bytes:
    """Return `files` as an archive of the type that `suffix` denotes, without timestamps."""
    buffer = io.BytesIO()
    if suffix == ".zip":
        with zipfile.ZipFile(buffer, "w") as zip_archive:
            for name, content in files.items():
                zip_archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return buffer.getvalue()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue() if suffix == ".tar" else gzip.compress(buffer.getvalue(), mtime=0)


def _read_member(archive: tarfile.TarFile, member: tarfile.TarInfo) -> bytes:
    try:
        file = archive.extractfile(member)
        return file.read() if file else b""
    except _CORRUPT_TAR_ERRORS as error:
        raise ArchiveError("is damaged in its archive") from error
