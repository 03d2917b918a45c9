"""Compares the gradient checker with SciPy's check_grad and the course's coordinate-wise method.

    python benchmarks/gradcheck.py [digits] [hard] [million] [overhead] [--trials N] [--seed N]

Each section prints Markdown. The exit status is 1 if a section misses its target.
"""

import argparse
import sys
import time
import tracemalloc
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
lazy from scipy.optimize import check_grad

from grader import GradientCheck, check_gradient
from grader.arrays import Array, roll, unroll
from grader.assignments.digits import WEIGHT_SHAPES, load_bundled_digits, load_bundled_weights
from grader.assignments.network import Network

type Function = Callable[[Array], Any]
type ProblemFactory = Callable[[Generator], Problem]
type Baseline = Callable[[Function, Array, Array], float]  # returns a relative difference

# A baseline rejects a gradient from this relative difference on. The course's limit, 1e-9, rejects
# most correct gradients, and SciPy defines no limit.
BASELINE_TOLERANCE = 1e-4
BASELINE_TRIAL_COUNT = 100
COURSE_STEP = 1e-4
DIGIT_COUNT = 5000
DIGIT_SEED_COUNT = 10
DIGIT_GRADIENT_ERROR = 1e-9

# The targets.
MAX_FALSE_POSITIVE_RATE = 0.001
MAX_EVALUATIONS_TO_VERIFY = 40
MAX_EVALUATIONS_PER_BLOCK = 3  # beyond the first
MAX_EVALUATIONS_TO_LOCATE = 60
MAX_MEMORY_GROWTH = 1.5  # of the peak bytes per parameter, from 10⁴ to 10⁶ parameters


class Problem(NamedTuple):
    """A function and its correct gradient at x."""

    f: Function
    gradient: Array
    x: Array


def build_problem(evaluate: Callable[[Array], tuple[float, Array]], x: Array) -> Problem:
    """Return the problem at `x` for a function that returns (value, gradient)."""
    return Problem(lambda x: evaluate(x)[0], evaluate(x)[1], x)


def make_classifier(
    rng: Generator, use_relu: bool = False, dtype: Any = float, log_guard: float = 0.0
) -> Problem:
    """Return a random two-layer classifier with L2 regularization, computed in `dtype`."""
    input_count, hidden_count, class_count = rng.integers(2, 9, 3).tolist()
    m = rng.integers(5, 60)
    X = rng.normal(size=(m, input_count)).astype(dtype)
    Y = np.eye(class_count, dtype=dtype)[rng.integers(class_count, size=m)]

    def evaluate(x: Array) -> tuple[float, Array]:
        x = x.astype(dtype)
        W1, W2 = roll(x, [(input_count, hidden_count), (hidden_count, class_count)])
        z = X @ W1
        a = np.maximum(z, 0) if use_relu else np.tanh(z)
        p = 1 / (1 + np.exp(-a @ W2))
        loss = -(Y * np.log(p + log_guard) + (1 - Y) * np.log(1 - p + log_guard)).sum()
        delta = (p - Y) @ W2.T * (z > 0 if use_relu else 1 - a * a)
        gradient = unroll([X.T @ delta, a.T @ (p - Y)])
        return float(loss + x @ x / 2) / m, (gradient + x).astype(float) / m

    parameter_count = (input_count + class_count) * hidden_count
    return build_problem(evaluate, rng.normal(size=parameter_count) * 0.5)


def make_float32_classifier(rng: Generator) -> Problem:
    """Use float32 inside f, in x as well, or in one term of a float64 sum."""
    f, gradient, x = make_classifier(rng, dtype=np.float32)
    variants = [
        Problem(f, gradient, x),
        Problem(f, gradient.astype(np.float32), x.astype(np.float32)),
        Problem(lambda x: f(x) + 0.05 * (x @ x), gradient + 0.1 * x, x),
    ]
    return variants[int(rng.integers(len(variants)))]


