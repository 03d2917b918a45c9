"""A submission's results and variables that correspond to the quantities of a derivation."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from grader.arrays import Array
from grader.comparison import compute_relative_error, find_wrong_entries
from grader.diagnose.reference_trace import trace_reference
from grader.diagnose.value_index import ValueIndex
from grader.learn.explain.derivation import Derivation, Weight
from grader.learn.explain.notations import COST_KEY, Notation
from grader.learn.objective import Objective
from grader.location import SourceLocation
from grader.spec.probe import Probe
from grader.trace.record import Trace, TracedValue

# A correct variable is identified by its values, and a wrong one only by its name. The single
# letters are the notation of the squared-error assignment's textbook.
NAME_PATTERNS = frozendict(
    {
        "z": r"_?z\w*",
        "a": r"a_?[\d_]\w*|h(_?\w{0,5}|yp\w*)|out\w*|act\w*|pred\w*|y_?hat|[ab]|hidden",
        "δ": r"d_?\d\w*|del\w*|dz\w*|\w*err\w*|sigma\w*|[ge]",
    }
)


class Quantity(NamedTuple):
    symbol: str  # a key of NAME_PATTERNS
    layer: int


class Variable(NamedTuple):
    """The submission's variable for one quantity."""

    name: str
    location: SourceLocation | None
    values: Array  # for the first example, one per unit
    is_correct: bool
    scale_label: str = ""  # how a correct variable is scaled, such as "δ/m"


