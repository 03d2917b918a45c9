"""Injecting an instructor's mistakes into the reference."""

import pytest

from grader import Function, Mistake
from grader.spec.errors import AssignmentValidationError
from grader.spec.mistake import InjectedMistake, inject_mistakes


class Model:
    def compute(self, x):
        return self.scale(factor=3, value=x)

    def scale(self, value, factor, offset=1):
        return value * factor + offset


def test_step_that_is_called_by_keyword_can_be_varied_twice():
    doubled = Mistake("a", "", "", {"scale": lambda step, value, *rest: step(2 * value, *rest)})
    negated = Mistake("b", "", "", {"scale": lambda step, *arguments: -step(*arguments)})
    reference = inject_mistakes(
        Model().compute, [InjectedMistake(doubled), InjectedMistake(negated)]
    )
    assert reference(x=5) == -31


@pytest.mark.parametrize("field", ["condition_input", "required_input"])
def test_mistake_that_names_no_parameter_is_refused(field):
    with pytest.raises(AssignmentValidationError, match="compute has no parameter 'y'"):
        Function(Model().compute, mistakes=[Mistake("a", "", "", {}, **{field: "y"})])
