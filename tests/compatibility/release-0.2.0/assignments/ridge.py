"""An assignment with a sibling module, every member of Draw, a mistake, handouts and starters."""

from pathlib import Path

from ridge_reference import compute_ridge

from grader import Assignment, Function, Mistake, Part, Probe


def draw_inputs(draw):
    example_count = draw.integers(6, 10)
    X = draw.normal((example_count, 3)) + draw.uniform(-1, 1, 3) + draw.generator.laplace(size=3)
    y = draw.labels(3, example_count) + draw.integers(0, 2, example_count)
    return {"w": draw.signed(0.5, 2, 3), "X": X, "y": y, "lambda_": 0.0}


def draw_penalty_probes(draw):
    return [Probe(draw_inputs(draw) | {"lambda_": 0.3}, "a weak penalty", tolerance=1e-6)]


def halve_penalty(reference, w, X, y, lambda_):
    return reference(w, X, y, lambda_ / 2)


mistake = Mistake(
    "penalty-halved", "Your penalty is halved", "There is no ½.", {"compute_ridge": halve_penalty}
)
ridge = Function(
    compute_ridge, outputs=["J", "dw"], gradient_of=["w"], name="ridge", mistakes=[mistake]
)
assignment = Assignment(
    name="ridge",
    parts=[
        Part("cost", "Cost", 40, ridge, draw_inputs, outputs=["J"]),
        Part("gradient", "Gradient", 40, ridge, draw_inputs, outputs=["dw"]),
        Part("penalty", "Penalty", 20, ridge, draw_penalty_probes, builds_on="gradient"),
    ],
    strict=False,
    handouts={"helpers.py": "def square(x):\n    return x * x\n"},
    starters=Path(__file__).parent / "starters",
)
