"""Parsing the platforms' downloads, and arranging each student's uploads."""

import pytest

from grader.batch.entries import Entry
from grader.batch.roster import build_roster
from grader.errors import GraderError

OCTAVE_FUNCTION = "function J = nnCostFunction(X)\n"


def list_students(files, canvas_names=frozendict()):
    entries = [
        Entry(tuple(name.split("/")), len(content), content.encode)
        for name, content in files.items()
    ]
    return build_roster(entries, (), canvas_names).students


def read_files(student):
    return {entry.name: entry.read().decode() for entry in student.entries}


@pytest.mark.parametrize(
    ("names", "canvas_names", "expected_id"),
    [
        (["team_1_3143_207797_a.py"], {"3143": []}, "3143"),
        (["team_1_3143_207797_a.py", "doe_3145_207790_a.py"], {}, "3143"),
        (["team_1_3143_207797_a.py", "doe_3145_207790_a.py"], {"1": [], "3143": []}, "3143"),
        (["team_1_3143_207797_a.py", "team_1_3143_207798_b.py"], {"1": []}, "3143"),
        (["team_1_2_LATE_3143_207797_a.py"], {"1": []}, "3143"),
        (["team_1_3143_text.html"], {"1": [], "3143": ["Team 1"]}, "3143"),
        (["roeal_3143_207797_4_a.py"], {"3143": ["Roe Al"], "207797": []}, "3143"),
        (["roeal_3143_207797_4_a.py", "roeal_3143_207798_b.py"], {}, "3143"),
        (["team_1_3143_207797_a.py"], {}, ""),
        (["team_1_3143_207797_a.py"], {"1": [], "3143": []}, ""),
        (["team_1_3143_207797_a.py", "doe_3145_207790_a.py"], {"1": []}, ""),
    ],
    ids=[
        "id in the sheet",
        "ids of other files",
        "both ids in the sheet",
        "repeated attachment id",
        "late",
        "group in the sheet",
        "name in the sheet",
        "student's other file",
        "no evidence",
        "equal evidence",
        "contradictory evidence",
    ],
)
def test_canvas_user_id_is_selected_by_evidence(names, canvas_names, expected_id):
    students = list_students(dict.fromkeys(names, ""), canvas_names)
    (student,) = (student for student in students if student.label != "doe")
    assert student.identity.id == expected_id
    assert student.identity.possible_ids == (() if expected_id else ("1", "3143"))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"ex-4.py": "a"}, {"ex-4.py": "a"}),
        ({"ex4.py": "a", "ex4-1.py": "b"}, {"ex4.py": "a", "ex4-1.py": "b"}),
        ({"nnCostFunction-1.m": OCTAVE_FUNCTION}, {"nnCostFunction.m": OCTAVE_FUNCTION}),
        (
            {"ex4.py": "import lib", "lib-1.py": "a", "lib-2.py": "b"},
            {"ex4.py": "import lib", "lib.py": "a"}
            | {"lib-2/ex4.py": "import lib", "lib-2/lib.py": "b"},
        ),
        (
            {"nnCostFunction-1.m": "b", "nnCostFunction.m": OCTAVE_FUNCTION},
            {"nnCostFunction.m": OCTAVE_FUNCTION, "nnCostFunction-1/nnCostFunction.m": "b"},
        ),
    ],
    ids=["single file", "two scripts", "function file", "two modules", "two function files"],
)
def test_no_file_of_a_canvas_attempt_is_lost(files, expected):
    download = {f"doe_1_{index}_{name}": files[name] for index, name in enumerate(files, 500)}
    (student,) = list_students(download)
    assert read_files(student) == expected


@pytest.mark.parametrize(
    ("first_attempt", "last_attempt", "added_names"),
    [
        ({"ex4.py": ""}, {"ex4.py": "new"}, []),
        ({"ex4.py": ""}, {"ex4 (1).ipynb": "new"}, []),
        ({"ex4.py": "", "lib.py": ""}, {"ex4.py": "from lib import f"}, ["lib.py"]),
        ({"ex4.py": "import lib", "lib.py": ""}, {"lib.py": "new"}, ["earlier-upload-ex4.py"]),
        ({"ex4.py": ""}, {"plot.png": "new"}, ["earlier-upload-ex4.py"]),
        ({"nnCostFunction.m": OCTAVE_FUNCTION}, {"final.rar": "new"}, []),
        ({"ex4.py": "", "lib.py": ""}, {"final.rar": "", "run.py": "import lib"}, ["lib.py"]),
        ({"work.zip": ""}, {"ex4.py": "new"}, ["earlier-upload-files/work.zip"]),
        ({"nnCostFunction.m": OCTAVE_FUNCTION}, {"sigmoid.m": "new"}, ["nnCostFunction.m"]),
        ({"nnCostFunction.m": ""}, {"fixed.m": OCTAVE_FUNCTION}, []),
        ({"nnCostFunction.m": OCTAVE_FUNCTION}, {"a.py": ""}, ["earlier-upload-nnCostFunction.m"]),
    ],
)
def test_last_attempt_gets_only_the_files_that_it_lacks(first_attempt, last_attempt, added_names):
    attempts = {"Oct 10, 2026 130 PM": last_attempt, "Oct 10, 2026 1130 AM": first_attempt}
    (student,) = list_students(
        {
            f"11-40 - Al - {time}/{name}": files[name]
            for time, files in attempts.items()
            for name in files
        }
    )
    assert last_attempt.items() <= read_files(student).items()
    assert [name for name in read_files(student) if name not in last_attempt] == added_names
    assert len(student.earlier_names) == len(added_names)


def test_attempts_in_an_unknown_order_are_all_kept():
    times = ["01-02-2026 130", "02-01-2026 130"]
    (student,) = list_students({f"11-40 - Al - {time}/ex4.py": "" for time in times})
    assert list(read_files(student)) == [f"{time}/ex4.py" for time in times]


def test_blackboard_receipt_gives_the_username():
    prefix = "Lab_4_j_doe_attempt_2026-10-02-13-30-05"
    (student,) = list_students({f"{prefix}_ex4.py": ""})
    assert student.identity.possible_ids == ("4_j_doe", "j_doe", "doe")
    (student,) = list_students({f"{prefix}_ex4.py": "", f"{prefix}.txt": "Name: J (j_doe)\r\n"})
    assert (student.label, student.identity.possible_ids) == ("j_doe", ("j_doe",))
    assert list(read_files(student)) == ["ex4.py"]


def test_gradescope_namesakes_and_unlisted_submissions_stay_separate():
    metadata = "".join(
        f"submission_{number}:\n  :submitters:\n  - :name: Al\n    :sid: {student_id}\n"
        "  :created_at: !ruby/object:Time {utc: 1}\n"
        for number, student_id in enumerate(["007", "", "null"])
    )
    files = {f"submission_{number}/ex4.py": "" for number in range(4)}
    students = list_students(files | {"submission_metadata.yml": metadata})
    assert [student.label for student in students] == ["Al_007", "Al_1", "Al_2", "submission_3"]


@pytest.mark.parametrize("metadata", ["", "submission_1: ["])
def test_damaged_gradescope_metadata_is_rejected(metadata):
    with pytest.raises(GraderError, match=r"submission_metadata\.yml.* Export it again"):
        list_students({"submission_1/ex4.py": "", "submission_metadata.yml": metadata})
