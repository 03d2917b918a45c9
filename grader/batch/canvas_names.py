"""Parsing the file names of a Canvas download: NAME[_LATE]_USERID_ATTACHMENTID_FILE.

A group's name and a file's name may both contain numbers between underscores, so
"team_1_3143_207797_ex4.py" has two parses. The gradebook and the other files select one.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from grader.batch.identity import Identity, Upload, fold_text

# Canvas numbers users and attachments in order of creation. A class's accounts may be years apart,
# and its attachments only weeks, while a group's number is smaller by orders of magnitude.
MAX_USER_ID_RATIO = 10
MAX_ATTACHMENT_ID_RATIO = 2

# An uploaded file, or a submission that was typed into the text or URL field.
_FILE = r"_(?:(?P<attachment_id>\d{1,20})_(?P<file>.+)|(?P<typed>(?:text|link)\.html))"
_ANONYMOUS_NAME = re.compile(rf"(?P<late>LATE_)?(?P<name>anon_(?P<id>[^_]+)){_FILE}")
_NAME_TAIL = re.compile(rf"(?P<late>_LATE|_late)?_(?P<id>\d{{1,20}}){_FILE}")

# The names of each user in the gradebook and of their group, by user id.
type NamesById = Mapping[str, Collection[str]]


class _Parse(NamedTuple):
    upload: Upload
    attachment_id: int  # 0 for a typed submission

    @property
    def user_id(self) -> str:
        return self.upload.identity.id


def is_canvas_name(name: str) -> bool:
    return bool(_list_parses(name))


def is_anonymous(identity: Identity) -> bool:
    """Return whether `identity.id` is from anonymous grading, and so is no user id."""
    return identity.name == f"anon_{identity.id}"


def parse_canvas_names(names: Collection[str], names_by_id: NamesById) -> dict[str, Upload]:
    """Return the upload for each of `names` that Canvas made, or {} if they are no download.

    A plain name such as "hw_4_2025_ada.py" has the same form. So at least half of `names` must
    have it, and they must not all have the same numbers.
    """
    parses = {name: found for name in names if (found := _list_parses(name))}
    numbers = {
        tuple((parse.user_id, parse.attachment_id) for parse in found) for found in parses.values()
    }
    if 2 * len(parses) < len(names) or len(numbers) == 1 < len(parses):
        return {}
    selector = _ParseSelector(list(parses.values()), names_by_id)
    return {name: selector.select_upload(found) for name, found in parses.items()}


def _list_parses(name: str) -> list[_Parse]:
    """Return each way to split `name`, from the shortest student's name to the longest."""
    if match := _ANONYMOUS_NAME.fullmatch(name):
        return [_build_parse(match["name"], match)]
    parses: dict[int, _Parse] = {}  # by the index of the user id
    for separator in re.finditer("_", name):
        if match := _NAME_TAIL.fullmatch(name, separator.start()):
            parse = _build_parse(name[: separator.start()], match)
            if match["late"] == "_LATE":  # Canvas writes the name before it in lower case
                return [parse]
            parses.setdefault(match.start("id"), parse)
    return list(parses.values())


def _build_parse(student_name: str, match: re.Match[str]) -> _Parse:
    identity = Identity(student_name, match["id"], "Canvas")
    upload = Upload(identity, match["file"] or match["typed"], is_late=bool(match["late"]))
    return _Parse(upload, int(match["attachment_id"] or 0))


class _ParseSelector:
    """Selects among the parses of one name by what the gradebook and the whole download show."""

    def __init__(self, all_parses: Sequence[Sequence[_Parse]], names_by_id: NamesById) -> None:
        self._names_by_id = names_by_id
        certain = [parses[0] for parses in all_parses if len(parses) == 1]
        self._certain_identities = {parse.upload.identity for parse in certain}
        self._attachment_counts = Counter(
            (parse.upload.identity, parse.attachment_id)
            for parses in all_parses
            for parse in parses
        )
        user_ids = [int(parse.user_id) for parse in certain if parse.user_id.isdecimal()]
        attachment_ids = [parse.attachment_id for parse in certain if parse.attachment_id]
        self._user_id_range = _widen_range(user_ids, MAX_USER_ID_RATIO)
        self._attachment_id_range = _widen_range(attachment_ids, MAX_ATTACHMENT_ID_RATIO)

    def select_upload(self, parses: Sequence[_Parse]) -> Upload:
        """Return the upload of the right parse, or one whose identity lists the possible ids."""
        for is_preferred in (self._has_known_name, self._has_own_attachment):
            parses = list(filter(is_preferred, parses)) or parses
        # These two are weaker, so they decide only if they do not contradict each other.
        in_gradebook = [parse for parse in parses if parse.user_id in self._names_by_id] or parses
        in_range = list(filter(self._has_usual_ids, parses)) or parses
        agreed = [parse for parse in in_gradebook if parse in in_range]
        if len(agreed) == 1:
            return agreed[0].upload
        first = parses[0].upload
        name = f"{first.identity.name}_{first.identity.id}"
        possible_ids = tuple(parse.user_id for parse in parses)
        return first._replace(identity=Identity(name, "", "Canvas", possible_ids))

    def _has_known_name(self, parse: _Parse) -> bool:
        identity = parse.upload.identity
        names = map(fold_text, self._names_by_id.get(identity.id, ()))
        return identity in self._certain_identities or fold_text(identity.name) in names

    def _has_own_attachment(self, parse: _Parse) -> bool:
        return self._attachment_counts[parse.upload.identity, parse.attachment_id] == 1

    def _has_usual_ids(self, parse: _Parse) -> bool:
        return (
            parse.user_id.isdecimal()
            and int(parse.user_id) in self._user_id_range
            and (not parse.attachment_id or parse.attachment_id in self._attachment_id_range)
        )


def _widen_range(numbers: Sequence[int], ratio: int) -> range:
    return range(min(numbers) // ratio, max(numbers) * ratio) if numbers else range(0)
