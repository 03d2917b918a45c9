"""Extract from a script the statements that give its global variables their values."""

from collections.abc import Collection, Sequence
from itertools import groupby

from grader.load.octave.slicing import Step, format_steps, slice_steps

SETUP_FUNCTION_NAME = "grader_set_globals"


def build_setup_source(
    steps: Sequence[Step], global_names: Collection[str], function_names: Collection[str]
) -> str:
    """Return a function that sets `global_names` as `steps` do, or else "".

    The values are those at the first call to one of `function_names`. A statement that fails, as
    one that needs loaded data does, leaves its variable unchanged.
    """
    call_starts = (
        step.blocks[0] if step.blocks else index
        for index, step in enumerate(steps)
        if not (step.defines_handle or step.reads.isdisjoint(function_names))
    )
    steps = steps[: next(call_starts, len(steps))]
    declared_names = {*step.writes for step in steps if step.keyword == "global"}
    if not (needed_names := declared_names.intersection(global_names)):
        return ""
    selected = slice_steps(steps, len(steps), needed_names)
    # A bare declaration, as in another function that uses the globals, sets nothing.
    if not any(step.writes & needed_names and "=" in step.code for step in selected):
        return ""
    lines = [
        *("try", *format_steps([*group]), "end")
        for _, group in groupby(selected, lambda step: step.blocks[:1] or id(step))
    ]
    return "\n".join([f"function {SETUP_FUNCTION_NAME} ()", *lines, "end"])
