"""The passes of a layer: how a probe's inputs are divided among its constructor and its passes."""

import inspect
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from grader.arrays import Inputs, iter_leaves
from grader.load.program import Signature
from grader.spec.calling import Call, Choice, Convention, FunctionQuery, Option
from grader.spec.errors import AssignmentValidationError
from grader.spec.positional import PositionalAdapter
from grader.worker.layer_calls import ATTRIBUTE_PREFIX, LayerPlan, call_with_plan, list_results
from grader.worker.values import copy_value

FORWARD_CHOICE = "forward"  # its value is the name of the learner's forward function
# What a backward pass may be given if the forward pass has lost its points.
CORRECTED_OUTPUTS = Option("outputs", "after the output of the forward pass was corrected")
REFERENCE_CACHE = Option("cache", "with a correct cache in place of that of the forward pass")
CORRECTION_CHOICE = Choice("correction", [CORRECTED_OUTPUTS, REFERENCE_CACHE])


class Stage(NamedTuple):
    """A constructor, a forward pass or a graded function, as the reference defines it."""

    name: str
    reference: Callable[..., Any]
    is_method: bool = False
    links: frozendict[str, int] = frozendict()  # parameter -> index of the forward pass's result

    def list_parameters(self) -> list[inspect.Parameter]:
        """Return the positional parameters, since submissions are called by position."""
        parameters = list(inspect.signature(self.reference).parameters.values())[self.is_method :]
        return [item for item in parameters if item.kind is item.POSITIONAL_OR_KEYWORD]

    def get_docstring(self) -> str:
        """Return "" for a callable object such as a partial, whose docstring is its type's."""
        has_own = inspect.isroutine(self.reference) or inspect.isclass(self.reference)
        return inspect.cleandoc(self.reference.__doc__ or "") if has_own else ""


def simplify_default(value: object) -> object:
    """Return a parameter's default for a starter: None unless it is a number or a string."""
    return value if type(value) in (bool, int, float, str) else None


def is_sendable(results: object) -> bool:
    """Return whether a forward pass's `results` consist of values that a worker can receive."""
    return all(
        isinstance(leaf, np.ndarray | np.number | int | float | str | None)
        for _, leaf in iter_leaves(results)
    )


class Stages:
    """The calls that compute one function's outputs. Only `main` is always there."""

    def __init__(
        self,
        main: Stage,
        forward: Stage | None,
        constructor: Stage | None,
        cache_name: str,
        attribute_names: Sequence[str],
    ) -> None:
        self.main, self.forward, self.constructor = main, forward, constructor
        self._stages = list(filter(None, (constructor, forward, main)))
        self._parameters = {stage.name: stage.list_parameters() for stage in self._stages}
        self._plan = LayerPlan(returns_cache=bool(cache_name), attribute_names=attribute_names)
        self.is_plain = len(self._stages) == 1 and not cache_name
        self.cache_name = cache_name

    def list_parameter_names(self, stage: Stage) -> list[str]:
        return [parameter.name for parameter in self._parameters[stage.name]]

    def list_input_names(self) -> list[str]:
        """Return the parameters that a probe may set."""
        names = (
            name
            for stage in self._stages
            for name in self.list_parameter_names(stage)
            if name not in stage.links
        )
        return list(dict.fromkeys(names))

    def bind_inputs(self, inputs: Inputs) -> Inputs:
        """Return `inputs` in the order of the parameters, with defaults in any gaps."""
        return {
            name: value
            for stage in self._stages
            for name, value in self.select_arguments(stage, inputs).items()
            if name not in stage.links
        }

    def select_arguments(self, stage: Stage, inputs: Inputs) -> dict[str, Any]:
        """Return the arguments of `stage`, with None for those that the forward pass supplies."""
        parameters, given = self._parameters[stage.name], {**inputs, **dict.fromkeys(stage.links)}
        for parameter in parameters:
            if parameter.name not in given and parameter.default is parameter.empty:
                raise AssignmentValidationError(
                    f"the inputs for {stage.name} lack {parameter.name}"
                )
        count = max((i + 1 for i, item in enumerate(parameters) if item.name in given), default=0)
        return {item.name: given.get(item.name, item.default) for item in parameters[:count]}

    def build_call(self, inputs: Inputs) -> tuple[list[Any], LayerPlan]:
        """Return the arguments of `main`, and the plan of the other calls."""
        arguments = self.select_arguments(self.main, inputs)
        constructor, forward = (
            (stage.name, list(self.select_arguments(stage, inputs).values())) if stage else None
            for stage in (self.constructor, self.forward)
        )
        links = [(list(arguments).index(name), index) for name, index in self.main.links.items()]
        plan = self._plan._replace(constructor=constructor, forward=forward, links=links)
        return list(arguments.values()), plan

    def call_reference(self, inputs: Inputs, reference: Callable[..., Any]) -> Any:
        """Call the reference's stages on a copy of `inputs`, with `reference` as the main one."""
        if self.is_plain:
            return reference(**copy_value(inputs))

        def call_stage(name: str, arguments: Sequence[Any]) -> Any:
            if name != self.main.name:
                [stage] = (stage for stage in self._stages if stage.name == name)
                return stage.reference(*arguments)
            names = inspect.signature(self.main.reference).parameters
            return reference(**dict(zip(names, arguments, strict=False)))

        return call_with_plan(call_stage, self.main.name, *self.build_call(copy_value(inputs)))

    def get_record(self, inputs: Inputs) -> dict[str, Any]:
        """Return what a student bundle holds for `inputs`."""
        raise LookupError(f"{self.main.name} is not from a student bundle")

    def run_forward(self, inputs: Inputs) -> tuple[Any, ...]:
        """Return the results of the reference's forward pass, its cache included."""
        assert self.forward
        stages = Stages(self.forward, None, self.constructor, "", ())
        return list_results(
            stages.call_reference(stages.bind_inputs(inputs), self.forward.reference)
        )


