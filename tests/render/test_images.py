"""Grayscale images and heat maps, checked on the pixels of the decoded PNG."""

import base64
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from grader.render.images import draw_heat_map, encode_image
from grader.report import ErrorMap

RED, BLUE, ALPHA = 0, 2, 3


def decode_image(url):
    """Return the RGBA pixels of a `data:` URL."""
    png = base64.b64decode(url.removeprefix("data:image/png;base64,"))
    return np.asarray(Image.open(io.BytesIO(png), formats=["PNG"]).convert("RGBA"))


def find_visible_pixels(panel):
    urls = filter(None, (panel.first_column_url, panel.image_url))
    return np.hstack([decode_image(url)[..., ALPHA] > 0 for url in urls])


def draw_errors(errors):
    """Return the heat map of a gradient that differs by `errors` from an array of ones."""
    expected = np.ones_like(errors)
    return draw_heat_map(ErrorMap("W", "gradient", "a probe", expected + errors, expected, 1e-4))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.data(), array_shapes(max_dims=2, max_side=30) | st.just((3, 70)))
def test_heat_map_marks_exactly_the_wrong_entries(data, shape):
    elements = st.sampled_from([0, 0, 0.01, -3, 1e308, np.nan, np.inf, -np.inf])
    errors = data.draw(arrays(float, shape, elements=elements))
    heat_map = draw_errors(errors)
    assert np.array_equal(find_visible_pixels(heat_map.error), np.atleast_2d(errors != 0))
    assert ("not finite" in heat_map.summary) == (not np.isfinite(errors).all())


def test_hue_shows_the_sign_and_opacity_the_square_root_of_the_magnitude():
    (pixels,) = decode_image(draw_errors(np.array([[16.0, 4, 1, -1, -16]])).error.image_url)
    assert list(pixels[:, RED] > pixels[:, BLUE]) == [True, True, True, False, False]
    assert list(pixels[:, ALPHA]) == [255, 125, 70, 70, 255]


@pytest.mark.parametrize(("error", "direction"), [(-6, "low"), (6, "high")])
def test_downsampling_keeps_a_single_wrong_entry(error, direction):
    errors = np.zeros((300, 1000))
    errors[-1, -1] = error
    heat_map = draw_errors(errors)
    is_visible = find_visible_pixels(heat_map.error)
    assert is_visible.sum() == is_visible[-1, -1] == 1
    assert is_visible.size < 15_000
    summary = f"Wrong in 1 of 300,000: 1 too {direction}. The largest error is 6."
    assert heat_map.summary == summary


@pytest.mark.parametrize(
    ("shape", "is_split"), [((25, 401), True), ((10, 26), False), ((1, 401), False)]
)
def test_only_a_wide_matrix_has_a_separate_first_column(shape, is_split):
    assert bool(draw_errors(np.ones(shape)).error.first_column_url) == is_split


def test_correct_matrix_has_no_comparison_panels():
    heat_map = draw_errors(np.zeros((2, 3)))
    assert heat_map.summary == "Every entry is right."
    assert heat_map.actual is heat_map.expected is None


def test_grayscale_image_ranges_from_black_at_low_to_white_at_high():
    url = encode_image(np.array([[-9, -1, 0.2], [1, 9, np.nan]]), low=-1, high=1)
    assert np.allclose(decode_image(url)[..., RED] / 255, [[0, 0, 0.6], [1, 1, 0]])