def make_badly_scaled_classifier(rng: Generator) -> Problem:
    f, gradient, x = make_classifier(rng)
    x_scales = 10 ** rng.uniform(-6, 6, x.size)
    f_scale = 10 ** rng.uniform(-12, 12)
    return Problem(lambda x: f_scale * f(x / x_scales), f_scale * gradient / x_scales, x * x_scales)


def make_offset_classifier(rng: Generator) -> Problem:
    """Add a large constant to f, and subtract it again in half of the problems."""
    f, gradient, x = make_classifier(rng)
    offset = 10 ** rng.uniform(4, 10)
    subtracted_offset = offset * rng.integers(2)
    return Problem(lambda x: f(x) + offset - subtracted_offset, gradient, x)


def make_noisy_classifier(rng: Generator) -> Problem:
    """Round f to 5 to 12 decimals, or add random noise of that size on each call."""
    f, gradient, x = make_classifier(rng)
    decimal_count = int(rng.integers(5, 13))
    if rng.integers(2):
        return Problem(lambda x: round(f(x), decimal_count), gradient, x)
    return Problem(lambda x: f(x) + rng.normal() * 10.0**-decimal_count, gradient, x)


def make_domain_boundary_problem(rng: Generator) -> Problem:
    """Return a function of probabilities, two of which are 1e-10 to 1e-2 away from 0 or 1."""
    x = rng.uniform(0.1, 0.9, rng.integers(2, 40))
    x[:2] = abs(rng.integers(2, size=2) - 10 ** rng.uniform(-10, -2, 2))
    a, b = rng.uniform(0.5, 2, (2, x.size))
    return Problem(lambda x: a @ np.log(x) + b @ np.sqrt(1 - x), a / x - b / np.sqrt(1 - x) / 2, x)


def make_l1_factorization(rng: Generator) -> Problem:
    """Return the mean absolute error of a low-rank fit, in float32 in half of the problems."""
    dtype = np.float64 if rng.integers(2) else np.float32
    row_count, rank = rng.integers(3, 15), rng.integers(1, 4)
    target = rng.normal(size=(row_count, row_count)).astype(dtype)
    x = rng.normal(size=(row_count, rank))
    signs = np.sign(x @ x.T - target)

    def f(x: Array) -> float:
        factor = x.reshape(row_count, rank).astype(dtype)
        return float(abs(factor @ factor.T - target).mean())

    return Problem(f, ((signs + signs.T) @ x).ravel() / target.size, x.ravel())


def make_lennard_jones_energy(rng: Generator) -> Problem:
    """Return the potential energy of randomly placed atoms, in metres and joules."""
    positions = rng.uniform(0, 1e-9, (rng.integers(2, 12), 3))

    def evaluate(x: Array) -> tuple[float, Array]:
        displacements = x.reshape(-1, 1, 3) - x.reshape(1, -1, 3)
        squared_distances = (displacements**2).sum(axis=2)
        np.fill_diagonal(squared_distances, np.inf)  # an atom does not interact with itself
        attraction = (3.4e-10**2 / squared_distances) ** 3
        coefficients = 12 * (attraction - 2 * attraction**2) / squared_distances
        gradient = (coefficients[:, :, None] * displacements).sum(axis=1).ravel()
        return 1e-21 * (attraction**2 - attraction).sum(), 1e-21 * gradient

    return build_problem(evaluate, positions.ravel())


def make_gaussian_process(rng: Generator) -> Problem:
    """Return a marginal likelihood, whose ill-conditioned kernel matrix amplifies rounding."""
    times = rng.uniform(0, 5, rng.integers(5, 30))
    squared_distances, y = np.subtract.outer(times, times) ** 2, np.sin(times)

    def evaluate(x: Array) -> tuple[float, Array]:
        correlation, identity = np.exp(-x[1] * squared_distances), np.eye(times.size)
        kernel = x[0] * correlation + x[2] * identity
        alpha = np.linalg.solve(kernel, y)
        value = y @ alpha + 2 * np.log(np.linalg.cholesky(kernel).diagonal()).sum()
        kernel_gradient = np.linalg.inv(kernel) - np.outer(alpha, alpha)
        kernel_partials = (correlation, -x[0] * squared_distances * correlation, identity)
        return value, np.array([(kernel_gradient * partial).sum() for partial in kernel_partials])

    return build_problem(evaluate, 10 ** rng.uniform([-1, -1, -8], [1, 1, -1]))


