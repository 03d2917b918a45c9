"""The traced calls of a diagnosis, and the faults that they locate."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from grader.arrays import Outputs, are_equal, list_arrays
from grader.comparison import compute_relative_error, outputs_agree
from grader.diagnose.anomalies import (
    has_annihilated_result,
    has_computed_zeros,
    has_unused_landmark,
)
from grader.diagnose.dataflow import DataflowGraph
from grader.diagnose.direct_causes import locate_empty_loop
from grader.diagnose.fault_description import (
    FaultLocation,
    Sources,
    describe_expected_shapes,
    describe_operands,
    describe_repairs,
)
from grader.diagnose.fault_localization import FaultLocalizer
from grader.diagnose.layer_faults import (
    locate_evident_fault,
    omit_sound_forward_pass,
    refine_error_fault,
    refine_fault,
)
from grader.diagnose.leads import LeadFinder, locate_error_lead
from grader.diagnose.proof import RepairSearch
from grader.diagnose.reference_trace import trace_reference
from grader.diagnose.repair_costs import Goal
from grader.diagnose.repairs import has_repaired_error
from grader.diagnose.search_plan import Effort, SearchPlan
from grader.diagnose.trials import TrialRunner, estimate_trial_work
from grader.diagnose.value_index import ValueIndex
from grader.errors import GraderError
from grader.judge.binding import ProbeRef
from grader.judge.calls import BoundFunction
from grader.judge.marking import Mark
from grader.spec import Function, Probe
from grader.spec.function import Variant
from grader.spec.matching import Explanation, Observation
from grader.spec.mistake import inject_mistakes
from grader.spec.probe import TOLERANCE
from grader.trace.record import Trace

# Of a probe that is too large to trace. It is prime, so that it differs from most other sizes.
SHORTENED_EXAMPLE_COUNT = 13
# For the trials of one fault; see `estimate_trial_work`. It allows 900 of a vectorised solution.
MAX_WORK, MIN_TRIALS = 150_000, 400
MAX_RIVALS, RIVAL_WORK = 2, MAX_WORK // 3  # for other conventions
MAX_SMALL_INPUT_SIZE = 2000  # in numbers
# A smaller relative error may be float32 rounding. A repair must also divide the error by this.
MIN_LOCATED_ERROR, MIN_ERROR_REDUCTION = 1e-6, 10


class _TracedProbe(NamedTuple):
    """The probe that is traced in place of `ProbeRef.get_probe()`, which it usually is."""

    probe: Probe
    size_replacement: Sequence[int] = ()  # for code that hard-codes the larger example count


class DiagnosticRunner:
    """Traces each call once, and computes the reference's intermediate values once."""

    def __init__(self, marks: Sequence[Mark] = ()) -> None:
        self._marks = marks
        self._traces: dict[Hashable, Trace | None] = {}
        self._value_indexes: dict[Hashable, ValueIndex] = {}
        self._shortened_probes: dict[Probe, Probe] = {}
        self._error_faults: dict[Hashable, tuple[FaultLocation | None, str]] = {}
        self._plans: dict[Hashable, SearchPlan] = {}
        self._rivals: dict[Hashable, Callable[[], Iterable[BoundFunction]]] = {}

    def get_trace(
        self, function: BoundFunction, probe: Probe, assumed_example_count: int = 0
    ) -> Trace | None:
        key = function.convention.key, probe, assumed_example_count
        if key not in self._traces:
            self._traces[key] = function.record_trace(probe, assumed_example_count)
        return self._traces[key]

    def build_graph(self, probe_ref: ProbeRef, allowed: Explanation = ()) -> DataflowGraph | None:
        """Return None without a trace. Values caused by `allowed` mistakes count as correct."""
        probe, sizes = self._select_probe(probe_ref)
        if not (trace := self.get_trace(probe_ref.function, probe, *sizes[:1])):
            return None
        value_index = self._get_value_index(probe_ref, allowed)
        return DataflowGraph(trace, value_index, probe_ref.part.function.correct_helpers)

    def observe_small_sample(self, probe_ref: ProbeRef) -> Observation | None:
        """Return outputs on a small probe that show the mistake of a large one, if there is one."""
        if not probe_ref.get_probe().is_large:
            return None
        if not probe_ref.get_probe(sample=1).is_large:
            return probe_ref.build_match_target().observe(1)
        function, (probe, sizes) = probe_ref.function, self._select_probe(probe_ref)
        if not sizes:
            return None
        request = function.build_request(probe.inputs, is_traced=True, size_replacement=sizes)
        [reply], _ = function.cache.send(function.spec, [request], function.cache.limits.timeout)
        small, large = function.build_result(probe, reply, 0), probe_ref.call()
        # Otherwise the code depends on the size in a way that replacing a constant does not undo.
        is_alike = small.actual.keys() == large.actual.keys() and all(
            small.matches([name]) == large.matches([name]) for name in large.actual
        )
        return Observation(probe, small.actual) if is_alike else None

    def set_rivals(
        self, function: BoundFunction, iter_rivals: Callable[[], Iterable[BoundFunction]]
    ) -> None:
        """Give the conventions to try if no repair works under that of `function`."""
        self._rivals[function.convention.key] = iter_rivals

    def locate_fault(
        self,
        probe_ref: ProbeRef,
        allowed: Explanation = (),
        is_slip_only: bool = False,
        is_listed: bool = False,
    ) -> FaultLocation | None:
        """Locate the cause of the wrong values that the `allowed` mistakes do not explain.

        With `is_slip_only` the code may be merely unfinished, so only a small edit gives a line.
        `is_listed` means that a mistake of the assignment's catalogue explains the values.
        """
        is_layer = not (is_slip_only or allowed or probe_ref.part.function.stages.is_plain)
        probe_ref = omit_sound_forward_pass(probe_ref) if is_layer else probe_ref
        if is_layer and (fault := locate_evident_fault(self.build_graph(probe_ref), probe_ref)):
            return fault
        effort = Effort.LISTED if is_listed else Effort.THOROUGH
        fault = self._locate_fault(probe_ref, allowed, is_slip_only, effort)
        if fault and not fault.is_confirmed:
            for rival_ref in self._iter_rival_refs(probe_ref):
                other = self._locate_fault(rival_ref, allowed, is_slip_only, Effort.GUESS)
                if other and other.is_confirmed:
                    return other
        if is_layer:
            return refine_fault(self.build_graph(probe_ref), probe_ref, fault, self._marks)
        return fault

    def locate_lost_result(self, probe_ref: ProbeRef, is_written: bool) -> FaultLocation | None:
        """Locate the cause of outputs that look unwritten, if there is work towards them."""
        if not (graph := self.build_graph(probe_ref)):
            return None
        if empty_loop := locate_empty_loop(graph.trace, _get_sources(probe_ref)):
            return empty_loop
        is_written = is_written or has_annihilated_result(graph)
        if not (is_written or has_unused_landmark(graph) or has_computed_zeros(graph)):
            return None
        return self.locate_fault(probe_ref, is_slip_only=not is_written)

    def locate_error(self, probe_ref: ProbeRef) -> tuple[FaultLocation | None, str]:
        """Return the cause of an exception, and the shapes that were found and expected there."""
        key = probe_ref.function.convention.key, _get_frames(probe_ref)
        graph = None if probe_ref.part.function.stages.is_plain else self.build_graph(probe_ref)
        if graph and (fault := locate_evident_fault(graph, probe_ref)):
            return fault, describe_operands(graph.trace)
        if key not in self._error_faults:
            located = self._locate_error(probe_ref, Effort.THOROUGH)
            rival_refs = (
                ref for ref in self._iter_rival_refs(probe_ref) if _get_frames(ref) == key[1]
            )
            attempts = chain(
                [located], (self._locate_error(ref, Effort.GUESS) for ref in rival_refs)
            )
            confirmed = (item for item in attempts if item[0] and item[0].is_confirmed)
            fault, shapes = next(confirmed, located)
            self._error_faults[key] = refine_error_fault(graph, probe_ref, fault), shapes
        return self._error_faults[key]

    def _locate_fault(
        self, probe_ref: ProbeRef, allowed: Explanation, is_slip_only: bool, effort: Effort
    ) -> FaultLocation | None:
        probe, sizes = self._select_probe(probe_ref)
        result = probe_ref.call() if sizes else probe_ref.function.call(probe)
        expected = _evaluate_reference(probe_ref, result.probe, allowed)
        errors = {
            name: compute_relative_error(result.actual.get(name), array)
            for name, array in expected.items()
        }
        largest_error = max(map(errors.__getitem__, probe_ref.list_output_names()))
        if result.error or largest_error < MIN_LOCATED_ERROR:
            return None
        if not (graph := self.build_graph(probe_ref, allowed)):
            return None
        tolerance = min(TOLERANCE, largest_error / MIN_ERROR_REDUCTION)
        wrong_names = frozenset(name for name, error in errors.items() if error > tolerance)
        target_names = [name for name in probe_ref.list_output_names() if name in wrong_names]
        base_outputs = _get_base_outputs(probe_ref, allowed)
        if base_outputs and outputs_agree(result.actual, base_outputs, base_outputs, tolerance):
            is_slip_only = is_slip_only or not has_unused_landmark(graph)

        localizer = FaultLocalizer(graph, wrong_names, expected[target_names[0]].size == 1)
        first = localizer.find_first_suspect()
        is_misplaced = first is not None and graph.find_output_name(first) in target_names
        goal = Goal(
            frozenset(target_names),
            wrong_names,
            frozenset(name for name in wrong_names if not np.any(result.actual.get(name))),
            is_misplaced or not all(map(result.has_expected_shape, target_names)),
            list(base_outputs.values()),
            not probe_ref.part.function.is_recorded,
            localizer.common_ancestors,
        )
        runners = self._create_runners(probe_ref, graph.trace, allowed, tolerance, effort)
        search = RepairSearch(graph, goal, *runners)
        if is_slip_only or allowed:
            repairs = search.find_repairs(localizer.list_suspects(), is_slip_only)
        else:
            repairs = self._get_plan(probe_ref).find_repairs(search, localizer, effort)
        if not repairs:
            has_lead = goal.has_landmarks and not is_slip_only
            return LeadFinder(graph, localizer).locate_lead() if has_lead else None
        # The description calls a value right only if it matches the unmodified reference.
        strict_graph = self.build_graph(probe_ref) if allowed else graph
        return describe_repairs(
            strict_graph or graph, repairs, target_names, _get_sources(probe_ref)
        )

    def _locate_error(
        self, probe_ref: ProbeRef, effort: Effort
    ) -> tuple[FaultLocation | None, str]:
        graph = self.build_graph(probe_ref)
        if not (graph and graph.trace.raising_statement):
            return None, ""
        trace, shapes = graph.trace, describe_operands(graph.trace)
        is_renamed = probe_ref.function.signature.name != probe_ref.part.function.name
        if is_renamed and not graph.count_exact_values():  # It may be another exercise's function.
            effort = Effort.GUESS
        runner, other_runner = self._create_runners(probe_ref, trace, (), TOLERANCE, effort)
        # An output that is computed before the error comes right if a change merely skips that.
        computed_names = set(map(graph.find_output_name, range(len(trace.values))))
        all_names = list(runner.expected)
        names = [name for name in all_names if name not in computed_names] or all_names
        localizer = FaultLocalizer(graph, all_names, is_scalar=False)
        goal = Goal(frozenset(names), frozenset(all_names), frozenset(), is_layout_fault=True)
        search = RepairSearch(graph, goal, runner, other_runner)
        repairs = self._get_plan(probe_ref).find_repairs(search, localizer, effort)
        repaired_trace = None
        if repairs and (shapes or not repairs[0].is_complete):
            repaired_trace = runner.trace_change(repairs[0].change)
        if repaired_trace and not (
            repairs[0].is_complete or has_repaired_error(graph, repaired_trace)
        ):
            repairs = []
        if not repairs:
            return locate_error_lead(graph, localizer, search.running_locations), shapes
        if shapes and repaired_trace:
            shapes = f"{shapes} {describe_expected_shapes(trace, repaired_trace)}".rstrip()
        return describe_repairs(graph, repairs, all_names, _get_sources(probe_ref)), shapes

    def _get_plan(self, probe_ref: ProbeRef) -> SearchPlan:
        return self._plans.setdefault(probe_ref.function.convention.key, SearchPlan())

    def _iter_rival_refs(self, probe_ref: ProbeRef) -> Iterator[ProbeRef]:
        iter_rivals = self._rivals.get(probe_ref.function.convention.key, tuple)
        for function in islice(iter_rivals(), MAX_RIVALS):
            yield probe_ref._replace(function=function)

    def _select_probe(self, probe_ref: ProbeRef) -> _TracedProbe:
        probe = probe_ref.get_probe()
        if not probe.is_large:
            return _TracedProbe(probe)
        replaced = probe_ref._replace(depth=max(probe_ref.depth - 1, 0)).get_probe()
        if not replaced.is_large:
            return _TracedProbe(replaced, (probe.example_count, replaced.example_count))
        if probe not in self._shortened_probes:
            self._shortened_probes[probe] = _shorten_probe(probe_ref.part.function, probe)
        return _TracedProbe(self._shortened_probes[probe])

    def _create_runners(
        self,
        probe_ref: ProbeRef,
        trace: Trace,
        allowed: Explanation,
        tolerance: float,
        effort: Effort,
    ) -> tuple[TrialRunner, TrialRunner | None]:
        """Return a runner for `probe_ref`, and one for the function's last part if it differs."""

        def create_runner(ref: ProbeRef) -> TrialRunner:
            probe, sizes = self._select_probe(ref)
            expected = _evaluate_reference(ref, probe, allowed)
            max_work = RIVAL_WORK if effort is Effort.GUESS else MAX_WORK
            trial_count = max_work // min(estimate_trial_work(trace), MAX_WORK // MIN_TRIALS)
            return TrialRunner(ref.function, probe, sizes, expected, tolerance, trial_count)

        last_ref = _get_last_part_ref(probe_ref)
        is_other = not are_equal(last_ref.get_probe().inputs, probe_ref.get_probe().inputs)
        # Equal results on both probes mean that the code for the last part is not written yet.
        if is_other and (actual := probe_ref.call().actual):
            is_other = not are_equal(actual, last_ref.call().actual)
        return create_runner(probe_ref), create_runner(last_ref) if is_other else None

    def _get_value_index(self, probe_ref: ProbeRef, mistakes: Explanation) -> ValueIndex:
        spec, probe = probe_ref.part.function, self._select_probe(probe_ref).probe
        key = spec, probe, *(injected.key for injected in mistakes)
        if key not in self._value_indexes:
            # The last part's numbers, such as λ, in place of this probe's zeros.
            last_inputs = _get_last_part_ref(probe_ref).get_probe().inputs
            numbers = {
                name: last_inputs.get(name, value)
                for name, value in probe.inputs.items()
                if isinstance(value, float) and not value
            }
            variant = inject_mistakes(spec.reference, mistakes) if mistakes else None
            size = sum(array.size for array in list_arrays(probe.inputs))
            get_index = _get_small_index if size <= MAX_SMALL_INPUT_SIZE else _get_large_index
            self._value_indexes[key] = get_index(spec, variant, probe, frozendict(numbers))
        return self._value_indexes[key]


