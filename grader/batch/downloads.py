"""Recognizing a platform's bulk download, and who submitted each of its top-level names."""

import re
from collections import ChainMap
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from itertools import product, takewhile

lazy import yaml

from grader.batch.canvas_names import NamesById, is_canvas_name, parse_canvas_names
from grader.batch.entries import ArchiveError, Entry, normalize_file_name
from grader.batch.identity import Identity, Submitter, Upload
from grader.errors import GraderError

GRADESCOPE_METADATA_NAME = "submission_metadata.yml"
BRIGHTSPACE_INDEX_NAME = "index.html"
MAX_METADATA_BYTES = 256 * 2**20  # it includes the autograder's output for every attempt
MAX_RECEIPT_BYTES = 2**20

# "Jane Doe_71_assignsubmission_file" for a directory, followed by "_ex4.py" for a file. The group
# of the students who are in no group has no id.
_MOODLE_NAME = re.compile(
    r"(?P<name>.*?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+(?:_(?P<file>.*))?"
)
# "Lab 4_jdoe_attempt_2026-10-02-13-30-05_ex4.py", and a receipt that ends in "-05.txt".
_BLACKBOARD_NAME = re.compile(
    r"(?P<prefix>.+?_.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)"
)
_RECEIPT_USERNAME = re.compile(r".*\((?P<username>.+)\)\s*")  # "Name: Jane Doe (jdoe)"
# "20311-4407 - Jane Doe - Oct 2, 2026 130 PM" for a directory, followed by " - ex4.py" for a file.
# A group's name is followed by that of the member who uploaded.
_BRIGHTSPACE_NAME = re.compile(
    r"(?P<id>\d+)-\d+ - (?P<name>.+?)(?: - .+?)??"
    r" - (?P<time>(?:(?! - ).)*\b20\d\d\b(?:(?! - ).)*)(?: - (?P<file>.+))?"
)
_BRIGHTSPACE_TIME = re.compile(
    r"(?P<date>.+?) (?P<hour>\d{1,2})[:_.]?(?P<minute>\d\d)(?P<period> [AP]M)?"
)
_BRIGHTSPACE_DATE_FORMATS = ("%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y", "%Y-%m-%d")
_GRADESCOPE_NAME = re.compile(r"submission_(?P<id>\d+)")


def is_platform_name(name: str) -> bool:
    """Return whether `name` has the form that a platform gives to a student's upload."""
    patterns = (_MOODLE_NAME, _BLACKBOARD_NAME, _BRIGHTSPACE_NAME, _GRADESCOPE_NAME)
    return is_canvas_name(name) or any(pattern.fullmatch(name) for pattern in patterns)


def is_metadata_file(entry: Entry) -> bool:
    """Return whether `entry` is a platform's list of the uploads."""
    return entry.name in (GRADESCOPE_METADATA_NAME, BRIGHTSPACE_INDEX_NAME)


def parse_download(entries: Iterable[Entry], canvas_names: NamesById) -> Mapping[str, Upload]:
    """Return the upload for each top-level name that a platform made."""
    top_entries = {entry.parts[0]: entry for entry in entries}
    platform_uploads = [
        _parse_moodle_names(top_entries),
        _parse_blackboard_names(top_entries),
        _parse_brightspace_names(top_entries),
        _parse_gradescope_names(top_entries),
        parse_canvas_names(top_entries, canvas_names),
    ]
    # A student's own file name may have another platform's form, so the majority takes precedence.
    return dict(ChainMap(*sorted(platform_uploads, key=len, reverse=True)))


def _parse_moodle_names(names: Iterable[str]) -> dict[str, Upload]:
    return {
        name: Upload(Identity(match["name"], match["id"] or "", "Moodle"), match["file"] or "")
        for name in names
        if (match := _MOODLE_NAME.fullmatch(name))
    }


# Blackboard


