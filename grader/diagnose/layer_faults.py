"""Locating the faults of layers: in the other pass, in a caller, in a shape, or in a loop's writes.

Code that fills an array window by window has few values in common with its reference, and too many
iterations for a long search. So these rules read the marks and the trace alone.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from grader.arrays import Array
from grader.comparison import MATCH_TOLERANCE, outputs_agree
from grader.diagnose.anomalies import iter_odd_starts
from grader.diagnose.dataflow import DataflowGraph, Status
from grader.diagnose.fault_description import Certainty, FaultLocation, build_lead, build_weak_lead
from grader.diagnose.index_repair import (
    MAX_SIZE,
    StatementTrials,
    find_graded_call,
    find_index_repair,
    is_integer,
)
from grader.judge.binding import ProbeRef
from grader.judge.marking import Mark
from grader.location import SourceLocation
from grader.report import Finding
from grader.spec.layer import CORRECTION_CHOICE, REFERENCE_CACHE
from grader.trace.backend import EditKind, EditRequest
from grader.trace.record import StatementKind, TracedValue, remove_subscripts

VALUE_DEPENDENT_CODES = ("exception", "shape-mismatch")  # a wrong cache can cause these


def find_wrong_forward(mark: Mark, marks: Sequence[Mark]) -> str | None:
    """Return the id of a forward part whose wrong values may be what `mark` fails on."""
    error = mark.failure.error if mark.failure else None
    if mark.status == "missing" or (error and error.code not in VALUE_DEPENDENT_CODES):
        return None
    forward_marks = (other for other in marks if other.part.function is mark.part.function.forward)
    return next((other.part.id for other in forward_marks if other.status == "fail"), None)


def blame_caller(finding: Finding, marks: Sequence[Mark]) -> Finding:
    """Move an exception out of a function that has passed its own parts, to its caller."""
    location = SourceLocation(finding.file or "", finding.cell, finding.line)
    frames = list(finding.frames)
    if not (fault := _find_caller(frames, marks)) or not any(
        location[:3] == frame[:3] for frame in frames[frames.index(fault.location) + 1 :]
    ):
        return finding
    file, cell, line, _, source = fault.location
    return replace(finding, file=file, cell=cell, line=line, source=source, trace=fault.description)


def locate_evident_fault(graph: DataflowGraph | None, probe_ref: ProbeRef) -> FaultLocation | None:
    """Return a fault that the trace itself shows, and that needs no search."""
    if not graph:
        return None
    if fault := _locate_empty_slice(graph):
        return fault
    for location in dict.fromkeys(
        lead.location for lead in _iter_overwrites(graph, graph.trace.final_indices)
    ):
        # The first replacement of an assignment makes it add.
        request = EditRequest(location, (EditKind.REPLACEMENT,), 0, 1, MAX_SIZE)
        if StatementTrials(graph, probe_ref).has_repairing_edit(request):
            description = (
                f"Line {location.line} overwrites entries that an earlier iteration set."
                " With that line corrected, the result is right."
            )
            return FaultLocation(location, description, Certainty.CONFIRMED)
    return None


def _locate_empty_slice(graph: DataflowGraph) -> FaultLocation | None:
    """Return the last slice such as `pad:-pad` that the result depends on, if `pad` is 0."""
    trace, ancestors = graph.trace, graph.collect_ancestors(graph.trace.final_indices)
    statements = [
        (value.location, value.sources)
        for value in map(graph.values.__getitem__, sorted(ancestors))
        if value.location and not value.array.size
    ]
    if trace.raising_statement:
        statements.append((trace.raising_statement.location, trace.final_indices))
    for location, sources in reversed(statements):
        for value in map(graph.values.__getitem__, sources):
            pattern = rf":\s*-\s*{re.escape(value.name)}\s*[],](?!.*\bif\b)"
            if is_integer(value) and not value.array and re.search(pattern, location.source):
                description = f"`{value.name}` is 0, so a slice up to `-{value.name}` is empty."
                return FaultLocation(location, description)
    return None


def refine_fault(
    graph: DataflowGraph | None,
    probe_ref: ProbeRef,
    fault: FaultLocation | None,
    marks: Sequence[Mark],
) -> FaultLocation | None:
    """Return a better location than `fault` for the first wrong output, or else `fault`."""
    result = probe_ref.call()
    wrong_names = [name for name in probe_ref.list_output_names() if not result.matches([name])]
    if not (graph and wrong_names):
        return fault
    forward_marks = (
        mark for mark in marks if mark.part.function is probe_ref.part.function.forward
    )
    if all(mark.status == "pass" for mark in forward_marks) and _computes_forward_output(
        graph, fault
    ):
        fault = None
    name = next((name for name in wrong_names if name in result.actual), "")
    shape = result.actual[name].shape if name else None
    starts = [i for i in graph.trace.final_indices if graph.values[i].array.shape == shape]
    has_wrong_entries = name and result.has_expected_shape(name)
    starts_of_sums = {graph.values[index].location for index in iter_odd_starts(graph)}
    is_edited = fault and fault.certainty is Certainty.EDITED
    is_open = not (fault and fault.is_confirmed) or (
        _is_renaming(fault.location) and not (is_edited or fault.location in starts_of_sums)
    )
    if has_wrong_entries and is_open and (overwrite := next(_iter_overwrites(graph, starts), None)):
        fault = overwrite
    elif repair := _find_earlier_repair(graph, probe_ref, fault):
        fault = repair
    elif name and not has_wrong_entries:
        fault = _locate_wrong_shape(graph, starts, result.expected[name], fault) or fault
    elif name and is_open:
        # A student bundle does not have the reference's windows.
        window = not probe_ref.part.function.is_recorded and _locate_wrong_window(graph, starts)
        fault = _locate_wrong_crop(graph, starts) or window or _skip_copy(graph, starts, fault)
    elif fault:
        fault = _skip_argument(graph, fault)
    if _is_in_forward_pass(graph, fault):  # its own part does not judge the cache
        return fault
    return fault and (_find_caller(_list_frames(graph, fault.location), marks) or fault)


def refine_error_fault(
    graph: DataflowGraph | None, probe_ref: ProbeRef, fault: FaultLocation | None
) -> FaultLocation | None:
    """Return a better location than `fault` for an exception, or else `fault`."""
    if not (graph and graph.trace.raising_statement):
        return fault
    if repair := _find_earlier_repair(graph, probe_ref, fault):
        return repair
    if fault and fault.is_confirmed:
        return fault
    return _locate_overrun(graph) or fault


def _find_earlier_repair(
    graph: DataflowGraph, probe_ref: ProbeRef, fault: FaultLocation | None
) -> FaultLocation | None:
    """A repair of arithmetic stands. Any other may only make up for what was selected earlier."""
    is_confirmed = fault and fault.is_confirmed
    kinds = {value.kind for value in graph.values if fault and value.location == fault.location}
    if is_confirmed and _is_in_forward_pass(graph, fault):
        return None
    if lead := _locate_wrong_cache(graph, probe_ref):
        return lead
    if is_confirmed and kinds - {StatementKind.COPY}:
        return None
    repair = find_index_repair(graph, probe_ref)
    # A cache that is packed otherwise can make up for a fault of the line that uses it.
    is_same = fault and repair and fault.location == repair.location
    return fault if is_confirmed and (is_same or _is_in_forward_pass(graph, repair)) else repair


# A wrong cache


def omit_sound_forward_pass(probe_ref: ProbeRef) -> ProbeRef:
    """Return the call on the reference's cache, if it gives the same wrong outputs.

    The forward pass is then not at fault, and neither a trace nor a trial needs to run it.
    """
    if not probe_ref.part.function.forward:
        return probe_ref
    corrected = _use_reference_cache(probe_ref)
    own, other = probe_ref.call().actual, corrected.call().actual
    return corrected if own and outputs_agree(other, own, own, MATCH_TOLERANCE) else probe_ref


def _use_reference_cache(probe_ref: ProbeRef) -> ProbeRef:
    convention = probe_ref.function.convention.with_option(CORRECTION_CHOICE, REFERENCE_CACHE)
    return probe_ref._replace(function=probe_ref.function.with_convention(convention))


def _is_in_forward_pass(graph: DataflowGraph, fault: FaultLocation | None) -> bool:
    """Return whether the statement runs only before the graded function is called."""
    calls = [item.call_index for item in graph.values if fault and item.location == fault.location]
    return bool(calls) and max(calls) < find_graded_call(graph)


def _computes_forward_output(graph: DataflowGraph, fault: FaultLocation | None) -> bool:
    """A change there may suit the backward pass, but spoils the forward pass's correct output."""
    if not (fault and _is_in_forward_pass(graph, fault)):
        return False
    ancestors = graph.collect_ancestors(graph.trace.calls[0].results[:1])
    return all(
        index in ancestors
        for index, value in enumerate(graph.values)
        if value.location == fault.location
    )


