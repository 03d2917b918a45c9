"""Who submitted a file, and comparing names that platforms and spreadsheets have respelled."""

import re
import unicodedata
from datetime import datetime
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

type Platform = Literal["Canvas", "Moodle", "Blackboard", "Brightspace", "Gradescope", ""]


class Submitter(NamedTuple):
    """One author of a Gradescope submission."""

    name: str
    student_id: str
    email: str


class Identity(NamedTuple):
    """What a download says about the student or the group that submitted a file."""

    name: str
    id: str = ""  # the platform's own, such as Canvas's user id or Moodle's participant id
    platform: Platform = ""
    possible_ids: tuple[str, ...] = ()  # if the file name can be split in several ways
    submitters: tuple[Submitter, ...] = ()


class Upload(NamedTuple):
    """The meaning of a top-level file or directory name in a download."""

    identity: Identity
    file_name: str = ""  # as the student named it; empty for a directory that the platform made
    is_late: bool = False
    attempt: str = ""  # distinguishes a student's uploads, on a platform that keeps them all
    attempt_time: datetime | None = None


def fold_text(text: str) -> str:
    """Return `text` in lower case, without accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def split_words(text: str) -> list[str]:
    """Return the folded runs of letters and of digits: "Ex4.1" gives "ex", "4" and "1"."""
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    unaccented = "".join(char for char in decomposed if not unicodedata.combining(char))
    return re.findall(r"\d+|[^\W\d_]+", unaccented)


def build_key(text: str) -> str:
    """Return `text` folded, with its numbers still apart, so that "1.1" differs from "11".

    Leading zeros are removed, since spreadsheets drop them.
    """
    return "".join(
        f"<{word.lstrip('0')}>" if word.isdecimal() else word for word in split_words(text)
    )


def can_be_same_name(first_name: str, second_name: str) -> bool:
    """Return whether two full names can be one person's.

    The comparison is loose, because accents may be lost, a middle name may be omitted, and each
    site sets the order of names.
    """
    shorter, longer = sorted((_split_name(first_name), _split_name(second_name)), key=len)
    if not shorter or len(shorter) == 1 < len(longer):  # a group named "Lee" is not Ann Lee
        return False
    return all(
        any(_is_spelling_of(word, other) or _is_spelling_of(other, word) for other in longer)
        for word in shorter
    )


def _split_name(name: str) -> list[str]:
    """Return the words of `name` without apostrophes and dots, which file names may lack."""
    return re.findall(r"[^\s,_-]+", re.sub("['’`.]", "", unicodedata.normalize("NFC", name)))


def _is_spelling_of(word: str, other: str) -> bool:
    """Return whether `other` equals `word`, with any text in place of its non-ASCII letters."""
    if re.search("[A-Za-z]", word):
        pattern = re.sub("[^a-z0-9]+", "*", word.lower())
        return fnmatchcase(other.lower(), pattern)
    # No letter remains if they became question marks, or are bytes of a legacy code page.
    is_illegible = not fold_text(word)
    is_other_non_latin = not re.search("[A-Za-z]", other)
    return fold_text(word) == fold_text(other) or (is_illegible and is_other_non_latin)
