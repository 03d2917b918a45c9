"""Matching each submission to the gradebook's rows: one student's, or every member's of a group."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from grader.batch import headings
from grader.batch.canvas_names import NamesById, is_anonymous
from grader.batch.csv_input import join_errors
from grader.batch.identity import Identity, Submitter, build_key, can_be_same_name, fold_text
from grader.batch.sheet import Sheet, unformat_integer
from grader.errors import GraderError

# What Moodle or an unzipping program removes from a file name.
_REMOVED_FROM_FILE_NAMES = re.compile(r"""[&<>"`|':\\/?*]""")
# Non-ASCII text, or the question marks that replace it in a legacy code page.
NON_ASCII_TEXT = re.compile(r"(?:[^\x00-\x7f]|\?)+")
UNDECODED_TEXT = re.compile(r"[\udc80-\udcff]|\?")
_RENAME_ADVICE = "rename it to the right student's id or login"


class Match(NamedTuple):
    """The rows for one submission."""

    rows: tuple[int, ...] = ()
    # Why there are none or, if there are, why the instructor should check them.
    problem: str = ""
    # The rest of the group, for those members who have no submission of their own.
    fallback_rows: tuple[int, ...] = ()


class _AmbiguityError(Exception):
    """A submission may belong to several students. The message follows the submission's label."""


def list_canvas_names(sheet: Sheet) -> NamesById:
    """Return the names after which Canvas may have named each user's files."""
    if sheet.platform != "Canvas":
        return {}
    group_columns = sheet.find_columns(headings.GROUP)
    return {
        sheet.parse_id(sheet.rows[index]): [
            *iter_name_orders(sheet.get_name(index)),
            *(sheet.rows[index][column] for column in group_columns),
        ]
        for index in sheet.student_rows
    }


def match_students(
    sheet: Sheet, mark_column: int, identities: Mapping[str, Identity]
) -> dict[str, Match]:
    """Return the match for each of `identities`, by label. No row is in two matches.

    Raise GraderError, naming each of them, if there are submissions whose owner is ambiguous.
    """
    index = RowIndex(sheet, mark_column)
    matches: dict[str, Match] = {}
    ambiguities = []
    labels_by_row: defaultdict[int, list[str]] = defaultdict(list)
    for label, identity in identities.items():
        try:
            matches[label] = index.find_match(identity)
        except _AmbiguityError as error:
            ambiguities.append(f'"{label}" {error}')
            continue
        for row in matches[label].rows:
            labels_by_row[row].append(f'"{label}"')
    ambiguities += dict.fromkeys(
        f"{' and '.join(labels)} are submissions of {index.describe_rows([row])}: keep only one"
        for row, labels in labels_by_row.items()
        if len(labels) > 1
    )
    if ambiguities:
        listed = join_errors([f"{ambiguity}." for ambiguity in ambiguities])
        raise GraderError(f"Cannot tell whose marks go where in {sheet.path}. {listed}")

    taken_rows = set(labels_by_row)
    for label, match in matches.items():
        free_rows = [row for row in match.fallback_rows if row not in taken_rows]
        taken_rows.update(free_rows)
        matches[label] = Match((*match.rows, *free_rows), match.problem)
    return matches


