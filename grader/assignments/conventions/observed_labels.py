"""The format of the labels that the learner's own call passes, or what is wrong with them."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from grader.arrays import Array, find_distinct_values
from grader.assignments.conventions import choices
from grader.assignments.conventions.choices import LabelFormat
from grader.assignments.digits import COURSE_SIZES
from grader.load.observation import compute_fingerprints, get_sample_slice
from grader.load.program import ObservedValue
from grader.spec.calling import Option

CLASS_COUNT = COURSE_SIZES[-1]
EXAMPLE_COUNT = 5000
# Two sums of the same squares differ by rounding only. Rescaled or float32 pixels match nothing.
FINGERPRINT_TOLERANCE = 1e-10
MIN_IDENTIFIED_SHARE = 0.9
MISALIGNMENT = "does not match the examples in X: each digit needs one label of its own"


class IdentifiedRows(NamedTuple):
    """Some rows of the X that a call passes, and the label that the course gives to each."""

    indices: Array
    labels: Array


class ExampleIndex:
    """Finds the course's examples in an X that has been shuffled or split."""

    def __init__(self, variables: Mapping[str, Array]) -> None:
        self._variables, self._feature_count = variables, variables["X"].shape[1]

    @cached_property
    def _sorted_examples(self) -> tuple[Array, Array]:
        """The fingerprints in ascending order, and their labels."""
        fingerprints = compute_fingerprints(self._variables["X"])
        order = np.argsort(fingerprints)
        return fingerprints[order], self._variables["y"].ravel()[order]

    def identify_rows(self, X: ObservedValue) -> IdentifiedRows | None:
        if X.fingerprints is None or X.shape[1] < self._feature_count:
            return None
        indices = np.arange(X.shape[0])[get_sample_slice(X.shape[0])]
        first, end = self._find_matches(X.fingerprints, X.shape[1])
        is_unique = end - first == 1
        if len(indices) != len(is_unique) or is_unique.mean() < MIN_IDENTIFIED_SHARE:
            return None
        _, labels = self._sorted_examples
        return IdentifiedRows(indices[is_unique], labels[first[is_unique]].astype(int))

    def _find_matches(self, fingerprints: Array, row_length: int) -> tuple[Array, Array]:
        """Return the range of `_sorted_examples` that each of `fingerprints` matches."""
        fingerprints = fingerprints - (row_length - self._feature_count)  # a bias unit adds 1
        known_fingerprints, _ = self._sorted_examples
        first, end = (
            np.searchsorted(known_fingerprints, fingerprints + offset)
            for offset in (-FINGERPRINT_TOLERANCE, FINGERPRINT_TOLERANCE)
        )
        return first, end


def find_label_problem(y: ObservedValue, rows: IdentifiedRows | None) -> str:
    """Return what is wrong with the labels or one-hot targets `y`, to follow their name."""
    entries = y.entries
    is_complete = EXAMPLE_COUNT in y.shape  # a subset may lack some classes
    if (targets := _get_target_rows(entries)) is not None:
        if not (is_complete or CLASS_COUNT in y.shape):
            return ""
        if not _is_one_hot(targets) or (is_complete and not targets.any(axis=0).all()):
            return "is not one-hot: each example needs a single 1, and each class its own position"
    elif is_complete and not _has_consecutive_classes(labels := find_distinct_values(entries)):
        return f"has {len(labels)} distinct labels, not {CLASS_COUNT} consecutive ones"
    return MISALIGNMENT if rows and is_misaligned(y, rows) else ""


def is_misaligned(y: ObservedValue, rows: IdentifiedRows) -> bool:
    """Return whether `y` contradicts the course's labels of those `rows` for which it has one."""
    targets = _get_target_rows(y.entries)
    entries = y.entries.ravel() if targets is None else targets.argmax(axis=1)
    has_label = rows.indices < len(entries)
    pairs = {*zip(rows.labels[has_label], entries[rows.indices[has_label]], strict=True)}
    return any(len({*labels}) < len(pairs) for labels in zip(*pairs, strict=True))