def _locate_wrong_cache(graph: DataflowGraph, probe_ref: ProbeRef) -> FaultLocation | None:
    """Return the line that starts to fill the cache, if the reference's cache gives no fault."""
    function, forward_call = probe_ref.function, next(iter(graph.trace.calls), None)
    if not (function.spec.forward and forward_call and forward_call.results):
        return None
    if not _use_reference_cache(probe_ref).call().matches(probe_ref.list_output_names()):
        return None
    last_item = graph.values[forward_call.results[-1]]
    names = {remove_subscripts(graph.values[index].name) for index in last_item.sources}
    items = (
        value
        for value in graph.values
        if value.call_index == 0 and value.name.endswith("]")
        if remove_subscripts(value.name) in names
    )
    location = next(items, last_item).location
    reason = f"{function.signature.name} is right if it is given a correct cache."
    return location and build_lead(location, reason)


# A function that has passed its own parts


def _list_frames(graph: DataflowGraph, location: SourceLocation) -> list[SourceLocation]:
    """Return the calling lines of the first wrong run of a statement, and then its own."""
    indices = [
        index
        for index, value in enumerate(graph.values)
        if value.location and value.location[:3] == location[:3]
    ]
    if not indices:
        return []
    index = next((i for i in indices if graph.get_status(i) is Status.UNMATCHED), indices[-1])
    callers = [graph.trace.calls[call].location for call in graph.iter_enclosing_calls(index)]
    return [*filter(None, reversed(callers)), location]


