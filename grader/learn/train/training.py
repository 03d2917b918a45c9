"""Training the digit classifier with a submission's cost and gradient."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from scipy.optimize import minimize

from grader.arrays import Array, roll, unroll
from grader.assignments.conventions.adapter import NetworkAdapter
from grader.assignments.digits import WEIGHT_SHAPES, Digits
from grader.assignments.network import Network
from grader.errors import GraderError
from grader.learn.objective import EvaluationError, Objective
from grader.spec import Assignment, Draw, Function

# The course's range for the random initial weights, small enough that no unit saturates.
MAX_INITIAL_WEIGHT = 0.12
WEIGHT_COUNT = sum(map(math.prod, WEIGHT_SHAPES))
LINE_SEARCH_FAILED = 2  # the `status` of SciPy's L-BFGS-B


class Metrics(NamedTuple):
    cost: float  # as the submission computes it
    accuracy: float


class TrainingResult(NamedTuple):
    history: list[Metrics]  # at the initial weights, and after each iteration
    thetas: list[Array]
    call_count: int
    lambda_: float
    stop_reason: str  # empty if all the iterations ran
    is_aborted: bool  # whether a failed call ended the training

    @property
    def iteration_count(self) -> int:
        return len(self.history) - 1

    def format_summary(self) -> str:
        initial, final = self.history[0], self.history[-1]
        noun = "iteration" if self.iteration_count == 1 else "iterations"
        stop_note = f" It stopped early. {self.stop_reason}" if self.stop_reason else ""
        return (
            f"Accuracy: {final.accuracy:.1%} of the digits that it was trained on, after"
            f" {self.iteration_count} {noun} of L-BFGS with λ = {self.lambda_:g}. Your cost went"
            f" from {initial.cost:.4f} to {final.cost:.4f} in {self.call_count} evaluations."
            f"{stop_note}"
        )


def predict_classes(thetas: Sequence[Array], X: Array) -> Array:
    """Return the index of each example's largest output, by the reference's forward pass."""
    with np.errstate(over="ignore"):
        z, _ = Network().forward(thetas, X)
    return np.asarray(z[len(thetas) + 1].argmax(axis=1))


def find_classifier_function(assignment: Assignment) -> Function:
    """Return the function of `assignment` that can be trained on the digits."""
    for function in assignment.functions:
        if isinstance(function.adapter, NetworkAdapter):
            return function
    raise GraderError(f"The assignment {assignment.name} has no classifier to train on the digits.")


def train_network(
    objective: Objective, digits: Digits, lambda_: float, max_iterations: int, seed: int
) -> TrainingResult:
    """Run L-BFGS. Raise EvaluationError if the first call fails; a later failure aborts the run."""
    state = _TrainingState(objective, digits, lambda_)
    initial_weights = Draw(seed).uniform(-MAX_INITIAL_WEIGHT, MAX_INITIAL_WEIGHT, WEIGHT_COUNT)
    with _create_progress_bar() as progress_bar:
        task = progress_bar.add_task("", total=max_iterations)

        def finish_iteration(weights: Array) -> None:
            cost, accuracy = state.record_metrics(weights)
            description = f"J = {cost:.4f}, accuracy {accuracy:.1%}"
            progress_bar.update(task, advance=1, description=description)

        try:
            result = minimize(
                state.compute_cost_and_gradient,
                initial_weights,
                method="L-BFGS-B",
                jac=True,
                callback=finish_iteration,
                options={"maxiter": max_iterations},
            )
        except EvaluationError as error:
            if not state.history:
                raise
            return state.build_result(str(error), is_aborted=True)
    if result.status == LINE_SEARCH_FAILED:
        return state.build_result("No step along your gradient lowered your cost.")
    if len(state.history) <= max_iterations:
        return state.build_result("Your cost had stopped falling.")
    return state.build_result(stop_reason="")


class _TrainingState:
    """Evaluates the submission for the optimiser, and records the progress."""

    def __init__(self, objective: Objective, digits: Digits, lambda_: float) -> None:
        self._objective, self._digits, self._lambda = objective, digits, lambda_
        self._costs: list[float] = []  # one for each call
        self._thetas: list[Array] = []
        self.history: list[Metrics] = []

    def compute_cost_and_gradient(self, weights: Array) -> tuple[float, Array]:
        thetas = roll(weights, WEIGHT_SHAPES)
        X, y = self._digits
        outputs = self._objective({"thetas": thetas, "X": X, "y": y, "lambda_": self._lambda})
        if len(outputs) != 1 + len(thetas):
            raise EvaluationError("On the digits, your cost or your gradient has the wrong shape.")
        if not all(np.isfinite(array).all() for array in outputs.values()):
            raise EvaluationError(
                "Your cost or gradient is not finite, as when an output of exactly 0 or 1 reaches"
                " a logarithm."
            )
        cost, *gradients = outputs.values()
        self._costs.append(float(cost))
        if not self.history:
            self.record_metrics(weights)
        return self._costs[-1], unroll(gradients)

    def record_metrics(self, weights: Array) -> Metrics:
        """Record the metrics at `weights`, which are those of the most recent call."""
        self._thetas = roll(weights.copy(), WEIGHT_SHAPES)
        is_correct = predict_classes(self._thetas, self._digits.X) == self._digits.y
        self.history.append(Metrics(self._costs[-1], float(is_correct.mean())))
        return self.history[-1]

    def build_result(self, stop_reason: str, is_aborted: bool = False) -> TrainingResult:
        return TrainingResult(
            self.history, self._thetas, len(self._costs), self._lambda, stop_reason, is_aborted
        )


def _create_progress_bar() -> Progress:
    console = Console(stderr=True)
    return Progress(
        "Training",
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        "{task.description}",
        console=console,
        disable=not console.is_terminal,
    )
