"""Parsing an exported gradebook."""

import pytest
from support.batch import CANVAS_SHEET, MOODLE_WORKSHEET, write_tree

from grader.batch.sheet import read_sheet
from grader.errors import GraderError


@pytest.fixture
def parse_sheet(tmp_path):
    return lambda content: read_sheet(write_tree(tmp_path, {"export.csv": content}) / "export.csv")


@pytest.mark.parametrize(
    ("content", "platform"),
    [
        (CANVAS_SHEET, "Canvas"),
        (MOODLE_WORKSHEET, "Moodle"),
        ("ID,Name,E-Mail,Status,Bewertung,Bestwertung\nTeilnehmer/in71,Jo,,,,\n", "Moodle"),
        ("First name,Last name,Email address,A,B,C\nUser 1,Lee,a@example.edu,,,\n", ""),
        ("Username,Grade\nuser1,\n", ""),
        (f"Lab report,,,,,\nWeek 4,,,,,\n{CANVAS_SHEET}", "Canvas"),
        (f"Username\n{CANVAS_SHEET}", "Canvas"),
    ],
    ids=["Canvas", "worksheet", "translated", "export", "narrow", "titles", "one-cell title"],
)
def test_platform_is_detected_from_the_header(parse_sheet, content, platform):
    assert parse_sheet(content).platform == platform


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PK\x03\x04", "is a workbook"),
        (b"\xd0\xcf\x11\xe0", "is a workbook"),
        ("", "no header"),
        ("title\n" * 20 + CANVAS_SHEET, "no header"),
        (CANVAS_SHEET.encode("utf-16")[:-1], "is damaged"),
        (
            CANVAS_SHEET.replace('"Núñez, José"', "Núñez, José"),
            "line 4, .*'Núñez, .* has more cells",
        ),
    ],
    ids=["xlsx", "xls", "empty", "late header", "truncated UTF-16", "unquoted comma"],
)
def test_invalid_sheet_is_rejected(parse_sheet, content, message):
    with pytest.raises(GraderError, match=message):
        parse_sheet(content)


def test_oversized_sheet_is_rejected(parse_sheet, monkeypatch):
    monkeypatch.setattr("grader.batch.csv_input.MAX_SHEET_BYTES", 100)
    with pytest.raises(GraderError, match="exceeds the limit"):
        parse_sheet(CANVAS_SHEET)


@pytest.mark.parametrize(
    "content",
    [
        'Student,ID,Section,ex4 (7)\nAl,1,A,\nBo,2,A,"\nCy,3,A,\n',
        'Student,ID,Section,ex4 (7)\nAl,1,A,\nBo,2,A,"\n"Young, Cy",3,A,\n',
        'Student,ID,Section,ex4 (7)\nAl,1,A,\nBo,2,A,"\nCy,3,A,"\nDi,4,A,\n',
        'Student,ID,Section,ex4 (7)\nAl,1,A,\n"Bo,2,A,\nCy,3,A,\nDi",4,A,\n',
        'Student,ID,Section,ex4 (7)\nAl,1,A,\n"Bo,2,A,\nCy",3,A,\n',
        'Identifier;Grade;Comment\nParticipant 1;;\nParticipant 2;;"Bo\nParticipant 3;;5"\n',
        'Username,ex4,Notes\nal,,\nBo,,"\ncy,,"\n',
    ],
    ids=[
        "at the end",
        "before a quoted name",
        "paired",
        "paired in names",
        "adjacent",
        "Moodle",
        "export",
    ],
)
def test_stray_quote_is_rejected_with_its_row(parse_sheet, content):
    with pytest.raises(GraderError, match=r"line 3, which starts with .*Bo.* quote"):
        parse_sheet(content)


@pytest.mark.parametrize(
    "comment", ["Good, but:\n- a, b, c, d, e\n- see part 2, line 3", "x" * 200_000], ids=len
)
def test_long_comment_is_one_cell(parse_sheet, comment):
    sheet = parse_sheet(f'Identifier,Grade,Max,Comment\nParticipant 1,,5,"{comment}"\n')
    assert sheet.rows == [["Participant 1", "", "5", comment]]
