"""A function that the learner writes, described by its reference implementation."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from grader.arrays import Array, Inputs, Outputs
from grader.spec.calling import CallAdapter
from grader.spec.draw import Draw
from grader.spec.errors import (
    AssignmentValidationError,
    get_instructor_code,
    require_known_names,
    require_list,
    require_type,
    wrap_assignment_errors,
)
from grader.spec.keys import split_keyed_arrays
from grader.spec.layer import LayerAdapter, Stage, Stages
from grader.spec.mistake import Mistake
from grader.spec.positional import PositionalAdapter
from grader.spec.probe import Probe
from grader.worker.layer_calls import ATTRIBUTE_PREFIX, CACHE_INDEX
from grader.worker.values import to_serializable

type Variant = Callable[..., Any]  # a version of the reference
type ProbeCaller = Callable[[Probe], Outputs]


@dataclass(frozen=True, eq=False)
class Function:
    """A function that the learner writes, given as its reference.

    `outputs` names the results in order, unless the reference returns a dict. If the first is a
    cost and the next ones are its gradients, `gradient_of` names the inputs that they belong to.
    `name` is what learners call the function; the default is the reference's own name.
    """

    reference: Callable[..., Any]
    outputs: Sequence[str] = ()
    gradient_of: Sequence[str] = ()
    name: str = ""
    mistakes: Sequence[Mistake] = ()
    adapter: CallAdapter = field(default_factory=PositionalAdapter)
    # Returns versions of the reference that differ from it slightly and pass too, such as one with
    # log(h + 1e-5). It takes a probe of a size at which the submission runs, and a function that
    # calls the submission, to measure such a constant.
    fit_variants: Callable[[Probe, ProbeCaller], Iterable[Variant]] | None = None

    # The remaining fields affect the feedback only.

    landmarks: object = None  # accepted and ignored: they come from tracing the reference
    # Takes a mask of the wrong entries of each returned output, and describes where they lie.
    describe_error_region: Callable[[Outputs], str] | None = None
    # Takes the probe, those masks and the mistake if known, and describes where the error starts.
    describe_error_origin: Callable[[Probe, Outputs, Mistake | None], str] | None = None
    # The mistake behind a timeout, for a function that loops and whose probes take milliseconds.
    timeout_mistake: Mistake | None = None
    # Element-wise functions. If a learner's helper computes one, a wrong result is the caller's.
    correct_helpers: Sequence[Callable[[Array], Array]] = ()

    _: KW_ONLY
    cache: str = ""  # the name of a last result that is not judged, and stays in the worker
    forward: Function | None = None  # it runs first, and supplies the parameters that it returns
    layer: type | None = None  # the class of which `reference` is a method
    mutable: Sequence[str] = ()  # the parameters that a submission may change
    exact_shapes: bool = False  # vectors are not interchangeable as flat, rows and columns
    is_recorded: ClassVar[bool] = False  # only the reference's results are known, as in a bundle

    def __post_init__(self) -> None:
        if not callable(self.reference):
            raise AssignmentValidationError(
                f"Function: reference must be a function, got {self.reference!r}"
            )
        normalize_list_fields(self, "outputs", "gradient_of", "mutable")
        require_type("Function", "name", self.name, str, "a string")
        name = self.name or getattr(self.reference, "__name__", "")
        if not name.isidentifier():
            raise AssignmentValidationError(
                f"Function: name must be an identifier, got {name!r}; give one with name="
            )
        require_type(f"Function {name!r}", "layer", self.layer, type | None, "a class")
        object.__setattr__(self, "name", f"{self.layer.__name__}.{name}" if self.layer else name)
        self._validate_fields()
        self._validate_layer()
        if type(self.adapter) is PositionalAdapter:
            adapter = PositionalAdapter(self.adapter.aliases, self.gradient_of, self.exact_shapes)
            adapter = adapter if self.stages.is_plain else LayerAdapter(adapter, self.stages)
            object.__setattr__(self, "adapter", adapter)

    def _validate_fields(self) -> None:
        owner = f"Function {self.name!r}"
        for name in ("outputs", "gradient_of", "mutable"):
            require_list(owner, name, getattr(self, name), str, "a string")
        require_list(owner, "mistakes", self.mistakes, Mistake, "a Mistake")
        require_type(owner, "cache", self.cache, str, "the name of a parameter")
        require_type(owner, "forward", self.forward, Function | None, "a Function")
        require_type(owner, "exact_shapes", self.exact_shapes, bool, "True or False")
        if len({*self.outputs}) < len(self.outputs):
            raise AssignmentValidationError(
                f"{owner}: outputs must be distinct, got {list(self.outputs)}"
            )
        for mistake in self.mistakes:
            named_inputs = mistake.condition_input, mistake.required_input
            if input_names := list(filter(None, named_inputs)):
                require_known_names(self.name, "parameter", input_names, self.parameters)
        if names := [*self.gradient_of, *self.mutable]:
            require_known_names(self.name, "parameter", names, self.parameters)

    def _validate_layer(self) -> None:
        forward, problem = self.forward, ""
        if self.gradient_of and (forward or self.layer):
            problem = "gradient_of cannot be combined with forward or layer"
        elif self.cache in self.outputs:
            problem = f"outputs must not list the cache {self.cache!r}"
        elif self._attribute_names and not self.layer:
            problem = f"the output {self._attribute_names[0]!r} needs layer="
        elif forward and (forward.forward or forward.layer is not self.layer):
            problem = "forward must have the same layer, and no forward of its own"
        elif forward and forward.name == self.name:
            problem = "forward must have another name"
        elif forward and not self.layer and forward.cache not in self.parameters:
            problem = f"forward must set cache= to one of {', '.join(self.parameters)}"
        if problem:
            raise AssignmentValidationError(f"Function {self.name!r}: {problem}")

    @property
    def _attribute_names(self) -> list[str]:
        return [name for name in self.outputs if name.startswith(ATTRIBUTE_PREFIX)]

    @property
    def _result_names(self) -> list[str]:
        return [name for name in self.outputs if name not in self._attribute_names]

    @cached_property
    def stages(self) -> Stages:
        return self._build_stages(Stages)

    def _build_stages[T: Stages](self, stages_type: type[T]) -> T:
        main, forward = Stage(self.name, self.reference, bool(self.layer)), self.forward
        if forward:
            indices = {name: index for index, name in enumerate(forward._result_names)}
            indices[forward.cache] = CACHE_INDEX
            names = (parameter.name for parameter in main.list_parameters())
            links = frozendict({name: indices[name] for name in names if name in indices})
            main = main._replace(links=links)
        return stages_type(
            main,
            forward.stages.main if forward else None,
            Stage(self.layer.__name__, self.layer) if self.layer else None,
            self.cache,
            self._attribute_names,
        )

    @cached_property
    def parameters(self) -> list[str]:
        """The reference's positional parameters, without `self`."""
        return self.stages.list_parameter_names(self.stages.main)

    @property
    def variable_names(self) -> Sequence[str]:
        """The inputs at which the function takes a gradient: none, if it returns no gradient."""
        return self.forward.stages.list_input_names() if self.forward else self.gradient_of

    def bind_arguments(self, inputs: Inputs) -> Inputs:
        """Return `inputs` in the reference's order, with its defaults in any gaps between them."""
        input_names = self.stages.list_input_names()
        require_known_names(self.name, "positional parameter", list(inputs), input_names)
        return self.stages.bind_inputs(inputs)

    def draw_upstream_gradients(self, inputs: Inputs, draw: Draw) -> Inputs:
        """Return each parameter such as `dout` that `inputs` lack, in the shape of its output."""
        indices = {
            f"d{name}": index
            for index, name in enumerate(self.forward._result_names if self.forward else ())
            if f"d{name}" in self.parameters and f"d{name}" not in inputs
        }
        results = self.stages.run_forward(inputs) if indices else ()
        return {name: draw.normal(np.shape(results[index])) for name, index in indices.items()}

    def evaluate(self, inputs: Inputs, reference: Callable[..., Any] | None = None) -> Outputs:
        """Call `reference`, by default the function's own, on a copy of `inputs`."""
        result = to_serializable(self.stages.call_reference(inputs, reference or self.reference))
        names = self.outputs or (list(result) if isinstance(result, dict) else ["result"])
        keyed, unkeyed = split_keyed_arrays(result, names)
        arrays = [array for array in unkeyed if array is not None]
        if len(arrays) < len(unkeyed):
            raise AssignmentValidationError(
                f"{self.name} returns something other than numbers and arrays"
            )
        if (result_count := len(keyed) + len(arrays)) != len(names):
            raise AssignmentValidationError(
                f"{self.name} returns {result_count} result(s),"
                f" and outputs= names {len(self.outputs)}"
            )
        return {name: keyed[name] if name in keyed else arrays.pop(0) for name in names}

    def get_expected(self, probe: Probe, variant: Variant | None = None) -> Outputs:
        """Return the outputs of the reference, or of an accepted `variant`, computed once."""
        key = self, variant
        if key not in probe.expected_cache:
            action = f"on {probe.label}, {self.name}"
            with wrap_assignment_errors(get_instructor_code(self.reference), action):
                outputs = self.evaluate(probe.inputs, variant)
                for name, array in outputs.items():
                    if not np.isfinite(array).all():
                        raise AssignmentValidationError(
                            f"{action} gives NaN or infinity for {name}"
                        )
            probe.expected_cache[key] = outputs
        return probe.expected_cache[key]


def normalize_list_fields(record: object, *field_names: str) -> None:
    """Replace a string in each of the fields of a frozen dataclass by a list of that string."""
    for name in field_names:
        if isinstance(value := getattr(record, name), str):
            object.__setattr__(record, name, [value])