class RowIndex:
    """The students' rows by platform id, login, name and group."""

    def __init__(self, sheet: Sheet, mark_column: int) -> None:
        self._sheet = sheet
        self._by_id: defaultdict[str, set[int]] = defaultdict(set)
        self._by_login: defaultdict[str, set[int]] = defaultdict(set)
        self._by_login_key: defaultdict[str, set[int]] = defaultdict(set)
        self._by_name_key: defaultdict[str, set[int]] = defaultdict(set)
        self._by_group: defaultdict[str, set[int]] = defaultdict(set)
        self._groups_by_row: defaultdict[int, list[str]] = defaultdict(list)
        self._login_columns = sheet.find_columns(headings.LOGIN)
        group_columns = sheet.find_columns(headings.GROUP)
        self._has_group_heading = bool(group_columns)
        if sheet.is_translated_worksheet and not group_columns:
            # Only the marker's column can be between the group and the grade.
            group_columns = [*range(max(mark_column - 2, 2), mark_column)]
        for index in sheet.student_rows:
            row = sheet.rows[index]
            if user_id := sheet.parse_id(row):
                self._by_id[user_id].add(index)
                self._by_id[row[sheet.id_column].strip()].add(index)  # "Participant 71"
            for login in self._iter_logins(index):
                self._by_login[login].add(index)
                self._by_login_key[build_key(login)].add(index)
            for name in iter_name_orders(sheet.get_name(index)):
                self._by_name_key[build_key(name)].add(index)
            for group in filter(None, (row[column].strip() for column in group_columns)):
                self._by_group[group].add(index)
                self._groups_by_row[index].append(group)
        self._groups_by_file_name: defaultdict[str, list[str]] = defaultdict(list)
        self._garbled_groups: defaultdict[str, list[str]] = defaultdict(list)
        for group in self._by_group:
            self._groups_by_file_name[_clean_group_name(group)].append(group)
            if UNDECODED_TEXT.search(group):
                self._garbled_groups[_mask_group_name(group)].append(group)

    def find_match(self, identity: Identity) -> Match:
        match identity.platform:
            case "Canvas" if is_anonymous(identity):
                return Match(problem="an anonymous download has no user ids")
            case "Canvas" if self._sheet.platform == "Canvas":
                return self._match_canvas_id(identity)
            case "Moodle" if self._sheet.platform == "Moodle":
                return self._match_moodle_id(identity)
            case "Canvas" | "Moodle":
                return self._match_student_or_group(identity, self._find_name(identity.name))
            case "Blackboard":
                rows = {*self._by_login.get(name.casefold(), ()) for name in identity.possible_ids}
                return self._match_student_or_group(identity, rows or self._find_login(identity.id))
            case "Brightspace":
                return self._match_student_or_group(identity, self._find_numbered_name(identity))
            case "Gradescope":
                return self._match_submitters(identity.submitters)
            case "":
                return self._match_student_or_group(identity, self.find_student_rows(identity.name))

    def find_student_rows(self, name: str) -> set[int]:
        """Return the rows that have `name` as their id, login or full name."""
        rows = {*self._by_id.get(name.lstrip("0"), ())}
        rows |= self._by_login.get(name.casefold(), set())
        rows |= self._find_name(name)
        return rows or self._find_similar_login(name)

    def group_by_student(self, rows: Iterable[int]) -> list[tuple[int, ...]]:
        """Return the rows of each distinct student, since a sheet may repeat one."""
        sheet = self._sheet
        students: defaultdict[tuple[str, str | int], list[int]] = defaultdict(list)
        for row in sorted(rows):
            students[sheet.get_name(row), sheet.get_login(row) or row].append(row)
        return list(map(tuple, students.values()))

    def describe_rows(self, rows: Iterable[int]) -> str:
        sheet = self._sheet
        return " or ".join(
            f"{sheet.get_label(row)} ({sheet.get_login(row)})" for row in sorted(rows)
        )

    def _match_canvas_id(self, identity: Identity) -> Match:
        if rows := {*self._by_id.get(user_id, ()) for user_id in identity.possible_ids}:
            ids = " or ".join(identity.possible_ids)
            raise _AmbiguityError(
                f"has the user id {ids}, and may belong to {self.describe_rows(rows)}: "
                "move its files into a directory that is named after the right id"
            )
        if identity.id not in self._by_id:
            ids = identity.id or " or ".join(identity.possible_ids)
            return Match(problem=f"no row has the id {ids}")
        rows = self._by_id[identity.id]
        row = self._check_one_student(rows)[0]
        # Canvas names a group's file after the group, with the id of one member.
        for group in self._groups_by_row[row]:
            if fold_text(group) == fold_text(identity.name):
                return Match(tuple(sorted(self._by_group[group])))
        name = self._sheet.get_name(row)
        if sorted(fold_text(identity.name)) == sorted(fold_text(name)) or (
            UNDECODED_TEXT.search(name) or not identity.name
        ):
            return Match(tuple(sorted(rows)))
        problem = f"entered only for {name}; if it is a group, add a Group column to the sheet"
        return Match(tuple(sorted(rows)), problem)

    def _match_moodle_id(self, identity: Identity) -> Match:
        """The id is a participant's or a group's, and differs between assignments."""
        rows = self._by_id.get(identity.id, set())
        own_rows = tuple(row for row in sorted(rows) if self._is_participant(identity.name, row))
        group_rows = self._find_group(identity.name)
        if group_rows and (self._has_group_heading or not own_rows):
            return Match(group_rows)
        for row in sorted(rows):  # older versions give each member a copy, as "Group-Full Name"
            for group in self._groups_by_row[row]:
                prefix, name = f"{_clean_group_name(group)}-", _clean_group_name(identity.name)
                if name.startswith(prefix) and self._is_participant(name.removeprefix(prefix), row):
                    return Match((row,), fallback_rows=tuple(sorted(self._by_group[group])))
        if own_rows:
            return Match(own_rows)
        if rows:
            owner = self._sheet.get_label(min(rows))
            return Match(problem=f"no group has this name, and the id {identity.id} is {owner}'s")
        if identity.id:
            return Match(problem=f"no group has this name, and no row has the id {identity.id}")
        return Match(problem="no group has this name")

    def _is_participant(self, name: str, row: int) -> bool:
        """Return whether `name` is the student's, or the word for them in anonymous grading."""
        identifier = self._sheet.rows[row][self._sheet.id_column]
        if fold_text(name) in ("participant", fold_text(identifier).rstrip("0123456789")):
            return True
        return can_be_same_name(name, self._sheet.get_name(row))

    def _match_submitters(self, submitters: Sequence[Submitter]) -> Match:
        rows: set[int] = set()
        missing_names = []
        for submitter in submitters:
            own_rows = self._find_login(submitter.email) | self._find_login(submitter.student_id)
            if not own_rows:  # with another address, a row of the same name may be a namesake's
                own_rows = {
                    row
                    for row in self._find_name(submitter.name)
                    if not (submitter.email and any("@" in cell for cell in self._iter_logins(row)))
                }
            advice = f"correct the :sid: and :email: of {submitter.name} in the download's metadata"
            rows.update(self._check_one_student(own_rows, advice))
            if not own_rows:
                missing_names.append(submitter.name)
        problem = f"no row matches {' or '.join(missing_names)}" if missing_names else ""
        return Match(tuple(sorted(rows)), problem)

    def _match_student_or_group(self, identity: Identity, student_rows: Collection[int]) -> Match:
        group_rows = self._find_group(identity.name) if self._has_group_heading else ()
        if group_rows and student_rows and set(group_rows) != set(student_rows):
            raise _AmbiguityError(
                f"may be a group or {self.describe_rows(student_rows)}: {_RENAME_ADVICE}, or "
                "rename the group"
            )
        rows = group_rows or self._check_one_student(student_rows)
        return Match(rows, "" if rows else "no row has this name or login")

    def _check_one_student(
        self, rows: Collection[int], advice: str = _RENAME_ADVICE
    ) -> tuple[int, ...]:
        """Return `rows` sorted. They may be several only if the sheet repeats one student."""
        if len(self.group_by_student(rows)) > 1:
            raise _AmbiguityError(f"may belong to {self.describe_rows(rows)}: {advice}")
        return tuple(sorted(rows))

    def _find_numbered_name(self, identity: Identity) -> set[int]:
        """The number is the student's at some sites, and Brightspace's own at others."""
        numbered_rows, named_rows = self._find_login(identity.id), self._find_name(identity.name)
        agreeing_rows = {
            row
            for row in numbered_rows
            if row in named_rows or can_be_same_name(identity.name, self._sheet.get_name(row))
        }
        return agreeing_rows or (named_rows and named_rows | numbered_rows)

    def _find_name(self, name: str) -> set[int]:
        return self._by_name_key.get(build_key(name), set()) if fold_text(name) else set()

    def _find_login(self, login: str) -> set[int]:
        """A number also matches without the leading zeros that a spreadsheet has dropped."""
        rows = self._by_login.get(login.casefold(), set())
        return rows or (self._find_similar_login(login) if login.isdecimal() else set())

    def _find_similar_login(self, login: str) -> set[int]:
        return self._by_login_key.get(build_key(login), set()) if fold_text(login) else set()

    def _find_group(self, name: str) -> tuple[int, ...]:
        groups = self._groups_by_file_name.get(_clean_group_name(name))
        groups = groups or self._garbled_groups.get(_mask_group_name(name), [])
        if len(groups) > 1:
            listed = " or ".join(f'"{group}"' for group in groups)
            raise _AmbiguityError(f"may be the group {listed}: rename the others in the sheet")
        return tuple(sorted(self._by_group[groups[0]])) if groups else ()

    def _iter_logins(self, row: int) -> Iterator[str]:
        for column in self._login_columns:
            # Brightspace writes "#jdoe".
            if login := unformat_integer(self._sheet.rows[row][column]).lstrip("#").casefold():
                yield login
                yield login.partition("@")[0]


def iter_name_orders(name: str) -> Iterator[str]:
    """Yield `name` starting at each of its words, since either the first or last name may lead."""
    words = name.replace(",", " ").split()
    for index in range(len(words)):
        yield " ".join([*words[index:], *words[:index]])


def _clean_group_name(name: str) -> str:
    """Return `name` as in a file name. Other punctuation stays: "Team 1.1" is not "Team 11"."""
    cleaned = _REMOVED_FROM_FILE_NAMES.sub("", unicodedata.normalize("NFC", name))
    return " ".join(cleaned.replace("_", " ").split())


def _mask_group_name(name: str) -> str:
    """Return the cleaned `name` with a placeholder for what a legacy code page has garbled."""
    return _clean_group_name(NON_ASCII_TEXT.sub("\0", name))
