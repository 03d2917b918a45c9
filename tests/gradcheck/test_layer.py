"""`check_layer` with each kind of NumPy layer."""

from types import SimpleNamespace

import numpy as np
import pytest

from grader import check_layer

RNG = np.random.default_rng(0)
X, W, B = RNG.normal(size=(5, 3)), RNG.normal(size=(3, 4)), RNG.normal(size=4)


def run_affine(x, w, b):
    return x @ w + b, (x, w)


def differentiate_affine(dout, cache):
    x, w = cache
    return dout @ w.T, x.T @ dout, dout.sum(axis=0)


def get_verdicts(result):
    return {block.name: block.verdict for block in result.blocks}


class Dense:
    def __init__(self, factor=1):
        self.W, self.factor = W.copy(), factor
        self.dW = np.ones(W.shape)  # left over from an earlier batch
        self.call_count = 0

    def forward(self, x):
        self.x = x
        self.call_count += 1
        return x @ self.W

    def backward(self, dout):
        self.dW += self.factor * self.x.T @ dout
        return dout @ self.W.T


class DenseWithDicts:
    def __init__(self):
        self.params, self.grads = {"W": W.copy()}, {}

    def forward(self, x):
        return x @ self.params["W"], x

    def backward(self, dout, cache):
        self.grads["W"] = cache.T @ dout
        return dout @ self.params["W"].T


class DenseWithParameter:
    def __init__(self):
        self.weight = SimpleNamespace(value=W.copy(), grad=None)

    def forward(self, x):
        return x @ self.weight.value

    def backward(self, dout, x):
        self.weight.grad = x.T @ dout


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_pair_is_checked_for_each_input(dtype):
    inputs = [array.astype(dtype) for array in (X, W, B)]
    assert check_layer(run_affine, differentiate_affine, *inputs)

    def backward(dout, cache):
        return *differentiate_affine(dout, cache)[:2], dout.mean(axis=0)

    result = check_layer(run_affine, backward, *inputs)
    assert get_verdicts(result) == {"x": "right", "w": "right", "b": "wrong"}
    assert result.factor == pytest.approx(0.2, rel=0.01)


@pytest.mark.parametrize(
    ("forward", "backward", "inputs"),
    [
        (np.sin, lambda dout, x: dout * np.cos(x), [X]),
        (lambda x, w: x @ w, lambda dout, x, w: (dout @ w.T, x.T @ dout), [X, W]),
        (lambda x, w: x @ w, lambda dout, cache: (dout @ cache[1].T, None), [X, W]),
        (lambda x: 2 * x, lambda dout: 2 * dout, [X]),
        (lambda x, k, options: (k * x, k), lambda dout, k: k * dout, [X, 0.5, {"eps": 1e-5}]),
        (lambda x, k: (k * x, (x, k)), lambda d, c: (c[1] * d, np.vdot(d, c[0])), [X, 0.5]),
        (lambda x, i: (x[i], i), lambda dout, i: np.eye(5)[i].T @ dout, [X, np.array([0, 0, 3])]),
        (lambda x: (x, 2 * x, None), lambda da, db, cache: da + 2 * db, [X]),
        (lambda x: ((x, 2 * x), None), lambda dout, cache: dout[0] + 2 * dout[1], [X]),
        (lambda p: (p["a"] ** 2, p), lambda dout, p: {"da": 2 * p["a"] * dout}, [{"a": X}]),
        (lambda p: (p[0] - p[1], None), lambda dout, cache: [dout, -dout], [[X, X]]),
        (lambda x: (np.multiply(x, 2, out=x), None), lambda dout, cache: 2 * dout, [X]),
        (
            lambda x, mask: (np.exp(x + mask),) * 2,
            lambda d, e: (d * e, None),
            [B, B - [0, np.inf, 0, 0]],
        ),
    ],
)
def test_calling_conventions_are_recognized(forward, backward, inputs):
    result = check_layer(forward, backward, *inputs)
    assert result, result


def test_backward_pass_that_ignores_dout_is_wrong():
    assert check_layer(lambda x: np.sum(x**2), lambda dout, x: 2 * x, X).verdict == "wrong"


def test_loss_layer_needs_no_dout():
    layer = SimpleNamespace(forward=np.sum, backward=lambda: np.ones(X.shape))
    assert check_layer(layer, X)


def test_missing_gradient_has_reason_shape():
    result = check_layer(run_affine, lambda *args: differentiate_affine(*args)[:2], X, W, B)
    assert (result.verdict, result.reason) == ("wrong", "shape")


@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        (Dense(), {"x": "right", "self.W": "right"}),
        (Dense(factor=2), {"x": "right", "self.W": "wrong"}),
        (DenseWithDicts(), {"x": "right", "self.params['W']": "right"}),
        (DenseWithParameter(), {"self.weight.value": "right"}),
    ],
)
def test_stored_gradients_are_checked(layer, expected):
    assert get_verdicts(check_layer(layer, X)) == expected


def test_cache_and_constant_with_the_name_of_a_gradient_are_no_parameters():
    class Layer:
        def __init__(self):
            self.t, self.dt = np.ones(3), np.full(3, 0.1)

        def forward(self, x):
            self.z = x * self.dt + self.t
            return np.sin(self.z)

        def backward(self, dout):
            self.dz = dout * np.cos(self.z)
            return self.dz * self.dt

    layer = Layer()
    layer.backward(layer.forward(X))
    assert get_verdicts(check_layer(layer, X)) == {"x": "right"}


def test_backward_pass_that_overwrites_its_parameter_is_wrong():
    layer = Dense()
    layer.backward = lambda dout: setattr(layer, "dW", np.multiply(layer.W, 2, out=layer.W))
    assert check_layer(layer, X, locate=False).verdict == "wrong"


def test_layer_is_left_as_it_was():
    layer = Dense(factor=2)
    check_layer(layer, X)
    assert np.array_equal(layer.W, W) and (layer.dW == 1).all()
    assert layer.call_count == 0 and not hasattr(layer, "x")


def test_dropout_is_reported_as_not_deterministic():
    rng = np.random.default_rng(0)

    def forward(x):
        mask = rng.random(x.shape) < 0.5
        return x * mask, mask

    assert check_layer(forward, lambda dout, mask: dout * mask, X).reason == "nondeterministic"


@pytest.mark.parametrize("make_generator", [np.random.default_rng, np.random.RandomState])
def test_random_generator_of_a_layer_is_restored(make_generator):
    layer = SimpleNamespace(rng=make_generator(0), backward=lambda dout: dout)
    layer.forward = lambda x: x + layer.rng.random()
    assert check_layer(layer, X).reason == "nondeterministic"
    assert layer.rng.random() == make_generator(0).random()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((np.sin, X), "takes a forward and a backward"), ((str, lambda d, x: d, X), "must return")],
)
def test_invalid_layer_raises(arguments, message):
    with pytest.raises(TypeError, match=message):
        check_layer(*arguments)


@pytest.mark.parametrize("prefix", ["", "d"])
def test_backward_pass_may_return_a_dict_with_the_names_of_the_inputs(prefix):
    def backward(dout, x, w):
        return {f"{prefix}w": dout * x, f"{prefix}x": -dout * w}

    result = check_layer(lambda x, w: x * w, backward, np.array([0.3, 2]), np.array([0.7, 3]))
    assert [(block.name, block.verdict) for block in result.blocks] == [
        ("x", "wrong"),
        ("w", "right"),
    ]