def make_logistic_map(rng: Generator) -> Problem:
    """Return the sum of up to 40 iterates of the logistic map, which is chaotic at high rates."""
    rate, iteration_count = rng.uniform(2.5, 4), rng.integers(3, 40)

    def evaluate(x: Array) -> tuple[float, Array]:
        total, sensitivity, gradient = 0.0, np.ones(x.size), np.zeros(x.size)
        for _ in range(iteration_count):
            sensitivity = rate * (1 - 2 * x) * sensitivity
            x = rate * x * (1 - x)
            total += x.sum()
            gradient += sensitivity
        return total, gradient

    return build_problem(evaluate, rng.uniform(0.05, 0.95, rng.integers(1, 8)))


def make_poisson_regression(rng: Generator) -> Problem:
    """Return a Poisson regression on features whose scales differ by up to a million."""
    feature_scales = 10 ** rng.uniform(-3, 3, rng.integers(1, 30))
    X = rng.normal(size=(200, feature_scales.size)) * feature_scales
    y = rng.poisson(50, 200)
    x = rng.normal(size=feature_scales.size) / feature_scales * rng.choice([0, 1e-3, 0.5])
    return Problem(lambda x: np.exp(X @ x).sum() - y @ X @ x, X.T @ (np.exp(X @ x) - y), x)


