"""Finding the gradebook's column for an assignment's marks, and the points that it is out of."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from grader.batch import headings
from grader.batch.identity import build_key, fold_text, split_words
from grader.batch.sheet import Sheet
from grader.errors import GraderError

# The heading of an assignment's column in each platform's export.
_ASSIGNMENT_HEADINGS = [
    re.compile(pattern, re.IGNORECASE | re.DOTALL)
    for pattern in (
        r"(?P<title>.*?)\s*\((?P<id>\d+)\)",  # Canvas: "Lab 4 (207)"
        r"(?:Assignment:)?(?P<title>.*?)\s*\(Real\)",  # Moodle: "Assignment: Lab 4 (Real)"
        # Blackboard: "Lab 4 [Total Pts: 10 Score] |207"
        r"(?P<title>.*?)\s*\[Total Pts: (?P<points>[\d.,]+)[^]]*\]\s*\|(?P<id>\d+)",
        # Brightspace: "Lab 4 Points Grade <Numeric MaxPoints:10 Weight:5>"
        r"(?P<title>.*?) Points Grade(?: <Numeric MaxPoints:(?P<points>[\d.,]+).*>)?",
    )
]
# Columns that the platform computes, or that hold another form of a grade than points.
_DERIVED_HEADING = re.compile(
    r".*\b(?:current|final|override) (?:score|points|grade|status)(?: \(\D.*\))?"
    r"|.* total \(\D+\)|.*\((?:percentage|letter|feedback)\)",
    re.IGNORECASE | re.DOTALL,
)
# A title with any other word, such as "ex4 reading quiz", may be that of a related activity.
_NEUTRAL_WORDS = frozenset(
    split_words(
        "a and the of assignment assignments exercise ex homework hw lab project problem set pset "
        "task week programming coding code python numpy octave matlab ml machine learning neural "
        "net nets network networks nn back propagation backprop backpropagation grade mark score"
    )
)
# Three digits after the only separator are excluded, because "1,000" could be 1 or 1000.
_UNAMBIGUOUS_NUMBER = re.compile(r"\d+(?:[.,](?!\d{3}$)\d+)?(?:[Ee]\+\d\d)?")
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d)[.,'’\s](?=\d{3}[.,]\d\d$)")


class MarkColumn(NamedTuple):
    column_index: int  # the length of the header, if the column is to be added
    heading: str
    max_points: float
    decimal_separator: str = "."
    sets_points: bool = False  # whether `max_points` must be written into Canvas's Points Possible


def find_mark_column(
    sheet: Sheet,
    assignment_name: str,
    max_score: float,
    column_option: str | None = None,
    max_points_option: float | None = None,
) -> MarkColumn:
    """Return the column for the marks. The options are the values of --column and --max-points.

    Raise GraderError, with the option to give, if the column or its points are uncertain.
    """
    assignment_columns = list_assignment_columns(sheet)
    if column_option:
        column = _find_requested_column(sheet, column_option)
    elif sheet.platform == "Canvas" and not assignment_columns:  # Canvas offers to create it
        max_points = max_points_option or max_score
        return MarkColumn(len(sheet.header), assignment_name, max_points, sets_points=True)
    else:
        column = _infer_column(sheet, assignment_columns, assignment_name)
    _check_takes_points(sheet, column)
    return _add_max_points(sheet, column, max_points_option)


def list_assignment_columns(sheet: Sheet) -> list[int]:
    if sheet.platform == "Moodle":
        return sheet.find_columns(headings.GRADE)
    columns = _list_writable_columns(sheet)
    return [column for column in columns if _parse_heading(sheet.header[column])] or columns


def list_uploaded_columns(sheet: Sheet, mark_column: int) -> list[int]:
    """Return the columns that are safe to upload.

    An upload applies every assignment's column, which would revert the marks that were entered
    since the export. Only Moodle's imports let the instructor select columns.
    """
    if sheet.platform == "Canvas":
        columns = sheet.find_columns(headings.CANVAS_IDENTITY)
    else:  # Blackboard's and Brightspace's headings are those that can give points
        parsed_headings = enumerate(map(_parse_heading, sheet.header))
        columns = [column for column, fields in parsed_headings if "points" not in fields]
    return sorted({*columns, mark_column})


def find_points_row(sheet: Sheet) -> int | None:
    """Return the index of Canvas's Points Possible row, if there is one."""
    student_rows = set(sheet.student_rows)
    other_rows = [index for index in range(len(sheet.rows)) if index not in student_rows]
    for index in other_rows:
        if "pointspossible" in map(fold_text, sheet.rows[index]):
            return index
    # If it is translated, it is the row of numbers above the students, and has no id or section.
    identity_columns = sheet.find_columns(headings.CANVAS_IDENTITY)[1:]
    for index in range(min(student_rows, default=len(sheet.rows))):
        row = sheet.rows[index]
        has_identity = any(row[column].strip() for column in identity_columns)
        if not has_identity and any(re.fullmatch(r"\s*\d[\d.,\s]*", cell) for cell in row):
            return index
    return None


