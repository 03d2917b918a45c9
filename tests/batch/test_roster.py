"""Assigning the files of a directory or a zip to students."""

import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.batch import build_zip, write_tree

from grader.assignments.ex4 import assignment
from grader.batch.bundle import Bundle
from grader.batch.entries import Entry
from grader.batch.roster import build_roster, open_roster
from grader.errors import GraderError


def list_student_files(source, root=None):
    """Return the names of the files that are read for each student."""
    student_files = {}
    with open_roster(source, root, assignment, is_private=lambda path: False) as roster:
        for student in roster.students:
            bundle = Bundle()
            bundle.add_entries(student.entries)
            student_files[student.label] = sorted(bundle.extract_archives().files)
    return student_files


def write_zip(path, names):
    path.write_bytes(build_zip(dict.fromkeys(names, "x")))
    return path


LAYOUTS = {
    "added suffixes": (
        ["ada.py.txt", "bo/ex4.ipynb (1).json", "cy/ex4.m.txt", "cy/ex4.m", "cy/notes.txt"],
        {"ada": ["ada.py"], "bo": ["ex4 (1).ipynb"], "cy": ["ex4.m"]},
    ),
    "Moodle directories": (
        [
            "José Núñez_71_assignsubmission_file/ex4.py",
            "Ann Lee_72_assignsubmission_file_/lib/a.m",
            "Ann Lee_73_assignsubmission_onlinetext/onlinetext.html",
        ],
        {"José Núñez": ["ex4.py"], "Ann Lee_72": ["lib/a.m"], "Ann Lee_73": []},
    ),
    "Moodle flat files": (
        ["Ann Lee_7_assignsubmission_file_ex_4.py", "Ann Lee_7_assignsubmission_file_utils.py"],
        {"Ann Lee": ["ex_4.py", "utils.py"]},
    ),
    "one Moodle directory": (
        ["Ann_7_assignsubmission_file/a.py", "Ann_7_assignsubmission_file/b.py"],
        {"Ann": ["a.py", "b.py"]},
    ),
    "one Moodle name among plain names": (
        ["Ann_7_assignsubmission_file/a.py", "bo.py", "cy.py"],
        {"Ann": ["a.py"], "bo": ["bo.py"], "cy": ["cy.py"]},
    ),
    "anonymous Canvas": (
        ["LATE_anon_aB3xZ_12_ex4.py", "anon_12345_13_ex_4_1_b.py"],
        {"anon_aB3xZ": ["ex4.py"], "anon_12345": ["ex_4_1_b.py"]},
    ),
    "two files of one Canvas attempt": (
        ["doe_1_5_ex4-1.py", "doe_1_6_ex4-2.py"],
        {"doe": ["ex4-1.py", "ex4-2.py"]},
    ),
    "Moodle's default group": (
        ["Default group_assignsubmission_file/a.py", "Red_7_assignsubmission_file/a.py"],
        {"Default group": ["a.py"], "Red": ["a.py"]},
    ),
    "Blackboard without receipts": (
        [
            "Lab_4_2_j_doe_attempt_2026-10-02-13-30-05_ex4.py",
            "Lab_4_2_j_doe_attempt_2026-10-02-13-30-05_my_utils.py",
            "Lab_4_2_roe_attempt_2026-10-02-13-31-05.txt",
        ],
        {"j_doe": ["ex4.py", "my_utils.py"], "roe": []},
    ),
    "Brightspace in a directory": (
        [
            "all/11-40 - Ann Lee - Oct 2, 2026 130 PM/ex4.py",
            "all/12-40 - Ann Lee - 2 October, 2026 1030 AM - ex4 - final 2026.py",
            "all/13-40 - Red - Bo Li - Oct 2, 2026 130 PM/ex4.py",
            "all/13-40 - Red - Cy Wu - Oct 3, 2026 130 PM/ex4.py",
            "all/index.html",
        ],
        {"Ann Lee_11": ["ex4.py"], "Ann Lee_12": ["ex4 - final 2026.py"], "Red": ["ex4.py"]},
    ),
    "Canvas file with another platform's name": (
        ["doe_1_5_Al_7_assignsubmission_file_a.py", "roe_2_6_a.py"],
        {"doe": ["Al_7_assignsubmission_file_a.py"], "roe": ["a.py"]},
    ),
    "Canvas upload with a data suffix": (
        ["doe_1_5_ex4.py", "roe_2_6_results.csv"],
        {"doe": ["ex4.py"], "roe": []},
    ),
    "download in a directory, with a plain file": (
        ["all/doe_1_5_a.py", "all/roe_2_6_a.py", "all/late one.py"],
        {"doe": ["a.py"], "roe": ["a.py"], "late one": ["late one.py"]},
    ),
    "plain names with constant numbers": (
        ["hw_4_2025_ada.py", "hw_4_2025_bo.py"],
        {"hw_4_2025_ada": ["hw_4_2025_ada.py"], "hw_4_2025_bo": ["hw_4_2025_bo.py"]},
    ),
    "minority of Canvas names": (
        ["ada_4_2_final.py", "bo.py", "cy.py"],
        {"ada_4_2_final": ["ada_4_2_final.py"], "bo": ["bo.py"], "cy": ["cy.py"]},
    ),
    "one student": (["ada/ex4.py", "ada/utils.py"], {"ada": ["ex4.py", "utils.py"]}),
    "one Octave student": (
        ["ada/ex4.m", "ada/nnCostFunction.m", "ada/sigmoid.m"],
        {"ada": ["ex4.m", "nnCostFunction.m", "sigmoid.m"]},
    ),
    "course files": (
        ["ada.py", "ada.pdf", "Data/ex4weights.mat", "ex4data1.mat", "sigmoid.m", "helpers.py"],
        {"ada": ["ada.py"]},
    ),
    "system files": (["ada.py", ".DS_Store", "Thumbs.db", "__MACOSX/a.py"], {"ada": ["ada.py"]}),
    "student named data": (
        ["ada.py", "data/ex4.py", "data/ex4data1.mat"],
        {"ada": ["ada.py"], "data": ["ex4.py"]},
    ),
}


