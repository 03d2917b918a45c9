"""A usual library that is not installed is a fault of the machine, and never costs a mark."""

from collections.abc import Iterable
from importlib.util import find_spec

from grader.errors import GraderError
from grader.load.program import ErrorInfo

# Libraries whose package on PyPI has the name of the module. Any other missing module is taken to
# be misspelt, or to be the learner's own file.
_SAME_NAME_MODULES = """
    aesara altair attrs autograd beartype bokeh bottleneck casadi chex colorama cupy cvxpy cytoolz
    dask einops equinox findiff flax gmpy2 h5py icecream imageio ipdb ipywidgets jax jaxlib
    jaxtyping joblib keras line_profiler llvmlite loguru matplotlib memory_profiler mlx mlxtend
    more_itertools mpmath multiprocess mygrad natsort networkx nptyping numba numdifftools numexpr
    opt_einsum optax pandas pathos plotly polars prettytable psutil pyarrow pydantic pytensor pytest
    requests seaborn six statsmodels symengine sympy tabulate tensorboard tensorflow termcolor
    tf_keras threadpoolctl tinygrad toolz torch torchvision tqdm typeguard typing_extensions wandb
    xarray
"""
PACKAGES_BY_MODULE = frozendict(
    {name: name for name in _SAME_NAME_MODULES.split()},
    attr="attrs",
    cv2="opencv-python",
    Cython="cython",
    future="future",
    IPython="ipython",
    mpl_toolkits="matplotlib",
    past="future",
    pylab="matplotlib",
    skimage="scikit-image",
    sklearn="scikit-learn",
    yaml="pyyaml",
)


def require_libraries(errors: Iterable[ErrorInfo]) -> None:
    """Raise GraderError if one of `errors` is due to a usual library that is missing or broken.

    A submission can forge such an error, but gains only that it has no mark.
    """
    for error in errors:
        if not (package := PACKAGES_BY_MODULE.get(error.module_name)):
            continue
        if error.import_failure:
            raise GraderError(
                f"The code needs {package}, which is installed but cannot be imported"
                f" ({error.import_failure}), so there is no mark."
                f" Try `pip install --upgrade {package}`."
            )
        if not _is_installed(error.module_name):
            raise GraderError(
                f"The code needs {package}, which is not installed, so there is no mark."
                f" Install it where the grader runs, with `pip install {package}`."
            )


def _is_installed(module_name: str) -> bool:
    # A directory of that name in the current directory is found as a namespace, with no origin.
    spec = find_spec("matplotlib" if module_name == "mpl_toolkits" else module_name)
    return bool(spec and spec.origin)
