"""Running code that hard-codes its number of examples on fewer, so that it can be traced."""

from types import CodeType
from typing import Any

# The compiler folds expressions such as 2 * 5000 and -1 / 5000 into one constant.
FOLDED_FACTORS = (1, -1, 2, 1 / 2)


def replace_size_constant(code: CodeType, old_size: int, new_size: int) -> CodeType:
    """Return `code` with `new_size` for each constant `old_size`."""
    replacements = {
        factor * old: factor * new
        for factor in FOLDED_FACTORS
        for old, new in ((old_size, new_size), (1 / old_size, 1 / new_size))
    }

    def replace_constant(constant: Any) -> Any:
        if isinstance(constant, CodeType):
            return constant.replace(co_consts=replace_constant(constant.co_consts))
        if isinstance(constant, tuple):
            return tuple(map(replace_constant, constant))
        if type(constant) in (int, float) and constant in replacements:
            return type(constant)(replacements[constant])
        return constant

    return code.replace(co_consts=replace_constant(code.co_consts))
