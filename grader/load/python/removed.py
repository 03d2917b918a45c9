"""Recognize errors from APIs that Python or a library has removed, and name the replacement."""

import re
import sys
from typing import NamedTuple

from grader.load.program import FLOOR_DIVISION_ADVICE

# Each table maps a removed name to its replacement.
_NUMPY_NAMES = {
    **{name: f"the built-in `{name}`" for name in ("float", "int", "bool", "object", "str")},
    "complex": "the built-in `complex`",
    "long": "the built-in `int`",
    "unicode": "`str`",
    "float_": "`np.float64`",
    "complex_": "`np.complex128`",
    "cfloat": "`np.complex128`",
    "longfloat": "`np.longdouble`",
    "int0": "`np.intp`",
    "bool8": "`np.bool_`",
    "string_": "`np.bytes_`",
    "unicode_": "`np.str_`",
    "NaN": "`np.nan`",
    "NAN": "`np.nan`",
    **dict.fromkeys(("Inf", "Infinity", "infty", "PINF"), "`np.inf`"),
    "NINF": "`-np.inf`",
    "mat": "`np.asmatrix`",
    "asscalar": "`.item()`",
    "asfarray": "`np.asarray(..., dtype=float)`",
    "product": "`np.prod`",
    "cumproduct": "`np.cumprod`",
    "row_stack": "`np.vstack`",
    "round_": "`np.round`",
    "alltrue": "`np.all`",
    "sometrue": "`np.any`",
    "alen": "`len`",
    "rank": "`np.ndim`",
    "in1d": "`np.isin`",
    "trapz": "`np.trapezoid`",
    "msort": "`np.sort(..., axis=0)`",
    "cast": "`np.asarray(..., dtype=...)`",
    "math": "`import math`",
    "warnings": "`import warnings`",
}
_PANDAS_ATTRIBUTES = {
    "as_matrix": "`.to_numpy()`",
    "get_values": "`.to_numpy()`",
    "ix": "`.iloc` or `.loc`",
    "get_value": "`.at` or `.iat`",
    "set_value": "`.at` or `.iat`",
    "append": "`pd.concat`",
    "iteritems": "`.items()`",
    "applymap": "`.map`",
    "reshape": "`.to_numpy().reshape`",
    "ravel": "`.to_numpy()`",
    "nonzero": "`.to_numpy().nonzero()`",
    "sort": "`.sort_values()`",
}
_ARRAY_ATTRIBUTES = {
    "itemset": "`array[index] = value`",
    "ptp": "`np.ptp(array)`",
    "tostring": "`.tobytes()`",
}
_DICT_ATTRIBUTES = {
    "iteritems": "`.items()`",
    "iterkeys": "`.keys()`",
    "itervalues": "`.values()`",
    "has_key": "`key in mapping`",
}
_PYTHON2_BUILTINS = {
    "raw_input": "`input`",
    "unicode": "`str`",
    "basestring": "`str`",
    "long": "`int`",
    "reduce": "`functools.reduce`",
    "reload": "`importlib.reload`",
    "execfile": "`import`",
}
_QUALIFIED_NAMES = {
    "scipy.misc.logsumexp": "`scipy.special.logsumexp`",
    "scipy.misc.comb": "`scipy.special.comb`",
    "scipy.misc.factorial": "`scipy.special.factorial`",
    "scipy.misc.derivative": "`scipy.differentiate.derivative`",
    "scipy.misc.toimage": "`PIL.Image.fromarray`",
    "scipy.misc.imread": "`imageio.imread`",
    "scipy.misc.imresize": "`PIL.Image.Image.resize`",
    "scipy.rand": "`np.random.rand`",
    "scipy.randn": "`np.random.randn`",
    "sklearn.cross_validation": "`sklearn.model_selection`",
    "sklearn.grid_search": "`sklearn.model_selection`",
    "sklearn.externals.joblib": "`joblib`",
    "sklearn.utils.fixes.expit": "`scipy.special.expit`",
    "sklearn.datasets.fetch_mldata": "`fetch_openml`",
    "pandas.np": "`import numpy as np`",
    "time.clock": "`time.perf_counter`",
    "itertools.izip": "`zip`",
    "itertools.imap": "`map`",
    "sys.maxint": "`sys.maxsize`",
    "collections.Iterable": "`collections.abc.Iterable`",
    "cPickle": "`pickle`",
    "StringIO": "`io`",
    "imp": "`importlib`",
}
# Each rule is a pattern that captures the name from the error, the project that removed the name,
# and the table of replacements.
_REMOVED_NAME_RULES = (
    (r"'(?:DataFrame|Series)' object has no attribute '(\w+)'", "pandas", _PANDAS_ATTRIBUTES),
    (r"'numpy.ndarray' object has no attribute '(\w+)'", "NumPy", _ARRAY_ATTRIBUTES),
    (r"`(\w+)` was removed from the ndarray class", "NumPy", _ARRAY_ATTRIBUTES),
    (r"'dict' object has no attribute '(\w+)'", "Python 3", _DICT_ATTRIBUTES),
    (r"NameError: name '(\w+)' is not defined", "Python 3", _PYTHON2_BUILTINS),
    (
        r"NameError: name '(mat|asscalar|asfarray|row_stack|float_|Inf|NaN)' is",
        "NumPy",
        _NUMPY_NAMES,
    ),
    (r"'(?:c[so][rco]|lil)_\w+' object has no attribute '(A)'", "SciPy", {"A": "`.toarray()`"}),
)
_FLOAT_INDEX_PATTERN = (
    r"'(?:numpy\.)?float\d*' object cannot be interpreted as an (?:integer|index)"
    r"|slice indices must be integers|indices must be integers or slices, not float"
    r"|only integers, slices|expected a sequence of integers or a single integer"
)


