"""Turns a layer into a scalar function and its gradient, through a vector-Jacobian product.

For a fixed random `dout`, f is the inner product of `dout` with the layer's output. Its gradient is
what the backward pass must return for `dout`.
"""

import importlib
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np

from grader.arrays import Array, LeafPath
from grader.gradcheck.directions import DirectionSampler
from grader.gradcheck.pairing import StructureMismatchError, list_variable_names
from grader.gradcheck.problem import Names
from grader.gradcheck.stored_gradients import find_gradient_paths
from grader.gradcheck.structure import iter_leaves, replace_leaves
from grader.gradcheck.tensors import (
    convert_like,
    convert_to_array,
    has_float_dtype,
    is_tensor,
    is_torch_tensor,
)

LAYER_NAMES = Names(function="the forward pass", point="these inputs", x_root="")
LAYER_KEY = "self"  # of the layer object, beside its inputs

# Takes the gradient of the output. Returns the gradients of the inputs, by position.
type Pullback = Callable[[Any], dict[int, Any]]


class _Adapter(Protocol):
    """Runs the forward pass. The pullback is needed only if `is_differentiated`."""

    def __call__(self, inputs: Sequence[Any], is_differentiated: bool) -> tuple[Any, Pullback]: ...


class LayerFunction:
    """The arguments of `check_layer` as `compute_value`, `compute_gradient` and `x`."""

    def __init__(self, layer: Any, arguments: Sequence[Any], seed: int) -> None:
        self._seed = seed
        self._dout_arrays: dict[LeafPath, Array] = {}
        self._object = None
        self._is_loss = False
        self._adapter: _Adapter
        forward = getattr(layer, "forward", layer)
        if hasattr(layer, "defvjp"):
            self._adapter = _adapt_jax(layer, arguments)
        elif hasattr(layer, "apply") and hasattr(layer, "setup_context"):
            self._adapter = _adapt_torch(layer, arguments)
        else:
            if callable(getattr(layer, "backward", None)) and forward is not layer:
                backward = layer.backward
                self._object = None if isinstance(layer, type) else layer
            elif callable(layer) and arguments and callable(arguments[0]):
                backward, *arguments = arguments
            else:
                raise TypeError(
                    "check_layer takes a forward and a backward function, an object with both "
                    f"methods, a torch.autograd.Function or a jax.custom_vjp, not {layer!r:.60}."
                )
            self._is_loss = _count_parameters(backward) == 0
            self._adapter = _adapt_pair(forward, backward)
        self._input_names = _name_inputs(forward, len(arguments))
        self.x = dict(zip(self._input_names, arguments, strict=True))
        self._gradient_paths: dict[LeafPath, LeafPath] | None = {}
        if self._object is not None:
            self._gradient_paths = None  # until the first backward pass
            self.x[LAYER_KEY] = self._object

    def compute_value(self, x: dict[str, Any]) -> Any:
        output, _ = self._adapter([x[name] for name in self._input_names], False)
        arrays = _list_output_arrays(output)
        value = sum(np.vdot(self._get_dout(*item), item[1]) for item in arrays.items())
        # The dtype tells the checker the precision of the layer.
        dtype = min((array.dtype for array in arrays.values()), key=lambda dtype: dtype.itemsize)
        return dtype.type(value)

    def compute_gradient(self, x: dict[str, Any]) -> dict[str, Any]:
        inputs = [x[name] for name in self._input_names]
        if self._gradient_paths is None:
            run_passes = partial(self._run_passes, inputs)
            self._gradient_paths = find_gradient_paths(self._object, inputs, run_passes)
        # A layer may add to its stored gradients, and expect an optimizer to clear them.
        for gradient in self._get_stored_gradients().values():
            if isinstance(gradient, np.ndarray):
                gradient[...] = 0
        result = {
            self._input_names[index]: item for index, item in self._run_passes(inputs).items()
        }
        if stored_gradients := self._get_stored_gradients():
            result[LAYER_KEY] = stored_gradients
        if all(gradient is None for gradient in result.values()):
            raise StructureMismatchError("the backward pass returned no gradient")
        return result

    def _run_passes(self, inputs: Sequence[Any]) -> dict[int, Any]:
        output, pullback = self._adapter(inputs, True)
        leaves = dict(iter_leaves(output))
        douts = {
            path: convert_like(self._get_dout(path, array).astype(array.dtype), leaves[path])
            for path, array in _list_output_arrays(output).items()
        }
        return pullback(replace_leaves(output, douts))

    def _get_stored_gradients(self) -> dict[LeafPath, Any]:
        leaves, paths = dict(iter_leaves(self._object)), self._gradient_paths or {}
        return {variable_path: leaves.get(path) for variable_path, path in paths.items()}

    def _get_dout(self, path: LeafPath, output: Array) -> Array:
        if path not in self._dout_arrays:
            sampler = DirectionSampler(
                np.ones(output.size), self._seed + (len(self._dout_arrays) + 1 << 32)
            )
            entries = sampler.draw_direction(sampler.uniform_scale)
            entries = 2.5 * entries - np.sign(entries)  # magnitudes from 0.25 to 1.5
            entries = entries.astype(output.dtype).astype(np.float64).reshape(output.shape)
            self._dout_arrays[path] = np.ones(output.shape) if self._is_loss else entries
        return self._dout_arrays[path]


