"""Converting between a derivation's matrices and the inputs and outputs of a graded function."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from grader.arrays import Array, Inputs, Outputs
from grader.assignments.conventions.adapter import NetworkAdapter
from grader.assignments.conventions.results import COST_NAME
from grader.assignments.digits import COURSE_SIZES, WEIGHT_SHAPES
from grader.assignments.network import Network
from grader.assignments.squared_error.reference import ThresholdNetwork, Weights
from grader.errors import GraderError
from grader.learn.explain.derivation import CRITERIA, Derivation
from grader.spec import Assignment, Draw, Function

SHALLOW_LAYER_COUNT = 3  # the input layer, one hidden layer and the output layer
COST_KEY = 0  # in the result of `Notation.collect_results`; the other keys are layer numbers


class Notation(NamedTuple):
    function: Function
    loss_name: str  # a key of CRITERIA
    is_deep: bool  # whether `function` takes any number of hidden layers
    is_batched: bool  # whether `function` takes several examples and a penalty
    build_inputs: Callable[[Derivation], Inputs]
    collect_results: Callable[[Outputs], dict[int, Array]]  # the cost and each layer's gradient
    padded_sizes: Sequence[int] = ()  # the layer sizes that `function` gets; empty if not padded

    def pad_to_course_sizes(self) -> Notation:
        """Return a notation that pads the network with zeros, for code with hard-coded sizes."""
        return self._replace(build_inputs=_build_padded_inputs, padded_sizes=COURSE_SIZES)


def find_notation(assignment: Assignment) -> Notation:
    """Return the notation of the first function in `assignment` that gives a network's gradient."""
    loss_names = {criterion.loss: name for name, criterion in CRITERIA.items()}
    for part in assignment.parts:
        function = part.function
        network = getattr(function.reference, "__self__", None)
        if not (isinstance(network, Network) and function.gradient_of):
            continue
        loss_name = loss_names.get(network.loss, "")
        if isinstance(network, ThresholdNetwork):
            return Notation(
                function,
                loss_name,
                is_deep=False,
                is_batched=False,
                build_inputs=_build_threshold_inputs,
                collect_results=_collect_threshold_results,
            )
        if loss_name and isinstance(function.adapter, NetworkAdapter):
            layer_counts = {len(probe.inputs["thetas"]) + 1 for probe in part.draw_probes(Draw(0))}
            return Notation(
                function,
                loss_name,
                is_deep=layer_counts != {SHALLOW_LAYER_COUNT},
                is_batched=True,
                build_inputs=_build_classifier_inputs,
                collect_results=_collect_classifier_results,
            )
    raise GraderError(f"The assignment {assignment.name} is not about a network of sigmoid units.")


def _build_classifier_inputs(derivation: Derivation) -> Inputs:
    thetas = list(derivation.theta.values())
    return {"thetas": thetas, "X": derivation.X, "y": derivation.y, "lambda_": derivation.lambda_}


def _build_padded_inputs(derivation: Derivation) -> Inputs:
    """Add units whose weights are all zero, which change neither the outputs nor the penalty."""
    thetas = list(map(_pad_with_zeros, derivation.theta.values(), WEIGHT_SHAPES, strict=True))
    X = _pad_with_zeros(derivation.X, (derivation.m, COURSE_SIZES[0]))
    return {**_build_classifier_inputs(derivation), "thetas": thetas, "X": X}


def _pad_with_zeros(matrix: Array, shape: tuple[int, int]) -> Array:
    return np.pad(matrix, [(0, shape[0] - matrix.shape[0]), (0, shape[1] - matrix.shape[1])])


def _collect_classifier_results(outputs: Outputs) -> dict[int, Array]:
    results = {}
    for name, array in outputs.items():
        if name == COST_NAME:
            results[COST_KEY] = array
        else:
            results[int(name.removeprefix("Theta").removesuffix("_grad"))] = array
    return results


def _build_threshold_inputs(derivation: Derivation) -> Inputs:
    network = ThresholdNetwork()
    V, gamma = network.split_thresholds(1, derivation.theta[1])
    W, theta = network.split_thresholds(2, derivation.theta[2])
    return {**Weights(V, gamma, W, theta)._asdict(), "x": derivation.X[0], "y": derivation.Y[0]}


def _collect_threshold_results(outputs: Outputs) -> dict[int, Array]:
    network = ThresholdNetwork()
    results = {COST_KEY: outputs["E"]} if "E" in outputs else {}
    for layer, matrix_name, threshold_name in ((1, "dV", "dgamma"), (2, "dW", "dtheta")):
        if matrix_name in outputs and threshold_name in outputs:
            matrix, thresholds = outputs[matrix_name], outputs[threshold_name]
            results[layer] = network.join_thresholds(layer, matrix, thresholds)
    return results
