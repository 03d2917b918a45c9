"""The classifier's probes, on which every mistake exceeds the tolerance and rounding does not.

That takes few examples, large biases, no saturated unit, layer sizes that differ from each other
and from m, and a lambda that is not an integer.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from grader.arrays import Array, Inputs
from grader.assignments.course_files import find_course_weights, load_dataset
from grader.assignments.digits import COURSE_SIZES, Digits, freeze_digits
from grader.assignments.network import format_layer_sizes, get_layer_sizes
from grader.spec import Draw, FallbackProbe, Probe

# With 5,000 examples, omitting one changes the cost by 6e-5, and float32 rounding by 3e-7.
FULL_SIZE_TOLERANCE = 2e-5
# For probes that can only add a warning; see `draw_warning_probe`.
WARNING_TOLERANCE, WARNING_WEIGHT_SCALE = 1e-2, 0.3
LARGE_GRADIENT_FACTOR = 1e5  # gives entries near 1,000, above any usual clipping limit
FALLBACK_EXAMPLE_COUNT, COURSE_EXAMPLE_COUNT = 13, 5000
SMALL_LAMBDA_RANGE, LARGE_LAMBDA_RANGE = (0.55, 0.85), (2.1, 2.9)
# The penalty is divided by m, so with 5,000 examples a large lambda has to be larger still.
FULL_SIZE_LAMBDA_FACTOR = 150
CENTRE_PIXEL_INDEX = 210
# The literals in a line that hard-codes the example count or a layer size. 10 ** -5 is neither.
EXAMPLE_COUNT_PATTERN = r"\b(?:5000|4999|500)\b"
LAYER_SIZE_PATTERN = r"\b(?:40[01]|2[56]|1[01]|10025)\b(?! *(?:\*\*|\^))"


def draw_small_probe(
    draw: Draw,
    sizes: Sequence[int],
    m: int,
    is_penalised: bool,
    *,
    class_count: int | None = None,
    fallback: FallbackProbe | None = None,
    has_small_lambda: bool = False,
) -> Probe:
    """Return a network of these layer `sizes` with `m` examples.

    Lambda is drawn even if it is unused, so that `is_penalised` changes no other input.
    """
    thetas = _draw_weights(draw, sizes)
    X = draw.uniform(-1, 1, (m, sizes[0]))
    y = draw.labels(class_count or max(sizes[-1], 2), m)
    lambda_range = SMALL_LAMBDA_RANGE if has_small_lambda else LARGE_LAMBDA_RANGE
    lambda_ = round(float(draw.uniform(*lambda_range)), 2)
    return _build_probe(thetas, X, y, lambda_ if is_penalised else 0.0, fallback)


def draw_warning_probe(
    draw: Draw,
    sizes: Sequence[int],
    m: int,
    is_penalised: bool,
    fallback: FallbackProbe,
    class_count: int | None = None,
) -> Probe:
    """Return a probe for the one assumption that `fallback` warns of.

    Its values are smaller than those of the other probes, and its tolerance is wide, so that
    clipping or rounding cannot fail it and get that warning.
    """
    probe = draw_small_probe(
        draw,
        sizes,
        m,
        is_penalised,
        class_count=class_count,
        fallback=fallback,
        has_small_lambda=True,
    )
    for theta in probe.inputs["thetas"]:
        theta *= WARNING_WEIGHT_SCALE
    probe.tolerance = WARNING_TOLERANCE
    return probe


def draw_edge_probe(draw: Draw, base_probe: Probe, is_penalised: bool) -> Probe:
    """Return one probe with few examples, a large gradient and uint8 labels.

    Correct code needs only this call. Each fallback drops one of the three, and the last is
    `base_probe`, so the first that is passed identifies the warning.
    """
    sizes = get_layer_sizes(base_probe.inputs["thetas"])
    m = sizes[-1]  # the fewest examples that include every class
    size_fallback = build_example_count_fallback(base_probe, sizes, m)
    few_examples = draw_warning_probe(draw, sizes, m, is_penalised, size_fallback)

    def derive_probe(source: Probe, label: str, changes: Inputs, fallback: FallbackProbe) -> Probe:
        inputs, label = {**source.inputs, **changes}, f"{source.label}, {label}"
        return Probe(inputs, label, tolerance=WARNING_TOLERANCE, fallback=fallback)

    # The first layer's weights shrink as X grows, so no unit saturates.
    first_theta, *other_thetas = few_examples.inputs["thetas"]
    first_theta = np.hstack([first_theta[:, :1], first_theta[:, 1:] / LARGE_GRADIENT_FACTOR])
    large_gradient = derive_probe(
        few_examples,
        "a large gradient",
        {
            "thetas": [first_theta, *other_thetas],
            "X": few_examples.inputs["X"] * LARGE_GRADIENT_FACTOR,
        },
        FallbackProbe(
            lambda: few_examples,
            code="needs-small-values",
            message="is right on small gradients, but not where large inputs make them large.",
            line_pattern=r"(?i)^(?=.*grad).*\b(?:clip|min|max)(?:imum)? *\(",
            hint="Return the gradient as it is. Clipping or rescaling belongs in the optimiser.",
            is_traced=True,
        ),
    )
    return derive_probe(
        large_gradient,
        "uint8 labels",
        {"y": few_examples.inputs["y"].astype(np.uint8)},
        FallbackProbe(
            lambda: large_gradient,
            code="dtype-dependent",
            message="is right when y is int64, but not when it is uint8, as in the course's data.",
            hint="Unsigned integers wrap around: -1 becomes 255. Make the targets floats.",
            is_traced=True,
        ),
    )


def build_example_count_fallback(base_probe: Probe, sizes: Sequence[int], m: int) -> FallbackProbe:
    """Return the fallback of a probe whose `m` is no greater than one of its layer `sizes`."""
    return FallbackProbe(
        lambda: base_probe,
        code="size-dependent",
        message=f"is right with more examples than units in a layer, but not on a"
        f" {format_layer_sizes(sizes)} network with {m} examples.",
        hint="Check that no size is taken from the wrong axis, or guessed by comparing shapes.",
        is_traced=True,
    )


def _draw_weights(draw: Draw, sizes: Sequence[int]) -> list[Array]:
    thetas = []
    for input_count, output_count in pairwise(sizes):
        scale = 2 / input_count**0.5  # keeps each z within about ±4
        weights = draw.signed(scale / 2, 3 * scale / 2, (output_count, input_count))
        biases = draw.signed(0.8, 1.6, (output_count, 1))
        thetas.append(np.hstack([biases, weights]))
    return thetas


def _build_probe(
    thetas: list[Array], X: Array, y: Array, lambda_: float, fallback: FallbackProbe | None = None
) -> Probe:
    sizes = format_layer_sizes(get_layer_sizes(thetas))
    label = f"a {sizes} network with {len(X)} examples, λ = {lambda_:g}"
    return Probe({"thetas": thetas, "X": X, "y": y, "lambda_": lambda_}, label, fallback=fallback)


def get_digits_probe(draw: Draw, is_penalised: bool) -> Probe:
    """Return the 5,000 digits with trained weights, unless the learner has other sizes."""
    if draw.own_sizes:
        probe = _draw_full_size_probe(draw, Draw(draw.seed + 1), is_penalised, True)
        probe.is_reported = True
        return probe
    course_weights = draw.look_up_file(find_course_weights)
    return _build_digits_probe(draw.fixtures, course_weights, is_penalised)


@lru_cache(8)  # submissions share one probe, so a batch computes its expected values once
def _build_digits_probe(
    fixtures: Path | None, course_weights: bytes | None, is_penalised: bool
) -> Probe:
    X, y, thetas, note = load_dataset(fixtures, course_weights)
    lambda_ = 1.0 if is_penalised else 0.0
    inputs = {"thetas": thetas, "X": X, "y": y, "lambda_": lambda_}
    return Probe(inputs, f"the {len(X):,} digits, λ = {lambda_:g}", is_reported=True, note=note)


def build_course_size_fallback(
    draw: Draw, is_penalised: bool, has_small_lambda: bool = False
) -> FallbackProbe:
    """Return a fallback with the course's layer sizes, whose own fallback has 5,000 examples."""

    sizes, example_count = _get_full_sizes(draw)
    owner = "your call's" if draw.own_sizes else "the course's"

    @cache
    def draw_full_size() -> Probe:
        return _draw_full_size_probe(draw, Draw(draw.seed), is_penalised, has_small_lambda)

    full_size_fallback = FallbackProbe(
        draw_full_size,
        code="hardcoded-size",
        message=f"is right only with exactly {owner} {example_count:,} examples.",
        line_pattern=rf"\b{example_count}\b|{EXAMPLE_COUNT_PATTERN}",
        precheck_probe=get_digits_probe(draw, is_penalised),
    )

    @cache
    def draw_few_examples() -> Probe:
        return draw_small_probe(
            Draw(draw.seed),
            sizes,
            FALLBACK_EXAMPLE_COUNT,
            is_penalised,
            fallback=full_size_fallback,
            has_small_lambda=has_small_lambda,
        )

    return FallbackProbe(
        draw_few_examples,
        code="hardcoded-size",
        message=f"is right only with {owner} layer sizes: {sizes[0]}, {sizes[1]} and {sizes[2]}.",
        line_pattern=rf"\b{sizes[1]}\b|{LAYER_SIZE_PATTERN}",
    )