def parse_points(cell: str) -> float | None:
    """Return the number in `cell`, or None if there is none or it can be read in two ways."""
    text = _THOUSANDS_SEPARATOR.sub("", _normalize_cell(cell))
    return float(text.replace(",", ".")) if _UNAMBIGUOUS_NUMBER.fullmatch(text) else None


# The column


def _list_writable_columns(sheet: Sheet) -> list[int]:
    """Return the columns that --column may select."""
    if sheet.platform == "Moodle" and (grade_columns := sheet.find_columns(headings.GRADE)):
        return grade_columns
    names = headings.FULL_NAME | headings.FIRST_NAME | headings.LAST_NAME | headings.GROUP
    reserved = {*sheet.find_columns(names | headings.LOGIN | headings.CANVAS_IDENTITY)}
    reserved |= {*sheet.find_columns(headings.OTHER | {""})}
    if sheet.is_translated_worksheet:
        reserved |= {0, 1}
    return [
        column
        for column, heading in enumerate(sheet.header)
        if column not in reserved and not _DERIVED_HEADING.fullmatch(_normalize_cell(heading))
    ]


def _find_requested_column(sheet: Sheet, query: str) -> int:
    """Return the column whose heading is `query`, or else its title, or else a word or its id."""
    columns, key = _list_writable_columns(sheet), build_key(query)

    def has_word_or_id(heading: str) -> bool:
        return _contains_words(_get_title(heading), query) or (
            _parse_heading(heading).get("id") == query.strip()
        )

    matches = (
        [column for column in columns if sheet.header[column] == query.strip()]
        or [column for column in columns if build_key(sheet.header[column]) == key]
        or [column for column in columns if build_key(_get_title(sheet.header[column])) == key]
        or [column for column in columns if has_word_or_id(sheet.header[column])]
    )
    if len(matches) == 1:
        return matches[0]
    count = f"{len(matches)} columns" if matches else "no column for marks"
    choices = matches or list_assignment_columns(sheet) or columns
    raise _build_column_error(sheet, f"--column {query} matches {count} in {sheet.path}.", choices)


def _infer_column(sheet: Sheet, assignment_columns: Sequence[int], assignment_name: str) -> int:
    """Return the column that can only be the assignment's, or raise GraderError."""
    if sheet.platform == "Moodle" and len(assignment_columns) == 1:  # it is for one assignment
        return assignment_columns[0]
    names = {assignment_name, re.sub(r"^ex(?=\d)", "exercise", assignment_name)}
    titles = {column: _get_title(sheet.header[column]) for column in _list_writable_columns(sheet)}
    exact = [column for column in titles if build_key(titles[column]) in map(build_key, names)]
    if len(exact) == 1:
        return exact[0]
    named = [
        column
        for column in assignment_columns
        if any(_contains_words(titles[column], name) for name in names)
    ]
    plausible = [
        column
        for column in assignment_columns
        if _is_plausible_title(titles[column], assignment_name, is_named=column in named)
    ]
    if len(plausible) == 1 and not exact:
        # A sheet with one column may have been exported before this assignment was created.
        is_only_empty_column = len(assignment_columns) == 1 and not _has_marks(sheet, plausible[0])
        if named == plausible or is_only_empty_column:
            return plausible[0]
    problem = f"Cannot tell which column of {sheet.path} is for {assignment_name}."
    raise _build_column_error(sheet, problem, sorted({*assignment_columns, *exact}) or [*titles])


def _is_plausible_title(title: str, assignment_name: str, is_named: bool) -> bool:
    """Return whether `title` can be the assignment's: "Lab 4" can be ex4's, unlike "Lab 3"."""
    name_words = {*map(build_key, [*split_words(assignment_name), fold_text(assignment_name)])}
    may_have_any_number = is_named or not re.search(r"\d", assignment_name)
    return all(
        word in _NEUTRAL_WORDS
        or build_key(word) in name_words
        or (word.isdecimal() and may_have_any_number)
        for word in split_words(title)
    )


def _contains_words(title: str, query: str) -> bool:
    """Return whether `query` is whole words of `title`: "ex4" is in "Ex. 4", not in "ex4.1"."""
    words = [
        build_key(word) for word in re.findall(r"\d+(?:\.\d+)*[^\W\d]?\b|\d+|[^\W\d_]+", title)
    ]
    key = build_key(query)
    return any(
        "".join(words[start:end]) == key
        for start in range(len(words))
        for end in range(start + 1, min(start + len(key), len(words)) + 1)
    )