def _find_caller(frames: Sequence[SourceLocation], marks: Sequence[Mark]) -> FaultLocation | None:
    """Return the frame that calls a layer's function which has passed. `frames` go inward."""
    bound_marks = [(mark, mark.binding.function) for mark in marks if mark.binding]
    for caller, frame in pairwise(frames):
        definitions = [
            signature
            for signature in bound_marks[0][1].cache.session.load_result.functions
            if signature.location[:2] == frame[:2]
            and (signature.location.line or 0) <= (frame.line or 0)
        ]
        owner = max(definitions, key=lambda item: item.location.line or 0, default=None)
        own_marks = [mark for mark, function in bound_marks if function.signature == owner]
        if (
            owner
            and own_marks
            and all(
                mark.status == "pass" and not mark.part.function.stages.is_plain
                for mark in own_marks
            )
        ):
            reason = f"{owner.name} passes its own part, so check what that line gives it."
            return build_lead(caller, reason)
    return None


# A wrong shape


def _locate_wrong_shape(
    graph: DataflowGraph, starts: list[int], expected: Array, fault: FaultLocation | None
) -> FaultLocation | None:
    if not (history := list(_iter_same_shape(graph, starts[0])) if starts else []):
        return None
    origin, shape = history[-1], history[-1].array.shape
    if origin.kind == StatementKind.COPY and any(
        graph.get_status(index) is Status.UNMATCHED for index in origin.sources
    ):
        return None  # It only joins arrays that are wrong already.
    if len(shape) != expected.ndim:
        return None  # Any later statement could add or remove an axis.
    # With the shape of one of the reference's arrays, it may be correct and lack a later step.
    is_allocated = not origin.array.any() or "empty" in _get_source(origin)
    is_known = any(shape and node.array.shape == shape for node in graph.value_index.nodes)
    matches = (graph.value_index.find_match(item.array) for item in history if shape)
    if (is_known and not is_allocated) or any(item and not item.slice_count for item in matches):
        return None
    # A shape can be put right at any later statement, so a repair there proves nothing.
    if fault and fault.is_confirmed and fault.location not in {item.location for item in history}:
        return None
    wrong_lengths = set()
    if sorted(shape) != sorted(expected.shape):
        wrong_lengths = {
            own for own, other in zip(shape, expected.shape, strict=True) if own != other
        }
    lengths = (
        value
        for value in map(graph.values.__getitem__, sorted(origin.sources))
        if not value.array.ndim and float(value.array) in wrong_lengths
        # A length that is read from an argument is right; one computed from those may not be.
        if value.kind != StatementKind.COPY and value.sources
        if not any(graph.values[index].array.ndim for index in value.sources)
    )
    culprit = next(lengths, origin if is_allocated else None)
    if not (location := culprit and culprit.location):
        return None
    description = f"The wrong shape starts on line {location.line}. Later lines only keep it."
    return FaultLocation(location, description)


