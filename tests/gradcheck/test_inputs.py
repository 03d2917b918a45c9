"""The ways in which callers pass their parameters, and the state in which they get them back."""

from dataclasses import dataclass
from itertools import count
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from grader import check_gradient

RNG = np.random.default_rng(0)
X = RNG.normal(size=(6, 3))


def make_parameters():
    rng = np.random.default_rng(1)
    return {"W": rng.normal(size=(3, 2)), "b": rng.normal(size=2)}


def compute_loss(W, b):
    return np.sin(X @ W + b).sum()


def compute_gradients(W, b):
    dz = np.cos(X @ W + b)
    return {"W": X.T @ dz, "b": dz.sum(axis=0)}


def get_verdicts(result):
    return {block.name: block.verdict for block in result.blocks}


class Model:
    def __init__(self):
        vars(self).update(make_parameters())
        self.parameters = [self.W, self.b]  # aliases, which a copy of the arrays would break
        self.sizes, self.rate, self.losses = [3, 2], 0.1, []

    def compute_loss(self):
        self.losses.append(compute_loss(*self.parameters))
        return self.losses[-1]


@dataclass(frozen=True, slots=True)
class Record:
    W: np.ndarray
    b: np.ndarray
    repeat_count: int = 1


class TestClosures:
    @pytest.mark.parametrize(("factor", "expected"), [(1, "right"), (2, "wrong"), (0, "wrong")])
    def test_f_may_ignore_its_argument(self, factor, expected):
        x = make_parameters()
        gradient = {name: factor * array for name, array in compute_gradients(**x).items()}
        assert check_gradient(lambda _: compute_loss(**x), gradient, x).verdict == expected
        assert all(map(np.array_equal, x.values(), make_parameters().values(), strict=True))

    def test_f_may_read_one_block_through_a_closure(self):
        x = make_parameters()
        assert check_gradient(lambda p: compute_loss(p["W"], x["b"]), compute_gradients(**x), x)

    def test_closure_over_a_number_in_a_dict_is_followed(self):
        x = {"a": 0.5}
        assert check_gradient(lambda _: x["a"] ** 2, {"a": 1.0}, x)
        assert x == {"a": 0.5}

    def test_f_that_uses_x_as_a_constant_too_gets_copies(self):
        x = X.copy()
        assert check_gradient(lambda p: np.vdot(p, x), x, x)

    def test_unreachable_closure_gets_a_hint(self):
        assert "use its argument" in str(check_gradient(lambda _: 0.25, 1.0, 0.5))

    def test_interrupt_leaves_the_array_unchanged(self):
        x, call_counter = X.copy(), iter(range(100))

        def f(_):
            if next(call_counter) == 10:
                raise KeyboardInterrupt
            return np.sin(x).sum()

        with pytest.raises(KeyboardInterrupt):
            check_gradient(f, np.cos(x), x)
        assert np.array_equal(x, X)


class TestKeys:
    @pytest.mark.parametrize(
        "template", ["d{}", "d_{}", "grad_{}", "{}_grad", "dL_d{}", "nabla_{}"]
    )
    def test_gradient_keys_may_have_an_affix(self, template):
        x = make_parameters()
        gradient = {template.format(key): value for key, value in compute_gradients(**x).items()}
        result = check_gradient(lambda p: compute_loss(**p), gradient | {"dZ": X}, x)
        assert get_verdicts(result) == {"W": "right", "b": "right"}

    def test_subset_is_checked_and_the_rest_is_named(self):
        x = make_parameters() | {"activation": "sin", "count": 2}

        def f(p):
            return sum(compute_loss(p["W"], p["b"]) for _ in range(p["count"]))

        result = check_gradient(f, {"dW": 2 * compute_gradients(x["W"], x["b"])["W"]}, x)
        assert get_verdicts(result) == {"W": "right"}
        assert "No gradient was given for x['b']." in str(result)

    def test_integers_with_a_gradient_become_floats_before_grad_counts(self):
        def compute_gradient(p):
            gradient = np.zeros_like(p["w"])
            gradient[:] = np.cos(p["w"])
            return {"w": gradient}

        assert check_gradient(lambda p: np.sin(p["w"]).sum(), compute_gradient, {"w": np.arange(3)})

    def test_block_with_a_wrong_shape_does_not_hide_the_others(self):
        x = make_parameters()
        gradient = compute_gradients(**x)
        result = check_gradient(lambda p: compute_loss(**p), gradient | {"b": 1.0}, x)
        assert get_verdicts(result) == {"W": "right", "b": "wrong"}
        assert "summed without an axis" in str(result)


