"""Tests both checkers with PyTorch, which is too large to install for the test suite.

pip install torch && pytest benchmarks/gradcheck_torch.py
"""

import pytest
import torch

from grader import check_gradient, check_layer

DTYPES = [torch.float32, torch.float64]


def draw_tensor(*shape, dtype=torch.float64, requires_grad=False):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(shape, dtype=dtype, generator=generator, requires_grad=requires_grad)


class Dense(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight, power):
        out = torch.tanh(x @ weight)
        ctx.save_for_backward(x, weight, out)
        ctx.power = power
        return out

    @staticmethod
    def backward(ctx, dout):
        x, weight, out = ctx.saved_tensors
        dz = dout * (1 - out**ctx.power)
        dx = dz @ weight.T
        return dx, x.T @ dz, None


class Scale(torch.autograd.Function):
    @staticmethod
    def forward(x, scale):
        return x * scale, x.argmax()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(inputs[1])

    @staticmethod
    def backward(ctx, dout, _):
        return dout * ctx.saved_tensors[0], None


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("requires_grad", [False, True])
def test_function_gets_its_verdict_and_line(dtype, requires_grad):
    x = draw_tensor(4, 3, dtype=dtype, requires_grad=requires_grad)
    weight = draw_tensor(3, 2, dtype=dtype, requires_grad=requires_grad)
    assert check_layer(Dense, x, weight, 2)
    result = check_layer(Dense, x, weight, 1)
    assert result.verdict == "wrong"
    assert "dz = dout * (1 - out**ctx.power)" in str(result)
    assert x.grad is None


def test_none_is_wrong_only_for_an_input_that_requires_a_gradient():
    assert check_layer(Scale, draw_tensor(3), draw_tensor(1, 3)[0])
    inputs = draw_tensor(3, requires_grad=True), draw_tensor(3, requires_grad=True)
    assert [block.verdict for block in check_layer(Scale, *inputs).blocks] == ["right", "wrong"]


@pytest.mark.parametrize("dtype", DTYPES)
def test_nested_tensors_reach_f_as_such(dtype):
    def f(params):
        return (params["a"][0] @ params["b"]).sin().sum()

    params = {"a": [draw_tensor(2, 3, dtype=dtype)], "b": draw_tensor(3, dtype=dtype)}
    assert check_gradient(f, torch.func.grad(f), params)
    assert check_gradient(lambda _: f(params), torch.func.grad(f)(params), params)
    assert check_gradient(lambda p: -f(p), torch.func.grad(f), params).factor == pytest.approx(
        -1, rel=0.01
    )


@pytest.mark.parametrize("dtype", DTYPES)
def test_module_is_checked_and_left_as_it_was(dtype):
    torch.manual_seed(0)
    layers = torch.nn.Linear(3, 4), torch.nn.BatchNorm1d(4), torch.nn.Tanh(), torch.nn.Linear(4, 1)
    model, x = torch.nn.Sequential(*layers).to(dtype), draw_tensor(6, 3, dtype=dtype)
    state = {name: tensor.clone() for name, tensor in model.state_dict().items()}

    def f(model):
        loss = model(x).square().mean()
        loss.backward()
        return loss, {name: parameter.grad for name, parameter in model.named_parameters()}

    result = check_gradient(f, True, model)
    assert result, result
    assert all(map(torch.equal, state.values(), model.state_dict().values(), strict=True))
    assert all(parameter.grad is None for parameter in model.parameters())


def test_dropout_is_reported():
    def f(x):
        return torch.nn.functional.dropout(x).square().sum()

    assert check_gradient(f, torch.func.grad(f), draw_tensor(20)).reason == "nondeterministic"


def test_bfloat16_is_refused():
    with pytest.raises(TypeError, match="must hold real numbers"):
        check_gradient(torch.sum, torch.ones_like, torch.ones(2, dtype=torch.bfloat16))
