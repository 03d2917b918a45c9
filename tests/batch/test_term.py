"""A term of marking through the real command: downloads, adjustments and a corrected assignment."""

import csv
import io
import json
import shutil
import zipfile
from typing import NamedTuple

import pytest
from support import needs_chromium
from support.batch import (
    CORRECT_CODE,
    WRONG_CODE,
    build_notebook,
    build_tar,
    build_zip,
    read_grades,
    read_scores,
    run_batch,
    write_tree,
)
from support.sandbox import linux_only
lazy from playwright.sync_api import sync_playwright

pytestmark = linux_only

ASSIGNMENT = """\
from grader import Assignment, Function, Part

def scale(x):
    return x * FACTOR

def shift(x):
    return x + 1

def draw_inputs(draw):
    return {"x": draw.normal(3)}

assignment = Assignment("lab", [
    Part("scale", "Scale", 6, Function(scale), draw_inputs),
    Part("shift", "Shift", 4, Function(shift), draw_inputs),
])
"""
SHEET = """\
Student,ID,SIS Login ID,Section,lab (7)
Points Possible,,,,20
"Lovelace, Ada",11,ada,A,3
"Lee, Bo",12,bo,A,
"Young, Cy",13,cy,A,
"Núñez, Di",14,di,A,
"Absent, Ed",15,ed,A,
"Gone, Flo",16,flo,A,
"New, Gus",17,gus,A,
"""
ADJUSTMENTS = """\
student;score;shift;late;file;comment
bo;;2,5;;;Half of <b>shift</b> is right.
Cy Young;;;;ex-2.py;
14;;;no;;
"Absent, Ed";EX;;;;
gus;0;;;;Nothing was submitted.
"""


def build_code(factor, offset=1):
    return f"def scale(x):\n    return x * {factor}\n\ndef shift(x):\n    return x + {offset}\n"


FIRST_DOWNLOAD = {
    "lovelaceada_11_101_ex.py.txt": build_code(2),
    "leebo_LATE_12_102_ex.py": build_code(2, offset=5),
    "youngcy_13_103_ex-1.py": build_code(2),
    "youngcy_13_104_ex-2.py": build_code(3),
    "núñezdi_LATE_14_105_ex.tar.gz": build_tar({"work/ex.py": build_code(2)}),
    "goneflo_16_106_ex.ipynb.json": build_notebook(build_code(2)),
    "notes.csv": "",
}
SECOND_DOWNLOAD = {
    **{name: FIRST_DOWNLOAD[name] for name in FIRST_DOWNLOAD if name[:4] not in ("gone", "love")},
    "lovelaceada_11_107_ex.ipynb": build_notebook(build_code(3)),
    "newgus_LATE_17_108_ex.py": build_code(3),
}


class Run(NamedTuple):
    stdout: str
    grades: dict
    gradebook: dict  # the mark by login
    feedback: dict  # the content by name
    reports: dict  # the HTML by student


