"""A network of L layers built from small functions, as in the Deep Learning Specialization."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from grader.spec import Assignment, Draw, Function, Part, Probe

type Array = np.ndarray[Any, Any]
type Gradients = tuple[Array, Array, Array]

STARTERS = Path(__file__).with_name("starters") / "l-layer"
# A loop over the hidden layers can be right for one of them and wrong for two or three.
LAYER_SIZES = [(4, 3, 1), (5, 4, 3, 1), (3, 6, 5, 4, 1)]
EXAMPLE_COUNT = 7  # it differs from every layer size


def linear_forward(A: Array, W: Array, b: Array) -> tuple[Array, Any]:
    return W @ A + b, (A, W, b)


def linear_activation_forward(
    A_prev: Array, W: Array, b: Array, activation: str
) -> tuple[Array, Any]:
    Z, linear_cache = linear_forward(A_prev, W, b)
    A = np.maximum(Z, 0) if activation == "relu" else 1 / (1 + np.exp(-Z))
    return A, (linear_cache, Z)


def L_model_forward(X: Array, parameters: dict[str, Array]) -> tuple[Array, list[Any]]:
    A, caches, layer_count = X, [], len(parameters) // 2
    for layer in range(1, layer_count + 1):
        W, b = parameters[f"W{layer}"], parameters[f"b{layer}"]
        A, cache = linear_activation_forward(A, W, b, "relu" if layer < layer_count else "sigmoid")
        caches.append(cache)
    return A, caches


def compute_cost(AL: Array, Y: Array) -> Any:
    return -np.sum(Y * np.log(AL) + (1 - Y) * np.log(1 - AL)) / Y.shape[1]


def linear_backward(dZ: Array, cache: Any) -> Gradients:
    A_prev, W, _ = cache
    m = A_prev.shape[1]
    return W.T @ dZ, dZ @ A_prev.T / m, dZ.sum(axis=1, keepdims=True) / m


def linear_activation_backward(dA: Array, cache: Any, activation: str) -> Gradients:
    linear_cache, Z = cache
    if activation == "relu":
        return linear_backward(dA * (Z > 0), linear_cache)
    A = 1 / (1 + np.exp(-Z))
    return linear_backward(dA * A * (1 - A), linear_cache)


def L_model_backward(AL: Array, Y: Array, caches: list[Any]) -> dict[str, Array]:
    dA = -(Y / AL - (1 - Y) / (1 - AL))
    gradients: dict[str, Array] = {}
    for layer in range(len(caches), 0, -1):
        activation = "relu" if layer < len(caches) else "sigmoid"
        dA, dW, db = linear_activation_backward(dA, caches[layer - 1], activation)
        gradients |= {f"dW{layer}": dW, f"db{layer}": db}
    return gradients


def _draw_layer(draw: Draw, input_name: str, unit_count: int) -> dict[str, Any]:
    return {
        input_name: draw.normal((4, EXAMPLE_COUNT)),
        "W": draw.normal((unit_count, 4)) / 2,
        "b": draw.normal((unit_count, 1)) / 2,
    }


def _draw_labels(draw: Draw, count: int) -> Array:
    return draw.labels(2, count).reshape(1, count)


def _draw_linear_probes(draw: Draw) -> list[Probe]:
    return [Probe(_draw_layer(draw, "A", count), f"a {count}×4 W") for count in (3, 5, 1)]


def _draw_activation_probes(draw: Draw) -> list[Probe]:
    return [
        Probe(
            _draw_layer(draw, "A_prev", count) | {"activation": name}, f"{name} with a {count}×4 W"
        )
        for name, count in [("relu", 3), ("sigmoid", 3), ("sigmoid", 1)]
    ]


def _draw_cost_probes(draw: Draw) -> list[Probe]:
    return [
        Probe(
            {"AL": draw.uniform(0.05, 0.95, (1, count)), "Y": _draw_labels(draw, count)},
            f"{count} examples",
        )
        for count in (EXAMPLE_COUNT, 4)
    ]


def _draw_network_probes(draw: Draw) -> list[Probe]:
    probes = []
    for sizes in LAYER_SIZES:
        parameters = {}
        for layer, (input_count, unit_count) in enumerate(pairwise(sizes), start=1):
            # Bounded weights keep the sigmoid unsaturated, and positive biases keep ReLUs active.
            weights = draw.signed(0.3, 1.5, (unit_count, input_count)) / input_count**0.5
            parameters[f"W{layer}"] = weights
            parameters[f"b{layer}"] = draw.uniform(0.1, 0.5, (unit_count, 1))
        inputs = {"X": draw.uniform(-1.5, 1.5, (sizes[0], EXAMPLE_COUNT)), "parameters": parameters}
        probes.append(Probe(inputs, f"layers of {'-'.join(map(str, sizes))} units"))
    return probes


def _draw_labelled_network_probes(draw: Draw) -> list[Probe]:
    return [
        Probe({**probe.inputs, "Y": _draw_labels(draw, EXAMPLE_COUNT)}, probe.label)
        for probe in _draw_network_probes(draw)
    ]


_GRADIENT_NAMES = ["dA_prev", "dW", "db"]
_linear = Function(linear_forward, ["Z"], cache="cache", exact_shapes=True)
_activation = Function(linear_activation_forward, ["A"], cache="cache", exact_shapes=True)
_model = Function(L_model_forward, ["AL"], cache="caches", exact_shapes=True)
_cost = Function(compute_cost, ["cost"])
_linear_backward = Function(linear_backward, _GRADIENT_NAMES, forward=_linear, exact_shapes=True)
_activation_backward = Function(
    linear_activation_backward, _GRADIENT_NAMES, forward=_activation, exact_shapes=True
)
_model_backward = Function(L_model_backward, forward=_model, exact_shapes=True)

assignment = Assignment(
    "l-layer",
    [
        Part(function.name, title, points, function, probes)
        for function, title, points, probes in [
            (_linear, "Linear step, forward", 10, _draw_linear_probes),
            (_activation, "One layer, forward", 10, _draw_activation_probes),
            (_model, "Network, forward", 15, _draw_network_probes),
            (_cost, "Cost", 10, _draw_cost_probes),
            (_linear_backward, "Linear step, backward", 20, _draw_linear_probes),
            (_activation_backward, "One layer, backward", 15, _draw_activation_probes),
            (_model_backward, "Network, backward", 20, _draw_labelled_network_probes),
        ]
    ],
    handouts={"dnn_utils.py": (STARTERS / "dnn_utils.py.txt").read_text(encoding="utf-8")},
    starters=STARTERS,
)
