"""Both checkers with JAX's arrays, in its default float32."""

import numpy as np
import pytest

from grader import check_gradient, check_layer

jax = pytest.importorskip("jax")
jnp = jax.numpy

X, W = jnp.asarray(np.random.default_rng(0).normal(size=(2, 3, 3)))


def make_layer(sign):
    @jax.custom_vjp
    def layer(x, w):
        return jnp.sin(x) @ w

    def forward(x, w):
        return layer(x, w), (x, w)

    def backward(cache, dout):
        x, w = cache
        dw = jnp.sin(x).T @ dout
        dh = dout @ w.T
        dx = sign * dh * jnp.cos(x)
        return dx, dw

    layer.defvjp(forward, backward)
    return layer


def test_pytree_of_jax_arrays_reaches_f_as_such():
    def f(params):
        return jnp.sin(params["layers"][0].at[0].multiply(2) @ params["W"]).sum()

    params = {"layers": [X], "W": W}
    gradient = jax.grad(f)(params)
    assert check_gradient(f, gradient, params)
    result = check_gradient(f, gradient | {"W": 2 * gradient["W"]}, params)
    assert (result.block, result.factor) == ("W", pytest.approx(2, rel=0.01))


def test_correct_custom_vjp_is_right():
    assert check_layer(make_layer(1), X, W)


def test_wrong_custom_vjp_gets_its_line():
    result = check_layer(make_layer(-1), X, W)
    assert [block.verdict for block in result.blocks] == ["wrong", "right"]
    assert "dx = sign * dh * jnp.cos(x)" in str(result)


def test_float64_inputs_and_a_random_key_are_accepted():
    layer = jax.custom_vjp(lambda x, key: x * jax.random.normal(key, x.shape))
    layer.defvjp(lambda x, key: (layer(x, key), key), lambda key, dout: (layer(dout, key), None))
    assert check_layer(layer, np.array([0.3, 0.6]), jax.random.key(0))


def test_nondiff_argument_is_a_constant():
    layer = jax.custom_vjp(lambda scale, x: scale * x, nondiff_argnums=(0,))
    layer.defvjp(lambda scale, x: (scale * x, None), lambda scale, _, dout: (scale * dout,))
    assert [block.name for block in check_layer(layer, 3.0, X).blocks if block] == ["x"]
