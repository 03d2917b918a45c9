"""Reading the adjustments, finding their students, and the marks that result."""

import csv
import io

import pytest
from support.batch import CANVAS_SHEET, build_student_result, write_tree

from grader.assignments.ex4 import assignment
from grader.batch.adjustments import read_adjustments
from grader.batch.decisions import apply_decisions, assign_adjustments
from grader.batch.gradebook import fill_gradebook, prepare_gradebook
from grader.batch.identity import Identity
from grader.batch.mark_column import find_mark_column
from grader.batch.review import add_review_reasons
from grader.batch.sheet import read_sheet
from grader.errors import GraderError

JOSE = Identity("núñezjosé", "3143", "Canvas")
JANE = Identity("doejane", "3144", "Canvas")
MARKS = (30, 0, 5, 40, 10)
GROUP_SHEET = (
    "Student,ID,Group,ex4 (1)\nPoints Possible,,,100\nAda,1,Red,\nBo,2,Red,\nCy,3,Red,EX\n"
)


@pytest.fixture
def adjust(tmp_path):
    """Return a function that gives the final rows by label, and the sheet's last column."""

    def run(content, sheet_text=None, identities=(JOSE, JANE), status="graded", penalty=0):
        write_tree(tmp_path, {"mine.csv": content, "sheet.csv": sheet_text or ""})
        marks = MARKS if status == "graded" else ()
        rows = [build_student_result(identity, status, marks) for identity in identities]
        students, gradebook = [row.student for row in rows], None
        if sheet_text:
            sheet = read_sheet(tmp_path / "sheet.csv")
            gradebook = prepare_gradebook(sheet, find_mark_column(sheet, "ex4", 100), students)
        file = read_adjustments(tmp_path / "mine.csv", assignment)
        decisions = assign_adjustments(file, students, gradebook)
        rows = add_review_reasons(apply_decisions(decisions, rows, assignment, penalty), ())
        cells = []
        if gradebook:
            text = fill_gradebook(decisions.gradebook, rows, 100).content.decode()
            cells = [row[-1] for row in csv.reader(io.StringIO(text))]
        return {row.student.label: row for row in rows}, cells

    return run


@pytest.mark.parametrize(
    "content",
    [
        "student,score\nnúñezjosé,87.5\n",
        "student,score\nnúñezjosé_3143,87.500\n",
        'Regrades\n\n,Student ,SCORE,\n,"3,143","87,5",\n,,,\n',
        "sep=;\r\nscore;student\r\n87,50;Núñez, José\r\n".encode("utf-8-sig"),
        "student\tscore\r\nnúñezjosé\t8.75E+01\r\n".encode("utf-16"),
        "student;score\nNúñez José;87,5\n".encode("cp1252"),
        "student,score,note\nn??ezjos?,87.5,private\n3143,87.5,\n",
    ],
)
def test_any_spreadsheet_may_have_saved_the_file(adjust, content):
    rows, _ = adjust(content)
    assert [row.score for row in rows.values()] == [87.5, 85]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("student,score\n3143,1\n\nzed,1\n", r"Line 4 \('zed'\) names an unknown student"),
        ("student,score\n3143,101\n3144,-1\n", "Line 2 .* '101'; .* to 100, or EX. Line 3"),
        ("student,score\n3143,+5\n", "expected a number"),
        ("student,score\n3143,nan\n", "expected a number"),
        ("student,backprop\n3143,41\n", "has backprop '41'; expected a number from 0 to 40"),
        ("student,score\n,5\n", "Line 2 .* names no student"),
        ("student,score\n3143,87,5\n", "line 2, .* has '5' under no heading"),
        ("student,score\n3143,5\njnunez,EX\n", "Line 3 .* contradicts line 2"),
        ("student,scroe\n3143,5\n", "unknown column 'scroe'"),
        ("student,score,Score\n3143,5,6\n", "twice"),
        ("student,late\n3143,maybe\n", "expected yes or no"),
        ("student,file\n3143,ex4.py\n", "'ex4.py', which is not in the submission"),
        ("student,score\ndoejane,5\n", r"may be Doe, Jane \(3144\) or Doe, Jane \(3145\)"),
        ('student,score,comment\n3143,5,"a\n3144,6,b"\n', "encloses later rows"),
        ("student,comment\n3143,très bien\n".encode("cp1252"), "save the file as CSV UTF-8"),
        ("name,score\n3143,5\n", "no header"),
    ],
)
def test_invalid_file_is_an_error_that_names_the_cause(adjust, content, message):
    with pytest.raises(GraderError, match=message):
        adjust(content, CANVAS_SHEET)


def test_rows_of_one_student_are_combined(adjust):
    rows, _ = adjust("student,regularized_cost,comment\n3143,7.5,First\n3143,,Second\n")
    assert (rows[JOSE.name].score, rows[JOSE.name].adjustment.comment) == (92.5, "First\nSecond")


def test_penalty_applies_to_part_scores_and_not_to_a_score(adjust):
    content = "student,score,regularized_cost,late\n3143,,15,yes\n3144,90,,yes\n"
    rows, _ = adjust(content, penalty=25)
    assert [row.score for row in rows.values()] == [75, 90]


def test_some_part_scores_give_no_mark_without_a_computed_one(adjust):
    rows, _ = adjust("student,score,backprop\n3143,,40\n3144,50,\n", status="fault")
    assert [(row.score, len(row.review_reasons)) for row in rows.values()] == [(None, 1), (50, 0)]


@pytest.mark.parametrize(
    ("content", "expected_cells"),
    [
        ("student,score,regularized_cost\nRed,,10\nBo,EX,\n", ["95", "EX", "EX"]),
        ("student,regularized_cost,backprop\nRed,10,\nAda,,0\n", ["55", "95", "EX"]),
        ("student,score\nCy,70\n", ["85", "85", "70"]),
        ("student,score\nRed,70\n", ["70", "70", "EX"]),
    ],
)
def test_adjustment_applies_to_a_group_or_to_one_member(adjust, content, expected_cells):
    _, cells = adjust(content, GROUP_SHEET, [Identity("Red")])
    assert cells[2:] == expected_cells


@pytest.mark.parametrize(
    ("status", "expected_score"),
    [
        ("Submitted for grading - 1 day 2 hours late - Graded", 42.5),
        ("Zur Bewertung abgegeben - 3 Minuten zu spät", 42.5),
        ("Submitted for grading - Extension granted until: Friday", 85),
        ("Brouillon (non remis) - Le devoir est en retard de 2 jours", 85),
    ],
)
def test_moodle_status_says_who_is_late(adjust, status, expected_score):
    sheet = f"Identifier,Full name,Status,Grade,Maximum Grade\nParticipant 7,Al Li,{status},,100\n"
    rows, _ = adjust("student,score\n", sheet, [Identity("Al Li", "7", "Moodle")], penalty=50)
    assert rows["Al Li"].score == expected_score
