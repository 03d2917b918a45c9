"""A suspect or a repair, as a source location and a sentence."""

from collections.abc import Collection, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from grader.arrays import Array, describe_shape
from grader.diagnose.dataflow import DataflowGraph, Status
from grader.diagnose.repairs import Repair, list_rivals
from grader.location import SourceLocation, sanitize_text
from grader.trace.backend import EditRequest
from grader.trace.record import StatementKind, Trace

MAX_CORRECT_NAMES, MAX_LISTED_LINES, MAX_LISTED_RIVALS = 2, 6, 3

type Sources = Mapping[tuple[str, int | None], str]  # by file and cell


class Certainty(Enum):
    WEAK = auto()  # it shows which parts have one cause, and its line is not reported
    LEAD = auto()
    AMBIGUOUS = auto()  # a change of a distant line works as well, so neither line is reported
    CONFIRMED = auto()  # a change of this line alone has put an output right
    EDITED = auto()  # a small edit of this line has put every output right


class FaultLocation(NamedTuple):
    location: SourceLocation
    description: str
    certainty: Certainty = Certainty.LEAD

    @property
    def is_confirmed(self) -> bool:
        return self.certainty not in (Certainty.WEAK, Certainty.LEAD)

    @property
    def has_line(self) -> bool:
        return self.certainty not in (Certainty.WEAK, Certainty.AMBIGUOUS)

    @property
    def is_weak(self) -> bool:
        return self.certainty is Certainty.WEAK


def describe_lead(graph: DataflowGraph, index: int | None) -> FaultLocation | None:
    """Describe a suspect that no trial has confirmed."""
    if index is None or not (location := graph.values[index].location) or not location.line:
        return None
    name = _find_name(graph, index)
    subject = f"`{name}` on line {location.line}" if name else f"line {location.line}"
    reason = "It gives the first value that the grader does not recognise."
    if graph.values[index].kind == StatementKind.ALIAS:
        subject, reason = f"line {location.line}", _describe_alias(graph, index)
    elif graph.get_status(index) is not Status.UNMATCHED:
        reason = "The values that follow from it are not the expected ones."
    return FaultLocation(location, f"A lead, not confirmed: look at {subject}. {reason}")


def build_weak_lead(
    location: SourceLocation, unmatched: Collection[SourceLocation] = ()
) -> FaultLocation:
    """`unmatched` are the statements whose values the reference lacks."""
    description = "The grader could not trace this to one line."
    is_one_source = all(item[:2] == location[:2] for item in unmatched)
    if 1 < len(unmatched) <= MAX_LISTED_LINES and is_one_source:
        *lines, last = sorted({item.line or 0 for item in unmatched})
        listed = f"lines {', '.join(map(str, lines))} and {last}"
        cell = f" of cell {location.cell}" if location.cell else ""
        description += f" It does not recognise the values on {listed}{cell}."
    return FaultLocation(location, description, Certainty.WEAK)


def describe_partial_repair(location: SourceLocation) -> FaultLocation:
    return build_lead(location, "A change to it removes this error, but leaves the result wrong.")


def build_lead(location: SourceLocation, reason: str) -> FaultLocation:
    return FaultLocation(location, f"A lead, not confirmed: look at line {location.line}. {reason}")


def describe_repairs(
    graph: DataflowGraph, repairs: Sequence[Repair], target_names: Collection[str], sources: Sources
) -> FaultLocation:
    """Describe the first of `repairs`, without saying what was changed."""
    location = _locate_changed_line(repairs[0], sources)
    effect = _describe_effect(repairs[0], target_names)
    rivals = [repair.suspect.location for repair in list_rivals(repairs)]
    _, own_location, index = repairs[0].suspect
    is_evident = index is not None and graph.is_plain_copy(index)  # The statement does nothing.
    if not (is_evident or graph.collect_neighbours(own_location).issuperset(rivals)):
        lines = sorted([location, *rivals[:MAX_LISTED_RIVALS]], key=lambda item: item.line or 0)
        context = location._replace(cell=None)  # The finding names only the file.
        listed = ", or to ".join(f"{_format_line(item, context)} alone" for item in lines)
        return FaultLocation(location, f"With a change to {listed}, {effect}.", Certainty.AMBIGUOUS)
    description = _describe_best_repair(graph, repairs, effect, location)
    certainty = Certainty.EDITED if repairs[0].is_complete_edit else Certainty.CONFIRMED
    return FaultLocation(location, description, certainty)


def _describe_effect(repair: Repair, target_names: Collection[str]) -> str:
    repaired_names = [name for name in target_names if name not in repair.wrong_names]
    is_partial = len(repaired_names) < len(target_names)
    return f"{_join_subjects(repaired_names)} right" if is_partial else "the result is right"


