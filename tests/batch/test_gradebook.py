"""Matching students to the rows of an exported gradebook, and entering their marks."""

import csv
import io

import pytest
from support.batch import CANVAS_SHEET, MOODLE_WORKSHEET, build_student_result, write_tree

from grader.batch.gradebook import fill_gradebook, prepare_gradebook
from grader.batch.identity import Identity, Submitter
from grader.batch.mark_column import find_mark_column
from grader.batch.sheet import read_sheet
from grader.errors import GraderError

CANVAS_JOSE = Identity("núñezjosé", "3143", "Canvas")
MOODLE_JOSE = Identity("José Núñez", "71", "Moodle")
CANVAS_MARK_COLUMN = 5  # in the output
GERMAN_WORKSHEET = """\
ID,Vollständiger Name,E-Mail-Adresse,Status,Bewertung,Bestwertung,Zuletzt geändert
Teilnehmer/in71,José Núñez,jn@example.edu,,,"20,00",-
"""


def build_gradescope_identity(*submitters):
    return Identity("group", "1", "Gradescope", (), tuple(Submitter(*row) for row in submitters))


@pytest.fixture
def fill_sheet(tmp_path):
    """Return a function that enters 85 of 100 points into a sheet for each of `identities`."""

    def fill(content, *identities, status="graded", column=None, max_points=None):
        sheet = read_sheet(write_tree(tmp_path, {"export.csv": content}) / "export.csv")
        results = [build_student_result(identity, status) for identity in identities]
        mark_column = find_mark_column(sheet, "ex4", 100, column, max_points)
        gradebook = prepare_gradebook(sheet, mark_column, [result.student for result in results])
        return fill_gradebook(gradebook, results, max_score=100)

    return fill


def read_column(update, column_index, delimiter=","):
    """Return the cells below the heading."""
    text = update.content.decode("utf-8-sig", "replace")
    return [row[column_index] for row in csv.reader(io.StringIO(text), delimiter=delimiter)][1:]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "mac-roman", "gb18030"])
def test_only_the_bytes_of_the_mark_change(fill_sheet, encoding):
    content = MOODLE_WORKSHEET.replace("\n", "\r\n")
    update = fill_sheet(content.encode(encoding), MOODLE_JOSE)
    assert update.content == content.replace("Red,,", "Red,17,", 1).encode(encoding)
    assert update.has_legacy_encoding == (not encoding.startswith("utf"))


def test_canvas_upload_has_only_the_identity_columns_and_the_marks(fill_sheet):
    update = fill_sheet(CANVAS_SHEET, CANVAS_JOSE)
    assert update.content.decode().splitlines() == [
        "Student,ID,SIS User ID,SIS Login ID,Section,Lab ex4 (7)",
        ",,,,,Manual Posting",
        "    Points Possible,,,,,10.00",
        '"Núñez, José",3143,007,jnunez@example.edu,A,8.5',
        '"Doe, Jane",3144,008,jdoe,A,',
        '"Doe, Jane",3145,009,jdoe2,B,',
    ]
    assert update.omitted_headings == ["ex40 (6)"]
    assert update.unmatched_names == ["Doe, Jane [3144]", "Doe, Jane [3145]"]


RESAVED_SHEETS = {
    "UTF-16 with tabs": CANVAS_SHEET.replace(",", "\t").replace("\t J", ", J").encode("utf-16"),
    "CR line endings": CANVAS_SHEET.replace("\n", "\r"),
    "title and empty rows": f"sep=,\nMy students,,\n,,\n{CANVAS_SHEET},,,\n\n",
    "empty first column": "".join(f",{line}\n" for line in CANVAS_SHEET.splitlines()),
    "id as a float": CANVAS_SHEET.replace("3143", "3143.0"),
    "id with a thousands separator": CANVAS_SHEET.replace("3143", '"3,143"'),
    "id with leading zeros": CANVAS_SHEET.replace("3143", "003143"),
    "translated points row": CANVAS_SHEET.replace("Points Possible", "Puntos posibles"),
    "full-width brackets": CANVAS_SHEET.replace("(7)", "（7）"),
    "short rows": CANVAS_SHEET.replace("4.00,,80", "4.00"),
}


