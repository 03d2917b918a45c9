"""Compares the gradient checker with SciPy's, PyTorch's and JAX's, each at its defaults.

    pip install jax torch && python benchmarks/gradcheck_peers.py [--trials N] [--seed N]

All four get the same NumPy function and the same gradient. SciPy returns only a difference, which
is taken as a rejection from 1e-4 of the gradient's norm on.
"""

import argparse
import time
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any

import gradcheck
import gradcheck_blocks
import jax
import jax.test_util
import numpy as np
from gradcheck_blocks import Arrays, Problem
from scipy.optimize import check_grad
lazy import torch  # so that --help works without it

from grader import check_gradient
from grader.arrays import roll, unroll
from grader.assignments.digits import WEIGHT_SHAPES

type Checker = Callable[[Problem], str]  # returns "right", "wrong" or "unsure"

DIGIT_COUNT = 100
# A mistake changes an entry by at least this fraction of the largest one in its array.
MIN_RELATIVE_ERROR = 0.01


def run_grader(problem: Problem) -> str:
    return check_gradient(*problem, locate=False).verdict


def run_scipy(problem: Problem) -> str:
    f, gradient, x = problem
    shapes = [array.shape for array in x.values()]
    flat_gradient = unroll([gradient[name] for name in x])
    difference = check_grad(
        lambda point: f(dict(zip(x, roll(point, shapes), strict=True))),
        lambda _: flat_gradient,
        unroll(list(x.values())),
    )
    is_close = difference < gradcheck.BASELINE_TOLERANCE * np.linalg.norm(flat_gradient)
    return "right" if is_close else "wrong"


def run_torch(problem: Problem, fast_mode: bool = False) -> str:
    f, gradient, x = problem

    class Function(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, *tensors: Any) -> Any:
            value = f(dict(zip(x, (tensor.numpy() for tensor in tensors), strict=True)))
            return torch.tensor(value, dtype=tensors[0].dtype)

        @staticmethod
        def backward(ctx: Any, dout: Any) -> Any:
            return tuple(dout * torch.tensor(gradient[name]) for name in x)

    tensors = [torch.tensor(array, requires_grad=True) for array in x.values()]
    is_right = torch.autograd.gradcheck(
        Function.apply, tensors, raise_exception=False, fast_mode=fast_mode
    )
    return "right" if is_right else "wrong"


def run_jax(problem: Problem) -> str:
    f, gradient, x = problem
    dtype = next(iter(x.values())).dtype

    def evaluate(point: Arrays) -> Any:
        return np.asarray(f({name: np.asarray(point[name]) for name in x}), dtype)

    function = jax.custom_vjp(evaluate)
    function.defvjp(
        lambda point: (evaluate(point), None),
        lambda _, dout: ({name: dout * gradient[name].astype(dtype) for name in x},),
    )
    try:
        jax.test_util.check_vjp(evaluate, lambda point: jax.vjp(function, point), (x,))
    except AssertionError:
        return "wrong"
    return "right"


CHECKERS: dict[str, Checker] = {
    "`check_gradient`": run_grader,
    "`scipy.optimize.check_grad`": run_scipy,
    "`torch.autograd.gradcheck`": run_torch,
    "the same, `fast_mode`": lambda problem: run_torch(problem, fast_mode=True),
    "`jax.test_util.check_vjp`": run_jax,
}
FAMILIES: dict[str, Callable[[np.random.Generator], Problem]] = {
    "float64": lambda rng: gradcheck_blocks.make_network(rng, 2),
    "float32": lambda rng: gradcheck_blocks.make_network(rng, 2, dtype=np.float32),
    "scaled": gradcheck_blocks.make_rescaled_network,
}


def measure_digit_network(checker: Checker) -> tuple[int, float, str]:
    """Return the evaluations, the CPU seconds and the verdict for a correct gradient."""
    weights = np.random.default_rng(0).uniform(-0.12, 0.12, 10_285)
    f, gradient, x = gradcheck.make_digit_network(weights, DIGIT_COUNT)
    counts: Counter[str] = Counter()

    def evaluate(point: Arrays) -> Any:
        counts["evaluations"] += 1
        return f(unroll([point["Theta1"], point["Theta2"]]))

    arrays = (
        dict(zip(("Theta1", "Theta2"), roll(vector, WEIGHT_SHAPES), strict=True))
        for vector in (gradient, x)
    )
    start_time = time.process_time()
    verdict = checker(Problem(evaluate, *arrays))
    return counts["evaluations"], time.process_time() - start_time, verdict


def add_mistake(rng: np.random.Generator, problem: Problem) -> Problem:
    name = rng.choice([name for name, array in problem.gradient.items() if array.any()])
    array = wrong_array = problem.gradient[name]
    while np.abs(wrong_array - array).max() < MIN_RELATIVE_ERROR * np.abs(array).max():
        wrong_array = gradcheck_blocks.inject_mistake(rng, array)
    return problem._replace(gradient=problem.gradient | {name: wrong_array})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=100, help="problems per family")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    options = parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    generators = [np.random.default_rng(options.seed + trial) for trial in range(options.trials)]
    correct = [list(map(make_problem, generators)) for make_problem in FAMILIES.values()]
    wrong = [list(map(add_mistake, generators, problems, strict=True)) for problems in correct]
    print(f"Of {options.trials} in each family: {' / '.join(FAMILIES)}.\n")
    print("| Checker | Evaluations | CPU seconds | Verdict | False alarms | Misses | Unsure |")
    print("|---|---|---|---|---|---|---|")
    for name, checker in CHECKERS.items():
        on_correct = [Counter(map(checker, problems)) for problems in correct]
        on_wrong = [Counter(map(checker, problems)) for problems in wrong]
        on_both = [first + second for first, second in zip(on_correct, on_wrong, strict=True)]
        columns = [
            " / ".join(str(counts[verdict]) for counts in results)
            for results, verdict in (
                (on_correct, "wrong"),
                (on_wrong, "right"),
                (on_both, "unsure"),
            )
        ]
        count, seconds, verdict = measure_digit_network(checker)
        print(
            f"| {name} | {count:,} | {seconds:.3f} | {verdict} | {' | '.join(columns)} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
