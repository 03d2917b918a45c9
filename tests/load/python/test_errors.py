"""The finding code, message and frames that describe an exception from the learner's code."""

import numpy as np
import pytest
from support.python_loader import assert_call_error, build_notebook, describe_call_error, load_files

TEMPLATE = """\
def f(x):
    import errno, math, socket, numpy as np, pandas as pd
    one, two = np.ones(1), np.ones(2)
    half = x / 2
    {statement}
"""
STATEMENT_LINE = 5


@pytest.mark.parametrize(
    ("statement", "code", "message_fragment"),
    [
        ("X", "undefined-name", "Did you mean `x`"),
        ("y += 1", "undefined-name", "read before it is given a value"),
        ("(lambda: y)(); y = 1", "undefined-name", "free variable"),
        ("np.ones((2, x)) * np.ones(4)", "shape-mismatch", "(2,3) (4,)"),
        ("np.ones(2**58)", "out-of-memory", "memory"),
        ("exit()", "exited", "exit()"),
        ("input()", "blocked", "input()"),
        ("raise PermissionError('denied')", "blocked", "PermissionError"),
        ("raise OSError(errno.EROFS, 'read-only')", "blocked", "read-only"),
        ("raise socket.gaierror(-3, 'no resolver')", "blocked", "gaierror"),
        ("raise FileNotFoundError('a.csv')", "exception", "use the function's arguments"),
        ("raise EOFError('truncated')", "exception", "EOFError: truncated"),
        ("int('a')", "exception", "ValueError: invalid literal"),
        ("len(x)", "exception", "TypeError: object of type"),
        ("two ^ 2", "exception", "Use `**`"),
        ("np.summ(x)", "exception", "summ"),
        ("math.zeros(x)", "exception", "zeros"),
        ("math.exp(-two)", "exception", "use NumPy's"),
        ("math.exp(one * two)", "exception", "several entries"),
        ("two[0] = two", "exception", "several entries"),
        ("two[0] += one * two", "exception", "several entries"),
        ("[1][:1.5]", "exception", "slice indices"),
        ("[1][two.astype(int)]", "exception", "several entries"),
        ("np.array(2 * [(two, np.ones(7))])", "removed-api", "Keep them in a list"),
        ("(two, np.ones((2, 3))) @ two", "shape-mismatch", "inhomogeneous"),
        ("np.broadcast_to(1, 2)[0] = 1", "exception", "read-only"),
        ("{}.size", "exception", "no attribute 'size'"),
    ],
)
def test_exception_is_classified(statement, code, message_fragment):
    assert_call_error(TEMPLATE.format(statement=statement), code, message_fragment, STATEMENT_LINE)


@pytest.mark.parametrize(
    ("statement", "advice_fragment"),
    [
        ("np.float(x)", "built-in `float`"),
        ("np.asscalar(x)", ".item()"),
        ("np.issubclass_(int, int)", "issubclass"),
        ("two.ptp()", "np.ptp(array)"),
        ("np.array([one, two])", "different shapes"),
        ("math.exp(one)", ".item()"),
        ("math.exp(two[:1])", ".item()"),
        ("math.exp(np.ones(1))", ".item()"),
        ("two[0] = two[:1]", ".item()"),
        ("'%d %f' % (x, two[:1])", ".item()"),
        ("[1, 2][: two[:1].astype(int)]", ".item()"),
        ("[float(row) for row in two[:, None]]", ".item()"),
        ("two.flatten(1)", 'order="F"'),
        ("two.ravel('Fortran')", "whole word"),
        ("np.hstack(a for a in [one])", "in a list"),
        ("-(two > 0)", "astype(float)"),
        ("np.reshape(two, newshape=2)", "by position"),
        ("np.sum(a for a in two)", "generator"),
        ("np.array([1], copy=False)", "np.asarray"),
        ("np.ones(x / 1)", "`//`"),
        ("[1][:half]", "`//`"),
        ("np.ones(np.floor(2.5))", "`int()`"),
        ("np.array([[[1], [2, 3]]])", "different shapes"),
        ("'%f' % one", ".item()"),
        ("[1, 2][one.astype(int)]", ".item()"),
        ("[np.ones(3), two].index(two)", "`enumerate`"),
        ("np.lib.pad(two, 1)", "`np.pad`"),
        ("np.lib.function_base", "from `np` itself"),
        ("np.append([1], two[None].view(np.matrix))", "np.asarray"),
        ("pd.Series(two).values[0] = 1", "copy=True"),
        ("import scipy; scipy.exp(x)", "`np.exp`"),
        ("unicode(x)", "`str`"),
        ("{}.iteritems()", ".items()"),
        ("map(abs, [x])[0]", "list()"),
        ("pd.Series(x).as_matrix()", "to_numpy"),
        ("pd.Series(x)[:, None]", "to_numpy"),
    ],
)
def test_removed_api_names_its_replacement(statement, advice_fragment):
    source = TEMPLATE.format(statement=statement)
    assert_call_error(source, "removed-api", advice_fragment, STATEMENT_LINE)


