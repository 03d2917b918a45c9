"""Gradebooks and the platforms' downloads, through the real command."""

import csv

import pytest
from support.batch import (
    CORRECT_CODE,
    HELPER_CODE,
    WRONG_CODE,
    build_importing_code,
    build_zip,
    list_error_lines,
    read_grades,
    run_batch,
    write_tree,
)
from support.sandbox import linux_only

pytestmark = linux_only

CANVAS_SHEET = """\
Student,ID,SIS User ID,SIS Login ID,Section,ex4 warm-up (1),Networks (2),Current Score
    Points Possible,,,,,5.00,0.00,(read only)
"Roe, Al",2,s1,aroe,A,4,,80
"Lee, Bo",5120,s2,b_lee,A,5,,100
"Lee, Bo",5121,s3,blee2,A,,,
"Wu, Cy",5122,s4,cwu,A,,N/A,
"Ng, Di",5123,s5,dng,A,,,
"""
CANVAS_OPTIONS = ("--column", "Networks", "--max-points", "20")
MOODLE_EXPORT = (
    "First name,Last name,Email address,Assignment: ex4 (Real)\nAl,Roe,a@example.edu,-\n"
)


def fill_gradebook(directory, files, sheet, *options, delimiter=","):
    """Grade a download of `files`. Return the rows of gradebook.csv, and the summary."""
    write_tree(directory, {"download.zip": build_zip(files), "export.csv": sheet})
    arguments = ["--gradebook", "export.csv", *options]
    stdout = run_batch("download.zip", "out", *arguments, cwd=directory).stdout
    with (directory / "out/gradebook.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter)), stdout


@pytest.mark.parametrize(
    ("sheet", "options", "expected_texts"),
    [
        (CANVAS_SHEET, [], ["--column", '"ex4 warm-up (1)", "Networks (2)"']),
        (CANVAS_SHEET, CANVAS_OPTIONS[:2], ["--max-points", '"Networks (2)"', "0 points"]),
        (CANVAS_SHEET, CANVAS_OPTIONS, ['"Bo Lee" may belong to Lee, Bo (5120) or Lee, Bo (5121)']),
        (CANVAS_SHEET.replace("A,4,", 'A,"4,'), CANVAS_OPTIONS, ["line 3", "Roe, Al", "quote"]),
        (MOODLE_EXPORT, [], ["--max-points", '"Assignment: ex4 (Real)"']),
        ('Identifier,Grade,Scale\nParticipant 7,,"Weak\nGood"\n', [], ["scale", "Weak, Good"]),
    ],
    ids=["column", "zero points", "student", "unclosed quote", "no points", "scale"],
)
def test_uncertain_sheet_is_rejected_and_nothing_is_written(
    tmp_path, sheet, options, expected_texts
):
    write_tree(tmp_path, {"class/Bo Lee.py": CORRECT_CODE, "export.csv": sheet})
    arguments = ["class", "out", "--gradebook", "export.csv", *options]
    (line,) = list_error_lines(run_batch(*arguments, expected_status=2, cwd=tmp_path).stderr)
    assert [text for text in expected_texts if text not in line] == []
    assert not (tmp_path / "out").exists()


def test_canvas_download(tmp_path):
    files = {
        "group_2_5120_88001_ex4.py": WRONG_CODE,
        "leebo_5121_88002_ex4-1.py": CORRECT_CODE,
        "leebo_5121_88003_ex4-2.py": WRONG_CODE,
        "wucy_5122_88004_ex4.py": CORRECT_CODE,
        "ngdi_5123_88005_ex4-1.py": CORRECT_CODE,
        "ngdi_5123_88006_ex4-2.py": "print('a plot')\n",
    }
    rows, stdout = fill_gradebook(tmp_path, files, CANVAS_SHEET, *CANVAS_OPTIONS)
    assert [row[:5] for row in rows] == [row[:5] for row in csv.reader(CANVAS_SHEET.splitlines())]
    assert [row[5:] for row in rows] == [
        ["Networks (2)"],
        ["20"],
        [""],
        ["17"],
        [""],
        ["N/A"],
        ["20"],
    ]
    assert "ex4-1.py (100/100), ex4-2.py (85/100)" in stdout
    assert "Not entered:\n  leebo: nothing to grade\n  wucy: not assigned" in stdout
    assert "group_2: entered only for Lee, Bo" in stdout
    assert 'omits "ex4 warm-up (1)"' in stdout


def test_moodle_groups_in_a_translated_worksheet(tmp_path):
    sheet = (
        "ID;Vollständiger Name;Status;Gruppe;Bewertung;Bestwertung;Feedback als Kommentar\n"
        'Teilnehmer/in3;Al Roe;Entwurf;Team 2.1;;10,00;"- gut\n=knapp"\n'
        "Teilnehmer/in4;Bo Lee;Keine Abgabe;Team 21;;10,00;\n"
        "Teilnehmer/in5;Cy Wu;Entwurf;Team 2.1;;10,00;@Cy\n"
    )
    files = {"Team 2.1_4_assignsubmission_file/ex4.py": WRONG_CODE}
    rows, stdout = fill_gradebook(tmp_path, files, sheet, delimiter=";")
    expected = sheet.replace("2.1;;", "2.1;8.5;").splitlines(keepends=True)
    assert rows == list(csv.reader(expected, delimiter=";"))
    assert "Cy Wu (Team 2.1): a draft" in stdout
    assert "no submission matched:\n  Bo Lee\n" in stdout


def test_moodle_export_is_scaled_to_max_points(tmp_path):
    files = {"Al Roe_7_assignsubmission_file/ex4.py": WRONG_CODE}
    rows, _ = fill_gradebook(tmp_path, files, MOODLE_EXPORT, "--max-points", "5")
    assert rows[1] == ["Al", "Roe", "a@example.edu", "4.25"]


BLACKBOARD_FILES = {
    "Lab_4_b_lee_attempt_2026-10-01-09-00-00.txt": "Name: Bo Lee (b_lee)\n",
    "Lab_4_b_lee_attempt_2026-10-01-09-00-00_draft.py": CORRECT_CODE,
    "Lab_4_b_lee_attempt_2026-10-02-09-00-00.txt": "Name: Bo Lee (b_lee)\n",
    "Lab_4_b_lee_attempt_2026-10-02-09-00-00_final.py": WRONG_CODE,
    "Lab_4_dng_attempt_2026-10-01-09-00-00_ex4.py": build_importing_code("helper"),
    "Lab_4_dng_attempt_2026-10-01-09-00-00_helper.py": HELPER_CODE,
}
BRIGHTSPACE_FILES = {
    "701-33 - Al Roe - Oct 9, 2026 900 AM/ex4.py": WRONG_CODE,
    "701-33 - Al Roe - Oct 9, 2026 900 AM/helper.py": HELPER_CODE,
    "701-33 - Al Roe - Oct 10, 2026 130 PM/ex4.py": build_importing_code("helper"),
    "index.html": "<html>",
}
GRADESCOPE_FILES = {
    "assignment_5_export/submission_90/ex4.py": WRONG_CODE,
    "assignment_5_export/submission_metadata.yml": (
        "---\nsubmission_90:\n  :submitters:\n"
        "  - :name: Bo Lee\n    :sid: s3\n  - :name: Di Ng\n    :sid: s5\n"
    ),
}


@pytest.mark.parametrize(
    ("files", "labels", "marks", "earlier_files"),
    [
        (BLACKBOARD_FILES, ["b_lee", "dng"], ["", "17", "", "N/A", "20"], "  b_lee: draft.py"),
        (BRIGHTSPACE_FILES, ["Al Roe"], ["20", "", "", "N/A", ""], "  Al Roe: helper.py"),
        (GRADESCOPE_FILES, ["Bo Lee & Di Ng"], ["", "", "17", "N/A", "17"], ""),
    ],
    ids=["Blackboard", "Brightspace", "Gradescope"],
)
def test_download_gives_each_student_one_mark(tmp_path, files, labels, marks, earlier_files):
    rows, stdout = fill_gradebook(tmp_path, files, CANVAS_SHEET, *CANVAS_OPTIONS)
    assert stdout.partition("may have been used:\n")[2].partition("\n")[0] == earlier_files
    assert list(read_grades(tmp_path / "out")) == labels
    assert [row[-1] for row in rows[2:]] == marks
