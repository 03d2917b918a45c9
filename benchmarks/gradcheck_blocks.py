"""Measures the gradient checker on arrays whose gradients span twelve orders of magnitude.

    python benchmarks/gradcheck_blocks.py [--trials N] [--seed N]

Each trial checks a correct gradient, then one with a mistake in one array. The exit status is 1 if
a target is missed.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from grader import check_gradient
from grader.arrays import Array

type Arrays = dict[str, Array]

ORDERS_OF_MAGNITUDE = 12
MAX_FALSE_ALARM_RATE = 0.001


class Problem(NamedTuple):
    """A function and its correct gradient at x."""

    f: Callable[[Arrays], Any]
    gradient: Arrays
    x: Arrays


def draw_scales(rng: Generator, count: int) -> Array:
    """Return `count` scales in random order, of which two are twelve orders of magnitude apart."""
    exponents = [0, ORDERS_OF_MAGNITUDE, *rng.uniform(0, ORDERS_OF_MAGNITUDE, count - 2)]
    return 10.0 ** -rng.permutation(exponents)


def make_network(
    rng: Generator, depth: int, weight_scale: float = 0.5, dtype: Any = float
) -> Problem:
    """Return the cross-entropy of a softmax network with tanh or ReLU units."""
    sizes = rng.integers(3, 10, depth + 1)
    X, y = rng.normal(size=(8, sizes[0])).astype(dtype), rng.integers(sizes[-1], size=8)
    uses_relu = rng.integers(2)
    x = {}
    for layer, shape in enumerate(pairwise(sizes)):
        x[f"W{layer}"] = (weight_scale * rng.normal(size=shape)).astype(dtype)
        x[f"b{layer}"] = (0.3 * rng.normal(size=shape[1])).astype(dtype)

    def run_forward(x: Arrays) -> tuple[Any, list[Array], Array]:
        activations = [X]
        for layer in range(depth):
            z = activations[-1] @ x[f"W{layer}"] + x[f"b{layer}"]
            activations.append(np.maximum(z, 0) if uses_relu else np.tanh(z))
        probabilities = np.exp(z) / np.exp(z).sum(axis=1, keepdims=True)
        return -np.log(probabilities[range(8), y]).mean(), activations, probabilities

    _, activations, probabilities = run_forward(x)
    delta, gradient = (probabilities - np.eye(sizes[-1], dtype=dtype)[y]) / 8, {}
    for layer in reversed(range(depth)):
        a = activations[layer]
        gradient[f"W{layer}"], gradient[f"b{layer}"] = a.T @ delta, delta.sum(axis=0)
        delta = delta @ x[f"W{layer}"].T * (a > 0 if uses_relu else 1 - a * a)
    return Problem(lambda x: run_forward(x)[0], gradient, x)


def make_rescaled_network(rng: Generator, dtype: Any = float) -> Problem:
    """Measure each array of a network in its own unit."""
    f, gradient, x = make_network(rng, depth=2, dtype=dtype)
    units = dict(zip(x, map(dtype, 1e6 * draw_scales(rng, len(x))), strict=True))
    return Problem(
        lambda x: f({name: x[name] * units[name] for name in x}),
        {name: gradient[name] * units[name] for name in x},
        {name: x[name] / units[name] for name in x},
    )


def make_weighted_sum(rng: Generator, dtype: Any = float) -> Problem:
    """Give each array its own term, with its own weight."""
    weights = list(map(dtype, draw_scales(rng, rng.integers(2, 6))))
    x = {f"x{i}": rng.normal(size=rng.integers(1, 30)).astype(dtype) for i in range(len(weights))}
    terms = list(zip(weights, x, strict=True))
    return Problem(
        lambda x: sum(weight * (np.sin(x[name]) + x[name] ** 2).sum() for weight, name in terms),
        {name: weight * (np.cos(x[name]) + 2 * x[name]) for weight, name in terms},
        x,
    )


def make_vanishing_network(rng: Generator) -> Problem:
    """Return a deep network whose small weights shrink the gradient from layer to layer."""
    depth = int(rng.integers(4, 9))
    return make_network(rng, depth, 10 ** (-ORDERS_OF_MAGNITUDE / (depth - 1)) / 2)


def make_unscaled_regression(rng: Generator) -> Problem:
    """Return a logistic regression with groups of features in different units."""
    dtype = np.float32 if rng.integers(2) else np.float64
    scales = 1e6 * draw_scales(rng, 3)
    features = {
        f"w{i}": (scale * rng.normal(size=(50, 4))).astype(dtype) for i, scale in enumerate(scales)
    }
    y, size = rng.integers(2, size=50).astype(dtype), rng.choice([0, 0.3])
    x = {name: (size * rng.normal(size=4) / X.std()).astype(dtype) for name, X in features.items()}

    def compute_logits(x: Arrays) -> Array:
        return sum(X @ x[name] for name, X in features.items())

    error = 1 / (1 + np.exp(-compute_logits(x))) - y
    return Problem(
        lambda x: np.mean(np.logaddexp(0, z := compute_logits(x)) - y * z),
        {name: X.T @ error / 50 for name, X in features.items()},
        x,
    )


FAMILIES: dict[str, Callable[[Generator], Problem]] = {
    "arrays in different units": make_rescaled_network,
    "the same in float32": lambda rng: make_rescaled_network(rng, np.float32),
    "weighted terms": make_weighted_sum,
    "the same terms in float32": lambda rng: make_weighted_sum(rng, np.float32),
    "vanishing gradients": make_vanishing_network,
    "unscaled features": make_unscaled_regression,
}


def inject_mistake(rng: Generator, array: Array) -> Array:
    """Return `array` negated, doubled or zeroed, or with errors in one or all of its entries."""
    errors = 10 ** rng.uniform(-6, 0) * np.abs(array).max() * rng.uniform(-1, 1, array.shape)
    is_selected = np.arange(array.size).reshape(array.shape) == rng.integers(array.size)
    variants = [-array, 2 * array, 0 * array, array + errors, array + errors * is_selected]
    return variants[rng.integers(len(variants))].astype(array.dtype)


def run_trial(make_problem: Callable[[Generator], Problem], seed: int) -> Counter[str]:
    """Count the verdict for a correct gradient, and the outcome for one with a mistake.

    "missed" is an error above the resolution of its array that passed, "gross" an error of over a
    fifth of the array's largest entry that passed, and "misattributed" a rejected correct array.
    """
    rng = np.random.default_rng(seed)
    f, gradient, x = make_problem(rng)
    result = check_gradient(f, gradient, x, seed=seed)
    counts = Counter({result.verdict: 1, "evaluations": result.evaluations, "arrays": len(x)})
    name = rng.choice([name for name in x if gradient[name].any()])
    wrong_array = inject_mistake(rng, gradient[name])
    error = np.abs(wrong_array - gradient[name]).max()
    result = check_gradient(f, gradient | {name: wrong_array}, x, seed=seed + 1)
    block = next(block for block in result.blocks if block.name == name)
    counts[f"injected {block.verdict}"] = 1
    counts["missed"] = int(bool(block) and error > block.resolution)
    counts["gross"] = int(bool(block) and error > np.abs(gradient[name]).max() / 5)
    counts["misattributed"] = any(
        other.verdict == "wrong" for other in result.blocks if other is not block
    )
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=200, help="problems per family")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.trials)
    print("| Family | False alarms | Unsure | Mean evaluations | Mistake: wrong | unsure | right |")
    print("|---|---|---|---|---|---|---|")
    totals: Counter[str] = Counter()
    for name, make_problem in FAMILIES.items():
        counts = sum((run_trial(make_problem, seed) for seed in seeds), Counter[str]())
        totals += counts
        print(
            f"| {name} | {counts['wrong']} | {counts['unsure'] / len(seeds):.1%} "
            f"| {counts['evaluations'] / len(seeds):.0f} | {counts['injected wrong']} "
            f"| {counts['injected unsure']} | {counts['injected right']} |"
        )
    trial_count = len(seeds) * len(FAMILIES)
    print(
        f"\nFalse alarms: {totals['wrong']} of {trial_count}. Mistakes that passed above the "
        f"resolution: {totals['missed']}; above a fifth of their array: {totals['gross']}. "
        f"Correct arrays called wrong beside a mistake: {totals['misattributed']}."
    )
    return int(totals["wrong"] > MAX_FALSE_ALARM_RATE * trial_count or totals["missed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