def _build_value_index(
    spec: Function, variant: Variant | None, probe: Probe, numbers: Mapping[str, float]
) -> ValueIndex:
    similar_inputs = [{**probe.inputs, **numbers}] if any(numbers.values()) else []
    reference = variant or spec.reference
    return ValueIndex(trace_reference(spec, reference, probe.inputs, *similar_inputs))


# The submissions of a class share their probes. At the course's layer sizes an index takes 70 MB.
_get_small_index = lru_cache(8)(_build_value_index)
_get_large_index = lru_cache(1)(_build_value_index)


def _get_sources(probe_ref: ProbeRef) -> Sources:
    return probe_ref.function.cache.session.load_result.sources


def _get_frames(probe_ref: ProbeRef) -> Hashable:
    error = probe_ref.call().error
    return error and tuple(error.frames)


def _get_last_part_ref(probe_ref: ProbeRef) -> ProbeRef:
    """Return the base probe of the function's last part, which usually exercises all its code."""
    parts = probe_ref.function.probe_set.assignment.parts
    *_, last_part = (part for part in parts if part.function is probe_ref.part.function)
    return probe_ref._replace(part=last_part, probe_index=0)


def _shorten_probe(spec: Function, probe: Probe) -> Probe:
    """Return `probe` with a few of its examples, or unchanged if the reference rejects that."""
    count = probe.example_count
    rows = np.linspace(0, count - 1, min(count, SHORTENED_EXAMPLE_COUNT)).astype(int)
    inputs = {
        name: value[rows] if getattr(value, "shape", ())[:1] == (count,) else value
        for name, value in probe.inputs.items()
    }
    shortened = Probe(inputs, f"{len(rows)} examples of {probe.label}", tolerance=probe.tolerance)
    try:
        spec.get_expected(shortened)
    except GraderError:
        return probe
    return shortened


def _evaluate_reference(probe_ref: ProbeRef, probe: Probe, mistakes: Explanation) -> Outputs:
    spec = probe_ref.part.function
    matcher = probe_ref.function.probe_set.get_matcher(spec)
    return matcher.evaluate(mistakes, probe) or spec.get_expected(probe)


def _get_base_outputs(probe_ref: ProbeRef, mistakes: Explanation) -> Outputs:
    """Return the part's outputs without what it adds to the part that it builds on."""
    part, probe_set = probe_ref.part, probe_ref.function.probe_set
    base = next((item for item in probe_set.assignment.parts if item.id == part.builds_on), None)
    if not (base and base.function is part.function):
        return {}
    if probe_ref.probe_index >= len(probe_set.get_probes(base)):
        return {}
    expected = _evaluate_reference(probe_ref, probe_ref._replace(part=base).get_probe(), mistakes)
    return {name: expected[name] for name in probe_ref.list_output_names() if name in expected}