def _parse_blackboard_names(top_entries: Mapping[str, Entry]) -> dict[str, Upload]:
    matches = {name: match for name in top_entries if (match := _BLACKBOARD_NAME.fullmatch(name))}
    characters = zip(*(match["prefix"] for match in matches.values()), strict=False)
    common_length = len(list(takewhile(lambda column: len(set(column)) == 1, characters)))
    receipt_usernames = {
        match["prefix"]: username
        for name, match in matches.items()
        if not match["file"] and (username := _read_receipt_username(top_entries[name]))
    }
    uploads = {}
    for name, match in matches.items():
        # The assignment's title and the username may both contain underscores.
        prefix = match["prefix"]
        separators = re.finditer("_(?=.)", prefix[: common_length + 1])
        usernames = [prefix[separator.end() :] for separator in separators] or [prefix]
        if receipt_usernames.get(prefix) in usernames:
            usernames = [receipt_usernames[prefix]]
        identity = Identity(usernames[-1], usernames[-1], "Blackboard", tuple(usernames))
        time = _parse_time(match["time"], ["%Y-%m-%d-%H-%M-%S"])
        uploads[name] = Upload(identity, match["file"] or "", False, match["time"], time)
    return uploads


def _read_receipt_username(receipt: Entry) -> str:
    if receipt.skip_reason or receipt.size > MAX_RECEIPT_BYTES:
        return ""
    with suppress(ArchiveError, OSError):  # the file names alone give the possible usernames
        first_line = receipt.read().decode(errors="replace").partition("\n")[0]
        if match := _RECEIPT_USERNAME.fullmatch(first_line):
            return match["username"]
    return ""


# Brightspace


def _parse_brightspace_names(names: Iterable[str]) -> dict[str, Upload]:
    return {
        name: Upload(
            Identity(match["name"], match["id"], "Brightspace"),
            match["file"] or "",
            attempt=match["time"],
            attempt_time=_parse_brightspace_time(match["time"]),
        )
        for name in names
        if (match := _BRIGHTSPACE_NAME.fullmatch(name))
    }


def _parse_brightspace_time(text: str) -> datetime | None:
    """Parse "Oct 2, 2026 130 PM". Return None for another language or an ambiguous date."""
    match = _BRIGHTSPACE_TIME.fullmatch(" ".join(text.replace(",", " ").upper().split()))
    if not match:
        return None
    time_formats = ["%I:%M %p" if match["period"] else "%H:%M"]
    return _parse_time(
        f"{match['date']} {match['hour']}:{match['minute']}{match['period'] or ''}",
        map(" ".join, product(_BRIGHTSPACE_DATE_FORMATS, time_formats)),
    )


def _parse_time(text: str, formats: Iterable[str]) -> datetime | None:
    for time_format in formats:
        with suppress(ValueError):
            return datetime.strptime(text, time_format)
    return None


# Gradescope


def _parse_gradescope_names(top_entries: Mapping[str, Entry]) -> dict[str, Upload]:
    matches = [match for name in top_entries if (match := _GRADESCOPE_NAME.fullmatch(name))]
    if not matches or GRADESCOPE_METADATA_NAME not in top_entries:
        return {}
    metadata = _load_metadata(top_entries[GRADESCOPE_METADATA_NAME])
    uploads = {}
    for match in matches:
        if submitters := _list_submitters(metadata.get(match[0])):
            name = " & ".join(submitter.name for submitter in submitters)
            student_ids = " ".join(filter(None, (submitter.student_id for submitter in submitters)))
            identity = Identity(name, student_ids or match["id"], "Gradescope", (), submitters)
            uploads[match[0]] = Upload(identity)
    return uploads


def _load_metadata(entry: Entry) -> Mapping[str, object]:
    if entry.skip_reason or entry.size > MAX_METADATA_BYTES:
        reason = entry.skip_reason or f"exceeds the limit of {MAX_METADATA_BYTES >> 20} MB"
        raise GraderError(f"{entry.name} {reason}.")
    try:
        # The base loader builds no objects, and keeps an id such as 007 a string.
        metadata = yaml.load(entry.read(), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (ArchiveError, yaml.YAMLError) as error:
        detail = " ".join(str(error).split())
        raise GraderError(f"Cannot parse {entry.name}: {detail}. Export it again.") from error
    if not isinstance(metadata, dict):
        raise GraderError(f"{entry.name} lists no submissions. Export it again.")
    return metadata


def _list_submitters(submission: object) -> tuple[Submitter, ...]:
    def get_field(record: Mapping[str, object], key: str) -> str:
        value = record.get(key)
        is_text = isinstance(value, str) and value not in ("~", "null")
        return normalize_file_name(str(value)).strip() if is_text else ""

    match submission:
        case {":submitters": list(records)}:
            return tuple(
                Submitter(*(get_field(record, key) for key in (":name", ":sid", ":email")))
                for record in records
                if isinstance(record, dict)
            )
    return ()