class _BehaviourChange(NamedTuple):
    error_pattern: str
    advice: str
    source_pattern: str = ""  # must also match the learner's code, if the error is ambiguous


_BEHAVIOUR_CHANGES = (
    _BehaviourChange(
        # Arrays whose first axes agree could not be joined in any version.
        r"inhomogeneous shape after 1 dimension",
        "NumPy no longer makes one array out of arrays of different shapes. Keep them in a list,"
        " or ravel each one and use `np.concatenate`.",
    ),
    _BehaviourChange(
        r"inhomogeneous shape",
        "NumPy no longer makes one array out of lists or arrays of different shapes. Keep them in"
        " a list.",
        source_pattern=r"array\(",
    ),
    _BehaviourChange(
        r"operands could not be broadcast together|truth value of an (?:empty )?array",
        "`list.index` compares with `==`, which gives no single answer for arrays, and no longer"
        " gives False for different shapes. Keep the position with `enumerate`, or use `np.argmax`"
        " or `np.flatnonzero`.",
        source_pattern=r"\.index\(",
    ),
    _BehaviourChange(
        r"cannot copy from array of size \d+ into an array of size",
        "`np.append` no longer joins an `np.matrix` with a list or a number. Convert the matrix"
        " with `np.asarray` first.",
        source_pattern=r"\bappend\(",
    ),
    _BehaviourChange(
        r"(?:assignment destination|output array) is read-only",
        "pandas no longer gives a writable array as `.values`. Use `.to_numpy(copy=True)`.",
        source_pattern=r"\.values\b|\.to_numpy\(",
    ),
    _BehaviourChange(
        r"order must be str, not (?:int|bool)|Non-string object detected for the array ordering",
        'NumPy no longer takes a number as the order, as in `flatten(1)`. Use `order="F"` for 1'
        ' and `order="C"` for 0.',
    ),
    _BehaviourChange(
        r"arrays to stack must be passed as a \"sequence\"",
        "NumPy no longer stacks a generator or a `map`. Put the arrays in a list.",
    ),
    _BehaviourChange(
        r"Python integer -?\d+ out of bounds for u?int(?:8|16)",
        "NumPy no longer widens a small integer type to fit a Python integer. Use `.astype(int)`"
        " first.",
    ),
    _BehaviourChange(
        r"index 255 is out of bounds",
        "NumPy no longer widens a uint8 scalar, so 0 - 1 is 255. Use `int(...)` first.",
        source_pattern=r"\]\s*-\s*1\b",
    ),
    _BehaviourChange(
        r"numpy boolean (?:subtract|negative)",
        "NumPy no longer negates or subtracts arrays of booleans. Use `.astype(float)` first.",
    ),
    _BehaviourChange(
        r"reshape\(\) got an unexpected keyword argument 'newshape'"
        r"|reshape\(\) (?:got some positional-only|missing 1 required positional)",
        "`np.reshape` no longer takes `a=` or `newshape=`. Pass both by position.",
        source_pattern=r"\b(?:newshape|a)\s*=",
    ),
    _BehaviourChange(
        r"Calling np\.sum\(generator\)",
        "`np.sum` no longer takes a generator. Put it in a list, or use the built-in `sum`.",
    ),
    _BehaviourChange(
        r"order must be one of .* \(got '[CFcf]\w",
        'NumPy no longer takes a whole word as the order. Use `order="F"` or `order="C"`.',
    ),
    _BehaviourChange(
        r"numpy\.lib\.\w+ is now private|No module named 'numpy\.lib\.",
        "The modules of `np.lib` are private now. Take the function from `np` itself.",
    ),
    _BehaviourChange(
        r"Unable to avoid copy",
        "`np.array(..., copy=False)` no longer copies when it must. Use `np.asarray`.",
    ),
    _BehaviourChange(
        _FLOAT_INDEX_PATTERN,
        "An index or a size must be an integer, and since Python 3 `/` always gives a float."
        f" {FLOOR_DIVISION_ADVICE}",
        source_pattern=r"(?<!/)/(?!/)",
    ),
    _BehaviourChange(
        _FLOAT_INDEX_PATTERN,
        "NumPy no longer takes a float as an index or a size. Wrap it in `int()`.",
        source_pattern=r"\b(?:floor|ceil|round|sqrt)\(",
    ),
    _BehaviourChange(
        r"'(?:map|zip|filter|dict_\w+)'(?: object is not subscriptable| has no len| and|$)"
        r"|'range' object (?:does not support item|has no attribute)|: 'range' and 'list'",
        "Since Python 3, `map`, `zip`, `filter` and `range` no longer give lists. Use `list()`.",
    ),
    _BehaviourChange(
        r"unexpected keyword argument 'sparse'",
        "scikit-learn has renamed `OneHotEncoder`'s `sparse=`. Use `sparse_output=`.",
    ),
    _BehaviourChange(
        r"unexpected keyword argument '(?:n_values|categorical_features)'",
        "`OneHotEncoder` has dropped `n_values=` and `categorical_features=`. Use `categories=`.",
    ),
    _BehaviourChange(
        r"np\.matrix is not supported",
        "scikit-learn no longer accepts `np.matrix`. Convert it with `np.asarray`.",
    ),
    _BehaviourChange(
        r"Multi-dimensional indexing \(e\.g\. `obj\[:, None\]`\) is no longer supported",
        "pandas no longer indexes a Series in two dimensions. Call `.to_numpy()` first.",
    ),
)