@pytest.mark.parametrize(("names", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_zip_and_directory_give_the_same_roster(tmp_path, names, expected):
    assert list_student_files(write_zip(tmp_path / "download.zip", names)) == expected
    directory = write_tree(tmp_path / "directory", dict.fromkeys(names, "x"))
    assert list_student_files(directory) == expected


@pytest.mark.parametrize(
    ("uploaded_name", "expected"),
    [
        ("utils-1.py", "utils.py"),
        ("utils(1).py", "utils.py"),
        ("utils (12).py", "utils.py"),
        ("utils_(1).py", "utils.py"),
        ("utils+(1)-2.py", "utils.py"),
        ("utils_1.py", "utils_1.py"),
        ("utils-1-old.py", "utils-1-old.py"),
        ("utils (old).py", "utils (old).py"),
    ],
)
def test_copy_suffix_is_removed_from_a_canvas_upload(uploaded_name, expected):
    entries = [Entry(("doe_1_5_ex4.py",)), Entry((f"doe_1_6_{uploaded_name}",))]
    (student,) = build_roster(entries, handouts=()).students
    assert [entry.name for entry in student.entries] == ["ex4.py", expected]


def test_repeated_path_without_upload_ids_keeps_both_files(tmp_path):
    names = ["Ann_7_assignsubmission_file/a.py", "Ann_7_assignsubmission_file_a.py"]
    source = write_zip(tmp_path / "download.zip", names)
    assert list_student_files(source) == {"Ann": ["a.py", "copy 1/a.py"]}


def test_zipped_class_with_backslashes_and_unflagged_utf8_names(tmp_path):
    content = build_zip({"class\\JosXX.py": "", "class\\bo\\ex4.py": ""})
    write_tree(tmp_path, {"a.zip": content.replace(b"XX", "é".encode())})
    assert list_student_files(tmp_path / "a.zip") == {"José": ["José.py"], "bo": ["ex4.py"]}


def test_directory_named_like_its_zip_contains_the_class(tmp_path):
    source = write_zip(tmp_path / "class.zip", ["class/ada.py"])
    assert list_student_files(source) == {"ada": ["ada.py"]}


def test_only_subdirectory_of_a_directory_is_one_student(tmp_path):
    write_tree(tmp_path, {"ada/a.py": "", "ada/b.py": ""})
    assert list_student_files(tmp_path) == {"ada": ["a.py", "b.py"]}


def test_member_outside_the_archive_is_ignored(tmp_path):
    source = write_zip(tmp_path / "a.zip", ["all/ada.py", "all/bo.py", "../cy.py", "/di.py"])
    with open_roster(source, None, assignment, is_private=lambda path: False) as roster:
        assert [student.label for student in roster.students] == ["ada", "bo"]
        assert [entry.name for entry in roster.ignored_entries] == ["'../cy.py'", "'/di.py'"]


def test_root_shares_source_files_except_submissions_and_private_files(tmp_path):
    names = ["class/ada.py", "helper.py", "solution.py", "last_year.zip", "notes.txt"]
    write_tree(tmp_path, dict.fromkeys(names, ""))

    def is_private(path):
        return path.name == "solution.py"

    with open_roster(tmp_path / "class", tmp_path, assignment, is_private) as roster:
        assert [entry.name for entry in roster.shared_entries] == ["helper.py"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["a", "A", "a~2", "A~2", "a~3", "a:b", "a_b", "a?b"]), unique=True))
def test_report_stems_are_unique_ignoring_case(names):
    students = build_roster([Entry((f"{name}.py",)) for name in names], handouts=()).students
    assert len({student.report_stem.casefold() for student in students}) == len(names)


def test_class_over_the_size_limit_is_rejected_by_its_declared_size(tmp_path):
    content = build_zip({f"{index}.ipynb": b"0" * 4321 for index in range(210)})
    oversized = content.replace(struct.pack("<I", 4321), struct.pack("<I", 100 * 2**20))
    write_tree(tmp_path, {"a.zip": oversized})
    with pytest.raises(GraderError, match="limit of 20 GB"):
        list_student_files(tmp_path / "a.zip")


def test_class_without_submissions_is_rejected(tmp_path):
    with pytest.raises(GraderError, match="no submission"):
        list_student_files(write_tree(tmp_path, {"README.md": ""}))
