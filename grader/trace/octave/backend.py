"""Run an instrumented copy of an Octave program in place of the learner's code."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from grader.load.octave.expressions import Node
from grader.load.octave.interpreter import CellArray, OctaveError
from grader.load.octave.session import OctaveProgram, join_outputs
from grader.load.octave.workspace import Variant, Workspace
from grader.location import SourceLocation
from grader.trace.backend import Edit, EditRequest, Substitution
from grader.trace.octave.edits import iter_edits
from grader.trace.octave.events import Event, LoggedValue, TraceBuilder, parse_events
from grader.trace.octave.instrumentation import (
    ITERATION_LIMIT_MESSAGE,
    Instrumenter,
    format_edit,
    format_operand_logging,
    format_substitution,
)
from grader.trace.octave.sites import Boundary, Site
from grader.trace.record import Trace, serialize_trace
from grader.trace.tracer import MAX_NUMBERS, MAX_VALUES

# A name as the trace has it, such as `a{2}.W`. It becomes part of the code.
_VALUE_NAME = re.compile(r"([A-Za-z_]\w*)(?:\{\d+\}|\.\w+)*")


class _Change(NamedTuple):
    """Code to run in place of the statement with the number `site`."""

    site: int = 0
    code: str = ""
    arrays: Sequence[CellArray] = ()


class _Reply(NamedTuple):
    outputs: Mapping[int, Sequence[LoggedValue]]  # by the index of each change that did not raise
    events: Sequence[Event]
    message: str  # of the last error
    site: int  # the number of the last statement that was started

    def get_result(self, index: int) -> object:
        if index not in self.outputs:
            raise OctaveError(self.message, [])
        # The instrumented code returns an empty cell array for an unassigned output.
        values = (value for _, value in self.outputs[index])
        return join_outputs([None if type(item) is list and not item else item for item in values])


class _Copy(NamedTuple):
    points: Mapping[int, Site | Boundary]
    workspace: Workspace


class _Recording:
    trace: Trace | None = None

    def build_record(self) -> dict[str, Any] | None:
        return serialize_trace(self.trace) if self.trace else None


class OctaveBackend:
    def __init__(self, program: OctaveProgram) -> None:
        self._program = program
        self._size_replacement: tuple[int, ...] = ()
        self._change = _Change()

    @contextmanager
    def record(self, has_mutated_arguments: Callable[[], object]) -> Iterator[_Recording]:
        """An Octave function cannot change its caller's arguments."""
        recording = _Recording()

        def call_traced(*call: Any) -> object:
            reply = self._run_changes([self._change], call, is_traced=True)
            recording.trace = self._build_trace(reply, call)
            return reply.get_result(0)

        with self._program.redirect_calls(call_traced):
            yield recording

    @contextmanager
    def replace_size(self, old_size: int, new_size: int) -> Iterator[None]:
        previous, self._size_replacement = self._size_replacement, (old_size, new_size)
        try:
            yield
        finally:
            self._size_replacement = previous

    def iter_substitutions(self, substitutions: Sequence[Substitution]) -> Iterator[None]:
        sites = self._find_sites(substitutions[0].location)
        changes = [_build_substitution(sites, substitution) for substitution in substitutions]
        yield from self._iter_applied(changes)

    def iter_edits(self, request: EditRequest) -> Iterator[Edit]:
        all_edits = (
            (edit, _Change(number, format_edit(site, text, request.max_size)))
            for number, site in self._find_sites(request.location).items()
            for edit, text in iter_edits(site, request.kinds)
        )
        selected = list(islice(all_edits, request.start, request.stop))
        applied = self._iter_applied([change for _, change in selected])
        yield from (edit for _, (edit, _) in zip(applied, selected, strict=True))

    def _iter_applied(self, changes: Sequence[_Change]) -> Iterator[None]:
        """Apply each of `changes` in turn.

        A round trip costs several times as much as a small call. The calls have equal arguments,
        so the first one runs all of the changes.
        """
        reply: _Reply | None = None

        def call_changed(*call: Any) -> object:
            nonlocal reply
            reply = reply or self._run_changes(changes, call, is_traced=False)
            return reply.get_result(index)

        try:
            with self._program.redirect_calls(call_changed):
                for index in range(len(changes)):
                    self._change = changes[index]
                    yield
        finally:
            self._change = _Change()

    def _get_copy(self) -> _Copy:
        return _create_copy(self._program, self._size_replacement)

    def _find_sites(self, location: SourceLocation) -> dict[int, Site]:
        return {
            number: point
            for number, point in self._get_copy().points.items()
            if isinstance(point, Site)
            and (point.function.definition.file, point.line) == (location.file, location.line)
        }

    def _run_changes(
        self, changes: Sequence[_Change], call: Sequence[Any], is_traced: bool
    ) -> _Reply:
        sites, codes, arrays = zip(*changes, strict=True)
        results, log, message, site = self._program.interpreter.call_function(
            "grader_trace",
            CellArray(self._program.prepare_call(self._get_copy().workspace, *call)),
            sites,
            "\0".join(codes),
            CellArray(map(CellArray, arrays) if any(arrays) else ()),
            [MAX_VALUES, MAX_NUMBERS] if is_traced else None,
        )
        outputs = {number - 1: values for number, values in parse_events(results)}
        return _Reply(outputs, parse_events(log), message, int(site.item()))

    def _build_trace(self, reply: _Reply, call: Sequence[Any]) -> Trace | None:
        if not reply.events or reply.message == ITERATION_LIMIT_MESSAGE:
            return None
        points = self._get_copy().points
        number = 0 if reply.outputs else reply.site
        site = point if isinstance(point := points.get(number), Site) else None
        builder = TraceBuilder(points, self._program.registry.get_location)
        trace = builder.build_trace(reply.events, site)
        if site and not self._change.site:
            return trace._replace(operands=self._find_operands(number, site, call))
        return trace

    def _find_operands(self, number: int, site: Site, call: Sequence[Any]) -> list[tuple[str, Any]]:
        """Call again, to get the text and value of each array in the operation that raises."""
        function = site.function
        nodes = [site.editable]
        for node in nodes:  # the list grows during the loop
            # The earlier value of a variable that is replaced is no operand.
            is_replaced = node.text == "=" and node.children[0].kind != "index"
            nodes += function.list_operands(node)[is_replaced:]
        nodes = [node for node in nodes if node.kind != "assignment"]
        change = _Change(number, format_operand_logging(site, nodes))
        events = self._run_changes([change], call, is_traced=True).events
        values = {nodes[-key - 1]: items[0].content for key, items in events if key < 0 and items}
        return _select_operands(site, site.editable, values)