@pytest.mark.parametrize("content", RESAVED_SHEETS.values(), ids=RESAVED_SHEETS)
def test_resaved_sheet_gets_the_same_marks(fill_sheet, content):
    update = fill_sheet(content, CANVAS_JOSE)
    assert read_column(update, CANVAS_MARK_COLUMN) == ["Manual Posting", "10.00", "8.5", "", ""]
    assert read_column(update, 1)[2] == "3143"


def test_semicolons_and_decimal_commas_are_kept(fill_sheet):
    content = "Student;ID;Section;ex4 (7)\nPoints Possible;;;10,00\nNúñez, José;3143;A;\n"
    assert read_column(fill_sheet(content, CANVAS_JOSE), 3, ";") == ["10,00", "8,5"]


def test_mark_is_rounded_to_two_decimals(fill_sheet):
    update = fill_sheet(CANVAS_SHEET.replace("10.00", "3.33"), CANVAS_JOSE)
    assert read_column(update, CANVAS_MARK_COLUMN)[2] == "2.83"


@pytest.mark.parametrize("name", ["jnunez", "Jose Nunez", "nunez_jose", "3143", "007", "7"])
def test_plain_name_is_matched_by_login_id_or_name(fill_sheet, name):
    update = fill_sheet(CANVAS_SHEET, Identity(name))
    assert read_column(update, CANVAS_MARK_COLUMN)[2:] == ["8.5", "", ""]


@pytest.mark.parametrize(
    ("identity", "reason"),
    [
        (Identity("núñezjosé", "9", "Canvas"), "no row has the id 9"),
        (Identity("anon_3143", "3143", "Canvas"), "anonymous"),
        (Identity("Points Possible"), "no row has this name"),
        (Identity("31.43"), "no row has this name"),
        (Identity("jdoe", "3143", "Moodle"), "no row has this name"),
        (Identity("3143", "3143", "Blackboard", ("3143",)), "no row has this name"),
        (Identity("Al Roe", "7", "Brightspace"), "no row has this name"),
        (build_gradescope_identity(("José Núñez", "3143", "other@example.edu")), "no row matches"),
    ],
)
def test_student_without_a_row_is_listed(fill_sheet, identity, reason):
    update = fill_sheet(CANVAS_SHEET, identity)
    assert update.entered_count == 0
    ((_, actual_reason),) = update.skipped_students
    assert reason in actual_reason


@pytest.mark.parametrize(
    ("identities", "message"),
    [
        (
            [Identity("Jane Doe")],
            r'"Jane Doe" may belong to Doe, Jane \(3144\) or Doe, Jane \(3145',
        ),
        ([Identity("jdoe"), Identity("3144")], '"jdoe" and "3144" are submissions of Doe, Jane'),
        ([Identity("team_3143", "", "Canvas", ("3143", "3144"))], "id 3143 or 3144"),
        ([Identity("Jane Doe", "5", "Brightspace")], "3144.* or .*3145"),
        ([Identity("José Núñez", "8", "Brightspace")], "3143.* or .*3144"),
        ([build_gradescope_identity(("Jo", "008", "jnunez@example.edu"))], "3143.* or .*3144"),
    ],
    ids=["namesakes", "two submissions", "two ids", "Brightspace", "number", "Gradescope"],
)
def test_ambiguous_student_is_rejected_by_name(fill_sheet, identities, message):
    with pytest.raises(GraderError, match=message):
        fill_sheet(CANVAS_SHEET, *identities)


@pytest.mark.parametrize(
    ("identity", "marks"),
    [
        (Identity("doe", "doe", "Blackboard", ("jdoe2", "doe")), ["", "", "8.5"]),
        (Identity("Jane Doe", "9", "Brightspace"), ["", "", "8.5"]),
        (Identity("Jose Nunez", "55", "Brightspace"), ["8.5", "", ""]),
        (
            build_gradescope_identity(("J", "", "JNunez@example.edu"), ("J", "9", "")),
            ["8.5", "", "8.5"],
        ),
        (build_gradescope_identity(("José Núñez", "", "")), ["8.5", "", ""]),
    ],
)
def test_download_is_matched_to_another_platforms_sheet(fill_sheet, identity, marks):
    assert read_column(fill_sheet(CANVAS_SHEET, identity), CANVAS_MARK_COLUMN)[2:] == marks


