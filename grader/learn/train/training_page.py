"""The HTML page of `grader train`: learning curves, hidden units and misclassified digits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grader.arrays import Array
from grader.assignments.digits import IMAGE_SIDE, Digits
from grader.learn.train.training import TrainingResult, predict_classes
from grader.render.images import encode_image
from grader.render.pages import render_page
from grader.report import Report

MAX_MISCLASSIFIED_IMAGES = 20


class Curve(NamedTuple):
    points: str  # for an SVG polyline in a 100×100 view box
    max_value: float  # at the top of the chart


class MisclassifiedDigit(NamedTuple):
    image_url: str
    prediction: int
    label: int


def render_training_page(
    training: TrainingResult, digits: Digits, report: Report, fault_message: str
) -> str:
    """Return the page. `fault_message` is empty if the cost and gradient are correct."""
    predictions = predict_classes(training.thetas, digits.X)
    error_indices = np.flatnonzero(predictions != digits.y)
    # The digits are sorted by class, so an evenly spaced sample is shown, not the first few.
    sample_size = min(MAX_MISCLASSIFIED_IMAGES, len(error_indices))
    sample = error_indices[np.linspace(0, len(error_indices) - 1, sample_size, dtype=int)]
    costs, accuracies = zip(*training.history, strict=True)
    return render_page(
        "learn/train/templates/training.html",
        report=report,
        fault_message=fault_message,
        training=training,
        cost_curve=_build_curve(costs, max(costs)),
        accuracy_curve=_build_curve(accuracies, 1),
        unit_image_urls=[_encode_unit_image(weights) for weights in training.thetas[0][:, 1:]],
        misclassified_digits=[
            MisclassifiedDigit(
                encode_image(_reshape_to_image(digits.X[index])),
                prediction=_get_digit(predictions[index]),
                label=_get_digit(digits.y[index]),
            )
            for index in sample
        ],
        error_count=len(error_indices),
    )


def _build_curve(values: Sequence[float], max_value: float) -> Curve:
    xs = np.linspace(0, 100, len(values))
    ys = 100 * (1 - np.clip(np.divide(values, max_value or 1), 0, 1))
    return Curve(" ".join(f"{x:.2f},{y:.2f}" for x, y in zip(xs, ys, strict=True)), max_value)


def _reshape_to_image(pixels: Array) -> Array:
    return pixels.reshape(IMAGE_SIDE, IMAGE_SIDE, order="F")


def _encode_unit_image(weights: Array) -> str:
    limit = float(np.abs(weights).max())
    return encode_image(_reshape_to_image(weights), -limit, limit)


def _get_digit(class_index: int) -> int:
    """Return the digit of a class. The classes are 1 to 9, and then 0."""
    return (int(class_index) + 1) % 10