@pytest.mark.filterwarnings("ignore:scipy.misc is deprecated")
@pytest.mark.parametrize(
    ("source", "advice_fragment"),
    [
        ("from scipy import *\nf = lambda x: exp(x)", "np.exp"),
        ("from numpy import *\nf = lambda x: mat(x)", "np.asmatrix"),
        ("from scipy.misc import logsumexp as g\nf = lambda x: g(x)", "scipy.special"),
        ("import cPickle\nf = lambda x: cPickle.dumps(x)", "`pickle`"),
        (
            "from sklearn.preprocessing import *\ne = OneHotEncoder(sparse=False)\nf = lambda x: e",
            "sparse_output",
        ),
    ],
)
def test_removed_import_names_its_replacement(source, advice_fragment):
    assert_call_error(source, "removed-api", advice_fragment, 2)


def test_shape_mismatch_lists_the_arrays_on_the_line():
    error_info = describe_call_error("def f(a, b): return a @ b", [np.eye(2, 3), np.eye(4, 5)])
    assert "`a` has shape (2, 3), `b` has shape (4, 5)" in error_info.message


def test_shape_mismatch_lists_at_most_six_arrays():
    arrays = [np.ones(size) for size in range(2, 9)]
    source = "def f(a, b, c, d, e, g, h): return a + b + c + d + e + g + h"
    assert describe_call_error(source, arrays).message.count("has shape") == 6


def test_long_exception_text_is_truncated():
    error_info = describe_call_error("def f(x): raise ValueError('a' * 10000)")
    assert error_info.message == "ValueError: " + "a" * 400


def test_exception_whose_str_raises_is_described_by_its_type():
    source = "class E(Exception):\n  def __str__(self): return 1\ndef f(x): raise E"
    assert describe_call_error(source).message == "E"


def test_infinite_recursion_keeps_the_outermost_and_innermost_frames():
    error_info = describe_call_error("def f(x): return g(x)\ndef g(x): return g(x)")
    assert (error_info.code, error_info.frames[-1].line) == ("exception", 2)
    assert "calls itself" in error_info.message
    assert [frame.function for frame in error_info.frames] == ["f", *["g"] * 7]
    assert len(error_info.offsets) == len(error_info.frames)


def test_frames_count_markdown_cells_and_exclude_handouts():
    files = build_notebook("", "%%time\n\ndef f(x):\n    return sigmoid('a')")
    assert describe_call_error(files).frames == [("work.ipynb", 2, 4, "f", "return sigmoid('a')")]


def test_find_location_maps_only_the_learners_code():
    program = load_files(build_notebook("", "\ndef f(x): return f.__code__"))
    code = program.call("f", [0], {})
    assert program.find_location(code.co_filename, code.co_firstlineno)[:3] == ("work.ipynb", 2, 2)
    assert program.find_location(np.__file__, 1) is None
    assert program.sources["work.ipynb", 2].startswith("\ndef f")


def test_name_that_numpy_lacks_too_is_not_reported_as_removed_from_scipy():
    assert_call_error("from scipy import summ\nf = lambda x: summ(x)", "missing-module", "summ", 2)


def test_conversion_of_an_attribute_is_reported_as_removed_api():
    source = "import numpy as np\nclass C:\n  a = np.ones(1)\nf = lambda x: float(C.a)"
    assert_call_error(source, "removed-api", ".item()", 4)