def _has_marks(sheet: Sheet, column: int) -> bool:
    return any(fold_text(sheet.rows[index][column]) for index in sheet.student_rows)


def _build_column_error(sheet: Sheet, problem: str, choices: Sequence[int]) -> GraderError:
    if not choices:
        return GraderError(f"{problem} Create the assignment, and export the sheet again.")
    listed = ", ".join(f'"{sheet.header[column]}"' for column in choices)
    return GraderError(f"{problem} Give --column with one of: {listed}.")


def _parse_heading(heading: str) -> dict[str, str]:
    """Return the title in `heading`, and any id and points, or {} if it is in no known form."""
    matches = (pattern.fullmatch(_normalize_cell(heading)) for pattern in _ASSIGNMENT_HEADINGS)
    return next((match.groupdict("") for match in matches if match), {})


def _get_title(heading: str) -> str:
    return _parse_heading(heading).get("title", _normalize_cell(heading))


# The points


def _check_takes_points(sheet: Sheet, column: int) -> None:
    """Raise GraderError if the platform accepts only labels in `column`."""
    cells = _list_max_points_cells(sheet, column)
    # Moodle puts each label of a scale on a line.
    has_scale = sheet.find_columns(headings.SCALE) or any("\n" in cell for cell in cells)
    if sheet.platform == "Moodle" and has_scale:
        labels = f" ({', '.join(cells[0].splitlines())})" if cells else ""
        raise GraderError(
            f"{sheet.path} is graded on a scale, and Moodle accepts only its labels{labels}. Set "
            "the assignment's grade type to Point, and download the worksheet again."
        )
    marks = {fold_text(sheet.rows[index][column]) for index in sheet.student_rows}
    if sheet.platform == "Canvas" and marks & {"complete", "incomplete"}:
        raise GraderError(
            f'"{sheet.header[column]}" in {sheet.path} is graded as complete or incomplete. Set '
            "the assignment to display its grade as points, and export the sheet again."
        )


def _add_max_points(sheet: Sheet, column: int, max_points_option: float | None) -> MarkColumn:
    heading, cells = sheet.header[column], _list_max_points_cells(sheet, column)
    values = set(map(parse_points, cells))
    sheet_points = next(iter(values)) if len(values) == 1 else None
    max_points = sheet_points or max_points_option
    subject = f'"{heading}" in {sheet.path}'
    if not max_points:
        if sheet_points == 0:
            problem = f"{subject} is out of 0 points."
        elif cells:
            problem = f"{subject} is out of {' or '.join(map(repr, cells))}, which is unclear."
        else:
            problem = f'{sheet.path} does not say how many points "{heading}" is out of.'
        raise GraderError(f"{problem} Give --max-points with the points for full marks.")
    if max_points_option and max_points_option != max_points:
        raise GraderError(
            f"{subject} is out of {max_points:g} points, but --max-points is "
            f"{max_points_option:g}. Omit it, or correct the assignment and export the sheet again."
        )
    # Moodle reads a decimal point in every language, and a comma only in some.
    has_comma = sheet.platform != "Moodle" and any(re.search(r",\d\d?$", cell) for cell in cells)
    # With Points Possible left at 0, Canvas would count every mark as extra credit.
    has_points_row = sheet.platform == "Canvas" and find_points_row(sheet) is not None
    sets_points = has_points_row and not sheet_points
    return MarkColumn(column, heading, max_points, "," if has_comma else ".", sets_points)


def _list_max_points_cells(sheet: Sheet, column: int) -> list[str]:
    """Return the distinct texts in which the sheet gives the points of `column`."""
    if sheet.platform == "Moodle":
        points_columns = sheet.find_columns(headings.MAXIMUM_GRADE | headings.SCALE)
        if not points_columns and sheet.is_translated_worksheet:  # it follows the grade
            points_columns = [*range(len(sheet.header))][column + 1 : column + 2]
        cells = [sheet.rows[row][index] for row in sheet.student_rows for index in points_columns]
    elif sheet.platform == "Canvas":
        points_row = find_points_row(sheet)
        cells = [] if points_row is None else [sheet.rows[points_row][column]]
    else:
        cells = [_parse_heading(sheet.header[column]).get("points", "")]
    return list(dict.fromkeys(filter(None, map(_normalize_cell, cells))))


def _normalize_cell(cell: str) -> str:
    """Strip `cell`, and replace full-width brackets and digits with ASCII."""
    return unicodedata.normalize("NFKC", cell).strip()
