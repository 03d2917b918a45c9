"""The course's data, as the files that a learner's program may load."""

from collections.abc import Iterator

import numpy as np

from grader.arrays import Array, Inputs
from grader.assignments.network import prepend_column
from grader.load.program import DataFiles

WEIGHTS_FILE_PATTERN = r"(?i)^(?=.*(weight|param|theta))[^.]*(\.mat)?$"
# A name such as data_prepared.mat may belong to a file with other labels.
DATA_FILE_PATTERN = (
    r"(?i)^([^.]*ex_?[34][^.]*|(\w*digits?_?(data)?|(train(ing)?_?)?data(set)?)1?)(\.mat)?$"
)
# A file with one array is named after it. With a further word, as in X_bias.csv, it is unknown.
_NEUTRAL_WORDS = r"(?:ex_?[34]|data1?|train(?:ing)?|digits?|weights?|[_ -])*"
_ARRAY_NAMES = {
    "X": "x|images|features",
    "y": "y|labels?|targets?",
    "Theta1": "theta_?1",
    "Theta2": "theta_?2",
}
_ARCHIVE_SUFFIX = r"\.(mat|npz|pkl|pickle)"
_COPIED_ARCHIVE_PATTERN = rf"(?i)^{_NEUTRAL_WORDS}{_ARCHIVE_SUFFIX}$"
_ANY_ARCHIVE_PATTERN = rf"(?i)({_ARCHIVE_SUFFIX}|^[^.]*)$"


def iter_data_files(inputs: Inputs) -> Iterator[DataFiles]:
    """Yield the course's two files, then those with a copy in each likely format of the labels.

    `inputs` are those of the probe with the digits.
    """
    X, y, (theta1, theta2) = inputs["X"], inputs["y"], inputs["thetas"]
    weights = {"Theta1": theta1, "Theta2": theta2}
    labels = (y + 1).astype(np.uint8).reshape(-1, 1)
    course_files = {WEIGHTS_FILE_PATTERN: weights, DATA_FILE_PATTERN: {"X": X, "y": labels}}
    yield course_files

    def add_copies(copied_labels: Array, prepared_examples: Array) -> DataFiles:
        variables = {"X": X, "y": copied_labels, **weights}
        array_files = {
            rf"(?i)^{_NEUTRAL_WORDS}({names}){_NEUTRAL_WORDS}\.(npy|csv|tsv|txt|dat)$": {
                variable: variables[variable]
            }
            for variable, names in _ARRAY_NAMES.items()
        }
        prepared = variables | {"X": prepared_examples}
        archives = {_COPIED_ARCHIVE_PATTERN: variables, _ANY_ARCHIVE_PATTERN: prepared}
        return course_files | array_files | archives

    class_count = len(theta2)
    from_zero, one_hot = labels % class_count, np.eye(class_count)[y]
    for copied_labels in labels, from_zero, labels.ravel(), from_zero.ravel(), one_hot:
        yield add_copies(copied_labels, X)
    # An archive with a name of its own may also hold the bias column.
    with_bias = prepend_column(X, 1)
    with_bias.flags.writeable = False  # so that the worker shares it
    for copied_labels in labels, one_hot:
        yield add_copies(copied_labels, with_bias)
