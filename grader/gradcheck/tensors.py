"""Converts between NumPy arrays and the caller's leaves: numbers, lists and any library's tensors.

No tensor library is imported. A PyTorch tensor is recognized by its methods, and all others follow
NumPy's `__array__` protocol.
"""

from typing import Any

import numpy as np

from grader.arrays import Array

FLOAT16_EPSILON = 2.0**-10
FLOAT32_EPSILON = 2.0**-23
FLOAT64_EPSILON = 2.0**-52


def get_epsilon(dtype: np.dtype[Any]) -> float:
    """Return the machine epsilon of float16 or float32, and that of float64 for other dtypes."""
    if dtype.kind == "f" and dtype.itemsize == 2:
        return FLOAT16_EPSILON
    if dtype.kind == "f" and dtype.itemsize == 4:
        return FLOAT32_EPSILON
    return FLOAT64_EPSILON


def is_tensor(value: Any) -> bool:
    """Return whether `value` is a number, or an array of any library."""
    return isinstance(value, (np.ndarray, int, float)) or hasattr(type(value), "__array__")


def is_torch_tensor(value: Any) -> bool:
    return hasattr(type(value), "requires_grad_") and is_tensor(value)


def convert_to_array(value: Any) -> Array:
    """Return `value` as a NumPy array, which may share its memory."""
    if isinstance(value, (np.ndarray, np.generic, float)):
        return np.asarray(value)
    return np.asarray(value.numpy(force=True) if is_torch_tensor(value) else value)


def convert_to_real_array(value: Any) -> Array | None:
    """Return `value` as a NumPy array, or None unless it consists of real numbers."""
    try:
        array = convert_to_array(value)
    except ValueError, TypeError, RuntimeError:  # ragged, another dtype, or symbolic
        return None
    return array if array.dtype.kind in "biuf" else None


def has_float_dtype(value: Any) -> bool:
    array = convert_to_real_array(value)
    return array is not None and array.dtype.kind == "f"


def convert_like(array: Array, template: Any) -> Any:
    """Return the entries of `array` in the type of `template`. A list becomes an array."""
    if type(template) in (np.ndarray, list, tuple, np.memmap):
        return array
    if isinstance(template, np.generic):
        return array[()]
    if isinstance(template, int | float):
        return float(array)
    if isinstance(template, np.matrix):
        return array.view(np.matrix)
    if is_torch_tensor(template):
        tensor = template.detach() if template.is_floating_point() else template.double()
        return tensor.new_tensor(array, requires_grad=template.requires_grad)
    # Arithmetic keeps what a constructor would need: JAX's device, or pandas' labels.
    return template * 0 + array


def write_in_place(target: Any, array: Array) -> bool:
    """Overwrite the entries of `target`. Return False if it cannot hold those of `array`."""
    if isinstance(target, list):
        target[:] = array.tolist()
    elif is_torch_tensor(target) and convert_to_array(target).dtype == array.dtype:
        target.data.copy_(target.new_tensor(array))
    elif isinstance(target, np.ndarray) and target.flags.writeable and target.dtype == array.dtype:
        target[...] = array
    else:
        return False
    return True
