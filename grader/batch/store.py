"""The output directory, with a database of the results and of the files that the grader wrote."""

import hashlib
import json
import os
import sqlite3
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO, Any

from grader.batch.fingerprints import FileDigests, find_changed_file
from grader.batch.result import REPORTS_DIRECTORY, Cause, Result
from grader.errors import GraderError

DATABASE_NAME = ".grader-results.sqlite"
# Later releases must still read this version: without it they cannot tell which files to replace.
SCHEMA_VERSION = 1
_TEMPORARY_NAME = ".grader-partial"
_SCHEMA = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS results (student TEXT PRIMARY KEY, fingerprint TEXT, result TEXT);
CREATE TABLE IF NOT EXISTS written (name TEXT, sha256 TEXT, PRIMARY KEY (name, sha256));
CREATE TABLE IF NOT EXISTS assignment (name TEXT, function_names TEXT);
CREATE TABLE IF NOT EXISTS state (name TEXT PRIMARY KEY, value TEXT);
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""


def is_output_directory(path: Path) -> bool:
    return os.path.exists(os.path.join(path, DATABASE_NAME))


def get_outdated_name(name: str) -> str:
    """Return the name under which `Store.set_aside_files` keeps the file `name`."""
    return f"{name}.outdated"


@contextmanager
def open_store(directory: Path, output_names: Iterable[str]) -> Iterator[Store]:
    """Create or open the store in `directory`, and lock it until exit.

    Raise GraderError if a file in `output_names` exists and was not written by the grader.
    """
    directory.mkdir(parents=True, exist_ok=True)
    database_path = directory / DATABASE_NAME
    try:
        with closing(sqlite3.connect(database_path, timeout=1)) as database:
            # The lock excludes a second run, and lets the write-ahead log work on a network drive.
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            if database.execute("PRAGMA user_version").fetchone()[0] > SCHEMA_VERSION:
                raise GraderError(
                    f"{directory} was written by a later release. Upgrade, or give another --out."
                )
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
            database.executescript(_SCHEMA)
            store = Store(directory, database)
            for name in output_names:
                store.check_writable(name)
            (directory / REPORTS_DIRECTORY).mkdir(exist_ok=True)
            yield store
    except sqlite3.Error as error:
        if "locked" in str(error):
            raise GraderError(f"Another `grader batch` is writing to {directory}.") from error
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise _build_write_error(directory, str(error)) from error
        raise GraderError(f"Cannot use {database_path}: {error}. Give another --out.") from error