def test_exact_login_is_not_confused_with_a_similar_one(fill_sheet):
    content = "Username,ex4\nj.doe,\njdoe,\nuser11,\n"
    update = fill_sheet(content, Identity("j.doe"), Identity("user1.1"), max_points=10)
    assert read_column(update, 1) == ["8.5", "", ""]


def test_student_in_two_rows_gets_the_mark_in_both(fill_sheet):
    content = CANVAS_SHEET + '"Núñez, José",3143,007,jnunez@example.edu,B,,,\n'
    assert fill_sheet(content, Identity("jnunez")).entered_count == 2


def test_id_of_two_students_is_rejected(fill_sheet):
    with pytest.raises(GraderError, match="may belong to"):
        fill_sheet(CANVAS_SHEET.replace("3144", "3143"), CANVAS_JOSE)


@pytest.mark.parametrize("cell", ["EX", "ex", "N/A"])
def test_excused_or_unassigned_cell_is_kept(fill_sheet, cell):
    update = fill_sheet(CANVAS_SHEET.replace(",,80", f",{cell},80"), CANVAS_JOSE)
    assert read_column(update, CANVAS_MARK_COLUMN)[2] == cell
    assert f"({cell})" in update.skipped_students[0][1]


def test_student_without_a_mark_keeps_the_sheets_mark(fill_sheet):
    update = fill_sheet(CANVAS_SHEET.replace(",,80", ",3,80"), CANVAS_JOSE, status="fault")
    assert read_column(update, CANVAS_MARK_COLUMN)[2] == "3"
    assert update.skipped_students == [("núñezjosé", "no mark yet; the sheet's 3 stays")]


@pytest.mark.parametrize(
    ("old_cell", "expected"), [("3", ["Núñez, José (was 3, now 8.5)"]), ("8.50", []), ("-", [])]
)
def test_replaced_mark_is_listed_if_it_differs(fill_sheet, old_cell, expected):
    update = fill_sheet(CANVAS_SHEET.replace(",,80", f",{old_cell},80"), CANVAS_JOSE)
    assert update.replaced_marks == expected


@pytest.mark.parametrize(
    ("status", "reason"), [("fault", "no mark yet"), ("nothing to grade", "nothing to grade")]
)
def test_ungraded_student_gets_no_mark(fill_sheet, status, reason):
    update = fill_sheet(CANVAS_SHEET, CANVAS_JOSE, status=status)
    assert (update.entered_count, update.skipped_students) == (0, [("núñezjosé", reason)])


def test_grade_locked_in_moodle_is_listed_and_not_entered(fill_sheet):
    content = MOODLE_WORKSHEET.replace("Last modified (grade)", "Grade can be changed")
    update = fill_sheet(content.replace(",-", ",No"), MOODLE_JOSE)
    assert update.entered_count == 0
    assert "locked" in update.skipped_students[0][1]


def test_canvas_sheet_without_assignments_gets_a_new_column(fill_sheet):
    update = fill_sheet("Student,ID,Section\nJosé,3143,A\n", CANVAS_JOSE)
    assert update.content.decode().splitlines() == [
        "Student,ID,Section,ex4",
        "Points Possible,,,100",
        "José,3143,A,85",
    ]


