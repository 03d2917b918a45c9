"""Programs that load the course's data and call the example solution themselves."""

import json

from support import CORRECT_SUBMISSION, write_variant

LOAD_DATA = """
import scipy.io

data = scipy.io.loadmat("ex4data1.mat")
weights = scipy.io.loadmat("ex4weights.mat")
X, y = data["X"], data["y"]
params = np.concatenate([weights["Theta1"].ravel(), weights["Theta2"].ravel()])
"""
FROM_ZERO = "y = y.ravel() - 1\n"
ARGUMENTS = "400, 25, 10, X, y, 1"
CALL = f"J, grad = nnCostFunction(params, {ARGUMENTS})\n"

TARGETS = "np.eye(num_labels)[y]"
# Changes to the example solution, after which it needs its arguments in another form.
TAKES_LABELS_FROM_ONE = (TARGETS, "np.eye(num_labels)[y - 1]")
TAKES_COURSE_LABELS = (TARGETS, "np.eye(num_labels)[y[:, 0] - 1]")
TAKES_ONE_HOT = (TARGETS, "y")
TAKES_BIAS_COLUMN = ("np.column_stack([np.ones(m), X])", "X")
TAKES_EXAMPLES_IN_COLUMNS = ("    m = X.shape[0]\n", "    X = X.T\n    m = X.shape[0]\n")
READS_GLOBAL_Y = (f"    Y = {TARGETS}\n", "")
READS_GLOBAL_M = ("    m = X.shape[0]\n", "")
COLUMN_ORDER_CHANGES = (
    ("_size + 1)\n    Theta2", "_size + 1, order='F')\n    Theta2"),
    ("hidden_layer_size + 1)\n", "hidden_layer_size + 1, order='F')\n"),
    (".ravel()", ".ravel('F')"),
)


def write_program(directory, script, *changes, original=CORRECT_SUBMISSION, setup=LOAD_DATA):
    """Write a variant of `original`, followed by `setup` and `script`. Return the path."""
    path = write_variant(directory, *changes, original=original)
    path.write_text(path.read_text(encoding="utf-8") + setup + script, encoding="utf-8")
    return path


def write_notebook(directory, *sources):
    cells = [
        {"cell_type": "code", "metadata": {}, "outputs": [], "source": source} for source in sources
    ]
    path = directory / "submission.ipynb"
    path.write_text(json.dumps({"nbformat": 4, "nbformat_minor": 4, "cells": cells}))
    return path


def get_basis(report):
    """Return what settled the first convention: "call", "starter" or "search"."""
    description = report["conventions"][0]
    phrases = {"call": "as in your call", "starter": "as in the starter", "search": "assumed"}
    return next((basis for basis, phrase in phrases.items() if phrase in description), None)