def _describe_best_repair(
    graph: DataflowGraph,
    repairs: Sequence[Repair],
    effect: str,
    location: SourceLocation,
) -> str:
    best, index, line = repairs[0], repairs[0].suspect.value_index, location.line
    rivals = list_rivals(repairs)
    has_earlier_rival = any(
        (rival.suspect.value_index or 0) < (index or 0) and not rival.is_substitution
        for rival in rivals
    )
    # A value that the reference has too may be right, and be misused by a later statement.
    # So may one that only needs a factor, which any later statement could supply.
    is_wrong = (
        index is not None
        and not (best.lacks_landmark or has_earlier_rival)
        and (graph.get_status(index) is Status.UNMATCHED or graph.is_plain_copy(index))
    )
    lines = f"line {line} alone"
    if rivals and not is_wrong:
        lines += f", or to {_format_line(rivals[0].suspect.location, location)} alone"
    neutral = f"With a change to {lines}, {effect}."
    if index is None:
        return neutral
    value, name = graph.values[index], _find_name(graph, index)
    if value.kind == StatementKind.ALIAS:
        return f"{neutral} {_describe_alias(graph, index)}"
    sentence = f"`{name}` on line {line} is" if name else f"line {line} computes"
    if _is_type_repair(graph, best):
        sentence += f" of type {value.integer_type}, which cannot hold what is computed from it."
        return f"{_capitalize(sentence)} As floats, {effect}."
    if not is_wrong:
        return neutral
    sentence += " the first wrong value."
    if correct_names := _list_correct_sources(graph, index, name, repairs):
        sentence = f"{_join_subjects([f'`{name}`' for name in correct_names])} right; {sentence}"
    return f"{_capitalize(sentence)} With that line corrected, {effect}."


def describe_operands(trace: Trace) -> str:
    """Return the shape of each array in the operation that raised."""
    phrases = [f"`{text}` is {describe_shape(array)}" for text, array in trace.operands]
    return f"{'; '.join(phrases)}." if phrases else ""


def describe_expected_shapes(trace: Trace, repaired_trace: Trace) -> str:
    """Compare what the raising statement reads and assigns with the same in a repaired call."""
    if not (raising := trace.raising_statement):
        return ""
    repaired_arrays: dict[object, list[Array]] = {}
    for value in repaired_trace.values:
        repaired_arrays.setdefault((value.location, value.name), []).append(value.array)

    def find_expected(location: SourceLocation | None, name: str, end: int) -> Array | None:
        """Return the repaired array for the first such assignment at or after the index `end`."""
        run = sum((value.location, value.name) == (location, name) for value in trace.values[:end])
        return next(iter(repaired_arrays.get((location, name), [])[run:]), None)

    phrases = {}
    for index in trace.final_indices:
        value = trace.values[index]
        expected = find_expected(value.location, value.name, index)
        if value.name and expected is not None and expected.shape != value.array.shape:
            shapes = f"{describe_shape(expected)}, not {describe_shape(value.array)}"
            phrases[value.name] = f"`{value.name}` should be {shapes}"
    expected = find_expected(raising.location, raising.name, len(trace.values))
    if not phrases and expected is not None:
        subject = f"`{raising.name}`" if raising.name else "The result"
        phrases[raising.name] = f"{subject} should be {describe_shape(expected)}"
    return f"{'; '.join(phrases.values())}." if phrases else ""


def _locate_changed_line(repair: Repair, sources: Sources) -> SourceLocation:
    """Return the line of the edit, which may be below the first of its statement."""
    location = repair.suspect.location
    lines = sources.get((location.file, location.cell), "").split("\n")
    if not (location.line or 0) < repair.line <= len(lines):
        return location
    return location._replace(line=repair.line, source=sanitize_text(lines[repair.line - 1].strip()))


def _describe_alias(graph: DataflowGraph, index: int) -> str:
    value = graph.values[index]
    written_name = graph.values[max(value.sources, default=index)].name
    return f"It changes `{value.name}` too, since `{written_name}` shares its memory."


def _is_type_repair(graph: DataflowGraph, repair: Repair) -> bool:
    """Return whether the repair puts in the same entries, as floats."""
    assert repair.suspect.value_index is not None
    value = graph.values[repair.suspect.value_index]
    if not value.integer_type or isinstance(repair.change, EditRequest):
        return False
    arrays = repair.change[0].values.get(value.name, ())
    return any(np.array_equal(array, value.array) for array in arrays)


def _join_subjects(subjects: Sequence[str]) -> str:
    return f"{' and '.join(subjects)} {'are' if len(subjects) > 1 else 'is'}"


def _capitalize(sentence: str) -> str:
    return sentence[0].upper() + sentence[1:]


def _format_line(location: SourceLocation, context: SourceLocation) -> str:
    if location.file != context.file:
        return f"line {location.line} of {location.file}"
    cell = f" of cell {location.cell}" if location.cell != context.cell else ""
    return f"line {location.line}{cell}"


def _find_name(graph: DataflowGraph, index: int) -> str:
    """Return the name of a value or, if it is only passed on, of its statement's variable."""
    location = graph.values[index].location
    names_on_line = (later.name for later in graph.values[index:] if later.location == location)
    return next(filter(None, names_on_line), "")


def _list_correct_sources(
    graph: DataflowGraph, index: int, wrong_name: str, repairs: Sequence[Repair]
) -> list[str]:
    """Return the names of the nearest correct values that the wrong one was computed from."""
    repaired_locations = {repair.suspect.location for repair in repairs}
    names: list[str] = []
    wrong_value, pending = graph.values[index], set(graph.values[index].sources)
    while pending and len(names) < MAX_CORRECT_NAMES:
        pending.remove(nearest := max(pending))
        if graph.get_status(nearest) is Status.NEUTRAL:
            continue
        value = graph.values[nearest]
        pending.update(value.sources)
        if value.name in ("", wrong_name, *names) or value.location == wrong_value.location:
            continue
        # These may equal a value of the reference, and yet lack a step.
        if graph.is_plain_copy(nearest) or value.location in repaired_locations:
            continue
        is_in_callee = value.call_index > wrong_value.call_index
        if not is_in_callee and graph.get_status(nearest) is Status.EXACT:
            names.insert(0, value.name)
    return names