def _iter_same_shape(graph: DataflowGraph, index: int) -> Iterator[TracedValue]:
    """Go back from the value at `index` to the first that had its shape, and is not a count."""
    value = graph.values[index]
    yield value
    while sources := [
        source
        for source in value.sources
        if (array := graph.values[source].array).shape == value.array.shape
        and (array.ndim or array % 1)
    ]:
        yield (value := graph.values[min(sources)])


# An index out of range, if no repair was found


def _locate_overrun(graph: DataflowGraph) -> FaultLocation | None:
    """Return the bound of a loop whose variable has reached the length of an indexed array."""
    lengths = _find_indexed_lengths(graph)
    loops = [
        value
        for value in map(graph.values.__getitem__, sorted(graph.trace.final_indices))
        if value.kind == StatementKind.LOOP and value.name in lengths and is_integer(value)
    ]
    if not any(loop.array == lengths[loop.name] for loop in loops):
        return None
    for loop in loops:  # the outermost first, since the other axis usually has the same mistake
        bounds = [value for value in map(graph.values.__getitem__, loop.sources) if value.name]
        if not all(map(is_integer, bounds)) or [b.array for b in bounds] == [lengths[loop.name]]:
            continue
        computed = (bound for bound in bounds if bound.kind != StatementKind.COPY)
        if location := next(computed, loop).location:
            return build_lead(location, "A loop runs past the end of an array.")
    return None


def _find_indexed_lengths(graph: DataflowGraph) -> dict[str, int]:
    """Return, by the text of each index in the raising statement, the length of its axis."""
    raising = graph.trace.raising_statement
    source = raising.location.source if raising else ""
    return {
        index.strip(): length
        for value in map(graph.values.__getitem__, graph.trace.final_indices)
        for subscript in re.findall(rf"\b{re.escape(value.name)}((?:\[[^][]*\])+)", source)
        for index, length in zip(
            re.split(r",|\]\[", subscript[1:-1]), value.array.shape, strict=False
        )
    }


# Wrong entries, if no repair was found


def _locate_wrong_window(graph: DataflowGraph, starts: list[int]) -> FaultLocation | None:
    """Return where a loop selects a block of correct entries that the reference never selects."""
    blocks = {
        _get_entries_key(block)
        for node in graph.value_index.nodes
        if node.array.ndim > 2
        for block in (node.array, *node.array, *node.array.swapaxes(0, 1), *chain(*node.array))
    }
    for index in sorted(graph.collect_ancestors(starts)):
        window = graph.values[index]
        if not (
            window.kind == StatementKind.COPY
            and re.match(
                rf"\s*{re.escape(window.name)}\s*=\s*[\w.]+\[.*\w\s*:", _get_source(window)
            )
            and window.array.ndim > 1
            and graph.is_in_loop(index)
            and _get_entries_key(window.array) not in blocks
        ):
            continue
        limits = [
            graph.values[source]
            for source in sorted(window.sources)
            if is_integer(graph.values[source]) and graph.is_in_loop(source)
            if graph.values[source].kind != StatementKind.LOOP
        ]
        # If the first window is wrong too, then its size is, and so the limit after its start.
        is_size_wrong = index == graph.get_iterations(index)[0]
        limits = [limit for limit in limits if limit.array or not is_size_wrong]
        if location := next(iter(limits), window).location:
            return build_lead(location, f"`{window.name}` is not one of the expected windows.")
    return None


