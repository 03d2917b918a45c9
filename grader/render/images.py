"""Matrices as images for an HTML page: grayscale pictures, and heat maps of a gradient's errors.

An image is a `data:` URL of a PNG with one pixel for each entry, which the page's CSS scales up.
"""

import io
from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
lazy from PIL import Image

from grader.arrays import Array
from grader.comparison import find_wrong_entries
from grader.report import ErrorMap

type Color = tuple[int, int, int, int]  # red, green, blue and alpha, each from 0 to 255

_GRAY_PALETTE = [(value, value, value, 255) for value in range(0, 256, 17)]

# A heat map quantizes each entry to a signed level, from -_MAX_LEVEL to _MAX_LEVEL. The sign is
# blue or orange, which differ in every kind of color blindness. The magnitude is opacity and zero
# is transparent, so the pattern needs no color vision, and shows on light and dark pages.
_BLUE, _ORANGE, _GRAY = (30, 120, 235), (225, 100, 0), (128, 128, 128)
_OPACITIES = (70, 125, 190, 255)
_MAX_LEVEL = len(_OPACITIES)
_NON_FINITE_LEVEL = _MAX_LEVEL + 1
_HEAT_MAP_PALETTE = [  # indexed by level + _MAX_LEVEL
    *((*_BLUE, opacity) for opacity in reversed(_OPACITIES)),
    (0, 0, 0, 0),
    *((*_ORANGE, opacity) for opacity in _OPACITIES),
    (*_GRAY, 255),
]
# A larger matrix is downsampled, to keep the page small.
MAX_PANEL_ROWS, MAX_PANEL_COLUMNS = 32, 400
# In a wider matrix the first column, which holds the bias weights, would be too narrow to see.
MAX_UNSPLIT_COLUMNS = 48


class Panel(NamedTuple):
    """The image of one matrix. A wide matrix has a separate image of its first column."""

    first_column_url: str | None
    image_url: str
    row_count: int  # of the image at `image_url`
    column_count: int


class HeatMap(NamedTuple):
    name: str
    shape: tuple[int, ...]
    summary: str
    error: Panel
    actual: Panel | None = None  # `actual` and `expected` are None if every entry is correct
    expected: Panel | None = None


def encode_image(values: Array, low: float = 0.0, high: float = 1.0) -> str:
    """Return a grayscale image of the matrix `values`, from black at `low` to white at `high`."""
    brightness = np.nan_to_num((values - low) / (high - low or 1)).clip(0, 1)
    return _encode_png(np.rint(brightness * (len(_GRAY_PALETTE) - 1)), _GRAY_PALETTE)


def draw_heat_map(error_map: ErrorMap) -> HeatMap:
    actual, expected = np.atleast_2d(error_map.actual, error_map.expected)
    with np.errstate(all="ignore"):  # `actual` may contain NaN, infinity or huge values
        is_wrong = find_wrong_entries(actual, expected, error_map.tolerance)
        errors = np.where(is_wrong, actual - expected, 0.0)
        max_error = _find_max_magnitude(errors)
        # Rounding up gives every wrong entry a visible level.
        error_levels = _quantize_values(errors, max_error, np.ceil)
        summary = _summarize_errors(error_levels, max_error)
        heat_map = HeatMap(
            error_map.name, error_map.actual.shape, summary, _draw_panel(error_levels)
        )
        if not is_wrong.any():
            return heat_map
        scale = _find_max_magnitude(expected)
        return heat_map._replace(
            actual=_draw_panel(_quantize_values(actual, scale, np.rint)),
            expected=_draw_panel(_quantize_values(expected, scale, np.rint)),
        )


@cache
def draw_legend() -> frozendict[str, str]:
    """Return the color swatches of a heat map, by label."""
    positive_levels = np.arange(1, _MAX_LEVEL + 1)[np.newaxis]
    return frozendict(
        {
            "zero": _encode_levels(np.array([[0]])),
            "above zero": _encode_levels(positive_levels),
            "below zero": _encode_levels(-positive_levels),
            "NaN or infinite": _encode_levels(np.array([[_NON_FINITE_LEVEL]])),
        }
    )


def _find_max_magnitude(values: Array) -> float:
    """Return the largest finite absolute value, or 0 if there is none."""
    return float(np.abs(values).max(initial=0, where=np.isfinite(values)))


def _quantize_values(values: Array, scale: float, round_function: np.ufunc) -> Array:
    """Return the level of each entry. A magnitude of `scale` or more gets `_MAX_LEVEL`."""
    fractions = np.minimum(np.abs(values) / (scale or 1), 1)
    # The square root keeps small entries visible beside a few large ones.
    magnitudes = round_function(_MAX_LEVEL * np.sqrt(fractions))
    levels = np.where(np.isfinite(values), np.copysign(magnitudes, values), _NON_FINITE_LEVEL)
    return np.asarray(levels, np.int8)


def _summarize_errors(levels: Array, max_error: float) -> str:
    non_finite_count = np.count_nonzero(levels == _NON_FINITE_LEVEL)
    counts = {
        "too high": np.count_nonzero(levels > 0) - non_finite_count,
        "too low": np.count_nonzero(levels < 0),
        "not finite": non_finite_count,
    }
    wrong_count = sum(counts.values())
    if not wrong_count:
        return "Every entry is right."
    breakdown = ", ".join(f"{count:,} {label}" for label, count in counts.items() if count)
    summary = f"Wrong in {wrong_count:,} of {levels.size:,}: {breakdown}."
    return f"{summary} The largest error is {max_error:.3g}." if max_error else summary


def _draw_panel(levels: Array) -> Panel:
    levels = _downsample_rows(levels, MAX_PANEL_ROWS)
    first_column_url = None
    if len(levels) > 1 and levels.shape[1] > MAX_UNSPLIT_COLUMNS:
        first_column_url = _encode_levels(levels[:, :1])
        levels = levels[:, 1:]
    levels = _downsample_rows(levels.T, MAX_PANEL_COLUMNS).T
    row_count, column_count = levels.shape
    return Panel(first_column_url, _encode_levels(levels), row_count, column_count)


def _downsample_rows(levels: Array, max_rows: int) -> Array:
    """Merge adjacent rows down to `max_rows`, keeping the largest magnitude to hide no error."""
    if len(levels) <= max_rows:
        return levels
    group_starts = np.arange(max_rows) * len(levels) // max_rows
    highest = np.maximum.reduceat(levels, group_starts)
    lowest = np.minimum.reduceat(levels, group_starts)
    return np.where(highest >= -lowest, highest, lowest)


def _encode_levels(levels: Array) -> str:
    return _encode_png(levels + _MAX_LEVEL, _HEAT_MAP_PALETTE)


def _encode_png(indices: Array, palette: Sequence[Color]) -> str:
    """Return the `data:` URL of an image whose pixels are `indices` into `palette`."""
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette([*color for color in palette], rawmode="RGBA")
    buffer = io.BytesIO()
    # With a file name, Pillow imports only its PNG plugin. With `format`, it imports five, which
    # takes about 10 ms longer.
    buffer.name = "image.png"
    image.save(buffer)
    return "data:image/png;base64," + b64encode(buffer.getvalue()).decode()
