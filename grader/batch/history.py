"""What an output directory remembers between runs, and what has changed since the last one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from grader.batch.decisions import Decisions
from grader.batch.result import StudentResult
from grader.batch.store import Store

_STATE_NAME = "history"


class Changes(NamedTuple):
    """The differences from the last complete run. Each list has students' names."""

    inputs: Sequence[str] = ()  # those that all students share, such as "the assignment"
    new: Sequence[str] = ()
    gone: Sequence[str] = ()
    resubmitted: Sequence[str] = ()
    moved_marks: Sequence[str] = ()  # "ada: 85 → 100"

    def list_sections(self) -> dict[str, Sequence[str]]:
        """Return the non-empty lists of students, by title."""
        sections = {
            "New": self.new,
            "Gone": self.gone,
            "Regraded, since their files changed": self.resubmitted,
            "Marks that moved": self.moved_marks,
        }
        return {title: items for title, items in sections.items() if items}


class History:
    """Compares this run with the last complete one. `save` makes this run the last."""

    def __init__(
        self,
        store: Store,
        input_digests: Mapping[str, str],
        rows: Sequence[StudentResult],
        decisions: Decisions,
    ) -> None:
        self._store = store
        previous = store.load_state(_STATE_NAME)
        # The key is not the label, since that changes when a namesake joins the class.
        students = {
            repr(row.student.identity[:3]): [
                row.display_name,
                row.submission_digest,
                row.format_score() or "no mark",
            ]
            for row in rows
            if not row.is_individual
        }
        self.changes = Changes()
        if previous:
            self.changes = _compare_students(previous["students"], students)._replace(
                inputs=[
                    name
                    for name, digest in input_digests.items()
                    if previous["inputs"].get(name, digest) != digest
                ]
            )
        # For each adjusted score: the decision, and the work on which it was first made.
        bases = {}
        self.outdated_labels = set()
        for row in rows:
            name, adjustment = decisions.written_names.get(row.student.label), row.adjustment
            if name and (adjustment.has_final_score or adjustment.part_scores):
                basis = [row.submission_digest, row.result.score]
                decision = _describe_decision(row)
                old_decision, old_basis = previous.get("bases", {}).get(name, (None, None))
                bases[name] = decision, old_basis if old_decision == decision else basis
                if bases[name][1] != basis and row.result.status != "fault":
                    self.outdated_labels.add(row.student.label)
        self._state = {"inputs": dict(input_digests), "students": students, "bases": bases}

    def save(self) -> None:
        self._store.save_state(_STATE_NAME, self._state)


def _describe_decision(row: StudentResult) -> str:
    adjustment = row.adjustment
    part_scores = list(adjustment.part_scores.items())
    return ascii([adjustment.score, adjustment.is_excused, part_scores, adjustment.comment])


def _compare_students(
    previous: Mapping[str, Sequence[str]], current: Mapping[str, Sequence[str]]
) -> Changes:
    """Each value has a student's name, the digest of their submission or "", and their mark."""
    new, resubmitted, moved_marks = [], [], []
    for key, (name, digest, mark) in current.items():
        if key not in previous:
            new.append(name)
            continue
        _, old_digest, old_mark = previous[key]
        if digest and old_digest and digest != old_digest:
            resubmitted.append(name)
        if mark != old_mark:
            moved_marks.append(f"{name}: {old_mark} → {mark}")
    gone = [name for key, (name, *_) in previous.items() if key not in current]
    return Changes((), new, gone, resubmitted, moved_marks)