def _get_full_sizes(draw: Draw) -> tuple[Sequence[int], int]:
    """Return the layer sizes and the example count that code may have hard-coded."""
    if not draw.own_sizes:
        return COURSE_SIZES, COURSE_EXAMPLE_COUNT
    hidden_count, example_count = draw.own_sizes
    return (COURSE_SIZES[0], hidden_count, COURSE_SIZES[2]), example_count


def _draw_full_size_probe(
    settings: Draw, draw: Draw, is_penalised: bool, has_small_lambda: bool
) -> Probe:
    """`settings` gives the data and the sizes, and `draw` the random numbers."""
    sizes, example_count = _get_full_sizes(settings)
    X, y = _fill_blank_pixels(settings.fixtures)
    if example_count < len(X):
        indices = np.linspace(0, len(X) - 1, example_count).astype(int)  # of every class
        X, y = freeze_digits(X[indices], y[indices])
    thetas = _draw_weights(draw, sizes)
    # The first and last examples get outlying costs, so that omitting either changes the mean.
    thetas[1][:, 1:] /= 4
    thetas[1][y[[0, -1]], 0] = -4, 4
    if has_small_lambda:
        lambda_ = float(draw.uniform(*SMALL_LAMBDA_RANGE))
    else:
        lambda_ = float(FULL_SIZE_LAMBDA_FACTOR * draw.uniform(*LARGE_LAMBDA_RANGE))
    probe = _build_probe(thetas, X, y, round(lambda_, 2) if is_penalised else 0.0)
    probe.tolerance = FULL_SIZE_TOLERANCE
    return probe


@lru_cache(2)
def _fill_blank_pixels(fixtures: Path | None) -> Digits:
    """Return the digits without zero pixels, which would hide a mistake in their weights."""
    X, y, *_ = load_dataset(fixtures, None)
    filled = np.roll(X, CENTRE_PIXEL_INDEX, axis=1)
    filled += X
    filled += 0.1
    return freeze_digits(filled, y)
