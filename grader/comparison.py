"""When a submission's array counts as equal to the reference's, and where it differs."""

from collections.abc import Iterable

import numpy as np

from grader.arrays import Array, Outputs

# Where the reference is exactly zero, an error up to this size is rounding.
ABSOLUTE_TOLERANCE = 1e-12
# For identifying values, not for marking. It is tighter than a probe's tolerance, so that a near
# miss is not named as a known mistake; float32 stays below 1e-6.
MATCH_TOLERANCE = 1e-5


def compute_relative_error(actual: Array | None, expected: Array) -> float:
    """Return ‖actual − expected‖ / ‖expected‖; infinity for None, another shape or NaN."""
    if actual is None or actual.shape != expected.shape:
        return np.inf
    difference = actual - expected
    error = float(np.vdot(difference, difference)) ** 0.5
    norm = float(np.vdot(expected, expected)) ** 0.5
    if error <= ABSOLUTE_TOLERANCE:
        return 0.0
    return error / norm if norm and error < np.inf else np.inf


def outputs_agree(
    actual: Outputs, expected: Outputs, names: Iterable[str], tolerance: float
) -> bool:
    """Compare each output on its own scale, so that a large one cannot hide a small one's error."""
    return all(
        compute_relative_error(actual.get(name), expected[name]) <= tolerance for name in names
    )


def find_wrong_entries(actual: Array, expected: Array, tolerance: float) -> Array:
    """Return a boolean mask, which is all false exactly when the arrays agree."""
    if compute_relative_error(actual, expected) <= tolerance:
        return np.zeros(expected.shape, bool)
    if actual.shape != expected.shape:
        return np.ones(expected.shape, bool)
    root_mean_square = np.sqrt(np.mean(np.square(expected)))
    return np.asarray(~(np.abs(actual - expected) <= tolerance * root_mean_square))
