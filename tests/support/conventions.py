"""Submissions and signatures for the tests of the calling conventions."""

from grader.load.program import Signature
from grader.location import SourceLocation
from grader.spec.calling import Convention, Option
from support import write_variant

SIZES = "input_layer_size, hidden_layer_size, num_labels"
PARAMETERS = f"nn_params, {SIZES}, X, y, lambda_"
# The example becomes a helper that the grader does not select, and each wrapper calls it.
RENAME_TO_HELPER = ("def nnCostFunction(", "def solve(_, ")
WRAPPER_HELPERS = """
def solve_course(*arguments):
    return solve(None, *arguments)

def split_matrices(vector, n, h, k, order="C"):
    cut = h * (n + 1)
    return vector[:cut].reshape(h, n + 1, order=order), vector[cut:].reshape(k, h + 1, order=order)

def unroll(pair, order="C"):
    return np.concatenate([matrix.ravel(order) for matrix in pair])
"""
# Source code by the phrase that the report uses for its convention.
COMMON_WRAPPERS = {
    "weights column by column": f"""
def nnCostFunction({PARAMETERS}):
    J, g = solve_course(unroll(split_matrices(nn_params, {SIZES}, "F")), {SIZES}, X, y, lambda_)
    return J, unroll(split_matrices(g, {SIZES}), "F")""",
    "labels from 1 in a column": f"""
def nn_cost_function({PARAMETERS}):
    return solve_course(nn_params, {SIZES}, X, y[:, 0] - 1, lambda_)""",
    "one-hot labels": f"""
def backprop(params, {SIZES}, X, y, learning_rate):
    J, g = solve_course(params, {SIZES}, X, y.argmax(axis=1), learning_rate)
    return np.array([[J]]) if np.ndim(J) == 0 else J, g.reshape(-1, 1)""",
    "X with its bias column": f"""
def computeCost(theta, X, y, lam, {SIZES}):
    return solve_course(theta, {SIZES}, X[:, 1:], y, lam)""",
    "separate weight matrices": """
def cost_and_gradient(X, y, Theta1, Theta2, reg=0):
    sizes = Theta1.shape[1] - 1, len(Theta1), len(Theta2)
    J, g = solve_course(unroll([Theta1, Theta2]), *sizes, X, y, reg)
    return (J, *split_matrices(g, *sizes))""",
    "nnGradient(": f"""
def nnCostFunction({PARAMETERS}):
    return solve_course({PARAMETERS})[0]

def nnGradient({PARAMETERS}):
    return solve_course({PARAMETERS})[1]""",
}
HARDCODE_LAYER_SIZES = (
    f"{SIZES}, X, y, lambda_):\n",
    f"{SIZES}, X, y, lambda_):\n    {SIZES} = 400, 25, 10\n",
)
HARDCODE_EXAMPLE_COUNT = ("m = X.shape[0]", "m = 5000")


def write_wrapped(directory, wrapper, *changes):
    path = write_variant(directory, *changes, RENAME_TO_HELPER)
    path.write_text(path.read_text(encoding="utf-8") + WRAPPER_HELPERS + wrapper, encoding="utf-8")
    return path


def build_signature(parameters=PARAMETERS, name="cost", file="submission.py", **fields):
    """Return the signature for `parameters` such as "theta, X, y, lam=0"."""
    pairs = [parameter.partition("=")[::2] for parameter in parameters.split(", ")]
    signature = Signature(
        name,
        parameters=[parameter for parameter, _ in pairs],
        defaults={parameter: default for parameter, default in pairs if default},
        data_globals=[],
        constant_globals=[],
        callees=[],
        location=SourceLocation(file=file, cell=None, line=1),
    )
    return signature._replace(**fields)


def build_convention(signature, **values):
    """Return a convention with the given value for each choice."""
    return Convention(signature, {name: Option(value) for name, value in values.items()})