def read_zip(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def read_csv(path):
    return list(csv.reader(io.StringIO(path.read_text(encoding="utf-8"))))


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("term")


@pytest.fixture(scope="module")
def term(directory):
    """Only the second run names the adjustments, and only the first the penalty."""
    output = directory / "out"

    def run_step(files, *arguments):
        write_tree(directory, files)
        options = "--assignment", "lab.py", "--gradebook", "sheet.csv", *arguments
        stdout = run_batch("download.zip", "out", *options, cwd=directory).stdout
        reports = output.glob("reports/*.html")
        return Run(
            stdout,
            read_grades(output),
            {row[2]: row[4] for row in read_csv(output / "gradebook.csv")[2:]},
            read_zip((output / "feedback.zip").read_bytes()),
            {file.stem: file.read_text(encoding="utf-8") for file in reports},
        )

    files = {"lab.py": ASSIGNMENT.replace("FACTOR", "2"), "sheet.csv": SHEET}
    return {
        "first": run_step(
            files | {"download.zip": build_zip(FIRST_DOWNLOAD)}, "--late-penalty", "10%"
        ),
        "adjusted": run_step({"mine.csv": ADJUSTMENTS}, "--adjustments", "mine.csv"),
        "second": run_step({"download.zip": build_zip(SECOND_DOWNLOAD)}),
        "corrected": run_step({"lab.py": ASSIGNMENT.replace("FACTOR", "3")}),
    }


@pytest.mark.parametrize(
    ("step", "expected_cells"),
    [
        ("first", ["20", "10.8", "", "18", "", "20", ""]),
        ("adjusted", ["20", "15.3", "8", "20", "EX", "20", "0"]),
        ("second", ["8", "15.3", "8", "20", "EX", "", "0"]),
        ("corrected", ["20", "4.5", "20", "8", "EX", "", "0"]),
    ],
)
def test_no_decision_is_lost_and_no_mark_is_stale(term, step, expected_cells):
    assert list(term[step].gradebook.values()) == expected_cells


def test_decisions_show_beside_the_computed_mark(term):
    run = term["adjusted"]
    row = run.grades["leebo"]
    assert [row[key] for key in ("name", "score", "shift", "computed_score")] == [
        "Lee, Bo",
        "7.65",
        "2.5",
        "6",
    ]
    assert row["adjustment"] == "computed 6, Shift set to 2.5/4, 10% off for late work"
    assert run.grades["Absent, Ed"]["score"] == "EX"
    assert "Mark: 7.65/10" in run.reports["leebo"]
    assert "Half of &lt;b&gt;shift" in run.reports["leebo"]
    assert "Mark: 5.4/10" not in run.reports["leebo"]
    assert "4 unchanged" in run.stdout  # only the choice of a file needs grading
    assert run.grades["youngcy"]["review_reason"] == ""
    assert term["first"].grades["youngcy"]["review_reason"].startswith("no mark: Several files")


def test_rerun_says_what_changed(term):
    assert "New:" not in term["first"].stdout
    stdout = term["second"].stdout
    assert "New:\n  New, Gus\n" in stdout
    assert "Gone:\n  Gone, Flo\n\n" in stdout
    assert "their files changed:\n  Lovelace, Ada\n" in stdout
    assert "Marks that moved:\n  Lovelace, Ada: 10 → 4\n\n" in stdout
    assert "Regraded after a change of the assignment.\n" in term["corrected"].stdout


def test_removed_student_leaves_no_row_or_report(term):
    run = term["second"]
    assert not any("flo" in name for name in [*run.grades, *run.reports, *run.feedback])


def test_adjustment_is_flagged_once_the_work_changes(term):
    def list_flagged(step):
        rows = term[step].grades.values()
        return [row["student"] for row in rows if "outdated adjustment" in row["review_reason"]]

    assert list_flagged("adjusted") == []
    assert list_flagged("second") == ["newgus"]
    assert list_flagged("corrected") == ["leebo", "newgus"]


def test_canvas_feedback_has_the_name_and_the_type_of_each_upload(term):
    feedback = term["adjusted"].feedback
    assert set(feedback) == set(FIRST_DOWNLOAD) - {"notes.csv", "youngcy_13_103_ex-1.py"}
    lines = feedback["leebo_LATE_12_102_ex.py"].decode().splitlines()
    assert lines[0] == "# GRADER: lab. Mark: 7.65/10"
    assert lines[lines.index("    return x + 5") - 1].startswith("    # GRADER: ")
    assert [line for line in lines if "GRADER" not in line] == build_code(2, 5).splitlines()
    cells = json.loads(feedback["goneflo_16_106_ex.ipynb.json"])["cells"]
    assert [cell["cell_type"] for cell in cells] == ["markdown", "code"]
    assert feedback["núñezdi_LATE_14_105_ex.tar.gz"].startswith(b"\x1f\x8b")


@needs_chromium
def test_class_page_starts_with_what_needs_a_person(term, directory):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 360, "height": 700})
        page.goto((directory / "out/index.html").as_uri())
        assert page.locator("h2").first.inner_text() == "To review: 2 students"
        review = page.inner_text("#review")
        assert all(text in review for text in ("Gone, Flo", "notes.csv", "(was 3, now 20)"))
        assert "Young, Cy: 4 → 10" in page.inner_text("#changes")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert "computed 0" in page.locator("#students tr", has_text="Lee, Bo").inner_text()
        page.locator("#review a", has_text="Lee, Bo").click()
        assert "Half of <b>shift</b> is right." in page.inner_text("#decisions")
        assert build_code(2, offset=5).strip() in page.inner_text("#source")


def test_missing_adjustments_stop_a_rerun(term, directory):
    (directory / "mine.csv").unlink()
    process = run_batch("download.zip", "out", expected_status=2, cwd=directory)
    assert "mine.csv, which is missing" in process.stderr
    assert read_grades(directory / "out") == term["corrected"].grades


def test_moodle_gets_penalties_comments_and_feedback(tmp_path):
    renamed_code = WRONG_CODE.replace("Theta1", "first").replace("m = X", "# mine\n    m = X")
    files = {
        "class/Ada King_71_assignsubmission_file/ex4.py": WRONG_CODE,
        "class/Bo Lee_72_assignsubmission_file/ex4.py": renamed_code,
        "class/Bo Lee_72_assignsubmission_file/copy.ipynb": build_notebook(renamed_code),
        "class/Cy Young_73_assignsubmission_file/ex4.py": CORRECT_CODE.partition("def nnCost")[0],
        "sheet.csv": "Identifier,Full name,Status,Grade,Maximum Grade,Feedback comments\n"
        "Participant 71,Ada King,Submitted for grading - 2 hours late,,100.00,\n"
        "Participant 72,Bo Lee,Submitted for grading,,100.00,Kept\n"
        "Participant 73,Cy Young,Submitted for grading,,100.00,\n",
        "mine.csv": "student,score,comment\nAda King,,=1 < λ\nCy Young,EX,\n",
    }
    write_tree(tmp_path, files)
    options = "--late-penalty", 20, "--adjustments", "mine.csv"
    process = run_batch("class", "out", *options, expected_status=2, cwd=tmp_path)
    assert "does not say who was late" in process.stderr
    stdout = run_batch("class", "out", *options, "--gradebook", "sheet.csv", cwd=tmp_path).stdout
    output = tmp_path / "out"
    assert read_scores(output) == {"Ada King": "68", "Bo Lee": "85", "Cy Young": "EX"}
    rows = [(row[3], row[5]) for row in read_csv(output / "gradebook.csv")[1:]]
    assert rows == [("68", "<p>=1 &lt; &#955;</p>"), ("85", "Kept"), ("", "")]
    assert "Cy Young: excused, which this sheet cannot record" in stdout
    review_reason = read_grades(output)["Bo Lee"]["review_reason"]
    assert "several files: Graded" in review_reason
    assert "similar code: 100% of the statements match Ada King" in review_reason
    feedback = read_zip((output / "feedback.zip").read_bytes())
    page = feedback["Ada King_71_assignsubmission_file/feedback.html"].decode()
    assert "Mark: 68/100" in page
    assert "penalty-includes-bias" in page
