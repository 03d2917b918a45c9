"""Checking a function's gradient outputs against finite differences of its cost output."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from grader.arrays import Inputs, Outputs, convert_leaf, list_arrays, map_leaves, roll, unroll
from grader.gradcheck import GradientCheck, check_batched_gradient
from grader.spec.function import Function

type CostEvaluator = Callable[[Sequence[Inputs]], Sequence[Any]]


def check_gradient_outputs(
    function: Function,
    inputs: Inputs,
    outputs: Outputs,
    evaluate_costs: CostEvaluator,
    locate: bool = True,
    is_expensive: bool = False,
) -> GradientCheck:
    """Check `outputs`, which are the cost at `inputs` and then its gradients."""
    variables = {name: inputs[name] for name in function.gradient_of}
    variable_arrays = list_arrays(variables)
    flat_variables = unroll(variable_arrays).astype(float)

    # The checker's x has the names and shapes of the gradients. Further outputs are ignored.
    (_, cost), *other_outputs = outputs.items()
    x, start = {}, 0
    for name, gradient in other_outputs:
        if start < len(flat_variables):
            x[name] = flat_variables[start : start + gradient.size].reshape(gradient.shape)
            start += gradient.size

    def build_inputs(point: Outputs) -> Inputs:
        shapes = [array.shape for array in variable_arrays]
        arrays = iter(roll(unroll(list(point.values())), shapes))

        def replace_leaf(leaf: Any) -> Any:
            if isinstance(leaf, np.ndarray):
                return next(arrays)
            return leaf if convert_leaf(leaf) is None else next(arrays).item()

        return {**inputs, **map_leaves(replace_leaf, variables, tuples_as_lists=True)}

    def evaluate_points(points: Sequence[Outputs]) -> Sequence[Any]:
        if len(points) == 1 and all(np.array_equal(points[0][name], x[name]) for name in x):
            return [cost]
        return evaluate_costs([build_inputs(point) for point in points])

    gradients = {name: outputs[name] for name in x}
    return check_batched_gradient(evaluate_points, gradients, x, locate, is_expensive)
