"""What a convention takes for granted without support from the function's names."""

from grader.arrays import unroll
from grader.assignments.conventions.roles import infer_role
from grader.spec.calling import Convention

ROLE_DESCRIPTIONS = {
    "weights": "the weights",
    "theta1": "the first weight matrix",
    "theta2": "the second weight matrix",
    "X": "the inputs X",
    "y": "the labels y",
    "lambda": "λ",
}
HIDDEN_SIZE_ROLES = {"hidden", "settings", "sizes", "shapes", "shape1", "shape2"}


def list_guesses(convention: Convention, standard_count: int) -> list[str]:
    """Return a clause for each guess. `standard_count` counts the starter's parameters."""
    signature, roles = convention.signature, convention.get_value("roles")
    if len(signature.parameters) == standard_count:
        return []
    # In the learner's call, the shapes tell the two matrices apart.
    settled_roles = ("theta1", "theta2") if convention.basis else ()
    guesses = [
        f"it passed {ROLE_DESCRIPTIONS[role]} as `{name}`"
        for name, role in zip(signature.parameters, roles, strict=False)
        if role in ROLE_DESCRIPTIONS and role not in settled_roles and not infer_role(name)
    ]
    global_roles = map(infer_role, (*signature.data_globals, *signature.constant_globals))
    is_unrolled = "weights" in roles and convention.get_value("packing") is unroll
    if is_unrolled and HIDDEN_SIZE_ROLES.isdisjoint([*roles, *global_roles]):
        guesses.append("it found no parameter for the layer sizes")
    return guesses
