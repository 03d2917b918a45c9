"""Inferring the role of a parameter or a global, such as "weights" or "lambda", from its name."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, islice, pairwise, permutations

from grader.load.program import Signature

# One role for each argument: a key of ROLE_NAMES, "targets" (a one-hot y beside the labels),
# "flag" (a switch), "settings" (a dict of sizes or lambda), or "default" (it keeps its default).
type Roles = tuple[str, ...]

_COUNT = "(n|num|no|nb|number)? (of)?"
_SIZE = "(layers?)? (size|unit|node|dim|neuron|num|count|len)?s?"
_FLAT = "((un)?(flat(ten(ed)?)?|roll(ed)?)|seriali[sz]ed?|seq|vec(tor)?|all|list)?"
_ONE_HOT = "one hot|hot|mat(rix)?|encoded|bin(ary)?|dummies|new|k|vec(tor)?|recoded|oh|expand(ed)?"
_SWITCH_PREFIX = "(?-i:(?:return|compute|calc|with|want|is|use)[_A-Z])"
# Any qualifier may precede a spelling of lambda that ends no other word: cost_lambda, bestLamda.
# A verb makes it a switch instead: use_lambda.
_QUALIFIED_LAMBDA = rf"(?!_|{_SWITCH_PREFIX})\w+(la?m[bd]+a?|_lam|λ)"
_SHORT_LAMBDA = "(my|reg|x)? (l[am]+[bd]*a?|lbd?a?|λ)"

# A regex for each role's names. Case is ignored, a space matches any number of underscores, and
# the first match wins.
ROLE_NAMES = {
    "theta1": "(my|init(ial)?|nn)? (theta|w|weights?|th?) 1",
    "theta2": "(my|init(ial)?|nn)? (theta|w|weights?|th?) 2",
    "weights": f"(my|init(ial)?)? {_FLAT} (nn)? (thetas?|param(eter)?s?|weights?|w|p) (param)?"
    + _FLAT,
    "lambda": f"({_SHORT_LAMBDA}|{_QUALIFIED_LAMBDA}) (reg|param(eter)?|val(ue)?|coef|[01])?"
    "|l|reg (ulari[sz][a-z_]+|param|const|term|factor|coef|rate|strength)?|penalty",
    "X": f"(my|train|input)? {_FLAT} x (data|train|orig|in|raw|bias|s)?{_FLAT}|features",
    "y": f"(my|all|train|raw)? y ({_ONE_HOT}|data|train|orig|raw|true|labels?|s)?|labels|targets?",
    "sizes": "(nn|net(work)?)? (layers|sizes|layers? (size|dim)s?|dims|architecture|structure)",
    "shapes": "(thetas?|weights?|layers?)? shapes",
    "shape1": "(theta|w|t)? 1? shape 1|(theta|w|t) 1 (shape|size|dim)",
    "shape2": "(theta|w|t)? 2? shape 2|(theta|w|t) 2 (shape|size|dim)",
    "inputs": f"{_COUNT} (inputs?|in) {_SIZE}|(n|num) features|[ns]1",
    "hidden": f"{_COUNT} hid(den)? {_SIZE}|[ns]2",
    "classes": f"{_COUNT} (labels?|class(es)?|outputs?|out) {_SIZE}|k|[ns]3",
    "m": f"m|{_COUNT} (train(ing)?)? (sample|example)s? (size|num)?|train(ing)? (set)? size",
    # A cost does not depend on a learning rate, so such a name nearly always stands for lambda.
    "rate": "learn(ing)? rate|lr|alpha",
}
ROLE_PATTERNS = {
    role: f"(?i:_*(?:{names.replace(' ', '_*')})_*)" for role, names in ROLE_NAMES.items()
}
INJECTABLE_GLOBALS_PATTERN = "|".join(ROLE_PATTERNS.values())
# Looked up first, which spares most submissions the 5 ms that compiling the patterns takes.
COURSE_ROLES = {
    "nn_params": "weights",
    "input_layer_size": "inputs",
    "hidden_layer_size": "hidden",
    "num_labels": "classes",
    "X": "X",
    "y": "y",
    "lambda_": "lambda",
}
SWITCH_NAME_PATTERN = f"^{_SWITCH_PREFIX}|(?i:flag|only|verbose|debug)$"
ESSENTIAL_ROLES = ("weights", "X", "y", "lambda")
SETTING_ROLES = ("lambda", "rate", "sizes", "shapes", "inputs", "hidden", "classes", "m")
MAX_ROLE_ORDERS = 24  # every permutation of four parameters with unrecognised names
# Among more parameters, only the learner's call shows which two are the weight matrices.
MAX_MATRIX_CANDIDATES = 3
_MATRIX_ROLES = {None, "weights", "theta1", "theta2"}  # of a name that may hold a weight matrix


@lru_cache(1024)
def infer_role(name: str) -> str | None:
    if name in COURSE_ROLES:
        return COURSE_ROLES[name]
    for role, pattern in ROLE_PATTERNS.items():
        if re.fullmatch(pattern, name):
            return role
    return None


def parse_default(signature: Signature, parameter: str) -> object:
    """Return the default of `parameter`, or None if it has none or it is not a literal."""
    try:
        return ast.literal_eval(signature.defaults[parameter])
    except KeyError, ValueError, SyntaxError, TypeError:
        return None


def list_role_orders(
    signature: Signature, standard_roles: Roles, matrix_names: Sequence[str] = ()
) -> list[Roles]:
    """Return the plausible roles of the parameters, the likeliest first.

    `standard_roles` are those of the assignment's own signature. They are always tried on a
    function with as many parameters, since its names may mislead. `matrix_names` are the parameters
    that are known to take the first and the second weight matrix.
    """

    def list_orders(names: Sequence[str], count: int) -> list[Roles]:
        completed = islice(_iter_completed_roles(signature, standard_roles, names), count)
        return [roles for roles in completed if _has_weights_and_data(signature, roles)]

    orders = list_orders(matrix_names, MAX_ROLE_ORDERS)
    if len(signature.parameters) == len(standard_roles) and standard_roles not in orders:
        orders.append(standard_roles)
    candidates = list_matrix_candidates(signature)
    if not matrix_names and len(candidates) <= MAX_MATRIX_CANDIDATES:
        pairs = [*combinations(candidates, 2)]
        # A hidden layer's size suggests unrolled weights, unless the two parameters are adjacent.
        if pairs and "hidden" in map(infer_role, signature.parameters):
            pairs = [pair for pair in pairwise(signature.parameters) if pair in pairs]
        orders += [*list_orders(pair, 1) + list_orders(pair[::-1], 1) for pair in pairs]
    return orders


def list_matrix_candidates(signature: Signature) -> list[str]:
    """Return the parameters that may be one weight matrix, though unnumbered, as in (W, V)."""
    roles = {name: infer_role(name) for name in signature.parameters}
    if {"theta1", "theta2"} & {*roles.values()}:
        return []
    return [
        name
        for name, role in roles.items()
        if role in (None, "weights") and name not in {*signature.defaults, *signature.mode_strings}
    ]


def takes_weights_as_globals(signature: Signature) -> bool:
    """Return whether both matrices come from globals or a constructor, not from parameters."""
    return {"theta1", "theta2"} <= {*map(infer_role, signature.data_globals)} and (
        _MATRIX_ROLES.isdisjoint(_infer_parameter_roles(signature))
    )


def list_matrix_variables(signature: Signature) -> list[str]:
    """Return the free variables that may be the two matrices, if no name says which those are."""
    if len(signature.free_variables) < 2 or takes_weights_as_globals(signature):
        return []
    if not _MATRIX_ROLES.isdisjoint(_infer_parameter_roles(signature)):
        return []
    names = [name for name in signature.free_variables if infer_role(name) in _MATRIX_ROLES]
    return names if len(names) > 1 else []


def find_setting_roles(signature: Signature) -> dict[str, str]:
    """Return the role of each key that the function may read from a dict of settings."""
    roles = {key: infer_role(key) for key in signature.lookup_keys}
    if "lambda" not in roles.values():
        roles = {key: "lambda" if role == "rate" else role for key, role in roles.items()}
    return {key: role for key, role in roles.items() if role and role in SETTING_ROLES}


def _iter_completed_roles(
    signature: Signature, standard_roles: Roles, matrix_names: Sequence[str]
) -> Iterator[Roles]:
    """Yield each way to give unused roles to the parameters with unrecognised names."""
    known_roles = _infer_parameter_roles(signature)
    for name, role in zip(matrix_names, ("theta1", "theta2"), strict=False):
        known_roles[signature.parameters.index(name)] = role
    unknown_count = known_roles.count(None)
    used_roles = {*known_roles, "weights"} if "theta1" in known_roles else {*known_roles}
    missing_roles = [role for role in ESSENTIAL_ROLES if role not in used_roles]
    # If no parameter is left over for a layer size, try the essential roles first.
    likely_roles = standard_roles if unknown_count > len(missing_roles) else missing_roles
    settings = ["settings"] if unknown_count and find_setting_roles(signature) else []
    unused_roles = [
        role
        for role in dict.fromkeys([*likely_roles, *settings, *standard_roles, "sizes", "m", "flag"])
        if role not in used_roles
    ]
    for selection in combinations(unused_roles, unknown_count):
        for permutation in permutations(selection):
            remaining = iter(permutation)
            yield _strip_trailing_defaults([role or next(remaining) for role in known_roles])


def _infer_parameter_roles(signature: Signature) -> list[str | None]:
    """Return each parameter's role as far as its name and default determine it, or else None."""
    roles = [infer_role(name) for name in signature.parameters]
    if "theta1" in roles and "theta2" not in roles:  # numbered from zero, as in (W0, W1)
        name = signature.parameters[roles.index("theta1")].replace("1", "0")
        if name in signature.parameters:
            roles[roles.index("theta1")] = "theta2"
            roles[signature.parameters.index(name)] = "theta1"
    has_lambda = "lambda" in roles
    for index, name in enumerate(signature.parameters):
        role = roles[index]
        if _is_flag(signature, name):
            role = "flag"
        elif role == "rate" and not has_lambda:
            role, has_lambda = "lambda", True
        elif role in roles[:index]:  # a repeated role: only y may occur twice, as in (y, Y)
            role = "targets" if role == "y" and "targets" not in roles else None
        can_be_lambda = not has_lambda and parse_default(signature, name) in (0, 1)
        if role is None and name in signature.defaults and not can_be_lambda:
            role = "default"
        roles[index] = role
    return roles


def _is_flag(signature: Signature, parameter: str) -> bool:
    default, has_role = parse_default(signature, parameter), infer_role(parameter) is not None
    if isinstance(default, bool):
        return True
    if parameter in signature.mode_strings:
        return isinstance(default, str) or not has_role
    if has_role or parameter in signature.defaults:
        return False
    return re.search(SWITCH_NAME_PATTERN, parameter) is not None


def _strip_trailing_defaults(roles: Sequence[str]) -> Roles:
    while roles and roles[-1] == "default":
        roles = roles[:-1]
    return tuple(roles)


def _has_weights_and_data(signature: Signature, roles: Roles) -> bool:
    """Return whether the weights, X and y are arguments or injected globals."""
    has_weights = "weights" in roles or ("theta1" in roles and "theta2" in roles)
    has_weights = has_weights or takes_weights_as_globals(signature)
    has_weights = has_weights or bool(list_matrix_variables(signature))
    available_roles = {*roles, *map(infer_role, signature.data_globals)}
    return has_weights and {"X", "y"} <= available_roles
