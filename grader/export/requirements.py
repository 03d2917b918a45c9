"""The packages that an exported autograder installs for submissions to import."""

from collections.abc import Sequence

from packaging.requirements import InvalidRequirement, Requirement

from grader.errors import GraderError
from grader.judge.libraries import PACKAGES_BY_MODULE

# Beside NumPy and SciPy, which the grader needs itself. Numba and the deep-learning frameworks are
# left to --require: they are large, or would hold NumPy at an older release.
USUAL_PACKAGES = ("ipython", "matplotlib", "pandas", "scikit-learn", "seaborn", "sympy", "tqdm")


def list_requirements(specifiers: Sequence[str]) -> list[str]:
    """Return pip's arguments for USUAL_PACKAGES and for the values of --require."""
    return list(dict.fromkeys([*USUAL_PACKAGES, *map(_normalize_specifier, specifiers)]))


def _normalize_specifier(specifier: str) -> str:
    try:
        requirement = Requirement(specifier)
    except InvalidRequirement:
        requirement = None
    # pip would take these names for files, which the platform does not have.
    if not requirement or requirement.name.endswith((".txt", ".whl", ".zip", ".gz")):
        raise GraderError(
            f"--require {specifier!r} must be one package, such as numba or 'torch>=2.9'."
        )
    package = PACKAGES_BY_MODULE.get(requirement.name, requirement.name)
    if package.lower() != requirement.name.lower():
        raise GraderError(f"--require {requirement.name} names a module. Its package is {package}.")
    return str(requirement)
