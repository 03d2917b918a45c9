"""Resolving the value of --assignment, and collecting its files for another machine."""

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple
lazy import zipfile

from grader.assignments import BUILT_IN_ASSIGNMENTS
from grader.errors import GraderError
from grader.options import Options
from grader.spec import Assignment
lazy from grader.assignments.course_files import DATA_FILE, WEIGHTS_FILE
lazy from grader.spec.bundle import load_bundle
lazy from grader.spec.loading import load_assignment_file, validate_assignment

FIXTURES_DIRECTORY_NAME = "fixtures"  # for the files of --fixtures in `AssignmentFiles`


class LoadedAssignment(NamedTuple):
    assignment: Assignment
    files: tuple[Path, ...] = ()  # the instructor's source files, which submissions must not read


class AssignmentFiles(NamedTuple):
    """The instructor's files for a cluster worker or an export."""

    files: dict[str, bytes]  # contents by relative path
    assignment: str  # the path of the assignment file in `files`; empty for a built-in assignment


def load_built_in(name: str) -> Assignment:
    module = import_module(f"grader.assignments.{BUILT_IN_ASSIGNMENTS[name]}")
    assignment: Assignment = module.assignment
    return assignment


def load_assignment(name: str | Path | Assignment) -> LoadedAssignment:
    """Return the assignment. Raise GraderError if it is unknown or fails validation."""
    if isinstance(name, Assignment):
        return LoadedAssignment(name, validate_assignment(name))
    if isinstance(name, str) and name in BUILT_IN_ASSIGNMENTS:
        return LoadedAssignment(load_built_in(name))
    if Path(name).suffix.lower() == ".py" and Path(name).is_file():
        return LoadedAssignment(*load_assignment_file(Path(name).resolve()))
    if Path(name).is_file() and zipfile.is_zipfile(name):
        return LoadedAssignment(load_bundle(Path(name), load_built_in), (Path(name).resolve(),))
    built_in_names = ", ".join(BUILT_IN_ASSIGNMENTS)
    raise GraderError(
        f"There is no assignment {name}. Give {built_in_names}, a .py file or a student bundle."
    )


def collect_assignment_files(options: Options, assignment_files: Sequence[Path]) -> AssignmentFiles:
    """Read `assignment_files`, keeping their relative paths, and the files of --fixtures."""
    names: dict[Path, str] = {}
    assignment_name = ""
    if assignment_files:
        # Not resolved: the assignment opens a linked data file at the link's path.
        paths = [Path(os.path.abspath(path)) for path in assignment_files]
        root = os.path.commonpath([path.parent for path in paths])
        names = {path: f"assignment/{path.relative_to(root).as_posix()}" for path in paths}
        assignment_name = names[Path(str(options.assignment)).resolve()]
    files = {name: path.read_bytes() for path, name in names.items()}
    if options.fixtures:
        for name in (DATA_FILE, WEIGHTS_FILE):
            if (options.fixtures / name).is_file():
                files[f"{FIXTURES_DIRECTORY_NAME}/{name}"] = (options.fixtures / name).read_bytes()
    return AssignmentFiles(files, assignment_name)
