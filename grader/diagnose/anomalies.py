"""Patterns in a dataflow graph that correct code seldom has."""

from collections.abc import Iterator

from grader.diagnose.dataflow import DataflowGraph, Status, is_loop_header
from grader.trace.record import StatementKind


def is_lost_update(graph: DataflowGraph, index: int) -> bool:
    """Return whether it changes a variable that nothing reads afterwards.

    Either it is the wrong variable, or the statement was meant to change an array in place.
    """
    kinds = {graph.values[consumer].kind for consumer in graph.consumers[index]}
    is_read = kinds - {StatementKind.ALIAS} or index in graph.trace.final_indices
    if is_read or graph.trace.raising_statement:
        return False
    if not kinds and _rebinds_loop_variable(graph, index):
        return True
    is_update = graph.find_updated_source(index) is not None and graph.is_computed(index)
    return is_update and not graph.find_output_name(index)


def _rebinds_loop_variable(graph: DataflowGraph, index: int) -> bool:
    name = graph.values[index].name
    is_header = [
        is_loop_header(value.location)
        for value in graph.values[: index + 1]
        if name and value.name == name
    ]
    return is_header[-2:] == [True, False]


def has_unused_landmark(graph: DataflowGraph) -> bool:
    """Return whether the code computes a value that the reference has, and then ignores it."""
    return any(
        not (graph.consumers[index] or index in graph.trace.final_indices)
        and graph.is_computed(index)
        and graph.is_matched(index)
        for index in range(len(graph.values))
    )


def has_computed_zeros(graph: DataflowGraph) -> bool:
    """Return whether a result is zero although it comes from arithmetic on nonzero arrays."""
    return any(
        graph.values[source].array.ndim and graph.values[source].array.any()
        for index in _collect_zero_ancestors(graph)
        if graph.is_computed(index) and not graph.is_allocation(index)
        for source in graph.values[index].sources
    )


def has_annihilated_result(graph: DataflowGraph) -> bool:
    return any(
        graph.get_status(i) is Status.UNMATCHED and graph.is_annihilated(i)
        for i in _collect_zero_ancestors(graph)
    )


def _collect_zero_ancestors(graph: DataflowGraph) -> set[int]:
    """Return the results that are all zeros, and their sources back to an allocation."""
    zeros = (index for index in graph.trace.final_indices if not graph.values[index].array.any())
    return graph.collect_ancestors(zeros, graph.is_allocation)


def has_unmatched_integers(graph: DataflowGraph) -> bool:
    return any(
        not (graph.values[index].array % 1).any() and graph.get_status(index) is Status.UNMATCHED
        for *_, index in graph.list_assignments()
    )


def iter_stale_index_uses(graph: DataflowGraph) -> Iterator[int]:
    """Yield each value that a loop computes from the index of an earlier, finished loop.

    In each iteration it is correct for one example, so it matches the reference.
    """
    for first, *later in graph.list_assignments():
        last_sources = graph.values[later[-1]].sources if later else ()
        if any(
            graph.values[source].kind == StatementKind.LOOP and graph.is_in_loop(source)
            for source in {*graph.values[first].sources}.intersection(last_sources)
        ):
            yield first


def iter_odd_starts(graph: DataflowGraph) -> Iterator[int]:
    """Yield the start of each sum that is a nonzero constant or, in a loop, a copy of a value.

    After an exception its shape may be the fault, so an array of zeros counts too.
    """
    raising = graph.trace.raising_statement
    starts = {
        graph.find_updated_source(first): bool(later)
        for first, *later in graph.list_assignments()
        if graph.is_computed(first)
    }
    if raising:
        sources = graph.trace.final_indices
        starts |= {i: False for i in sources if graph.values[i].name == raising.name}
    for start, is_in_loop in starts.items():
        if start is None:
            continue
        array = graph.values[start].array
        if graph.get_status(start) is Status.NEUTRAL:
            if array.any() or (raising and array.ndim):
                yield start
        elif is_in_loop and graph.is_plain_copy(start):
            yield start