@pytest.mark.parametrize(
    ("content", "identity", "marks"),
    [
        (MOODLE_WORKSHEET, Identity("Jane ODoe", "72", "Moodle"), ["", "17"]),
        (MOODLE_WORKSHEET.encode("cp1252"), MOODLE_JOSE, ["17", ""]),
        (MOODLE_WORKSHEET, Identity("Participant", "71", "Moodle"), ["17", ""]),
        (MOODLE_WORKSHEET, Identity("Red", "71", "Moodle"), ["17", "17"]),
        (MOODLE_WORKSHEET, Identity("Another Team", "71", "Moodle"), ["", ""]),
        (MOODLE_WORKSHEET, Identity("nunez_jose"), ["17", ""]),
        (MOODLE_WORKSHEET, Identity("Participant 72"), ["", "17"]),
        (GERMAN_WORKSHEET, MOODLE_JOSE, ["17"]),
    ],
    ids=[
        "apostrophe",
        "cp1252",
        "anonymous",
        "group",
        "unknown group",
        "plain name",
        "identifier",
        "German",
    ],
)
def test_moodle_worksheet_is_filled_in(fill_sheet, content, identity, marks):
    update = fill_sheet(content, identity)
    assert read_column(update, 4) == marks
    assert set(read_column(update, 6)) == {"-"}


@pytest.mark.parametrize(
    ("sheet_name", "submission_name", "is_match"),
    [
        ("José Núñez", "Nunez Jose", True),
        ("Jose Nunez", "José Núñez", True),
        ("Jos? N??ez", "José Núñez", True),
        ("JosÃ© NÃºÃ±ez", "Jose Nunez", True),
        ("Jo Müller-Roth", "Jo Mueller Roth", True),
        ("Ann Marie Lee", "Ann Lee", True),
        ("Ann Lee", "Ann Marie Lee", True),
        ("王伟", "王伟", True),
        ("??", "王伟", True),
        ("??", "Ann", False),
        ("李娜", "王伟", False),
        ("Maria Rossi", "王伟", False),
        ("Daniel Newman", "Ann Lee", False),
        ("Ann Leeds", "Ann Lee", False),
        ("Ann Lee", "Lee", False),
    ],
)
def test_moodle_id_requires_a_matching_name(fill_sheet, sheet_name, submission_name, is_match):
    content = MOODLE_WORKSHEET.replace("José Núñez", sheet_name)
    update = fill_sheet(content, Identity(submission_name, "71", "Moodle"))
    assert update.entered_count == int(is_match)


def test_moodle_id_is_read_despite_extra_whitespace(fill_sheet):
    content = MOODLE_WORKSHEET.replace("Participant 71", " Participant\N{NO-BREAK SPACE}71 ")
    assert fill_sheet(content, MOODLE_JOSE).entered_count == 1


def test_moodle_gradebook_export_is_matched_by_name(fill_sheet):
    content = (
        "First name,Last name,Email address,Assignment: Lab (Real),Course total (Real)\n"
        "José,Núñez,jn@example.edu,-,-\n"
    )
    assert read_column(fill_sheet(content, MOODLE_JOSE, max_points=100), 3) == ["85"]


def test_translated_worksheet_has_drafts_and_locked_grades(fill_sheet):
    content = (
        "ID,Name,E-Mail,Status,Bewertung,Bestwertung,Änderbar\n"
        "Teilnehmer/in71,José Núñez,,Entwurf (nicht abgegeben),,20,Ja\n"
        "Teilnehmer/in72,Al Roe,,Zur Bewertung abgegeben,,20,Nein\n"
    )
    update = fill_sheet(content, MOODLE_JOSE, Identity("Teilnehmerin", "72", "Moodle"))
    assert read_column(update, 4) == ["17", ""]
    assert "draft" in dict(update.flagged_students)["José Núñez"]
    assert "locked" in dict(update.skipped_students)["Teilnehmerin"]


def test_translated_worksheet_with_reordered_columns(fill_sheet):
    content = (
        "Bestwertung,Status,Bewertung,Vollständiger Name,ID\n20,,,José Núñez,Teilnehmer/in71\n"
    )
    assert read_column(fill_sheet(content, MOODLE_JOSE), 2) == ["17"]


def test_row_of_totals_is_no_student_but_a_row_without_a_login_is(fill_sheet):
    content = "First name,Last name,ID number,ex4\nAl,Roe,,\nTotal,,,0\n"
    assert fill_sheet(content, max_points=10).unmatched_names == ["Roe, Al"]


def build_group_worksheet(*groups):
    rows = (
        f"Participant {71 + index},Al Roe{'abc'[index]},{group},,20\n"
        for index, group in enumerate(groups)
    )
    return "Identifier,Full name,Group,Grade,Maximum Grade\n" + "".join(rows)


