"""Recording the files that an instructor's code executes and reads, with an audit hook."""

import os
import sys
from functools import cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from grader.paths import GRADER_DIRECTORY, is_installed_file
from grader.spec.errors import is_instructor_file

_PACKAGE_PREFIX = f"{GRADER_DIRECTORY}{os.sep}"
# Libraries read the state of the system there, which is no input of an assignment.
_SYSTEM_PREFIXES = ("/dev/", "/etc/", "/proc/", "/sys/", "/usr/share/zoneinfo/")

# Size and times of last change, or None if there is no such file.
type FileState = tuple[int, int, int] | None

_recorders_by_source: dict[str, ReadRecorder] = {}  # by `co_filename`


class ReadRecorder:
    """Records from now on what the code of `file` reads, also through modules and libraries.

    It does not see a file that compiled code opens without Python's `open`, as h5py does.
    """

    def __init__(self, file: Path) -> None:
        self.source_files: dict[Path, None] = {file: None}  # in order of execution
        self._states: dict[Path, FileState] = {}  # at the first read
        self._targets: dict[Path, Path] = {}  # each of those files, resolved
        self._written_files: set[Path] = set()
        _recorders_by_source[str(file)] = self
        _install_audit_hook()

    @property
    def data_files(self) -> list[Path]:
        """The other files that it opened or tried to, except those that it also wrote."""
        excluded = self._written_files | self.source_files.keys()
        return sorted(file for file, target in self._targets.items() if target not in excluded)

    def has_changed_data(self) -> bool:
        return any(read_file_state(file) != self._states[file] for file in self.data_files)

    def record_execution(self, file_name: str) -> None:
        _recorders_by_source[file_name] = self
        self.source_files[Path(file_name).resolve()] = None

    def record_open(self, file: Path, flags: int) -> None:
        if flags & (os.O_WRONLY | os.O_RDWR) and flags & (os.O_CREAT | os.O_TRUNC):
            self._written_files.add(file.resolve())
        elif file not in self._states and (file.is_file() or not file.exists()):
            self._states[file], self._targets[file] = read_file_state(file), file.resolve()


def read_file_state(file: Path) -> FileState:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@cache
def _install_audit_hook() -> None:
    sys.addaudithook(_handle_audit_event)


def _handle_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        path, _, flags = arguments
        if not isinstance(path, int) and (recorder := _find_recorder()):
            name = os.path.abspath(os.fsdecode(path))
            is_excluded = name.startswith(_SYSTEM_PREFIXES) or "__pycache__" in name
            if not is_excluded and is_instructor_file(name):
                recorder.record_open(Path(name), flags)
    elif event == "exec" and isinstance(code := arguments[0], CodeType):
        name = code.co_filename
        if is_instructor_file(name) and os.path.isfile(name) and (recorder := _find_recorder()):
            recorder.record_execution(name)


def _find_recorder() -> ReadRecorder | None:
    """Return the recorder of the code that caused the event, unless it is the grader's own.

    What a library reads while it is imported, such as a font cache, is no input either.
    """
    frame: FrameType | None = sys._getframe(1).f_back
    while frame:
        code = frame.f_code
        if recorder := _recorders_by_source.get(code.co_filename):
            return recorder
        is_library_import = code.co_name == "<module>" and is_installed_file(code.co_filename)
        if is_library_import or code.co_filename.startswith(_PACKAGE_PREFIX):
            return None
        frame = frame.f_back
    return None
