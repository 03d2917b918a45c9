"""Finding a gradebook's column for the marks, and its points."""

import pytest
from support.batch import MOODLE_WORKSHEET, write_tree

from grader.batch.mark_column import find_mark_column
from grader.batch.sheet import read_sheet
from grader.errors import GraderError


@pytest.fixture
def find_column(tmp_path):
    def find(content, column=None, max_points=None, name="ex4"):
        sheet = read_sheet(write_tree(tmp_path, {"export.csv": content}) / "export.csv")
        return find_mark_column(sheet, name, 100, column, max_points)

    return find


def build_canvas_sheet(*headings, points="10", cell=""):
    """Return a sheet with the same `points` and the same `cell` under each of `headings`."""
    rows = {"Student,ID,Section": headings}
    rows |= {"Points Possible,,": [points] * len(headings), "Al,1,A": [cell] * len(headings)}
    return "".join(f"{start},{','.join(cells)}\n" for start, cells in rows.items())


@pytest.mark.parametrize(
    "headings",
    [
        ["Ex. 4 (1)", "Lab ex4 (2)", "ex4 quiz (3)"],
        ["Exercise 4: Neural Networks (1)", "Exercise 3 (2)", "Midterm (3)"],
        ["Lab 2: ex4 (1)", "ex40 (2)", "ex4.1 (3)", "ex4b (4)"],
        ["EX4", "Quiz (2)"],
        ["Backprop (1)", "Current Score", "Labs Unposted Final Score"],
        ["Homework 4 (1)"],
    ],
    ids=str,
)
def test_certain_column_is_selected(find_column, headings):
    assert find_column(build_canvas_sheet(*headings)).heading == headings[0]


@pytest.mark.parametrize(
    "headings",
    [
        ["ex4 reading quiz (1)", "Backprop (2)"],
        ["ex4 reading quiz (1)"],
        ["ex4 peer review (1)", "Midterm (2)"],
        ["Lab ex4 (1)", "Programming 4 (2)"],
        ["Lab ex4 (1)", "ex4 late work (2)"],
        ["ex4 (1)", "Ex 4 (2)"],
        ["ex3 (1)"],
        ["Quiz 4"],
        ["Backprop (1)", "Midterm (2)"],
    ],
    ids=str,
)
def test_uncertain_column_is_requested_by_name(find_column, headings):
    content = build_canvas_sheet(*headings)
    with pytest.raises(GraderError, match="Give --column") as error:
        find_column(content)
    for heading in headings:
        assert f'"{heading}"' in str(error.value)
        assert find_column(content, heading).heading == heading


def test_only_column_with_marks_must_have_the_assignments_name(find_column):
    assert find_column(build_canvas_sheet("Lab ex4 (1)", cell="6")).heading == "Lab ex4 (1)"
    with pytest.raises(GraderError, match="Give --column"):
        find_column(build_canvas_sheet("Lab 4 (1)", cell="6"))


def test_assignment_name_without_a_number_is_found_in_a_title(find_column):
    content = build_canvas_sheet("HW 2: Squared error (1)", "Quiz (2)")
    assert find_column(content, name="squared-error").column_index == 3


QUERIED_SHEET = build_canvas_sheet("Lab 1.1 (7)", "Lab 11 (8)", "Part 8: nets (9)", "Final Score")


@pytest.mark.parametrize(
    ("query", "heading"),
    [("lab 1.1", "Lab 1.1 (7)"), ("Lab11", "Lab 11 (8)"), ("7", "Lab 1.1 (7)"), ("NETS", "Part 8")],
)
def test_column_option_is_a_title_an_id_or_a_word(find_column, query, heading):
    assert find_column(QUERIED_SHEET, query).heading.startswith(heading)


@pytest.mark.parametrize("query", ["Lab", "8", "Lab 1", "ID", "Section", "Final Score", "?"])
def test_column_option_must_match_one_column_for_marks(find_column, query):
    with pytest.raises(GraderError, match="Give --column"):
        find_column(QUERIED_SHEET, query)


def test_moodle_worksheet_takes_marks_only_as_the_grade(find_column):
    assert find_column(MOODLE_WORKSHEET.replace("Red,,", "Red,5,")).heading == "Grade"
    with pytest.raises(GraderError, match='one of: "Grade"'):
        find_column(MOODLE_WORKSHEET, "Maximum Grade")


def test_moodle_export_takes_marks_only_as_points(find_column):
    content = (
        "Email address,Assignment: ex4 (Percentage),Assignment: ex4 (Real),Course total (Real)"
    )
    assert find_column(content, "ex4", 10).heading == "Assignment: ex4 (Real)"


@pytest.mark.parametrize(
    ("content", "max_points", "decimal_separator"),
    [
        ("Student,ID,ex4 (7)\nPoints Possible,,10.5\n", 10.5, "."),
        ('Student,ID,ex4 (7)\nPoints Possible,,"10,5"\n', 10.5, ","),
        ('Student,ID,ex4 (7)\nPoints Possible,,"1,000.00"\n', 1000, "."),
        ("Student;ID;ex4 (7)\nPoints Possible;;10\n", 10, "."),
        ("Student,ID,ex4 (7)\nJosé,1,3\nPoints Possible,,1.00E+01\n", 10, "."),
        ("Identifier;Grade;Maximum grade\nParticipant 7;;20,00\n", 20, "."),
    ],
)
def test_sheet_gives_the_points(find_column, content, max_points, decimal_separator):
    assert find_column(content)[2:] == (max_points, decimal_separator, False)


@pytest.mark.parametrize(
    ("content", "sets_points"),
    [
        *((build_canvas_sheet("ex4 (7)", points=text), True) for text in ("0", "", "1.000", "ten")),
        ("Student,ID,ex4 (7)\nJosé,1,3\n", False),
        ("Student,ID,Section,ex4 (7)\nJosé,,A,3\nAl,1,A,\n", False),
        ("Identifier,Grade,Attempt\nParticipant 7,,2\n", False),
        ("Identifier,Grade,Maximum Grade\nParticipant 7,,10\nParticipant 8,,20\n", False),
    ],
)
def test_missing_or_unclear_points_are_requested(find_column, content, sets_points):
    with pytest.raises(GraderError, match="Give --max-points"):
        find_column(content)
    assert find_column(content, max_points=25)[2:] == (25, ".", sets_points)


def test_max_points_option_must_agree_with_the_sheet(find_column):
    assert find_column(MOODLE_WORKSHEET, max_points=20).max_points == 20
    with pytest.raises(GraderError, match="out of 20 points, but --max-points is 10"):
        find_column(MOODLE_WORKSHEET, max_points=10)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('Identifier,Grade,Scale\nParticipant 7,,"1\n2\n3"\n', r"labels \(1, 2, 3\)"),
        ('ID,Name,E-Mail,Status,Nota,X\nParticipante 7,Al,,,,"Mal\nBien"\n', "scale"),
        (build_canvas_sheet("ex4 (7)", cell="complete"), "complete or incomplete"),
    ],
    ids=["scale", "translated scale", "complete"],
)
def test_column_of_labels_is_rejected_despite_max_points(find_column, content, message):
    with pytest.raises(GraderError, match=message):
        find_column(content, max_points=10)
