"""The search for graded functions in files that the entry file does not import."""

import pytest
from support.python_loader import load_files

LOSS = "def computeLoss(w, X, y): pass\n"
GRADIENT = "def relu_gradient(z): pass\n"
LOSS_CALLS_GRADIENT = "def computeLoss(w, X, y): return relu_gradient(w)\n"
RELU = "def relu(z): pass\n"


def get_used_files(files):
    return {signature.location.file for signature in load_files(files).functions}


@pytest.mark.parametrize(
    "path",
    [
        *("relugradient.py", "reluGrad.py", "relu.py", "helpers.py", "activations.py"),
        *("my_functions.py", "nn_tools2.py", "ex1_utils.py", "ml_lib.py", "common.py"),
    ],
)
def test_sibling_is_searched_if_its_name_is_related(path):
    assert get_used_files({"a.py": LOSS, path: GRADIENT}) == {"a.py", path}


ACCEPTED_SIBLINGS = {
    "abbreviated name": {"a.py": LOSS, "reluGrad.py": "def relu_grad(z): pass"},
    "lambda": {"a.py": LOSS, "utils.py": "relu_gradient = lambda z: z"},
    "syntax error": {"a.py": LOSS, "utils.py": "def relu_gradient(z)\n  pass"},
    "imported for another name": {"a.py": "import b\n" + LOSS, "b.py": GRADIENT},
    "entry defines the activation": {"a.py": LOSS + RELU, "utils.py": GRADIENT},
    "entry has a binary gradient": {"a.py": "def gradient(a, b): pass", "utils.py": GRADIENT},
    "imports the entry file": {
        "layers.py": GRADIENT,
        "net.py": "from layers import *\n" + LOSS_CALLS_GRADIENT,
    },
    "numbered parts": {"ex4-1.py": LOSS, "ex4-2.py": GRADIENT},
    "one file for each function": {"reluGradient.py": GRADIENT, "computeLoss.py": LOSS},
}


@pytest.mark.parametrize("files", ACCEPTED_SIBLINGS.values(), ids=ACCEPTED_SIBLINGS)
def test_sibling_provides_a_missing_function(files):
    assert get_used_files(files) == set(files)


def test_driver_without_functions_uses_the_sibling_that_it_names():
    files = {"a.py": "J = computeLoss(w, X, y)", "computeLoss.py": LOSS}
    assert get_used_files(files) == {"computeLoss.py"}


def test_driver_does_not_use_a_sibling_that_it_never_names():
    assert get_used_files({"a.py": "J = 0", "computeLoss.py": LOSS}) == set()


REJECTED_SIBLINGS = {
    "unrelated file name": {"a.py": LOSS, "b.py": GRADIENT},
    "numbered attempt": {"v1.py": LOSS, "v2.py": GRADIENT + "def cost(w, X, y, lam): pass"},
    "unrelated function name": {"a.py": LOSS, "utils.py": "def relu_backward(z): pass"},
    "abbreviation too short": {"a.py": LOSS, "utils.py": "def relu_gra(z): pass"},
    "unreadable": {"a.py": LOSS, "utils.py": "<html>"},
    "complete solution": {"a.py": LOSS, "utils.py": LOSS + GRADIENT},
    "attempt with the first word": {"a.py": "def drelu(z): pass", "reluGradient.py": GRADIENT},
    "attempt named derivative": {"a.py": "def derivative(z): pass", "reluGradient.py": GRADIENT},
    "attempt as a method": {"a.py": "class A:\n def drelu(self, z): pass", "utils.py": GRADIENT},
    "main function": {"a.py": GRADIENT, "computeLoss.py": LOSS},
    "attempt at the main function": {"a.py": "def loss(w, X, y): pass", "computeLoss.py": LOSS},
    "main function named in a comment": {"a.py": RELU + "# computeLoss", "computeLoss.py": LOSS},
    "importer beside an attempt": {
        "a.py": GRADIENT + "def loss(w): pass",
        "b.py": "from a import *\n" + LOSS_CALLS_GRADIENT,
    },
    "importer that uses nothing": {"a.py": GRADIENT, "b.py": "import a\n" + LOSS},
    "already defined": {
        "reluGradient.py": "def compute_loss(w, X, y): pass",
        "computeLoss.py": LOSS,
    },
}


@pytest.mark.parametrize("files", REJECTED_SIBLINGS.values(), ids=REJECTED_SIBLINGS)
def test_sibling_does_not_replace_the_learners_work(files):
    entry_path = next(iter(files))
    assert get_used_files(files) == {entry_path}


def test_function_reached_through_another_module_is_listed():
    files = {
        "a.py": "import b\n"
        + RELU
        + "def relu_layer(z): pass\ndef computeLoss(w, X, y): b.g(w, X)",
        "b.py": "import c\ndef g(w, X): c.relu_gradient(w)",
        "c.py": GRADIENT,
    }
    assert get_used_files(files) == set(files)


def test_imported_module_provides_the_graded_functions_that_are_not_imported():
    files = {
        "net.py": "from layers import forward\n" + LOSS,
        "layers.py": "def forward(x, w): pass\ndef dropout(x, p): pass",
    }
    program = load_files(files, function_names=["computeLoss", "forward", "dropout"])
    assert [signature.name for signature in program.functions][-1] == "dropout"


def test_sibling_provides_the_only_graded_function():
    program = load_files({"a.py": "k = 2", "utils.py": GRADIENT}, function_names=["reluGradient"])
    assert [signature.name for signature in program.functions] == ["relu_gradient"]