class SubmissionValues:
    """Runs a submission on the network of `derivation`, or raises EvaluationError.

    `results` has the cost at COST_KEY and each gradient at its layer number, without padding.
    `variables` has the quantities that were identified in the trace.
    """

    def __init__(self, objective: Objective, notation: Notation, derivation: Derivation) -> None:
        self._derivation = derivation
        self._function = notation.function
        self._probe = Probe(notation.build_inputs(derivation))
        self._padded_sizes = dict(enumerate(notation.padded_sizes, start=1)) or derivation.sizes
        evaluation = derivation.batch_evaluation
        self._expected = {COST_KEY: evaluation.cost, **evaluation.gradient}

        outputs = objective(self._probe.inputs)
        self.results = {
            key: _remove_padding(actual, self._expected[key].shape)
            for key, actual in notation.collect_results(outputs).items()
        }

        function = objective.gradient_function or objective.cost_function
        trace = function.with_new_budget().record_trace(self._probe) if function else None
        self.is_traced = trace is not None
        self.variables: dict[Quantity, Variable] = {}
        if trace is not None:
            self._identify_variables(trace)

    def find_wrong_entries(self, key: int) -> Array:
        """Return a mask of the entries of `results[key]` that exceed the tolerance."""
        return find_wrong_entries(self.results[key], self._expected[key], self._probe.tolerance)

    def find_worst_weight(self) -> Weight | None:
        """Return the weight whose gradient has the largest error, or None if none is wrong."""
        errors: dict[Weight, float] = {}
        for layer, actual in self.results.items():
            if layer == COST_KEY:
                continue
            absolute_errors = abs(actual - self._expected[layer])
            for row, column in np.argwhere(self.find_wrong_entries(layer)):
                errors[Weight(layer, int(row) + 1, int(column))] = absolute_errors[row, column]
        return max(errors, key=errors.__getitem__, default=None)

    def _identify_variables(self, trace: Trace) -> None:
        named_values = [value for value in trace.values if value.name and value.location]
        # The graded function's variables take precedence over those of its helpers.
        values_by_call = sorted(named_values, key=lambda value: value.call_index)
        quantities = dict(self._iter_quantities())
        for quantity, expected in quantities.items():
            if variable := self._find_correct_variable(values_by_call, quantity, expected):
                self.variables[quantity] = variable

        # If every result is correct, an unrecognised value only indicates an unusual style.
        has_wrong_result = any(self.find_wrong_entries(key).any() for key in self.results)
        if not has_wrong_result:
            return
        reference_values = ValueIndex(
            trace_reference(self._function, self._function.reference, self._probe.inputs)
        )
        unrecognised_values = [
            value
            for value in named_values
            if value.array.any() and not reference_values.find_match(value.array)
        ]
        for quantity in quantities:
            if quantity in self.variables:
                continue
            candidates = [value for value in unrecognised_values if self._is_named(value, quantity)]
            if variable := self._select_wrong_variable(candidates, quantity.layer):
                self.variables[quantity] = variable

    def _iter_quantities(self) -> Iterator[tuple[Quantity, Array]]:
        """Yield each quantity with its expected values for the first example."""
        evaluation = self._derivation.example_evaluation
        for layer, z in evaluation.z.items():
            yield Quantity("z", layer), z[0]
            yield Quantity("a", layer), self._derivation.get_activations(layer)
            yield Quantity("δ", layer), evaluation.delta[layer][0]

    def _find_correct_variable(
        self, values: Sequence[TracedValue], quantity: Quantity, expected: Array
    ) -> Variable | None:
        scales = {"": 1.0}
        if quantity.symbol == "δ":
            scales |= {"δ/m": 1 / self._derivation.m, "−δ": -1.0}
        for value in values:
            actual = self._extract_first_example(value.array, quantity.layer)
            if actual is None:
                continue
            for label, scale in scales.items():
                if compute_relative_error(actual, scale * expected) <= self._probe.tolerance:
                    return Variable(
                        value.name, value.location, actual, is_correct=True, scale_label=label
                    )
        return None

    def _is_named(self, value: TracedValue, quantity: Quantity) -> bool:
        """Return whether the name of `value` denotes `quantity`, as `d2` denotes δ of layer 2."""
        pattern = rf"(self\.)?({NAME_PATTERNS[quantity.symbol]})(\[\d+\])?"
        if not re.fullmatch(pattern, value.name, re.IGNORECASE):
            return False
        layer_number = _parse_layer_number(value.name)
        if layer_number is not None:
            return layer_number == quantity.layer + self._infer_layer_offset(quantity.symbol)
        # Without a number, the shape must identify the layer. A helper's `z` may be of any layer.
        matching_layers = [
            layer
            for layer in self._derivation.example_evaluation.z
            if self._extract_first_example(value.array, layer) is not None
        ]
        return matching_layers == [quantity.layer] and value.call_index == 0

    def _infer_layer_offset(self, symbol: str) -> int:
        """Return the submission's layer number minus ours, from a correct variable's name."""
        for quantity, variable in self.variables.items():
            if quantity.symbol == symbol and variable.is_correct:
                layer_number = _parse_layer_number(variable.name)
                if layer_number is not None:
                    return layer_number - quantity.layer
        return 0

    def _select_wrong_variable(self, values: Sequence[TracedValue], layer: int) -> Variable | None:
        """Return the first example's values from the last line that assigns one of `values`."""
        candidates = [
            (value, Variable(value.name, value.location, actual, is_correct=False))
            for value in values
            if (actual := self._extract_first_example(value.array, layer)) is not None
        ]
        if not candidates:
            return None
        last_value, last_variable = candidates[-1]
        m = self._derivation.m
        if m == 1 or m in last_value.array.shape:
            return last_variable
        # The line is in a loop over the examples, so its first execution has the first example.
        return next(
            variable for _, variable in candidates if variable.location == last_variable.location
        )

    def _extract_first_example(self, array: Array, layer: int) -> Array | None:
        """Return one value per unit of `layer`, or None if the shape of `array` does not fit.

        `array` may have examples in rows or columns, or a single example, and a leading bias unit.
        """
        m, unit_count = self._derivation.m, self._padded_sizes[layer]
        if m in array.shape:
            array = array.take(0, axis=array.shape.index(m))
        is_hidden_layer = layer < self._derivation.output_layer
        valid_sizes = (unit_count, unit_count + 1) if is_hidden_layer else (unit_count,)
        if array.squeeze().ndim > 1 or array.size not in valid_sizes:
            return None
        without_bias = array.ravel()[-unit_count:]
        return without_bias[: self._derivation.sizes[layer]]


def _remove_padding(array: Array, shape: tuple[int, ...]) -> Array:
    return np.asarray(array[tuple(slice(size) for size in shape)])


def _parse_layer_number(name: str) -> int | None:
    match = re.search(r"\d+", name)
    return int(match[0]) if match else None