def _locate_wrong_crop(graph: DataflowGraph, starts: list[int]) -> FaultLocation | None:
    """Return the line that takes the result as a slice of a correct, larger array."""
    *_, value = _iter_same_shape(graph, starts[0]) if starts else [None]
    if not (value and value.location and value.kind == StatementKind.COPY):
        return None
    for source in map(graph.values.__getitem__, value.sources):
        is_larger = source.array.ndim == value.array.ndim and source.array.size > value.array.size
        if is_larger and (match := graph.value_index.find_match(source.array)) and match.is_exact:
            return build_lead(value.location, f"`{source.name}` is right; check the slice.")
    return None


def _get_entries_key(array: Array) -> bytes:
    return np.sort(array, axis=None).tobytes()


def _iter_overwrites(graph: DataflowGraph, starts: list[int]) -> Iterator[FaultLocation]:
    """Yield each `array[index] = …` that replaces its own earlier entries before any is used.

    Zeros are no such replacement, since they mask entries on purpose.
    """
    used = {
        source
        for value in graph.values
        for source in value.sources
        if graph.values[source].location != value.location
    }
    for index in sorted(graph.collect_ancestors(starts)):
        value = graph.values[index]
        if not (value.location and value.name and _is_slice_assignment(value)):
            continue
        earlier = graph.find_updated_source(index)
        if earlier is None or earlier in used or graph.values[earlier].location != value.location:
            continue
        before = graph.find_updated_source(earlier)
        arrays = [graph.values[i].array for i in (before, earlier, index) if i is not None]
        if len(arrays) < 3 or len({array.shape for array in arrays}) > 1:
            continue
        first, second, third = arrays
        if ((first != second) & (second != third) & (third != 0)).any():
            reason = f"It overwrites entries of `{value.name}` that an earlier iteration set."
            yield build_lead(value.location, reason)


def _is_slice_assignment(value: TracedValue) -> bool:
    """Return whether the statement assigns to a part of its variable without reading it."""
    if value.kind == StatementKind.COPY:  # it adds nothing, over however many lines
        return True
    source, name = _get_source(value), re.escape(value.name)
    match = re.match(rf"\s*{name}\[.*?\]\s*=(?!=)(.*)", source)
    return match is not None and not re.search(rf"\b{name}\b", match[1])


def _is_renaming(location: SourceLocation) -> bool:
    """The right array in place of that in `out = pooled` repairs any earlier fault."""
    return bool(re.fullmatch(r"\s*\w+\s*=\s*[A-Za-z_]\w*\s*", location.source))


def _skip_copy(
    graph: DataflowGraph, starts: list[int], fault: FaultLocation | None
) -> FaultLocation | None:
    """Replace a lead that only unpacks or renames values by a weak one at the output's line."""
    own_indices = (
        i for i, item in enumerate(graph.values) if fault and item.location == fault.location
    )
    is_sound = all(
        graph.values[index].kind == StatementKind.COPY
        and graph.get_status(index) is not Status.UNMATCHED
        for index in own_indices
    )
    if not (starts and fault and (is_sound or _is_renaming(fault.location))):
        return fault
    value = graph.values[starts[0]]
    while value.kind == StatementKind.COPY and value.sources:
        source = max(map(graph.values.__getitem__, value.sources), key=lambda item: item.array.size)
        if source.location == value.location and source.name == value.name:  # a loop fills it
            break
        value = source
    # If only correct values were computed, then the wrong one of them was chosen.
    if not value.location or (
        fault and fault.is_confirmed and graph.value_index.find_match(value.array)
    ):
        return fault
    return build_weak_lead(value.location)


def _skip_argument(graph: DataflowGraph, fault: FaultLocation) -> FaultLocation:
    """Another value in place of an argument can make up for a fault of the line that uses it."""
    indices = [i for i, value in enumerate(graph.values) if value.location == fault.location]
    sources = list(map(graph.find_copied_source, indices))
    if any(source is None or graph.values[source].location for source in sources):
        return fault
    consumers = sorted({*graph.consumers[index] for index in indices})
    wrong_values = (graph.values[i] for i in consumers if graph.get_status(i) is Status.UNMATCHED)
    location = next((value.location for value in wrong_values), None)
    reason = "It gives the first value that the grader does not recognise."
    return build_lead(location, reason) if location else fault


def _get_source(value: TracedValue) -> str:
    return value.location.source if value.location else ""
