"""Correct programs keep their marks, however they prepare the data for their own call."""

import pytest
from support import CORRECT_SUBMISSION, get_codes
from support.conventions import PARAMETERS, SIZES, write_wrapped
from support.own_calls import (
    ARGUMENTS,
    CALL,
    COLUMN_ORDER_CHANGES,
    FROM_ZERO,
    LOAD_DATA,
    READS_GLOBAL_M,
    READS_GLOBAL_Y,
    TAKES_BIAS_COLUMN,
    TAKES_COURSE_LABELS,
    TAKES_LABELS_FROM_ONE,
    TAKES_ONE_HOT,
    TARGETS,
    write_notebook,
    write_program,
)

SHUFFLE = "order = np.random.permutation(len(X))\nX, y = X[order], y[order]\n"
RANDOM_WEIGHTS = "params = np.random.rand(10285) * 0.24 - 0.12\n"
TRAIN = "from scipy.optimize import minimize\nresult = minimize(objective, params, jac=True)\n"
OBJECTIVE = f"objective = lambda p: nnCostFunction(p, {ARGUMENTS})\n"
TAKES_ANY_SHAPE = (TARGETS, "np.eye(num_labels)[np.ravel(y)]")
TAKES_SIGNED_LABELS = (TARGETS, "np.eye(num_labels)[y.astype(int) - 1]")