class LayerAdapter(PositionalAdapter):
    """Has the worker create the instance and run the forward pass before it calls a function."""

    def __init__(self, base: PositionalAdapter, stages: Stages) -> None:
        super().__init__(base.aliases, base.gradient_of, base.exact_shapes)
        self._stages = stages

    def format_example(self, name: str, parameters: Sequence[str], outputs: Sequence[str]) -> str:
        results = [output for output in outputs if not output.startswith(ATTRIBUTE_PREFIX)]
        if results and self._stages.cache_name:
            results.append(self._stages.cache_name)
        return super().format_example(name, parameters, results)

    def find_candidates(
        self, functions: Sequence[Signature], query: FunctionQuery
    ) -> list[Signature]:
        if self._stages.constructor:  # every layer class has a method of that name
            return [function for function in functions if function.name == query.name]
        return super().find_candidates(functions, query)

    def list_choices(
        self, signature: Signature, query: FunctionQuery, confirmed: Convention | None
    ) -> list[Choice]:
        stages = self._stages
        if stages.constructor and signature.parameters[:1] == ["self"]:  # of a live function
            signature = signature._replace(parameters=signature.parameters[1:])
        choices = super().list_choices(signature, query, confirmed)
        if not stages.forward:
            return choices
        forward_query = query._replace(name=stages.forward.name, selected_names=())
        forwards = self.find_candidates(query.functions, forward_query)
        if forwards or not self._can_send_cache(query.inputs):
            return [*choices, Choice(FORWARD_CHOICE, [Option(item.name) for item in forwards[:1]])]
        return [*choices, CORRECTION_CHOICE._replace(options=[REFERENCE_CACHE])]

    def count_arguments(self, inputs: Inputs) -> int:
        return len(self._stages.select_arguments(self._stages.main, inputs))

    def build_call(self, convention: Convention, inputs: Inputs) -> Call:
        stages, correction = self._stages, convention.get_value(CORRECTION_CHOICE.name)
        arguments, plan = stages.build_call(self.arrange_inputs(convention, inputs))
        if correction == REFERENCE_CACHE.value and self._can_send_cache(inputs):
            results = stages.run_forward(inputs)
            for argument_index, result_index in plan.links:
                arguments[argument_index] = results[result_index]
            plan = plan._replace(forward=None, links=())
        elif plan.forward:
            plan = plan._replace(forward=(convention.get_value(FORWARD_CHOICE), plan.forward[1]))
            if correction:
                results = stages.run_forward(inputs)
                outputs = takewhile(
                    lambda item: isinstance(item, np.ndarray), results[:-1] or results
                )
                plan = plan._replace(corrected_outputs=list(outputs))
        return Call(arguments, {}, layer_plan=plan)

    def _can_send_cache(self, inputs: Inputs) -> bool:
        """A layer class keeps its cache in an instance, which cannot be sent to a worker."""
        return not self._stages.constructor and is_sendable(self._stages.run_forward(inputs))
