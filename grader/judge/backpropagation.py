"""Whether a correct gradient comes from backpropagation, decided by how the function behaves.

Libraries and the complex step: the worker corrupts them, and the gradient changes.
Finite differences, in any language: the gradient jumps when the weights move by a few ulps.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from grader.arrays import Array, Inputs, Outputs, list_arrays, map_leaves, unroll
from grader.comparison import outputs_agree
from grader.judge.binding import Binding
from grader.judge.calls import BoundFunction, CallResult
from grader.spec import Function, Part
from grader.worker.protocol import AUTODIFF, COMPLEX_STEP, FINITE_DIFFERENCES, CallRequest

METHODS = (AUTODIFF, FINITE_DIFFERENCES, COMPLEX_STEP)
# An output with a larger relative error is wrong whatever its origin. One that a corrupted library
# moves further than this depends on that library.
MAX_GRADIENT_ERROR = 1e-2
# With `.real` for `.imag`, a complex step gives the cost divided by the step. Code that works on
# complex data, such as a spectrum, changes too, but keeps its order of magnitude.
MIN_COMPLEX_STEP_GROWTH = 1e3
# Backpropagation in float64 stays below this relative error, so it needs no further calls.
MAX_ROUNDING_ERROR = 2e-14
# Relative changes of the weights. The step changes only how a float64 cost rounds; the offset gives
# each sample a point of its own, so that their rounding errors are independent.
WEIGHT_STEP, WEIGHT_OFFSET = 8 * np.finfo(float).eps, 1e-6
# Samples are taken until about this many entries have been seen. A fifth jump, if any do.
SAMPLED_ENTRY_COUNT, MIN_SAMPLE_COUNT, MAX_SAMPLE_COUNT = 150, 2, 50
MIN_JUMP_SHARE, MIN_JUMP_COUNT = 0.03, 5
# Jumps are relative to the largest output, the cost included. A central difference jumps by about
# 1e-16 divided by its step; backpropagation through saturated units by at most 5.5e-15.
MIN_JUMP, MIN_LARGE_JUMP = 6e-15, 5e-14
MIN_SCALE = 0.25  # Saturated units make the outputs tiny, but not the rounding errors.
REFERENCE_NOISE_MARGIN = 4  # for a reference that is itself ill-conditioned
MULTIPLE_TOLERANCE, MIN_MULTIPLE_SHARE, MIN_MULTIPLE_ENTRY_COUNT = 0.05, 0.9, 3

type Methods = dict[str, str]  # by gradient output: what computes it, if not backpropagation


def find_other_method(part: Part, binding: Binding) -> str:
    """Return what computes the gradient that `part` judges, or "" if backpropagation may.

    A numerical gradient takes hours on a large probe, so such probes are then skipped.
    """
    function = binding.function
    if not function.spec.variable_names:
        return ""
    key, known_methods = function.convention.key, function.cache.gradient_methods
    if key not in known_methods:
        result = binding.get_probe_ref(part).call()
        if not (names := _list_close_gradients(function.spec, result)):
            return ""
        methods = known_methods[key] = _detect_methods(function, result, names)
        if methods and AUTODIFF not in methods.values() and not result.probe.is_large:
            function.cache.limits.skip_large_probes(function.signature.name)
    judged_names = function.probe_set.get_output_names(part)
    return next((method for name, method in known_methods[key].items() if name in judged_names), "")


def _list_close_gradients(spec: Function, result: CallResult) -> list[str]:
    """Return the gradient outputs that are about right. They follow the cost, if there is one."""
    if spec.forward:
        nonzero_names = (name for name, expected in result.expected.items() if expected.any())
        return [name for name in nonzero_names if result.matches([name], MAX_GRADIENT_ERROR)]
    variables = [result.probe.inputs.get(name) for name in spec.gradient_of]
    remaining_size = sum(array.size for array in list_arrays(variables))
    names = []
    for name, expected in list(result.expected.items())[1:]:
        if remaining_size > 0 and expected.any() and result.matches([name], MAX_GRADIENT_ERROR):
            names.append(name)
        remaining_size -= expected.size
    return names


def _detect_methods(function: BoundFunction, result: CallResult, names: list[str]) -> Methods:
    if not function.signature.is_octave and (method := _find_dependency(function, result, names)):
        return dict.fromkeys(names, method)
    if result.probe.is_large:
        return {}
    if _uses_complex_step(function, result, names):
        return dict.fromkeys(names, COMPLEX_STEP)
    return dict.fromkeys(_list_difference_quotients(function, result, names), FINITE_DIFFERENCES)


def _find_dependency(function: BoundFunction, result: CallResult, names: list[str]) -> str:
    """Return the method on which all of `names` depend.

    If only some do, it supplies just the derivative of an activation function.
    """
    request = function.build_request(result.probe.inputs)
    requests = [request._replace(corrupted_method=method) for method in METHODS]
    # After an error the worker may be new, and it imports the libraries only during a call.
    if any(function.cache.errors.values()):
        requests.insert(0, request)
    all_outputs = _call_all(function, result, requests)[-len(METHODS) :]
    for method, outputs in zip(METHODS, all_outputs, strict=True):
        if all(_is_corrupted(method, outputs, result.actual, name) for name in names):
            return method
    return ""


def _is_corrupted(method: str, outputs: Outputs, original: Outputs, name: str) -> bool:
    if name not in outputs or outputs_agree(outputs, original, [name], MAX_GRADIENT_ERROR):
        return False
    growth = np.abs(outputs[name]).max() / np.abs(original[name]).max()
    return method != COMPLEX_STEP or bool(MIN_COMPLEX_STEP_GROWTH < growth < np.inf)


def _uses_complex_step(function: BoundFunction, result: CallResult, names: list[str]) -> bool:
    """Return whether one NaN weight spoils the entries that backpropagation would leave finite.

    This covers a function named `imag`, as in Octave, which the worker cannot replace.
    """
    sources = function.cache.session.load_result.sources.values()
    if not any("imag" in text and re.search(r"(?<![\w.])imag *\(", text) for text in sources):
        return False
    if not function.spec.gradient_of:
        return False
    inputs = _map_weights(function.spec, result.probe.inputs, np.copy)
    list_arrays(inputs[function.spec.gradient_of[-1]])[-1].flat[-1] = np.nan
    expected = _evaluate_reference(function.spec, inputs)
    if not (expected and any(np.isfinite(expected[name]).any() for name in names)):
        return False
    [outputs] = _call_all(function, result, [function.build_request(inputs)])
    return all(name in outputs and np.isnan(outputs[name]).all() for name in names)


def _list_difference_quotients(
    function: BoundFunction, result: CallResult, names: list[str]
) -> list[str]:
    """Return the outputs that carry the rounding error of the cost, divided by a small step.

    A guard in a logarithm, 2.718 for e and float32 also cause errors, but not ones that jump.
    """
    inexact_names = [
        name
        for name in names
        if np.linalg.norm(result.actual[name] - result.expected[name])
        > MAX_ROUNDING_ERROR * np.linalg.norm(result.expected[name])
    ]
    if not inexact_names:
        return []
    entry_count = sum(result.expected[name].size for name in inexact_names)
    sample_count = np.clip(SAMPLED_ENTRY_COUNT // entry_count, MIN_SAMPLE_COUNT, MAX_SAMPLE_COUNT)
    samples = [
        _measure_jumps(function, result, inexact_names, seed) for seed in range(sample_count)
    ]
    jumps = np.array([unroll(list(sample.values())) for sample in samples])
    if np.count_nonzero(jumps) < max(MIN_JUMP_SHARE * jumps.size, MIN_JUMP_COUNT):
        return []
    if _is_one_branch(jumps):
        return []
    # If only some outputs jump, and by no common unit, a backward pass may be scaling the jumps of
    # an activation function's numerical derivative.
    large_jump_names = {
        name for sample in samples for name, jump in sample.items() if jump.max() > MIN_LARGE_JUMP
    }
    return inexact_names if large_jump_names == set(names) or _have_common_unit(jumps) else []


def _is_one_branch(jumps: Array) -> bool:
    """Return whether the entries only ever jump together, and by the same amounts.

    A solver's stopping test does that at its threshold. Difference quotients round independently.
    """
    rows = jumps[jumps.any(axis=1)]
    return rows.shape[1] > 1 and np.allclose(rows, rows[0], MULTIPLE_TOLERANCE, 2 * MIN_JUMP)


def _have_common_unit(jumps: Array) -> bool:
    """Return whether several entries jump by multiples of one unit, such as ulp(cost) / step."""
    multiples = jumps[jumps > 0] / jumps[jumps > 0].min()
    is_multiple = np.abs(multiples - multiples.round()) < MULTIPLE_TOLERANCE
    entry_count = np.count_nonzero(jumps.any(axis=0))
    return bool(entry_count >= MIN_MULTIPLE_ENTRY_COUNT and is_multiple.mean() > MIN_MULTIPLE_SHARE)


def _measure_jumps(
    function: BoundFunction, result: CallResult, names: list[str], seed: int
) -> Outputs:
    """Return how far each entry jumps both along a random direction and against it, or 0.

    A value that merely lies at a rounding boundary, as of float32, jumps on one side only.
    """

    def move_weights(inputs: Inputs, distance: float, stream: int) -> Inputs:
        rng = np.random.default_rng([seed, stream])
        return _map_weights(
            function.spec, inputs, lambda w: w * (1 + distance * rng.uniform(-1, 1, w.shape))
        )

    center = move_weights(result.probe.inputs, WEIGHT_OFFSET, 0)
    points = [center, *(move_weights(center, step, 1) for step in (WEIGHT_STEP, -WEIGHT_STEP))]
    references = [_evaluate_reference(function.spec, point) for point in points]
    # The first call is repeated, to tell jumps from noise such as that of a shuffled float32 sum.
    all_outputs = _call_all(function, result, list(map(function.build_request, [*points, center])))
    scale = max(MIN_SCALE, *(np.abs(array).max(initial=0) for array in result.expected.values()))
    jumps = {name: np.zeros(result.expected[name].shape) for name in names}
    for name in names:
        arrays = [outputs.get(name) for outputs in (*references, *all_outputs)]
        if any(array is None or array.shape != result.expected[name].shape for array in arrays):
            continue
        expected, actual = np.split(np.array(arrays), [len(points)])
        expected_changes, changes = expected[1:] - expected[0], actual[1:-1] - actual[0]
        threshold = max(
            MIN_JUMP * scale,
            REFERENCE_NOISE_MARGIN * np.abs(expected_changes.sum(axis=0)).max(),
        )
        if np.abs(actual[-1] - actual[0]).max() <= threshold:
            jump = np.abs(changes - expected_changes).min(axis=0)
            jumps[name] = np.where(jump > threshold, jump / scale, 0)
    return jumps


def _map_weights(spec: Function, inputs: Inputs, transform: Callable[[Array], Array]) -> Inputs:
    """Return `inputs` with `transform` applied to the floats that the gradient is taken at."""

    def transform_leaf(leaf: Any) -> Any:
        if isinstance(leaf, float):
            return float(transform(np.asarray(leaf)))
        is_float_array = isinstance(leaf, np.ndarray) and leaf.dtype == float
        return np.asarray(transform(leaf)) if is_float_array else leaf

    return {
        name: map_leaves(transform_leaf, value) if name in spec.variable_names else value
        for name, value in inputs.items()
    }


def _evaluate_reference(spec: Function, inputs: Inputs) -> Outputs:
    try:
        return spec.evaluate(inputs)
    except Exception:  # `inputs` are outside the domain of an instructor's reference.
        return {}


def _call_all(
    function: BoundFunction, result: CallResult, requests: Sequence[CallRequest]
) -> list[Outputs]:
    """Return the outputs of each request, which are empty if it failed.

    These calls do not count against the budget, so they cannot cost a slow function its marks.
    """
    timeout = len(requests) * function.cache.limits.timeout
    replies = function.cache.send_without_budget(function.spec, requests, timeout)
    if len(replies) != len(requests):
        return [{} for _ in requests]
    return [
        {}
        if reply.result is None
        else function.parse_outputs(result.probe.inputs, reply.result, result.expected)
        for reply in replies
    ]