def list_label_formats(y: ObservedValue, rows: IdentifiedRows | None) -> list[LabelFormat]:
    """Return the formats that `y` may be in; none if too few of its classes are known."""
    entries = y.entries
    if (targets := _get_target_rows(entries)) is not None:
        if not _is_one_hot(targets):
            return []
        one_hot = LabelFormat(None, np.asarray)
        if targets is not entries:
            one_hot = LabelFormat(None, np.transpose)
        return [one_hot, one_hot._replace(shift=1)]

    arrange: Callable[[Array], Array] = np.ravel if entries.ndim == 1 else choices.to_column
    if entries.shape[0] == 1:
        arrange = np.atleast_2d
    formats = []
    for first_label, is_decremented in _list_label_ranges(entries.ravel(), rows):
        standard = LabelFormat(first_label, arrange)
        # Which class is which digit is the learner's choice. With the course's labels, a function
        # may take 10 to the first output. With 10 replaced by 0, it may take 0 to the last.
        formats.append(standard)
        if first_label or not is_decremented:
            formats.append(standard._replace(shift=-1 if first_label else 1))
    return formats


def build_label_options(y: ObservedValue, formats: list[LabelFormat]) -> list[Option]:
    if y.type_name == "ndarray":
        return [_build_label_option(format_._replace(dtype=y.dtype)) for format_ in formats]
    # A probe cannot imitate a DataFrame or an np.matrix exactly, so only the range is settled.
    first_labels = {format_.first_label for format_ in formats}
    return [
        *map(_build_label_option, formats),
        *(option for option in choices.LABELS.options if option.value.first_label in first_labels),
    ]


def _list_label_ranges(entries: Array, rows: IdentifiedRows | None) -> list[tuple[int, bool]]:
    """Return each possible first label, and whether the labels are the course's less a constant."""
    labels = find_distinct_values(entries)
    if not rows or len({*rows.labels}) < 2:
        # The data starts with the examples of label 10. After a shuffle, either may have been done.
        is_decremented = bool((entries[: EXAMPLE_COUNT // CLASS_COUNT] == CLASS_COUNT - 1).all())
        return [(int(labels[0]), is_decremented)] if _has_consecutive_classes(labels) else []
    offsets = find_distinct_values(entries[rows.indices] - rows.labels)
    ranges = [(int(offsets[0]) + 1, True)] if len(offsets) == 1 and not offsets[0] % 1 else []
    if np.array_equal(entries[rows.indices], rows.labels % CLASS_COUNT):
        ranges.append((0, False))
    return ranges or ([(int(labels[0]), False)] if _has_consecutive_classes(labels) else [])


def _get_target_rows(entries: Array) -> Array | None:
    """Return a matrix of targets with a row for each example, or None for a vector of labels."""
    if entries.squeeze().ndim != 2:
        return None
    return entries if entries.shape[1] == CLASS_COUNT else entries.T


def _is_one_hot(rows: Array) -> bool:
    is_binary = ((rows == 0) | (rows == 1)).all()
    return bool(rows.shape[1] == CLASS_COUNT and is_binary and (rows.sum(axis=1) == 1).all())


def _has_consecutive_classes(labels: Array) -> bool:
    return np.array_equal(labels - labels[0], np.arange(CLASS_COUNT)) and not labels[0] % 1


def _build_label_option(label_format: LabelFormat) -> Option:
    standard = label_format._replace(dtype="", shift=0)
    descriptions = (
        option.description for option in choices.LABELS.options if option.value == standard
    )
    description = next(descriptions, f"labels from {label_format.first_label}")
    if label_format.shift:
        description += ", the digit 0 at the other end"
    return Option(label_format, description, is_rare=bool(label_format.shift))
