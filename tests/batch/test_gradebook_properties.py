"""For generated classes of each platform, only the graded cells change, each to its own mark."""

import csv
import io
import json
import re
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.batch.entries import Entry
from grader.batch.gradebook import fill_gradebook, prepare_gradebook
from grader.batch.mark_column import find_mark_column
from grader.batch.matching import list_canvas_names
from grader.batch.result import Result, StudentResult
from grader.batch.roster import build_roster
from grader.batch.sheet import read_sheet

# Few and similar values, so that namesakes and colliding ids are frequent.
NAMES = [("Ann", "Lee"), ("Ann", "Leeds"), ("José", "Núñez"), ("Jo", "O'Doe"), ("伟", "王")]
GROUP_NAMES = ["Team 1.1", "Team 11", "Team 1", "team_1_2", "Ann Lee", "Grün", "C", "C++"]
LOGINS = ["jdoe", "j.doe", "j_doe", "doe", "jdoe1", "u1.1", "u11", "lee"]
OTHER_CELLS = st.text("=+-@'\",;\t\n 5é", max_size=6)


class Person(NamedTuple):
    id: int
    first_name: str
    last_name: str
    login: str
    old_cell: str
    other_cell: str
    group_index: int

    @property
    def name(self):
        return f"{self.first_name} {self.last_name}"

    @property
    def group(self):
        return GROUP_NAMES[self.group_index]


class Case(NamedTuple):
    rows: list[list[str]]  # of the sheet; the last ones are those of the people
    mark_column: int
    authors: dict[str, list[Person]]  # by the path of their file in the download
    other_files: dict[str, str] = frozendict()
    omitted_columns: tuple[int, ...] = ()


@st.composite
def generate_people(draw):
    ids = draw(st.lists(st.integers(1, 9), min_size=1, max_size=6, unique=True))
    return [
        Person(
            user_id,
            *draw(st.sampled_from(NAMES)),
            login,
            draw(st.sampled_from(["", "", "3", "EX", "N/A"])),
            draw(OTHER_CELLS),
            draw(st.integers(0, len(GROUP_NAMES) - 1)),
        )
        for user_id, login in zip(ids, draw(st.permutations(LOGINS)), strict=False)
    ]


def list_groups(people):
    indices = sorted({person.group_index for person in people})
    return [[person for person in people if person.group_index == index] for index in indices]


def build_canvas_case(people, points):
    rows = [
        ["Student", "ID", "SIS Login ID", "Section", "ex4 quiz (8)", "ex4 (9)", "Final Score"],
        ["    Points Possible", "", "", "", "5.00", points, "(read only)"],
    ]
    authors = {}
    for person in people:
        name = f"{person.last_name}, {person.first_name}"
        cells = [person.login, person.other_cell, "4", person.old_cell, "80"]
        rows.append([name, str(person.id), *cells])
        prefix = re.sub(r"\W", "", name.lower()) + ("_LATE" if person.group_index == 0 else "")
        authors[f"{prefix}_{person.id}_{10 - person.id}_{person.group_index}_ex4.py"] = [person]
    return Case(rows, 5, authors, omitted_columns=(4, 6))


def build_worksheet_rows(people, points, header, participant, has_groups):
    return [header.split(",")] + [
        [
            f"{participant}{person.id}",
            person.name,
            "-",
            person.group if has_groups else f"{person.login}@example.edu",
            person.old_cell,
            points,
            person.other_cell,
        ]
        for person in people
    ]


def build_moodle_case(people, points):
    header = "Identifier,Full name,Status,Email address,Grade,Maximum Grade,Feedback comments"
    rows = build_worksheet_rows(people, points, header, "Participant ", has_groups=False)
    template = "{}_{}_assignsubmission_file/ex4.py"
    authors = {template.format(one.name.replace("'", ""), one.id): [one] for one in people}
    return Case(rows, 4, authors)


def build_moodle_group_case(people, points):
    header = "ID,Vollständiger Name,Status,Gruppe,Bewertung,Bestwertung,Feedback als Kommentar"
    rows = build_worksheet_rows(people, points, header, "Teilnehmer/in", has_groups=True)
    authors = {
        f"{members[0].group.replace('_', ' ')}_{number}_assignsubmission_file_ex4.py": members
        for number, members in enumerate(list_groups(people), 1)
    }
    return Case(rows, 4, authors)