class Store:
    """Writes output files and results so that the process can be killed at any point.

    A file's digest is recorded before the file is written, and a result after its reports.
    File names are POSIX paths relative to the output directory.
    """

    def __init__(self, directory: Path, database: sqlite3.Connection) -> None:
        self._directory = directory
        self._database = database
        self.backup_files: dict[str, str] = {}  # the backup's name for each edited file

    def claim_directory(self, assignment_name: str, function_names: Collection[str]) -> None:
        """Record which assignment is graded. Raise GraderError if there are another's results.

        An assignment that keeps its name and one of its functions is a correction of itself.
        """
        row = self._database.execute("SELECT name, function_names FROM assignment").fetchone()
        earlier_name, earlier_functions = row or (self._infer_assignment_name(), "")
        has_results = self._database.execute("SELECT 1 FROM written").fetchone()
        if has_results and earlier_name:
            if earlier_name != assignment_name:
                raise GraderError(
                    f"{self._directory} holds the results of the assignment {earlier_name}, not of "
                    f"{assignment_name}. Check --assignment, or give another --out."
                )
            if earlier_functions and set(earlier_functions.split()).isdisjoint(function_names):
                raise GraderError(
                    f"{self._directory} holds the results of another assignment named "
                    f"{earlier_name}, which grades {', '.join(earlier_functions.split())}. "
                    "Check --assignment, or give another --out."
                )
        with self._database:
            self._database.execute("DELETE FROM assignment")
            row = assignment_name, " ".join(function_names)
            self._database.execute("INSERT INTO assignment VALUES (?, ?)", row)

    def load_result(
        self, student_label: str, fingerprints: Collection[str], report_names: Iterable[str]
    ) -> Result | None:
        """Return the stored result if it has one of `fingerprints`, and its files are unchanged."""
        query = "SELECT fingerprint, result FROM results WHERE student = ?"
        row = self._database.execute(query, (student_label,)).fetchone()
        if row and row[0] in fingerprints and all(map(self._is_unmodified, report_names)):
            with suppress(ValueError, LookupError, TypeError):  # a damaged row is graded again
                fields = json.loads(row[1])
                result = _decode_result(fields)
                return None if find_changed_file(fields.get("files", {})) else result
        return None

    def save_result(
        self,
        student_label: str,
        fingerprint: str,
        result: Result,
        file_digests: FileDigests = frozendict(),
    ) -> None:
        """`file_digests` has the inputs of `result` that `fingerprint` does not cover."""
        row = student_label, fingerprint, _encode_result(result, file_digests)
        with self._database:
            self._database.execute("REPLACE INTO results VALUES (?, ?, ?)", row)

    def load_state(self, name: str) -> dict[str, Any]:
        row = self._database.execute("SELECT value FROM state WHERE name = ?", (name,)).fetchone()
        return dict(json.loads(row[0])) if row else {}

    def save_state(self, name: str, value: Mapping[str, object]) -> None:
        with self._database:
            self._database.execute("REPLACE INTO state VALUES (?, ?)", (name, json.dumps(value)))

    def read_file(self, name: str) -> bytes:
        return (self._directory / name).read_bytes()

    def write_files(self, files: Mapping[str, bytes], student_label: str = "") -> None:
        """Replace each file atomically, after deleting the stored result of `student_label`."""
        for name in files:
            self._back_up_if_modified(name)
        rows = [(name, hashlib.sha256(content).hexdigest()) for name, content in files.items()]
        with self._database:
            self._database.execute("DELETE FROM results WHERE student = ?", (student_label,))
            self._database.executemany("REPLACE INTO written VALUES (?, ?)", rows)
        for name, content in files.items():
            with self._open_temporary_file() as file:
                file.write(content)
            self._move_file(_TEMPORARY_NAME, name)

    def stream_file[Value](self, name: str, write: Callable[[IO[bytes]], Value]) -> Value:
        """Replace the file atomically with what `write` writes, which may not fit in memory."""
        with self._open_temporary_file() as file:
            value = write(file)
        self._rename_own_file(_TEMPORARY_NAME, name)
        return value

    def set_aside_files(self, names: Iterable[str]) -> None:
        """Rename the grader's files among `names`, so that none is mistaken for a current one."""
        for name in filter(self.has_written, names):
            self._back_up_if_modified(name)
            if self.has_written(name):
                self._rename_own_file(name, get_outdated_name(name))

    def remove_other_students(self, labels: Collection[str], report_names: Collection[str]) -> None:
        """Remove the results and the reports that are not listed. An edited report is renamed."""
        query = f"SELECT DISTINCT name FROM written WHERE name LIKE '{REPORTS_DIRECTORY}/%'"
        names = [name for (name,) in self._database.execute(query) if name not in report_names]
        for name in names:
            self._back_up_if_modified(name)
        self.remove_unmodified_files(names)
        stored_labels = self._database.execute("SELECT student FROM results").fetchall()
        with self._database:
            self._database.executemany("DELETE FROM written WHERE name = ?", zip(names))
            other_labels = [row for row in stored_labels if row[0] not in labels]
            self._database.executemany("DELETE FROM results WHERE student = ?", other_labels)

    def remove_unmodified_files(self, names: Iterable[str]) -> None:
        for name in filter(self._is_unmodified, names):
            (self._directory / name).unlink()

    def has_written(self, name: str) -> bool:
        """Return whether the file exists and the grader wrote it, even if it was edited since."""
        return os.path.lexists(self._directory / name) and bool(self._load_digests(name))

    def check_writable(self, name: str) -> None:
        """Raise GraderError if the file exists and the grader did not write it."""
        path = self._directory / name
        if os.path.lexists(path) and not self._load_digests(name):
            raise GraderError(
                f"{path} was not written by the grader, which would overwrite it. "
                "Move it, or give another --out."
            )

    @contextmanager
    def _open_temporary_file(self) -> Iterator[IO[bytes]]:
        path = self._directory / _TEMPORARY_NAME
        path.unlink(missing_ok=True)
        try:
            with path.open("wb") as file:
                yield file
        except OSError as error:
            path.unlink(missing_ok=True)
            raise _build_write_error(self._directory, str(error.strerror)) from error

    def _rename_own_file(self, source_name: str, name: str) -> None:
        self._back_up_if_modified(name)
        with self._database:
            row = name, self._hash_file(source_name)
            self._database.execute("REPLACE INTO written VALUES (?, ?)", row)
        self._move_file(source_name, name)

    def _move_file(self, source_name: str, name: str) -> None:
        try:
            (self._directory / source_name).replace(self._directory / name)
        except PermissionError as error:  # on Windows, while a spreadsheet has the file open
            path = self._directory / (name if source_name == _TEMPORARY_NAME else source_name)
            message = f"Cannot replace {path}. Close it, and run the command again."
            raise GraderError(message) from error

    def _infer_assignment_name(self) -> str | None:
        """Return the name in the grader's own JSON reports, for a database that has none."""
        query = "SELECT DISTINCT name FROM written WHERE name LIKE '%.json' ORDER BY rowid DESC"
        for (name,) in self._database.execute(query).fetchall():
            if self._is_unmodified(name):
                return str(json.loads((self._directory / name).read_bytes())["assignment"])
        return None

    def _back_up_if_modified(self, name: str) -> None:
        path = self._directory / name
        if os.path.lexists(path) and not self._is_unmodified(name):
            self.check_writable(name)
            candidates = (path.with_stem(f"{path.stem}.edited-{number}") for number in count(1))
            backup_path = next(backup for backup in candidates if not os.path.lexists(backup))
            path.rename(backup_path)
            self.backup_files[name] = backup_path.name

    def _is_unmodified(self, name: str) -> bool:
        is_file = (self._directory / name).is_file()
        return is_file and self._hash_file(name) in self._load_digests(name)

    def _hash_file(self, name: str) -> str:
        with (self._directory / name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _load_digests(self, name: str) -> list[str]:
        """Return the SHA-256 of every version of the file that the grader has written."""
        rows = self._database.execute("SELECT sha256 FROM written WHERE name = ?", (name,))
        return [digest for (digest,) in rows]


def _build_write_error(directory: Path, reason: str) -> GraderError:
    return GraderError(
        f"Cannot write to {directory}: {reason}. Its files may be out of date. "
        "Free some space, and run the same command to resume."
    )


def _encode_result(result: Result, file_digests: FileDigests) -> str:
    """Return `result` as JSON. The keys and the order within a cause belong to the schema."""
    fields = {
        "status": result.status,
        "marks": result.marks,
        "causes": [[cause.code, cause.message, cause.hint] for cause in result.causes],
        "note": result.note,
    }
    optional_fields = {
        "files": file_digests,
        "graded_file": result.graded_file,
        "other_files": result.other_files,
        "assumptions": result.assumptions,
        "signature": result.signature.hex(),
    }
    return json.dumps(fields | {key: value for key, value in optional_fields.items() if value})


def _decode_result(fields: Any) -> Result:
    # Many students have the same causes, so interning saves memory in a large class.
    causes = tuple(
        Cause(code=sys.intern(code), message=sys.intern(message), hint=sys.intern(hint))
        for code, message, hint in fields["causes"]
    )
    return Result(
        status=fields["status"],
        marks=tuple(fields["marks"]),
        causes=causes,
        note=fields["note"],
        graded_file=fields.get("graded_file", ""),
        other_files=tuple(fields.get("other_files", ())),
        assumptions=tuple(map(sys.intern, fields.get("assumptions", ()))),
        signature=bytes.fromhex(fields.get("signature", "")),
    )