class TestObjects:
    @pytest.mark.parametrize("gradient_type", [dict, Record, SimpleNamespace])
    def test_dataclass_is_accepted(self, gradient_type):
        def f(p):
            return sum(compute_loss(p.W, p.b) for _ in range(p.repeat_count))

        x = Record(**make_parameters())
        result = check_gradient(f, lambda p: gradient_type(**compute_gradients(p.W, p.b)), x)
        assert get_verdicts(result) == {"W": "right", "b": "right"}

    def test_model_is_perturbed_in_place_and_restored(self):
        model = Model()
        W, gradient = model.W, compute_gradients(model.W, model.b)
        result = check_gradient(Model.compute_loss, gradient | {"b": -gradient["b"]}, model)
        assert get_verdicts(result) == {"W": "right", "b": "wrong"}
        assert model.W is W and np.array_equal(W, make_parameters()["W"])
        assert model.losses == []

    def test_model_that_stores_the_argument_ends_at_x(self):
        model = SimpleNamespace()

        def f(x):
            model.weights = x
            return np.sin(x).sum()

        assert check_gradient(f, np.cos, X)
        assert np.array_equal(model.weights, X)

    def test_args_reach_f_and_grad(self):
        assert check_gradient(lambda x, a: np.vdot(a, x**2), lambda x, a: 2 * a * x, X, args=(X,))
        assert check_gradient(lambda x, a: a * x, lambda x, a: a, 1.5, args=3.0)

    @pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
    def test_matrix_keeps_its_product(self):
        x = np.matrix(X[:3])
        assert check_gradient(lambda W: np.trace(W * W), 2 * X[:3].T, x)

    @pytest.mark.parametrize(("factor", "verdict"), [(2, "right"), (3, "wrong")])
    def test_gradient_may_be_sparse(self, factor, verdict):
        gradient = {"dW": csr_array(factor * X)}
        assert check_gradient(lambda p: np.sum(p["W"] ** 2), gradient, {"W": X}).verdict == verdict

    def test_series_keeps_its_labels(self):
        x = pd.Series({"a": 0.5, "b": 2.0})
        assert check_gradient(lambda p: p["a"] * p["b"], [2.0, 0.5], x)


class TestDeterminism:
    def test_dropout_is_reported(self):
        rng = np.random.default_rng(0)

        def f(x):
            mask = rng.random(x.shape) < 0.5
            return (mask * x**2).sum(), 2 * mask * x

        result = check_gradient(f, True, X)
        assert (result.verdict, result.reason) == ("unsure", "nondeterministic")

    @pytest.mark.parametrize(
        ("f_calls", "grad_calls"), [((), (0,)), (range(3, 500, 8), ())], ids=["in grad", "in f"]
    )
    def test_rare_dropout_is_reported(self, f_calls, grad_calls):
        def build_masks(dropping_calls):
            return (np.arange(3) >= (call in dropping_calls) for call in count())

        f_masks, grad_masks = build_masks(f_calls), build_masks(grad_calls)
        result = check_gradient(
            lambda x: np.sum(next(f_masks) * x**2), lambda x: 2 * next(grad_masks) * x, X
        )
        assert (result.verdict, result.reason) == ("unsure", "nondeterministic")

    def test_running_statistic_is_reported(self):
        state = {"mean": 0.0}

        def f(x):
            state["mean"] += 0.01 * (x.mean() - state["mean"])
            return ((x - state["mean"]) ** 2).sum(), 2 * (x - state["mean"])

        assert "not deterministic" in str(check_gradient(f, True, X + 1))