def build_export_rows(people, header, login_template):
    return [header] + [
        [
            person.first_name,
            person.last_name,
            login_template.format(person.login),
            f"00{person.id}",
            person.other_cell,
            person.old_cell,
        ]
        for person in people
    ]


def build_blackboard_case(people, points):
    header = ["First Name", "Last Name", "Username", "Student ID", "Last Access"]
    rows = build_export_rows(people, [*header, f"ex4 [Total Pts: {points} Score] |9"], "{}")
    prefixes = {f"ex_4_{one.login}_attempt_2026-10-02-13-30-05": one for one in people}
    authors = {f"{prefix}_ex4.py": [one] for prefix, one in prefixes.items()}
    receipts = {
        f"{prefix}.txt": f"Name: {one.name} ({one.login})" for prefix, one in prefixes.items()
    }
    return Case(rows, 5, authors, receipts)


def build_brightspace_case(people, points):
    header = ["First Name", "Last Name", "Username", "OrgDefinedId", "Notes"]
    heading = f"ex4 Points Grade <Numeric MaxPoints:{points}>"
    authors = {f"{one.id}-40 - {one.name} - Oct 2, 2026 130 PM/ex4.py": [one] for one in people}
    return Case(
        build_export_rows(people, [*header, heading], "#{}"), 5, authors, {"index.html": ""}
    )


def build_gradescope_case(people, points):
    """The sheet is Moodle's gradebook export."""
    header = ["First name", "Last name", "Email address", "ID number", "Quiz: ex3 (Real)"]
    rows = build_export_rows(people, [*header, "Assignment: ex4 (Real)"], "{}@example.edu")
    groups = {f"submission_{index}": group for index, group in enumerate(list_groups(people))}
    metadata = {
        name: {":submitters": [{":name": one.name, ":sid": f"00{one.id}"} for one in members]}
        for name, members in groups.items()
    }
    authors = {f"{name}/ex4.py": members for name, members in groups.items()}
    return Case(rows, 5, authors, {"submission_metadata.yml": json.dumps(metadata)})


def build_plain_case(people, points):
    authors = {f"{person.login}.py": [person] for person in people}
    return build_canvas_case(people, points)._replace(authors=authors)


def fill_sheet(sheet_path, files, max_points):
    """Return the filled sheet. In place of code, each file that is graded contains its score."""
    sheet = read_sheet(sheet_path)
    entries = [Entry(tuple(name.split("/")), 1, text.encode) for name, text in files.items()]
    students = build_roster(entries, (), list_canvas_names(sheet)).students
    results = []
    for student in students:
        score = b"".join(entry.read() for entry in student.entries)
        result = Result("graded", (int(score),)) if score else Result("nothing to grade")
        results.append(StudentResult(student, result))
    column = find_mark_column(sheet, "ex4", 100, None, max_points)
    return fill_gradebook(prepare_gradebook(sheet, column, students), results, 100).content


@pytest.mark.parametrize(
    "build_case",
    [
        build_canvas_case,
        build_moodle_case,
        build_moodle_group_case,
        build_blackboard_case,
        build_brightspace_case,
        build_gradescope_case,
        build_plain_case,
    ],
)
@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    people=generate_people(),
    points=st.sampled_from(["10", "20.00", "100"]),
    delimiter=st.sampled_from(",;"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    data=st.data(),
)
def test_only_graded_cells_change_and_each_has_its_own_mark(
    tmp_path_factory, build_case, people, points, delimiter, encoding, data
):
    case = build_case(people, points)
    expected_rows = [list(row) for row in case.rows]
    rows_by_person = dict(zip(people, expected_rows[-len(people) :], strict=True))
    files = dict(case.other_files)
    for score, (path, authors) in enumerate(case.authors.items(), 51):
        outcome = data.draw(st.sampled_from(["graded", "graded", "no mark", "no submission"]))
        if outcome != "no submission":
            files[path] = str(score) if outcome == "graded" else ""
        for person in authors:
            if outcome == "graded" and person.old_cell not in ("EX", "N/A"):
                rows_by_person[person][case.mark_column] = f"{score * float(points) / 100:g}"
    for row in expected_rows:
        for column in reversed(case.omitted_columns):
            del row[column]

    sheet_path = tmp_path_factory.getbasetemp() / "generated.csv"
    with sheet_path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(case.rows)
    text = fill_sheet(sheet_path, files, float(points)).decode(encoding)
    assert list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)) == expected_rows