@cache
def _create_copy(program: OctaveProgram, size_replacement: tuple[int, ...]) -> _Copy:
    instrumenter = Instrumenter(program.registry, size_replacement)
    return _Copy(instrumenter.points, program.create_workspace(Variant(instrumenter.rewrite_code)))


def _build_substitution(sites: dict[int, Site], substitution: Substitution) -> _Change:
    """Return the change of the last of `sites` that assigns one of the names, if any does."""
    for number, site in reversed(sites.items()):
        values = {
            name: arrays
            for name, arrays in substitution.values.items()
            if (match := _VALUE_NAME.fullmatch(name)) and match[1] in site.written_names
        }
        if values and not site.statement.keyword:
            code = format_substitution(site, {name: len(items) for name, items in values.items()})
            return _Change(number, code, list(map(CellArray, values.values())))
    return _Change()


def _select_operands(site: Site, node: Node, values: Mapping[Node, Any]) -> list[tuple[str, Any]]:
    """Return the arrays that the innermost failing operation below `node` is given."""
    operands = site.function.list_operands(node)
    if node.kind == "assignment" and node.text == "=" and operands[-1] not in values:
        return _select_operands(site, operands[-1], values)
    for operand in operands if node.kind != "assignment" else ():
        if operand not in values:
            return _select_operands(site, operand, values)
    return [
        (" ".join(site.function.get_text(operand).replace("...", "").split()), value.real)
        for operand in operands
        if isinstance(value := values.get(operand), np.ndarray) and value.size != 1
    ]