# The script, and then the changes to the function.
PROGRAMS = {
    "shuffle": [FROM_ZERO + SHUFFLE + CALL],
    "shuffle of one table": [
        "table = np.hstack([X, y])\nnp.random.shuffle(table)\n"
        f"X, y = table[:, :-1], table[:, -1]\n{CALL}",
        TAKES_SIGNED_LABELS,
    ],
    "training split": [f"{FROM_ZERO}{SHUFFLE}X, y = X[:4000], y[:4000]\n{CALL}"],
    "split of 400 examples": [f"{FROM_ZERO}{SHUFFLE}X, y = X[:400], y[:400]\n{CALL}"],
    "split with 0 as the last class": [
        f"y = y.ravel() % 10\n{SHUFFLE}X, y = X[:4000], y[:4000]\n{CALL}",
        TAKES_SIGNED_LABELS,
    ],
    "scikit-learn split": [
        "from sklearn.model_selection import train_test_split\n"
        f"X, X_test, y, y_test = train_test_split(X, y, test_size=0.2)\n{CALL}",
        TAKES_COURSE_LABELS,
    ],
    "first examples": [f"X, y = X[:10], y[:10]\n{CALL}", TAKES_COURSE_LABELS],
    "minibatches": [
        f"{FROM_ZERO}for start in range(0, 5000, 50):\n"
        "    nnCostFunction(params, 400, 25, 10, X[start:start + 50], y[start:start + 50], 1)"
    ],
    "normalised X": [f"{FROM_ZERO}X = (X - X.mean(0)) / X.std(0)\n{CALL}"],
    "X normalised in place": [f"{FROM_ZERO}X -= X.mean()\nX /= X.std()\n{CALL}"],
    "X scaled with its bias column": [
        f"{FROM_ZERO}X = np.c_[np.ones(5000), X / 255].astype('float32')\n{CALL}",
        TAKES_BIAS_COLUMN,
    ],
    "pandas dummies": [
        f"import pandas as pd\ny = pd.get_dummies(y.ravel())\n{CALL}",
        (TARGETS, "y.to_numpy(dtype=float)"),
    ],
    "pandas frames": [
        f"import pandas as pd\nX, y = pd.DataFrame(X), pd.DataFrame(y)\n{CALL}",
        (TARGETS, "np.eye(num_labels)[y.values.ravel() - 1]"),
    ],
    "pandas replace in place": [
        "import pandas as pd\nframe = pd.DataFrame(y)\nframe.replace(10, 0, inplace=True)\n"
        f"y = frame[0].values\n{CALL}"
    ],
    "one-hot encoder": [
        "from sklearn.preprocessing import OneHotEncoder\nencoder = OneHotEncoder()\n"
        f"encoder.fit(y)\ny = encoder.transform(y).toarray()\n{CALL}",
        TAKES_ONE_HOT,
    ],
    "encoder with a removed argument": [
        "from sklearn.preprocessing import OneHotEncoder\n"
        f"y = OneHotEncoder(sparse=False).fit_transform(y)\n{CALL}",
        TAKES_ONE_HOT,
    ],
    "np.matrix": [
        f"X, y = np.matrix(X), np.matrix(y)\n{CALL}",
        ("    m = X", "    X, y = X.A, y.A1 - 1\n    m = X"),
    ],
    "list of labels": [f"y = [int(row[0]) - 1 for row in y]\n{CALL}"],
    "list of labels with list methods": [
        f"y = (y.ravel() - 1).tolist()\n{CALL}",
        (TARGETS, "np.array([[int(k == label) for k in range(num_labels)] for label in y])"),
    ],
    "labels changed by a helper": [
        f"def relabel(labels):\n    labels[labels == 10] = 0\nrelabel(y)\n{CALL}",
        TAKES_ANY_SHAPE,
    ],
    "labels changed by a helper with a result": [
        "def relabel(labels):\n    labels %= 10\n    return labels.max()\n"
        f"largest = relabel(y)\n{CALL}",
        TAKES_ANY_SHAPE,
    ],
    "labels changed through a global": [
        f"def relabel():\n    global y\n    y = y.ravel() - 1\nrelabel()\n{CALL}"
    ],
    "labels changed through an alias": [f"view = y.ravel()\nview -= 1\n{CALL}", TAKES_ANY_SHAPE],
    "labels changed through their dict": [f"data['y'][y == 10] = 0\n{CALL}", TAKES_ANY_SHAPE],
    "labels changed through rows": [f"for row in y:\n    row %= 10\n{CALL}", TAKES_ANY_SHAPE],
    "labels decremented in a loop": [
        f"for index in range(len(y)):\n    y[index] -= 1\n{CALL}",
        TAKES_ANY_SHAPE,
    ],
    "labels decremented by a helper's loop": [
        "def relabel(labels):\n    for index in range(len(labels)):\n        labels[index] -= 1\n"
        f"relabel(y)\n{CALL}",
        TAKES_ANY_SHAPE,
    ],
    "labels changed by a helper that saves them": [
        "def relabel(labels):\n    labels -= 1\n    np.save('labels.npy', labels)\n"
        f"relabel(y)\n{CALL}",
        TAKES_ANY_SHAPE,
    ],
    "labels changed by np.place": [f"np.place(y, y == 10, 0)\n{CALL}", TAKES_ANY_SHAPE],
    "labels changed by a ufunc": [f"np.mod(y, 10, out=y)\n{CALL}", TAKES_ANY_SHAPE],
    "labels reshaped in place": [f"y = y - 1\ny.shape = (5000,)\n{CALL}"],
    "labels changed under an unknown condition": [
        f"y = y.ravel()\nif np.load('settings.npy')[0]:\n    y = y - 1\n{CALL}",
        TAKES_LABELS_FROM_ONE,
    ],
    "data rebound after training": [
        f"{FROM_ZERO}{OBJECTIVE}{TRAIN}X = np.c_[np.ones(5000), X]\ny = y + 1\n"
    ],
    "draft call first": [f"{CALL}{FROM_ZERO}{CALL}"],
    "many draft calls first": [f"{CALL * 15}{FROM_ZERO}{CALL}"],
    "draft call before one on a subset": [f"{CALL}{FROM_ZERO}X, y = X[:900], y[:900]\n{CALL}"],
    "gradient check on other data first": [
        "nnCostFunction(np.zeros(38), 3, 5, 3, np.ones((5, 3)), np.arange(5) % 3, 0)\n"
        + FROM_ZERO
        + CALL
    ],
    "another hidden size": [
        f"{FROM_ZERO}nnCostFunction(np.random.randn(40 * 401 + 410), 400, 40, 10, X, y, 1)"
    ],
    "input size with the bias unit": [
        FROM_ZERO + CALL.replace("400", "401"),
        ("input_layer_size + 1", "input_layer_size"),
    ],
    "ten hidden units": [f"{FROM_ZERO}nnCostFunction(np.zeros(4120), 400, 10, 10, X, y, 1)"],
    "random weights in column order": [FROM_ZERO + RANDOM_WEIGHTS + CALL, *COLUMN_ORDER_CHANGES],
    "squeezed data": [f"y = scipy.io.loadmat('ex4data1', squeeze_me=True)['y'] - 1\n{CALL}"],
    "own file of prepared data": [f"y = scipy.io.loadmat('from_zero.mat')['y'][0]\n{CALL}"],
    "global Y filled by a loop": [
        f"Y = np.zeros((5000, 10))\nfor i in range(5000):\n    Y[i, y[i] - 1] = 1\n{CALL}",
        READS_GLOBAL_Y,
    ],
    "global Y filled by a helper": [
        "def fill(table):\n    table[np.arange(len(y)), y.ravel() - 1] = 1\n"
        f"Y = np.zeros((len(y), 10))\nfill(Y)\n{CALL}",
        READS_GLOBAL_Y,
    ],
    "global Y filled through its rows": [
        "Y = np.zeros((len(y), 10))\nfor row, label in zip(Y, y):\n    row[label - 1] = 1\n",
        READS_GLOBAL_Y,
    ],
    "global m set by main": [
        f"{FROM_ZERO}m = 0\ndef main():\n    global m\n    m = len(X)\n    {CALL}main()",
        READS_GLOBAL_M,
    ],
    "global m of a split": [
        f"{FROM_ZERO}{SHUFFLE}m = 3000\nX, y = X[:m], y[:m]\n{CALL}m = 2000\n",
        READS_GLOBAL_M,
    ],
}
SOLVE = f"solve_course({PARAMETERS})"
WRAPPED_PROGRAMS = {
    "separate cost and gradient": f"""
def cost({PARAMETERS}):
    return {SOLVE}[0]

def gradient({PARAMETERS}):
    return {SOLVE}[1]

from scipy.optimize import fmin_cg
{FROM_ZERO}
fmin_cg(lambda p: cost(p, {ARGUMENTS}), params, lambda p: gradient(p, {ARGUMENTS}))""",
    "gradient with one-hot labels": """
def cost(theta, X, y, lam):
    return solve_course(theta, 400, 25, 10, X, y.ravel() - 1, lam)[0]

def gradient(theta, X, y, lam):
    return solve_course(theta, 400, 25, 10, X[:, 1:], y.argmax(1), lam)[1]

cost(params, X, y, 1)
gradient(params, np.insert(X, 0, 1, 1), np.eye(10)[y.ravel() - 1], 1)""",
    "m as the hidden size": """
def cost(theta, n, m, k, X, y, lam):
    return solve_course(theta, n, m, k, X, y.ravel() - 1, lam)

cost(params, 400, 25, 10, X, y, 1)""",
    "k as the hidden size": """
def cost(theta, n, k, c, X, y, lam):
    return solve_course(theta, n, k, c, X, y.ravel() - 1, lam)

cost(params, 400, 25, 10, X, y, 1)""",
    "separate matrices": """
def cost(Theta1, Theta2, X, y, lam):
    sizes = Theta1.shape[1] - 1, len(Theta1), len(Theta2)
    return solve_course(unroll([Theta1, Theta2]), *sizes, X, y.ravel() - 1, lam)

cost(weights["Theta1"], weights["Theta2"], X, y, 1)""",
    "weights in a row matrix": f"""
def nnCostFunction({PARAMETERS}):
    return solve_course(np.ravel(nn_params), {SIZES}, X, y.ravel() - 1, lambda_)

nnCostFunction(np.matrix(params), {ARGUMENTS})""",
    "class with its own data": f"""
class Network:
    def __init__(self, {SIZES}):
        self.sizes = {SIZES}

    def cost(self, nn_params, X, y, lambda_):
        return solve_course(nn_params, *self.sizes, X, y.ravel() - 1, lambda_)

network = Network(400, 25, 10)
network.cost(params, X, y, 1)""",
    "global data": f"""
{FROM_ZERO}
def cost(theta, {SIZES}, lam):
    return solve_course(theta, {SIZES}, X, y, lam)

cost(params, 400, 25, 10, 1)""",
}


