"""A trace as a graph, in which each value either matches one of the reference's or does not."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cache, cached_property

import numpy as np

from grader.arrays import Array
from grader.diagnose.siblings import separate_sibling_sources
from grader.diagnose.value_index import ARRAY_TOLERANCE, ValueIndex, ValueMatch
from grader.location import SourceLocation
from grader.trace.record import NO_CALL, StatementKind, Trace, TracedValue, remove_subscripts

type Helpers = Sequence[Callable[[Array], Array]]  # see `Function.correct_helpers`

ALLOCATION_PATTERN = r"zeros|empty|full|\b0\s*\*|\*\s*0(?![.\d])"
UNINITIALIZED_PATTERN = r"\bempty(?:_like)?\("


def _compute_sigmoid(scores: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-scores)))


def _compute_softmax(scores: Array) -> Array:
    if not (scores.ndim and scores.shape[-1] > 1):
        return np.full(scores.shape, np.nan)
    exponentials = np.exp(scores - scores.max(-1, keepdims=True))
    return np.asarray(exponentials / exponentials.sum(-1, keepdims=True))


# For a function that declares none. Their intermediate values are seldom the reference's.
STANDARD_HELPERS = (_compute_sigmoid, _compute_softmax)


class Status(Enum):
    NEUTRAL = auto()  # an argument, a size, a counter or a constant array
    EXACT = auto()  # a landmark
    SIMILAR = auto()  # a landmark that is scaled, padded, rearranged or partly filled in
    UNMATCHED = auto()


class DataflowGraph:
    """Methods take the index of a value in `values`."""

    def __init__(self, trace: Trace, value_index: ValueIndex, helpers: Helpers = ()) -> None:
        self.trace, self.value_index = trace, value_index
        self.values = separate_sibling_sources(trace.values)
        self._helpers = helpers
        self._result_indices = {*call.results for call in trace.calls}
        self.find_match = cache(self._find_match)
        self.get_status = cache(self._compute_status)
        self._is_known_helper = cache(self._compare_with_helpers)
        self.is_correct_call = cache(self._is_correct_call)
        self._indices_by_assignment: defaultdict[Hashable, list[int]] = defaultdict(list)
        self.consumers: list[list[int]] = [[] for _ in self.values]
        for index, value in enumerate(self.values):
            self._indices_by_assignment[_get_assignment_key(value)].append(index)
            for source in value.sources:
                self.consumers[source].append(index)

    def list_assignments(self) -> list[list[int]]:
        """Return, for each line and variable, the values that it assigned over time."""
        return list(self._indices_by_assignment.values())

    def get_iterations(self, index: int) -> list[int]:
        """Return every value of this shape that the same line assigned to the same variable."""
        return self._indices_by_assignment[_get_assignment_key(self.values[index])]

    def is_in_loop(self, index: int) -> bool:
        return len(self.get_iterations(index)) > 1

    def is_matched(self, index: int) -> bool:
        return self.get_status(index) in (Status.EXACT, Status.SIMILAR)

    def is_computed(self, index: int) -> bool:
        is_arithmetic = self.values[index].kind in (StatementKind.ADD, StatementKind.COMPUTE)
        return is_arithmetic and not self._is_argument(index)

    def is_derived(self, index: int) -> bool:
        """Return whether it is more than a rearrangement of the arguments."""
        computed = filter(self.is_computed, self.collect_ancestors([index]))
        return any(self.get_status(i) is not Status.NEUTRAL for i in computed)

    def is_scaled(self, index: int) -> bool:
        match = self.find_match(index) if self.get_status(index) is Status.SIMILAR else None
        return match is not None and abs(match.scale - 1) > ARRAY_TOLERANCE

    def is_partial(self, index: int) -> bool:
        """Return whether it has only some terms or factors of a value of the reference."""
        match = self.find_match(index) if self.is_matched(index) else None
        return match is not None and match.landmark.is_partial

    def find_updated_source(self, index: int) -> int | None:
        """Return the variable's previous value, if the statement reads it, as `a += b` does."""
        value = self.values[index]
        previous = (i for i in value.sources if self.values[i].name == value.name)
        return max(previous, default=None) if value.name else None

    def is_updated(self, index: int) -> bool:
        return any(self.find_updated_source(other) == index for other in self.consumers[index])

    def count_correct_values(self) -> int:
        """Return how many first and last values of the assignments the reference has too."""
        ends = [*(indices[0], indices[-1]) for indices in self.list_assignments()]
        return sum(self.is_matched(i) and bool(self.find_match(i)) for i in ends)

    def count_exact_values(self) -> int:
        """Return how many computed variables end as a whole landmark, at the reference's scale."""
        return sum(
            self.is_computed(i) and self.get_status(i) is Status.EXACT and not self.is_partial(i)
            for *_, i in self.list_assignments()
        )

    def find_copied_source(self, index: int) -> int | None:
        """Return the source of a value that is only passed on, as in `b = a`."""
        value = self.values[index]
        equal = (i for i in value.sources if np.array_equal(self.values[i].array, value.array))
        return max(equal, default=None) if value.kind == StatementKind.COPY else None

    def collect_ancestors(
        self, indices: Iterable[int], is_boundary: Callable[[int], bool] = lambda index: False
    ) -> set[int]:
        """Return `indices` and all that they come from, apart from the sources of a boundary."""
        ancestors = set(indices)
        pending = list(ancestors)
        while pending:
            if not is_boundary(index := pending.pop()):
                new_sources = set(self.values[index].sources) - ancestors
                ancestors |= new_sources
                pending += new_sources
        return ancestors

    def list_unexplained(self, indices: Iterable[int]) -> list[int]:
        """Return, in order, the unmatched values from which `indices` come without a landmark."""
        ancestors = self.collect_ancestors(indices, lambda i: self.get_status(i) is Status.EXACT)
        return [
            index
            for index in sorted(ancestors)
            if self.get_status(index) is Status.UNMATCHED
            and not self.is_in_correct_call(index)
            and not self.is_cleared(index)
        ]

    def is_allocation(self, index: int) -> bool:
        """Return whether its statement asks for zeros, or for uninitialised memory."""
        location = self.values[index].location
        return bool(location and re.search(ALLOCATION_PATTERN, location.source))

    def is_annihilated(self, index: int) -> bool:
        """Return whether arithmetic on a computed landmark gives zeros, other than by a λ of 0."""
        value = self.values[index]
        if value.array.any() or not (value.location and self.is_computed(index)):
            return False
        if value.array.size == 1 or self.is_allocation(index):
            return False
        scalars = (self.values[i] for i in value.sources if not self.values[i].array.ndim)
        return all(item.array or item.kind == StatementKind.LOOP for item in scalars) and any(
            self.is_computed(i) and self.find_match(i) for i in value.sources
        )

    def is_plain_copy(self, index: int) -> bool:
        """Return whether a statement such as `b = a`, or `return argument`, gives it."""
        value, source = self.values[index], self.find_copied_source(index)
        if source is None or remove_subscripts(value.name) != value.name:
            return False
        if not value.name:
            return index in self._result_indices and any(
                call.results == [index] and source in call.arguments for call in self.trace.calls
            )
        origin = self.values[source]
        is_argument_item = not origin.location and remove_subscripts(origin.name) != origin.name
        is_unpacked = is_argument_item or source in self._result_indices  # as from a cache
        is_header = is_loop_header(value.location)
        return not (is_unpacked or is_header) and origin.call_index <= value.call_index

    def collect_neighbours(self, location: SourceLocation) -> set[SourceLocation | None]:
        """Return the statement, and those that give what it reads or read what it gives."""
        own = [index for index, value in enumerate(self.values) if value.location == location]
        indices = {*(*self.values[index].sources, *self.consumers[index]) for index in own}
        locations = {location, *(self.values[index].location for index in indices)}
        raising, read = self.trace.raising_statement, self.trace.final_indices
        if raising and raising.location == location:
            locations.update(self.values[index].location for index in read)
        elif raising and not {*own}.isdisjoint(read):
            locations.add(raising.location)
        return locations

    def collect_inexact_ancestors(self, index: int) -> set[int]:
        """Return the computed values on other lines that lead to it without a whole landmark."""
        location = self.values[index].location

        def is_exact(other: int) -> bool:
            is_whole = self.get_status(other) is Status.EXACT and not self.is_partial(other)
            return is_whole and self.values[other].location != location

        return {
            other
            for other in self.collect_ancestors([index], is_exact)
            if self.is_computed(other) and not is_exact(other)
            if self.values[other].location != location and self.values[other].array.size
            if self.get_status(other) is not Status.NEUTRAL or (self.values[other].array % 1).any()
        }

    def has_correct_use(self, index: int) -> bool:
        """Return whether a landmark is computed from it. If so, it is at worst unusual."""
        return index in self._correctly_used

    def is_cleared(self, index: int) -> bool:
        """Return whether it has a correct use, perhaps before it was cached or returned."""
        while not self.has_correct_use(index):
            source = self.find_copied_source(index)
            if source is None or self.is_plain_copy(index):
                return False
            index = source
        return True

    def has_exact_use(self, index: int) -> bool:
        """Return whether a landmark is computed from it at the scale of the reference."""
        return index in self._exactly_used

    def has_confirmed_origin(self, index: int) -> bool:
        """Return whether it is a landmark that leads to another, perhaps before it was copied."""
        while not self.has_exact_use(index):
            if (source := self.find_copied_source(index)) is None:
                return False
            index = source
        return self.get_status(index) is Status.EXACT

    def find_output_name(self, index: int) -> str:
        """Return the name of the reference's output that the value equals, if any."""
        match = self.find_match(index)
        if not (match and match.is_exact) or match.landmark.derivation:
            return ""
        is_whole = match.landmark.array.size == self.values[index].array.size
        return match.landmark.node.output_name if is_whole else ""

    def lacks_argument(self, index: int) -> bool:
        """Return whether a helper that ignores an argument gave it, as a number or in part."""
        if index not in self._results_of_unread_arguments:
            return False
        if not (match := self.find_match(index)):
            return self.values[index].array.size == 1
        return match.landmark.is_partial or match.landmark.node.is_parameter

    def iter_enclosing_calls(self, index: int) -> Iterator[int]:
        """Yield the index of each call that was running, the innermost first."""
        call_index = self.values[index].call_index
        while call_index != NO_CALL:
            yield call_index
            call_index = self.trace.calls[call_index].caller_index

    def is_in_correct_call(self, index: int) -> bool:
        return any(map(self.is_correct_call, self.iter_enclosing_calls(index)))

    def is_in_correct_helper(self, index: int) -> bool:
        """Return whether its function agrees with one of `helpers`, or with a standard one."""
        return any(map(self._is_known_helper, self.iter_enclosing_calls(index)))

    @cached_property
    def _correctly_used(self) -> set[int]:
        used: set[int] = set()
        for index in reversed(range(len(self.values))):
            value = self.values[index]
            is_passed_on = index in used and self.get_status(index) is not Status.NEUTRAL
            # Some entries may be the reference's by chance, so only a whole match is evidence.
            match = self.find_match(index) if self.is_matched(index) else None
            is_complete = match is not None and not match.landmark.is_partial
            # An update may have changed only the first row or column, which such a match ignores.
            if match and match.is_padded and self.find_updated_source(index) is not None:
                is_complete = False
            is_correct_use = self.is_computed(index) and is_complete
            # A correct use of one matrix in an unrolled vector says nothing about the others.
            is_passed_on = is_passed_on and not self._is_unrolled(index)
            if is_correct_use or (is_passed_on and not self._is_argument(index)):
                used.update(value.sources)
        return used

    @cached_property
    def _exactly_used(self) -> set[int]:
        used: set[int] = set()
        for index in reversed(range(len(self.values))):
            if self.is_computed(index):
                is_complete = index in used or not self.is_partial(index)
                if self.get_status(index) is Status.EXACT and is_complete:
                    used.update(self.values[index].sources)
            elif index in used and self.values[index].kind == StatementKind.COPY:
                used.update(self.values[index].sources)
        return used

    @cached_property
    def _correct_return_locations(self) -> set[Hashable]:
        """The `return` statements that have turned landmarks into other landmarks."""
        return {
            self.values[call.results[0]].location
            for call in self.trace.calls
            if call.results
            and all(self._is_computed_landmark(index, call.arguments) for index in call.results)
        }

    @cached_property
    def _results_of_unread_arguments(self) -> set[int]:
        """The results of each helper that never reads one of its numeric arguments."""
        read: defaultdict[int, set[int]] = defaultdict(set)  # by call index
        for value in self.values:
            read[value.call_index].update(value.sources)
        for call in self.trace.calls:
            read[call.caller_index].update(call.arguments)
        # A branch may return early, so one call that reads them all clears its line.
        cleared = {None} | {
            call.location
            for call_index, call in enumerate(self.trace.calls)
            if read[call_index].issuperset(call.arguments)
        }
        return {*call.results for call in self.trace.calls if call.location not in cleared}

    def _is_computed_landmark(self, index: int, arguments: Sequence[int]) -> bool:
        match = self.find_match(index) if self.get_status(index) is Status.EXACT else None
        if not self.has_exact_use(index):  # 1 − σ(z) is a landmark too, but no sigmoid
            return False
        argument_matches = filter(None, map(self.find_match, arguments))
        return match is not None and all(
            other.landmark.node is not match.landmark.node for other in argument_matches
        )

    def _is_correct_call(self, call_index: int) -> bool:
        """Return whether the callee is right, so that a wrong result is due to its arguments."""
        call = self.trace.calls[call_index]
        if not (call.location and call.results):
            return False
        if self._is_known_helper(call_index):
            return True
        is_refuted = self._helpers and len(call.arguments) == len(call.results) == 1
        location = self.values[call.results[0]].location
        return not is_refuted and location in self._correct_return_locations

    def _compare_with_helpers(self, call_index: int) -> bool:
        call = self.trace.calls[call_index]
        if not (call.location and len(call.arguments) == len(call.results) == 1):
            return False
        argument, result = (self.values[i].array for i in (*call.arguments, *call.results))
        return argument.size == result.size > 0 and any(
            np.allclose(result.ravel(), np.ravel(helper(argument)), rtol=ARRAY_TOLERANCE)
            for helper in self._helpers or STANDARD_HELPERS
        )

    def _is_unrolled(self, index: int) -> bool:
        """Return whether it is a vector that joins the entries of several matrices."""
        value = self.values[index]
        sizes = [self.values[i].array.size for i in value.sources if self.values[i].array.ndim > 1]
        is_vector = value.kind == StatementKind.COPY and value.array.squeeze().ndim == 1
        return is_vector and len(sizes) > 1 and sum(sizes) == value.array.size

    def _find_unrolled_parts(self, index: int) -> list[int]:
        """Return the matrices in an unrolled vector, which may have been passed on since."""
        while (source := self.find_copied_source(index)) is not None:
            index = source
        sources = self.values[index].sources if self._is_unrolled(index) else ()
        return [source for source in sources if self.values[source].array.ndim > 1]

    def _is_argument(self, index: int) -> bool:
        """Return whether it is only passed on. Then it has the whole statement's sources."""
        return not self.values[index].name and index not in self._result_indices

    def _find_match(self, index: int) -> ValueMatch | None:
        array, iterations = self.values[index].array, self.get_iterations(index)
        match = self.value_index.find_match(array, len(iterations) > 1)
        if match and match.slice_count and array.size == 1 and index != iterations[0]:
            # Among thousands of entries and scales, some iteration matches one by chance.
            return self.find_match(iterations[0]) and match
        return match

    def _compute_status(self, index: int) -> Status:
        value, iterations = self.values[index], self.get_iterations(index)
        if value.location is None or not value.array.size:
            return Status.NEUTRAL
        if re.search(UNINITIALIZED_PATTERN, value.location.source):
            return Status.NEUTRAL
        # An infinite constant may start a maximum. One that is computed is at fault.
        is_overflow = self.is_computed(index) and value.sources and np.isinf(value.array).all()
        if is_overflow or self.lacks_argument(index):
            return Status.UNMATCHED
        if (value.array == np.round(value.array)).all():
            if self._is_trivial(index):
                is_lost = self.is_annihilated(iterations[0])
                return Status.UNMATCHED if is_lost else Status.NEUTRAL
            if index != iterations[-1]:  # such as one-hot rows that a loop fills in
                return self.get_status(iterations[-1])
        if match := self.find_match(index):
            return Status.EXACT if match.is_exact else Status.SIMILAR
        is_rearranged = value.kind in (StatementKind.COPY, StatementKind.ALIAS)
        may_be_similar = is_rearranged or index != iterations[-1]
        is_similar = may_be_similar and self.value_index.has_entries(value.array)
        if not is_similar and (parts := self._find_unrolled_parts(index)):
            is_similar = all(map(self.is_matched, parts))  # each may have a scale of its own
        if not value.array.ndim:  # such as the first term of a sum, before the loop over the rest
            is_similar = is_similar or self.value_index.has_entry(float(value.array))
        return Status.SIMILAR if is_similar else Status.UNMATCHED

    def _is_trivial(self, index: int) -> bool:
        """Return whether an array of integers is a number, a range, an identity or a constant."""
        array = self.values[index].array
        first_entry = array.flat[0]
        is_identity = array.ndim == 2 and np.array_equal(array, np.eye(len(array)))
        if is_identity or np.array_equal(array.ravel() - first_entry, np.arange(array.size)):
            return bool(np.isfinite(first_entry))
        # An accumulator starts as zeros too, but differs in a later iteration.
        iterations = self.get_iterations(index)
        samples = (self.values[other].array for other in (index, *iterations[:2], iterations[-1]))
        return all((sample == first_entry).all() for sample in samples)


def is_loop_header(location: SourceLocation | None) -> bool:
    return bool(location and re.match(r"(?:for|while)\b", location.source))


def _get_assignment_key(value: TracedValue) -> Hashable:
    return value.location, value.name, value.array.shape