@pytest.mark.parametrize(
    ("groups", "name", "marks"),
    [
        (["Team 11", "Team 1.1", "Team 1.1"], "Team 1.1", ["", "17", "17"]),
        (["Team 11"], "Team 1.1", [""]),
        (["C", "C++", "C#"], "C++", ["", "17", ""]),
        (["a", "A"], "A", ["", "17"]),
        (["Red", "R&D: our_team"], "RD our team", ["", "17"]),
        (["Red", "Al Roea"], "Al Roea", ["", "17"]),
        (["Red", "Blue", "Red"], "Red-Al Roea", ["17", "", "17"]),
        (["Grün", "Grau"], "Grün", ["17", ""]),
    ],
    ids=["dot", "absent", "symbols", "case", "removed", "person's name", "old form", "garbled"],
)
def test_moodle_group_is_matched_by_its_exact_name(fill_sheet, groups, name, marks):
    content = build_group_worksheet(*groups).encode("cp1252")
    assert read_column(fill_sheet(content, Identity(name, "71", "Moodle")), 3) == marks


def test_groups_with_the_same_file_name_are_rejected(fill_sheet):
    with pytest.raises(GraderError, match='may be the group "Team 1/1" or "Team 11"'):
        fill_sheet(build_group_worksheet("Team 1/1", "Team 11"), Identity("Team 11", "5", "Moodle"))


def test_each_members_copy_of_a_group_submission_fills_their_own_row(fill_sheet):
    identities = [Identity("Red-Al Roea", "71", "Moodle"), Identity("Red-Al Roeb", "72", "Moodle")]
    assert fill_sheet(build_group_worksheet("Red", "Red"), *identities).entered_count == 2


def test_plain_name_of_both_a_group_and_a_student_is_rejected(fill_sheet):
    with pytest.raises(GraderError, match="may be a group or Al Roea"):
        fill_sheet(build_group_worksheet("Red", "Al Roea"), Identity("Al Roea"))


def test_group_id_is_no_participant_id_in_an_anonymous_worksheet(fill_sheet):
    content = "Identifier,Status,Grade,Maximum Grade\nParticipant 71,,,20\n"
    assert fill_sheet(content, Identity("Red", "71", "Moodle")).entered_count == 0


def test_group_is_found_in_a_worksheet_of_an_unknown_language(fill_sheet):
    content = (
        "Tunniste,Koko nimi,Sähköposti,Tila,Ryhmä,Arvosana,Maksimi\n"
        "Osallistuja 71,Al Roe,,,Red,,20\nOsallistuja 72,Bo Lee,,,Blue,,20\n"
    )
    update = fill_sheet(content, Identity("Blue", "71", "Moodle"), column="Arvosana")
    assert read_column(update, 5) == ["", "17"]


def test_canvas_group_is_filled_in_from_an_added_group_column(fill_sheet):
    content = (
        "Student,ID,ex4 (7),Group\nPoints Possible,,10,\nAl,1,,Team 1\nBo,2,,Team 1\nCy,3,,B\n"
    )
    update = fill_sheet(content, Identity("team1", "2", "Canvas"))
    assert read_column(update, -1) == ["10", "8.5", "8.5", ""]
    assert not update.flagged_students


@pytest.mark.parametrize(
    ("header", "login"),
    [
        ("Username,ex3 [Total Pts: 5 Score] |1,ex4 [Total Pts: 20 Score] |2,Last Access", "al"),
        (
            "Username,ex3 Points Grade,ex4 Points Grade <Numeric MaxPoints:20 Weight:5>,"
            "End-of-Line Indicator",
            "#al",
        ),
    ],
    ids=["Blackboard", "Brightspace"],
)
def test_heading_gives_the_points_and_other_assignments_are_omitted(fill_sheet, header, login):
    update = fill_sheet(f"{header}\n{login},4,,#\n", Identity("al"))
    assert update.content.decode().splitlines()[1] == f"{login},17,#"
    assert not update.replaced_marks
