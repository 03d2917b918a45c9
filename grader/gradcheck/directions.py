"""Seeded random directions, in a uniform and a relative scale."""

import random  # numpy.random takes over 10 ms to import
from collections import deque

import numpy as np

from grader.gradcheck.layout import Vector

# An entry of x below this magnitude counts as zero, because a relative step would underflow.
MIN_RELATIVE_SCALE = 1e-290


class DirectionSampler:
    """Draws random directions that are nonzero in every entry.

    Attributes:
        uniform_scale: perturbs all entries of x by a similar amount.
        relative_scale: perturbs each entry in proportion to its magnitude. Zero entries use the
            geometric mean of the other magnitudes, or `max_zero_scales` where that is less.
        scales: those that a comparison tests, at first both.
    """

    def __init__(self, x: Vector, seed: int, max_zero_scales: Vector | None = None) -> None:
        self._random = random.Random(seed)
        self._previewed_factors: deque[Vector] = deque()
        self.uniform_scale: Vector = np.ones(x.size)
        self.relative_scale: Vector = np.abs(x)
        self.scales = [self.uniform_scale, self.relative_scale]
        is_zero = self.relative_scale < MIN_RELATIVE_SCALE
        if is_zero.any():
            magnitudes = self.relative_scale[~is_zero]
            geometric_mean = np.exp(np.log(magnitudes).mean()) if magnitudes.size else 1.0
            self.relative_scale[is_zero] = geometric_mean
            if max_zero_scales is not None:
                is_limited = is_zero & (max_zero_scales > MIN_RELATIVE_SCALE)
                np.minimum(
                    geometric_mean, max_zero_scales, out=self.relative_scale, where=is_limited
                )

    def draw_direction(self, scale: Vector) -> Vector:
        """Return `scale` times random factors of either sign, with magnitudes from 0.5 to 1.

        With equal magnitudes, the errors of two swapped entries could cancel exactly.
        """
        previewed = self._previewed_factors
        return (previewed.popleft() if previewed else self._draw_factors()) * scale

    def preview_directions(self, scales: list[Vector]) -> list[Vector]:
        """Return what the next calls of `draw_direction` return, if they pass these `scales`."""
        while len(self._previewed_factors) < len(scales):
            self._previewed_factors.append(self._draw_factors())
        return [item * scale for item, scale in zip(self._previewed_factors, scales, strict=False)]

    def _draw_factors(self) -> Vector:
        random_bytes = self._random.randbytes(4 * self.uniform_scale.size)
        uniform = np.frombuffer(random_bytes, "<i4") / 2.0**32
        factors: Vector = uniform + np.copysign(0.5, uniform)
        return factors
