"""Build reproducible archives: zip files, and a wheel of the running grader."""

import io
import stat
import tempfile
import zipfile
from collections.abc import Collection, Mapping
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from wheel.wheelfile import WheelFile  # type: ignore[import-untyped]

from grader.assignments.digits import FIXTURES_DIRECTORY
from grader.errors import GraderError
from grader.paths import GRADER_DIRECTORY, is_ignored_path

_WHEEL_TAG = "py3-none-any"
_WHEEL_METADATA = (
    f"Wheel-Version: 1.0\nGenerator: backprop-grader\nRoot-Is-Purelib: true\nTag: {_WHEEL_TAG}\n"
)
_ZIP_SYSTEM_UNIX = 3  # makes `unzip` read an entry's external attributes as a Unix file mode


class Wheel(NamedTuple):
    file_name: str
    content: bytes


def build_zip(files: Mapping[str, bytes], executable_names: Collection[str] = ()) -> bytes:
    """Return a zip of `files` that depends neither on the time nor on the operating system."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            permissions = 0o755 if name in executable_names else 0o644
            entry = zipfile.ZipInfo(name)
            entry.create_system = _ZIP_SYSTEM_UNIX
            entry.external_attr = (stat.S_IFREG | permissions) << 16
            compression = zipfile.ZIP_STORED if name.endswith(".whl") else zipfile.ZIP_DEFLATED
            archive.writestr(entry, content, compression)
    return buffer.getvalue()


@cache
def build_grader_wheel() -> Wheel:
    """Pack the files of the running grader as a wheel.

    Unlike a build from source, this works for any kind of installation, needs neither a build
    backend nor the network, and cannot pick up another version.
    """
    try:
        distribution = metadata.distribution("backprop-grader")
    except metadata.PackageNotFoundError as error:
        raise GraderError("To export, install the grader first: `pip install .`") from error
    stem = f"backprop_grader-{distribution.version}"
    file_name = f"{stem}-{_WHEEL_TAG}.whl"
    files = _read_tree(Path(GRADER_DIRECTORY), "grader")
    files |= _read_tree(FIXTURES_DIRECTORY, "grader/fixtures")

    with tempfile.TemporaryDirectory() as temporary_directory:
        path = Path(temporary_directory, file_name)
        with WheelFile(path, "w", zipfile.ZIP_STORED) as wheel:
            for name, content in sorted(files.items()):
                wheel.writestr(name, content)
            for name in ("METADATA", "entry_points.txt"):
                wheel.writestr(f"{stem}.dist-info/{name}", distribution.read_text(name) or "")
            wheel.writestr(f"{stem}.dist-info/WHEEL", _WHEEL_METADATA)
        # WheelFile stamps each entry with the current time. Repacking makes it reproducible.
        with zipfile.ZipFile(path) as archive:
            entries = {name: archive.read(name) for name in archive.namelist()}
    return Wheel(file_name, build_zip(entries))


def _read_tree(directory: Path, archive_directory: str) -> dict[str, bytes]:
    """Return the content of each file under `directory`, by its path in `archive_directory`."""
    files: dict[str, bytes] = {}
    for path in directory.iterdir():
        if is_ignored_path(path):
            continue
        name = f"{archive_directory}/{path.name}"
        if path.is_dir():
            files |= _read_tree(path, name)
        else:
            files[name] = path.read_bytes()
    return files
