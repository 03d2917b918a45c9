"""The built-in assignments. Each is a module that sets the variable `assignment`.

This file imports nothing, because `grader --help` and the worker import it.
"""

# The value of --assignment, and the name of its module.
BUILT_IN_ASSIGNMENTS = {
    "ex4": "ex4",
    "deep": "deep",
    "squared-error": "squared_error",
    "layers": "layers",
    "l-layer": "l_layer",
}
# The data files beside a submission that a built-in assignment reads, and their limits in bytes.
DATA_FILE_LIMITS = {"ex4weights.mat": 2**18}  # the course's file has 80 KB
# The graded functions of each, so that a file can be recognized without importing any assignment.
FUNCTION_NAMES = {
    "ex4": ("nnCostFunction", "sigmoidGradient"),
    "deep": ("nnCostFunction",),
    "squared-error": ("backprop", "train"),
    "layers": (
        "affine_forward",
        "affine_backward",
        "relu_forward",
        "relu_backward",
        "softmax_loss",
        "batchnorm_forward",
        "batchnorm_backward",
        "conv_forward_naive",
        "conv_backward_naive",
        "max_pool_forward_naive",
        "max_pool_backward_naive",
    ),
    "l-layer": (
        "linear_forward",
        "linear_activation_forward",
        "L_model_forward",
        "compute_cost",
        "linear_backward",
        "linear_activation_backward",
        "L_model_backward",
    ),
}