def _adapt_pair(forward: Callable[..., Any], backward: Callable[..., Any]) -> _Adapter:
    """Adapt two functions. The parameters of `backward` tell what the result of `forward` is."""
    parameter_count = _count_parameters(backward)

    def run_forward(inputs: Sequence[Any], is_differentiated: bool) -> tuple[Any, Pullback]:
        result = forward(*inputs)
        output, context, has_several_outputs = result, tuple(inputs), False
        if isinstance(result, tuple) and parameter_count > 1:
            *outputs, cache = result
            has_several_outputs = len(outputs) > 1 and parameter_count == len(result)
            output, context = outputs[0] if len(outputs) == 1 else tuple(outputs), (cache,)
        elif parameter_count <= 1:
            context = ()
        elif parameter_count != 1 + len(inputs):
            context = (context,)

        def pull_back(dout: Any) -> dict[int, Any]:
            douts = dout if has_several_outputs else (dout,)[: int(parameter_count > 0)]
            return _assign_gradients(forward, inputs, backward(*douts, *context))

        return output, pull_back

    return run_forward


def _adapt_torch(function: Any, arguments: Sequence[Any]) -> _Adapter:
    torch = importlib.import_module("torch")
    indices = [
        index
        for index, argument in enumerate(arguments)
        if is_torch_tensor(argument) and argument.is_floating_point()
    ]
    required_indices = [index for index in indices if arguments[index].requires_grad]

    def run_forward(inputs: Sequence[Any], is_differentiated: bool) -> tuple[Any, Pullback]:
        variables = {
            index: inputs[index].detach().requires_grad_() for index in required_indices or indices
        }
        # A function may modify its input in place, which autograd forbids for a leaf.
        clones = {index: variable.clone() for index, variable in variables.items()}
        output = function.apply(*(clones.get(*item) for item in enumerate(inputs)))

        def pull_back(dout: Any) -> dict[int, Any]:
            pairs = [
                (leaf, gradient.detach())
                for (_, leaf), (_, gradient) in zip(
                    iter_leaves(output), iter_leaves(dout), strict=True
                )
                if getattr(leaf, "requires_grad", False)
            ]
            leaves, douts = zip(*pairs, strict=True)
            # Autograd takes None for zeros, which is a claim only if the gradient was requested.
            gradients = torch.autograd.grad(
                leaves,
                list(variables.values()),
                douts,
                allow_unused=True,
                materialize_grads=bool(required_indices),
            )
            return dict(zip(variables, gradients, strict=True))

        return output, pull_back

    adapter: _Adapter = torch.enable_grad()(run_forward)
    return adapter


