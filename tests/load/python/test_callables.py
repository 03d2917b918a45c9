"""The functions and methods that a program lists, and their signatures."""

import pytest
from support.python_loader import DOUBLE, call_f, get_signature, load_files


def list_function_names(files):
    return [signature.name for signature in load_files(files).functions]


INDIRECT_DEFINITIONS = {
    "alias": DOUBLE + "f = double",
    "vectorize": "import numpy as np\ndef f(x): return 2 * x\nf = np.vectorize(f)",
    "vectorize under a new name": DOUBLE + "import numpy as np\nf = np.vectorize(double)",
    "frompyfunc": DOUBLE + "import numpy as np\nf = np.frompyfunc(double, 1, 1)",
    "partial": "from functools import partial\ndef g(k, x): return k * x\nf = partial(g, 2)",
    "partial keyword": "import functools\ndef g(k, x): return k * x\nf = functools.partial(g, k=2)",
    "factory": "def make(k):\n def g(): pass\n def h(x): return k * x\n return h\nf = make(2)",
    "lambda factory": "def make(k): return lambda x: k * x\nf = make(2)",
    "decorator": "def twice(g): return lambda x: 2 * g(x)\n@twice\ndef f(x): return x",
    "called decorator": "def twice(g): return lambda *a: 2 * g(*a)\nf = twice(lambda x: x)",
    "keyword-only parameter": "def f(*, x): return 2 * x",
}


@pytest.mark.parametrize("source", INDIRECT_DEFINITIONS.values(), ids=INDIRECT_DEFINITIONS)
def test_indirectly_defined_function_is_callable(source):
    assert get_signature(source).parameters == ["x"]
    assert call_f(source) == 6


@pytest.mark.parametrize(
    "assignment",
    [
        "f = double(2)",
        "f = minimize(double, 0)",
        "f = partial(np.add, 1)",
        "f = Config.size",
        "f = g\ng = f",
    ],
)
def test_value_is_not_listed_as_a_function(assignment):
    source = f"{DOUBLE}class Config:\n  size = 2\n  def get(self): pass\n{assignment}"
    assert list_function_names(source) == ["double", "Config.get"]


@pytest.mark.parametrize(
    ("source", "parameters", "defaults"),
    [
        ("def f(a, /, b=1 + 1, *, c=None): pass", ["a", "b", "c"], {"b": "1 + 1", "c": "None"}),
        ("def f(a, *args):\n  b, c = args", ["a", "b", "c"], {}),
        ("def f(a, *args):\n  c = args[1]\n  b = args[0]", ["a", "b", "c"], {}),
        ("def f(a, *args):\n  b, c = args[0], args[1]\n  d = a[0]", ["a", "b", "c"], {}),
        ("def f(a, *args):\n  b, c = a", ["a"], {}),
        ("def g(a, b=1): pass\nf = partial(g, b=2)", ["a"], {}),
        ("def f(a,\n      b=1)\n  pass", ["a", "b"], {}),
    ],
)
def test_signature_lists_parameters_and_defaults(source, parameters, defaults):
    signature = get_signature(source)
    assert (signature.parameters, signature.defaults) == (parameters, defaults)


def test_extra_arguments_are_passed_by_position():
    assert load_files("def f(*args): return args").call("f", [1, 2], {}) == (1, 2)


def test_signature_records_how_parameters_are_used():
    signature = get_signature("""
        def helper(weights): return weights['W1']
        def f(weights, table, mode, cache):
            cache['output'] = table.values + weights.values() + weights['W2'] + helper(weights)
            if mode == 'cost': return 1
            elif mode == 'gradient': return 2
            elif style == 'other': return 3
    """)
    assert signature.mode_strings == {"mode": ["cost", "gradient"]}
    assert signature.dataframe_parameters == ["table"]
    assert signature.lookup_keys == ["W2", "W1"]


def test_callees_exclude_classes_and_the_function_itself():
    source = DOUBLE + "class C: pass\ndef f(x): return f(double(C()))"
    assert get_signature(source).callees == ["double"]


def test_functions_of_the_entry_file_precede_imported_ones():
    files = {
        "a.py": "import b\nfrom b import first as alias\ndef f(x):\n from b import third\n"
        " return b.first(x) + b.second(x) + third(x)",
        "b.py": "".join(
            f"def {name}(x): pass\n" for name in ("first", "second", "third", "unused")
        ),
    }
    assert list_function_names(files) == ["f", "alias", "second", "third"]
    assert get_signature(files).callees == ["first", "second", "third"]


def test_methods_are_listed_if_the_class_can_be_instantiated():
    source = """
        X = open('data')
        class Base:
            def scale(self, x): return self.k * x
        class Net(Base):
            def __init__(self, hidden, m=1, name=''): self.k = hidden * m
            def cost(self, x): return self.scale(x)
            def train(self): return X, Net
            def __call__(self, x): pass
            @property
            def size(self): pass
        class Other:
            def __init__(self, path): pass
            def cost(self, x): pass
            @staticmethod
            def half(x): return x / 2
    """
    assert list_function_names(source) == [
        *("Base.scale", "Net.scale", "Net.cost", "Net.train", "Net.__call__", "Other.half")
    ]
    signature = get_signature(source, "Net.cost")
    assert (signature.parameters, signature.defaults) == (["x"], {})
    assert (signature.data_globals, signature.constant_globals) == (["hidden"], ["m"])
    assert signature.callees == ["Net.scale"]
    assert get_signature(source, "Other.half").parameters == ["x"]
    program = load_files(source)
    assert program.call("Net.cost", [3], {"hidden": 2}) == 6
    assert program.call("Other.half", [3], {}) == 1.5


def test_class_that_inherits_from_itself_is_listed():
    source = "class A(B):\n  def f(self): pass\nclass B(A): pass"
    assert list_function_names(source) == ["A.f", "B.f"]


def test_dataclass_fields_are_constructor_parameters():
    program = load_files("""
        from dataclasses import dataclass
        @dataclass
        class Net:
            hidden: int
            def scale(self, x): return self.hidden * x
        class Plain:
            path: str
            def scale(self, x): pass
    """)
    assert [signature.data_globals for signature in program.functions] == [["hidden"], []]
    assert program.call("Net.scale", [3], {"hidden": 2}) == 6


def test_stateless_method_is_called_without_constructor_arguments():
    source = "class Net:\n  def __init__(self, X): pass\n  def double(self, x): return 2 * x"
    assert load_files(source).call("Net.double", [3], {}) == 6


def test_nested_function_can_use_an_import_that_is_not_hoisted():
    source = "def f(x):\n import math\n g = lambda z: math.factorial(z)\n h = lambda math, z: z"
    assert load_files(source).call("f.g", [3], {}) == 6


def test_nested_function_does_not_inherit_the_dependencies_of_a_global_with_its_name():
    source = "X = open('a')\ndef g(z): return X\ndef f(x):\n g = lambda z: z"
    assert get_signature(source, "f.g").data_globals == []


def test_self_contained_nested_functions_are_callable():
    source = """
        def f(x):
            from math import factorial as product
            k = 2
            def factorial(z): return product(z)
            double = lambda z: 2 * z
            def reads_parameter(z): return x * z
            def reads_local(z): return k * z
            def calls_closure(z): return reads_local(z)
            def add(a, b): return a + b
    """
    assert list_function_names(source) == ["f.factorial", "f.double", "f.add", "f"]
    assert load_files(source).call("f.factorial", [3], {}) == 6