def make_digit_network(x: Array, example_count: int) -> Problem:
    """Return the cost of the course's 400-25-10 network with λ = 1, on evenly spaced digits."""
    network = Network()
    X, y = (array[:: DIGIT_COUNT // example_count] for array in load_bundled_digits())
    Y = network.encode_targets(y, 10)

    def compute_cost(x: Array) -> float:
        thetas = roll(x, WEIGHT_SHAPES)
        outputs = network.forward(thetas, X)[1][3]
        penalty = sum(network.compute_penalty(0, theta, 1.0, len(X)) for theta in thetas)
        return float(network.average_losses(network.compute_losses(outputs, Y)) + penalty)

    gradients = network.evaluate(roll(x, WEIGHT_SHAPES), X, Y, 1.0).gradient
    return Problem(compute_cost, unroll(list(gradients.values())), x)


def make_sine_sum(size: int) -> Problem:
    x = np.random.default_rng(0).normal(size=size)
    return Problem(lambda x: np.sin(x).sum(), np.cos(x), x)


TUNING_FAMILIES: dict[str, ProblemFactory] = {
    "smooth": make_classifier,
    "ReLU": lambda rng: make_classifier(rng, use_relu=True),
    "float32": make_float32_classifier,
    "bad scaling": make_badly_scaled_classifier,
    "large offset": make_offset_classifier,
    "noise": make_noisy_classifier,
    "domain boundary": make_domain_boundary_problem,
    "1e-7 in the log": lambda rng: make_classifier(rng, log_guard=1e-7),
}
# No threshold of the checker was tuned on these.
HELD_OUT_FAMILIES: dict[str, ProblemFactory] = {
    "L1 factorization": make_l1_factorization,
    "Lennard-Jones": make_lennard_jones_energy,
    "Gaussian process": make_gaussian_process,
    "logistic map": make_logistic_map,
    "Poisson regression": make_poisson_regression,
}
FAMILIES = TUNING_FAMILIES | HELD_OUT_FAMILIES


def inject_errors(rng: Generator, gradient: Array, max_error: float) -> Array:
    """Return a copy of `gradient` with errors of up to `max_error` in 1, 2, 5 or all entries."""
    error_counts = [1, 1, 2, 5, gradient.size]
    error_count = min(gradient.size, error_counts[rng.integers(len(error_counts))])
    # Two errors are equal and opposite, so that they are likely to cancel.
    errors = rng.uniform(-1, 1, error_count) if error_count > 2 else np.array([1, -1])[:error_count]
    indices = rng.choice(gradient.size, error_count, replace=False)
    wrong_gradient = gradient.astype(float)
    wrong_gradient[indices] += errors * max_error / abs(errors).max()
    return wrong_gradient


def run_trial(make_problem: ProblemFactory, seed: int) -> Counter[str]:
    """Check a correct gradient, then one with errors of 1 to 1,000 times the resolution.

    The counter has both verdicts (the second as "injected <verdict>"), the first check's
    "evaluations", "missed" for an error above the resolution that passed, and "mislocated" for a
    correct entry that was reported as wrong.
    """
    rng = np.random.default_rng(seed)
    f, gradient, x = make_problem(rng)
    result = check_gradient(f, gradient, x, seed=seed)
    counts = Counter({result.verdict: 1, "evaluations": result.evaluations})
    if result.verdict == "right":
        wrong_gradient = inject_errors(rng, gradient, result.resolution * 10 ** rng.uniform(0, 3))
        errors = abs(wrong_gradient - gradient)
        result = check_gradient(f, wrong_gradient, x, seed=seed + 1)
        counts[f"injected {result.verdict}"] = 1
        counts["missed"] = int(result.verdict == "right" and errors.max() > result.resolution)
        counts["mislocated"] = int(result.index is not None and errors[result.index] == 0)
    return counts


def compute_course_difference(f: Function, gradient: Array, x: Array) -> float:
    estimate = np.empty(x.size)
    for index in range(x.size):
        step = np.zeros_like(x)
        step[index] = COURSE_STEP
        estimate[index] = (f(x + step) - f(x - step)) / (2 * COURSE_STEP)
    return float(np.linalg.norm(estimate - gradient) / np.linalg.norm(estimate + gradient))


def compute_scipy_difference(f: Function, gradient: Array, x: Array) -> float:
    return float(check_grad(f, lambda x: gradient, x) / np.linalg.norm(gradient))


BASELINES: dict[str, Baseline] = {
    "course": compute_course_difference,
    "SciPy": compute_scipy_difference,
}


def is_rejected_by(baseline: Baseline, problem: Problem) -> bool:
    try:
        with np.errstate(all="ignore"):
            return not baseline(*problem) < BASELINE_TOLERANCE  # a NaN rejects too
    except np.linalg.LinAlgError:  # the baseline's fixed step left f's domain
        return True


def benchmark_families(options: argparse.Namespace) -> bool:
    """Print the error rates in each family, and return whether they meet the targets."""
    seeds = range(options.seed, options.seed + options.trials)
    baseline_seeds = seeds[:BASELINE_TRIAL_COUNT]
    print(f"{len(seeds)} correct gradients per family; {len(baseline_seeds)} for the baselines.\n")
    print("| Family | False positives | Unsure | Mean evaluations | Course | SciPy |")
    print("|---|---|---|---|---|---|")
    totals: Counter[str] = Counter()
    for name, make_problem in FAMILIES.items():
        counts = sum((run_trial(make_problem, seed) for seed in seeds), Counter[str]())
        totals += counts
        problems = [make_problem(np.random.default_rng(seed)) for seed in baseline_seeds]
        course_rate, scipy_rate = (
            np.mean([is_rejected_by(baseline, problem) for problem in problems])
            for baseline in BASELINES.values()
        )
        print(
            f"| {name} | {counts['wrong']} | {counts['unsure'] / len(seeds):.1%} "
            f"| {counts['evaluations'] / len(seeds):.0f} | {course_rate:.0%} | {scipy_rate:.0%} |"
        )
    trial_count = len(seeds) * len(FAMILIES)
    false_positive_rate = totals["wrong"] / trial_count
    print(
        f"\nCorrect gradients: {trial_count}; "
        f"false positives {totals['wrong']} ({false_positive_rate:.3%}), "
        f"unsure {totals['unsure']} ({totals['unsure'] / trial_count:.1%}).\n"
        f"Injected errors: {totals['right']}; "
        f"wrong {totals['injected wrong']} (a correct entry reported in {totals['mislocated']}), "
        f"unsure {totals['injected unsure']}, "
        f"right {totals['injected right']} (above the reported resolution: {totals['missed']})."
    )
    return false_positive_rate <= MAX_FALSE_POSITIVE_RATE and totals["missed"] == 0


def benchmark_digit_network(options: argparse.Namespace) -> bool:
    """Print the cost of verifying and of locating, and return whether it meets the targets."""
    print("| Weights | Gradient | Expected results | Maximum evaluations | Worst resolution |")
    print("|---|---|---|---|---|")
    trained_weights = unroll(load_bundled_weights())
    meets_targets = True
    for weights_name in ("random", "trained"):
        verify_results, locate_results = [], []
        verified_count = located_count = 0
        for seed in range(options.seed, options.seed + DIGIT_SEED_COUNT):
            rng = np.random.default_rng(seed)
            x = trained_weights
            if weights_name == "random":
                x = rng.uniform(-0.12, 0.12, trained_weights.size)
            f, gradient, x = make_digit_network(x, DIGIT_COUNT)
            verify_results.append(check_gradient(f, gradient, x, seed=seed))
            verified_count += verify_results[-1].verdict == "right"
            wrong_index = int(rng.integers(x.size))
            gradient[wrong_index] += DIGIT_GRADIENT_ERROR
            locate_results.append(check_gradient(f, gradient, x, seed=seed))
            located_count += locate_results[-1].index == wrong_index
        print_digit_row(weights_name, "correct", verified_count, verify_results)
        print_digit_row(weights_name, "off by 1e-9", located_count, locate_results)
        meets_targets &= (
            verified_count == located_count == DIGIT_SEED_COUNT
            and all(result.evaluations <= MAX_EVALUATIONS_TO_VERIFY for result in verify_results)
            and all(result.evaluations <= MAX_EVALUATIONS_TO_LOCATE for result in locate_results)
        )
    meets_targets &= benchmark_digit_blocks(trained_weights, options.seed)
    print_digit_baselines(trained_weights)
    return meets_targets


def benchmark_digit_blocks(x: Array, first_seed: int) -> bool:
    """Verify the same entries as several arrays, and return whether the cost meets the target."""
    f, gradient, x = make_digit_network(x, DIGIT_COUNT)
    meets_target = True
    row_shapes = [(columns,) for rows, columns in WEIGHT_SHAPES for _ in range(rows)]
    for shapes in (WEIGHT_SHAPES, row_shapes):
        results = [
            check_gradient(
                lambda x: f(unroll(x)), roll(gradient, shapes), roll(x, shapes), seed=seed
            )
            for seed in range(first_seed, first_seed + DIGIT_SEED_COUNT)
        ]
        print_digit_row(
            f"trained, in {len(shapes)} arrays", "correct", sum(map(bool, results)), results
        )
        limit = MAX_EVALUATIONS_TO_VERIFY + MAX_EVALUATIONS_PER_BLOCK * (len(shapes) - 1)
        meets_target &= all(result and result.evaluations <= limit for result in results)
    return meets_target


def print_digit_row(
    weights_name: str, gradient_name: str, success_count: int, results: list[GradientCheck]
) -> None:
    print(
        f"| {weights_name} | {gradient_name} | {success_count} of {len(results)} "
        f"| {max(result.evaluations for result in results)} "
        f"| {max(result.resolution for result in results):.1e} |"
    )


def print_digit_baselines(x: Array) -> None:
    """Run the baselines on only 50 digits, because they evaluate f over 10,000 times."""
    f, gradient, x = make_digit_network(x, 50)
    wrong_gradient = gradient.copy()
    wrong_gradient[x.size // 3] += DIGIT_GRADIENT_ERROR
    evaluation_count = 0

    def evaluate_and_count(x: Array) -> float:
        nonlocal evaluation_count
        evaluation_count += 1
        return float(f(x))

    print("\n| Baseline | Evaluations | Relative difference: correct | off by 1e-9 |")
    print("|---|---|---|---|")
    for name, baseline in BASELINES.items():
        evaluation_count = 0
        correct_difference = baseline(evaluate_and_count, gradient, x)
        wrong_difference = baseline(f, wrong_gradient, x)
        print(
            f"| {name} | {evaluation_count:,} | {correct_difference:.2e} | {wrong_difference:.2e} |"
        )


def benchmark_scaling(options: argparse.Namespace) -> bool:
    """Print time and memory for up to 10⁶ parameters, and return whether memory is linear."""
    print("| Parameters | Gradient | Verdict | Evaluations | Seconds | Peak bytes per parameter |")
    print("|---|---|---|---|---|---|")
    sizes = (10**4, 10**5, 10**6)
    peaks_by_size = dict.fromkeys(sizes, 0.0)
    has_expected_results = True
    for size in sizes:
        f, correct_gradient, x = make_sine_sum(size)
        wrong_gradient = correct_gradient.copy()
        wrong_gradient[size // 3] += 1e-4
        for name, gradient, expected_index in (
            ("correct", correct_gradient, None),
            ("one wrong entry", wrong_gradient, size // 3),
        ):
            tracemalloc.start()
            start_time = time.perf_counter()
            result = check_gradient(f, gradient, x, seed=options.seed)
            elapsed_seconds = time.perf_counter() - start_time
            bytes_per_parameter = tracemalloc.get_traced_memory()[1] / size
            tracemalloc.stop()
            peaks_by_size[size] = max(peaks_by_size[size], bytes_per_parameter)
            has_expected_results &= result.index == expected_index and result.verdict != "unsure"
            print(
                f"| {size:,} | {name} | {result.verdict} | {result.evaluations} "
                f"| {elapsed_seconds:.2f} | {bytes_per_parameter:.0f} |"
            )
    memory_growth = peaks_by_size[sizes[-1]] / peaks_by_size[sizes[0]]
    return has_expected_results and memory_growth <= MAX_MEMORY_GROWTH


def benchmark_overhead(options: argparse.Namespace) -> bool:
    """Print the CPU time of a check with a cheap f. This section has no target."""
    f, correct_gradient, x = make_sine_sum(43)
    for name, gradient in (("correct", correct_gradient), ("wrong", 2 * correct_gradient)):
        durations = []
        for seed in range(options.seed, options.seed + 200):
            start_time = time.process_time()
            check_gradient(f, gradient, x, seed=seed)
            durations.append(time.process_time() - start_time)
        milliseconds = 1000 * np.median(durations)
        print(f"43 parameters, a {name} gradient: median {milliseconds:.2f} ms of CPU time.")
    return True


SECTIONS = {
    "digits": benchmark_digit_network,
    "hard": benchmark_families,
    "million": benchmark_scaling,
    "overhead": benchmark_overhead,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", choices=SECTIONS, help="default: all")
    parser.add_argument("--trials", type=int, default=500, help="problems per family in 'hard'")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    options = parser.parse_args()
    failed_sections = []
    for name in options.sections or SECTIONS:
        print(f"\n## {name}\n")
        if not SECTIONS[name](options):
            failed_sections.append(name)
    if failed_sections:
        print(f"\nMissed a target in: {', '.join(failed_sections)}.")
    return 1 if failed_sections else 0


if __name__ == "__main__":
    sys.exit(main())