def _adapt_jax(function: Any, arguments: Sequence[Any]) -> _Adapter:
    jax = importlib.import_module("jax")
    indices = [
        index
        for index, argument in enumerate(arguments)
        if index not in function.nondiff_argnums and _has_float_leaf(argument)
    ]

    def run_forward(inputs: Sequence[Any], is_differentiated: bool) -> tuple[Any, Pullback]:
        def call_function(*variables: Any) -> Any:
            replacements = dict(zip(indices, variables, strict=True))
            return function(*(replacements.get(*item) for item in enumerate(inputs)))

        variables = [jax.tree.map(jax.numpy.asarray, inputs[index]) for index in indices]
        if not is_differentiated:
            return call_function(*variables), lambda dout: {}
        output, vjp = jax.vjp(call_function, *variables)
        return output, lambda dout: dict(zip(indices, vjp(dout), strict=True))

    return run_forward


def _assign_gradients(
    forward: Callable[..., Any], inputs: Sequence[Any], returned: Any
) -> dict[int, Any]:
    """Pair what a backward pass returned with the floating-point arrays among `inputs`."""
    if returned is None:
        return {}
    indices = [index for index, value in enumerate(inputs) if _has_float_leaf(value)]
    array_indices = [index for index in indices if not isinstance(inputs[index], float)]
    # A dict is the gradient of one input if that is a container, and else has the inputs' names.
    if isinstance(returned, Mapping) and (
        len(array_indices) != 1 or is_tensor(inputs[array_indices[0]])
    ):
        names = _name_inputs(forward, len(inputs))
        by_name = {
            name: gradient
            for key, gradient in returned.items()
            for name in (key, *list_variable_names(key))
        }
        if named := {index: by_name[names[index]] for index in indices if names[index] in by_name}:
            return named
    is_one_container = len(array_indices) == 1 and isinstance(
        inputs[array_indices[0]], list | tuple
    )
    is_sequence = isinstance(returned, tuple | list) and not (
        is_one_container and len(returned) == len(inputs[array_indices[0]]) > 1
    )
    gradients = returned if is_sequence else [returned]
    # A plain number may be a setting, such as a stride or an epsilon, or may have a gradient.
    for candidates in (array_indices, indices, range(len(inputs))):
        if len(candidates) == len(gradients):
            return dict(zip(candidates, gradients, strict=True))
    raise StructureMismatchError(
        f"the inputs have {len(array_indices)} floating-point arrays, but the backward pass "
        f"returned {len(gradients)} gradients. Return None for an input that has none"
    )


def _list_output_arrays(output: Any) -> dict[LeafPath, Array]:
    leaves = iter_leaves(output)
    arrays = {path: convert_to_array(leaf) for path, leaf in leaves if has_float_dtype(leaf)}
    if not arrays:
        raise TypeError(
            f"The forward pass must return floating-point arrays, but returned {output!r:.60}."
        )
    return arrays


def _has_float_leaf(value: Any) -> bool:
    """Return whether `value` holds a float array or is a float. A dict of settings does neither."""
    leaves = iter_leaves(value)
    return any(
        has_float_dtype(leaf) and (not path or type(leaf) is not float) for path, leaf in leaves
    )


def _list_parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # a builtin without a signature
        return [inspect.Parameter("inputs", inspect.Parameter.VAR_POSITIONAL)]
    return [item for item in parameters if item.kind <= inspect.Parameter.VAR_POSITIONAL]


def _count_parameters(function: Callable[..., Any]) -> float:
    """Return the number of required positional parameters. It is infinite with `*args`."""
    parameters = _list_parameters(function)
    if any(item.kind == item.VAR_POSITIONAL for item in parameters):
        return math.inf
    return sum(item.default is item.empty or index == 0 for index, item in enumerate(parameters))


def _name_inputs(forward: Callable[..., Any], count: int) -> list[str]:
    parameters = _list_parameters(forward)
    names = [item.name for item in parameters if item.kind != item.VAR_POSITIONAL]
    names = [name for name in names if name not in ("ctx", LAYER_KEY)]
    return [*names, *(f"inputs[{index}]" for index in range(len(names), count))][:count]