@pytest.mark.parametrize("style", PROGRAMS)
def test_correct_program_gets_full_marks(style, grade, tmp_path):
    report = grade(write_program(tmp_path, *PROGRAMS[style]))
    assert (report["score"], get_codes(report)) == (100, []), report["conventions"]


@pytest.mark.parametrize("style", WRAPPED_PROGRAMS)
def test_correct_program_with_its_own_signature_gets_full_marks(style, grade, tmp_path):
    report = grade(write_wrapped(tmp_path, LOAD_DATA + WRAPPED_PROGRAMS[style]))
    assert (report["score"], get_codes(report)) == (100, []), report["conventions"]


def test_call_of_an_earlier_definition_settles_nothing(grade, tmp_path):
    source = CORRECT_SUBMISSION.read_text()
    draft = source.replace(*TAKES_COURSE_LABELS)
    cells = LOAD_DATA, draft, OBJECTIVE + TRAIN, source
    assert grade(write_notebook(tmp_path, *cells))["score"] == 100


@pytest.mark.parametrize("statement", ["helpers.relabel(y)", "print(helpers.relabel(labels=y))"])
def test_labels_changed_by_another_module_keep_their_marks(statement, grade, tmp_path):
    (tmp_path / "helpers.py").write_text("def relabel(labels):\n    labels[labels == 10] = 0\n")
    path = write_program(tmp_path, f"import helpers\n{statement}\n{CALL}", TAKES_ANY_SHAPE)
    assert grade(path)["score"] == 100
