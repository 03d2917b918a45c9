"""A known mistake, and its injection into a copy of the reference."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

from grader.arrays import Inputs

# As a key of `Mistake.steps`, it stands for the reference with all its other steps varied.
WHOLE_REFERENCE = ""


class Mistake(NamedTuple):
    """A known way to be wrong, as a variation of the reference.

    Each key of `steps` names the reference itself or, if that is a method, any method of its
    object. Each value is called as `variation(original_step, *arguments)`.

    With `describe_factor`, the results of those steps are also multiplied by a factor that is
    fitted to the learner's values. `describe_factor(factor, inputs)` gives the text that replaces
    `{factor}` in `message`.
    """

    code: str
    message: str
    hint: str
    steps: Mapping[str, Callable[..., Any]]
    describe_factor: Callable[[float, Inputs], str] | None = None
    only_layer: int | None = None  # vary only the calls whose first argument is this number
    # For a wrong branch or loop, which leaves no wrong value to trace: the input that it tests.
    condition_input: str = ""
    required_input: str = ""  # the mistake has no effect, and is not tried, where this input is 0
    is_omission: bool = False  # the code may be unfinished, with every line correct

    def can_affect(self, inputs: Inputs) -> bool:
        return not self.required_input or bool(inputs[self.required_input])


class InjectedMistake(NamedTuple):
    mistake: Mistake
    factor: float = 1.0

    @property
    def key(self) -> tuple[int, float]:
        """A hashable identity, since `Mistake.steps` is a dict."""
        return id(self.mistake), self.factor


def inject_mistakes(
    reference: Callable[..., Any], mistakes: Sequence[InjectedMistake]
) -> Callable[..., Any]:
    """Return a copy of `reference` with `mistakes`. A later one wraps an earlier one."""
    name = getattr(reference, "__name__", "reference")
    owner = copy.copy(getattr(reference, "__self__", None)) or SimpleNamespace(**{name: reference})
    for injected in mistakes:
        for step_name, variation in injected.mistake.steps.items():
            if step_name != WHOLE_REFERENCE:
                step = _wrap_step(getattr(owner, step_name), variation, injected)
                setattr(owner, step_name, step)
    varied_reference = getattr(owner, name)
    for injected in mistakes:
        if variation_of_whole := injected.mistake.steps.get(WHOLE_REFERENCE):
            varied_reference = _wrap_step(varied_reference, variation_of_whole, injected)

    def call_reference(**inputs: Any) -> Any:
        return varied_reference(*inputs.values())

    return call_reference


def _wrap_step(
    original_step: Callable[..., Any], variation: Callable[..., Any], injected: InjectedMistake
) -> Callable[..., Any]:
    mistake, factor = injected

    def call_step(*arguments: Any, **keywords: Any) -> Any:
        if keywords:  # A variation takes the step's arguments by position.
            bound = inspect.signature(original_step).bind(*arguments, **keywords)
            bound.apply_defaults()
            arguments = tuple(bound.arguments.values())
        if mistake.only_layer is not None and arguments[0] != mistake.only_layer:
            return original_step(*arguments)
        result = variation(original_step, *arguments)
        return factor * result if mistake.describe_factor else result

    call_step.__wrapped__ = original_step  # type: ignore[attr-defined]
    return call_step