def find_replacement_advice(error_summary: str, source: str) -> str | None:
    """Return what to write instead, if a removal caused the error that `source` raised.

    `error_summary` has the form "TypeError: text".
    """
    if advice := _find_module_attribute_advice(error_summary):
        return advice
    for pattern, project, replacements in _REMOVED_NAME_RULES:
        match = re.search(pattern, error_summary)
        if match and match[1] in replacements:
            return f"{project} has dropped `{match[1]}`. Use {replacements[match[1]]}."
    for error_pattern, advice, source_pattern in _BEHAVIOUR_CHANGES:
        if re.search(error_pattern, error_summary) and re.search(source_pattern, source):
            return advice
    return None


def _find_module_attribute_advice(error_summary: str) -> str | None:
    """Return the advice for a module, or an attribute of a module, that no longer exists."""
    match = (
        re.search(r"[Mm]odule '(?P<module>[\w.]+)' has no attribute '?(?P<name>\w+)", error_summary)
        or re.search(r"cannot import name '(?P<name>\w+)' from '(?P<module>[\w.]+)'", error_summary)
        or re.search(r"No module named '(?:(?P<module>[\w.]+)\.)?(?P<name>\w+)'", error_summary)
        or re.search(r"`(?P<module>np)\.(?P<name>\w+)` was removed", error_summary)
    )
    if match is None:
        return None
    module, name = match["module"], match["name"]
    qualified_name = f"{module}.{name}" if module else name
    if qualified_name in _QUALIFIED_NAMES:
        return f"`{qualified_name}` has been removed. Use {_QUALIFIED_NAMES[qualified_name]}."
    if module in ("np", "numpy", "numpy.matlib", "scipy") and name in _NUMPY_NAMES:
        return f"`{qualified_name}` has been removed. Use {_NUMPY_NAMES[name]}."
    if module == "np":  # NumPy's own message names the replacement
        return error_summary.partition(": ")[2] + "."
    if module in ("scipy", "numpy.lib") and hasattr(sys.modules.get("numpy"), name):
        owner = "SciPy" if module == "scipy" else "`np.lib`"
        return f"{owner} no longer repeats NumPy's functions. Use `np.{name}`."
    return None
