"""Calling conventions: the ways in which a learner's function may take inputs and give outputs.

A convention is one option from each of a few independent choices, such as the order of the weights
and the range of the labels. An assignment's `CallAdapter` lists the choices and applies them.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from grader.arrays import Inputs, Outputs
from grader.load.program import DataFiles, ObservedCall, Signature
from grader.location import SourceLocation

# An adapter's choice whose value is the sizes at which the learner's own call differs from the
# assignment's data, for `Draw.own_sizes`.
OWN_SIZES_CHOICE = "own_sizes"


class Defect(NamedTuple):
    """What is wrong with a value that the learner's own program passes to its function."""

    code: str
    message: str
    location: SourceLocation | None


class Option(NamedTuple):
    value: Any
    description: str = ""  # for the report's "Called as"; empty for an option not worth a mention
    is_rare: bool = False  # accepted only if it gives correct values, or a known mistake's
    defect: Defect | None = None  # reported as the cause if a part is lost under this option
    warning: Defect | None = None  # reported if a part is passed under this option
    is_settled: bool = False  # it says that the learner's call or a starter settled the convention
    is_declared: bool = False  # the form that the assignment itself gives its inputs


class Choice(NamedTuple):
    """The flags say what a wrong option can do to a correct function. They guide the search."""

    name: str
    options: Sequence[Option]  # the likeliest first
    can_raise: bool = True
    can_change_values: bool = False
    can_omit_outputs: bool = False
    is_guess: bool = False  # the options after the first are merely not ruled out by the names


class Convention(NamedTuple):
    signature: Signature
    options: Mapping[str, Option]  # by the name of the choice

    @property
    def key(self) -> Hashable:
        return self.signature.key, *self.options.values()

    @property
    def is_common(self) -> bool:
        return not any(option.is_rare for option in self.options.values())

    @property
    def basis(self) -> Option | None:
        """The option that says what settled this convention; None if a search did."""
        return next((option for option in self.options.values() if option.is_settled), None)

    @property
    def is_assumed(self) -> bool:
        """Whether a search chose any option that is worth a mention."""
        return not self.basis and any(option.description for option in self.options.values())

    @property
    def defect(self) -> Defect | None:
        return next((option.defect for option in self.options.values() if option.defect), None)

    @property
    def warnings(self) -> list[Defect]:
        return [option.warning for option in self.options.values() if option.warning]

    def get_value(self, choice_name: str, default: Any = None) -> Any:
        return self.options[choice_name].value if choice_name in self.options else default

    def with_option(self, choice: Choice, option: Option) -> Convention:
        return Convention(self.signature, {**self.options, choice.name: option})

    def describe(self) -> str:
        phrases = [option.description for option in self.options.values() if option.description]
        if injected_names := ", ".join(self.signature.data_globals):
            phrases.append(f"the grader's own values for {injected_names}")
        if computed_names := ", ".join(self.signature.computed_parameters):
            phrases.append(f"{computed_names} from your forward pass")
        call = format_call(self.signature.name, self.signature.parameters)
        return f"{call}: {', '.join(phrases)}" if phrases else call


class Call(NamedTuple):
    """The inputs of a probe, converted to one convention."""

    arguments: list[Any]
    injected_globals: dict[str, Any]  # set before the call
    use_matrices: bool = False  # pass two-dimensional arrays as np.matrix
    dataframe_indices: Sequence[int] = ()  # the arguments to pass as pandas objects
    layer_plan: Sequence[Any] = ()  # the fields of a `LayerPlan`


class FunctionQuery(NamedTuple):
    """What one part requires of a function in the submission."""

    name: str  # as the assignment spells it
    inputs: Inputs
    outputs: Sequence[str]
    selected_names: Sequence[str]  # given with --function
    strict: bool
    # The remaining fields are about one candidate, and are set for `list_choices`.
    source: str = ""  # the text of the file that defines it
    calls: Sequence[ObservedCall] = ()  # the learner's own calls of it
    data_files: DataFiles = frozendict()  # what those calls were followed on
    functions: Sequence[Signature] = ()  # all those of the submission


class CallAdapter(Protocol):
    """The ways in which learners may write one function of an assignment."""

    injectable_globals_pattern: str  # a regex for the globals that `build_call` can inject
    usual_injectable_names: Sequence[str]  # known matches of that regex

    def format_example(self, name: str, parameters: Sequence[str], outputs: Sequence[str]) -> str:
        """Return a call that works, for a learner whose function could not be called."""

    def find_candidates(
        self, functions: Sequence[Signature], query: FunctionQuery, /
    ) -> list[Signature]:
        """Return those of `functions` that may answer `query`, the likeliest first."""

    def iter_data_files(self, inputs: Inputs, /) -> Iterator[DataFiles]:
        """Yield the `inputs` of the largest probe as the files that a learner's program loads.

        The first item has the assignment's own files. Each further one adds guesses, for a program
        that loads another file. With no item, the learner's own calls are not followed.
        """

    def list_choices(
        self, signature: Signature, query: FunctionQuery, confirmed: Convention | None, /
    ) -> list[Choice]:
        """Return the choices that are open, given a convention `confirmed` for another candidate.

        A choice without options means that the function cannot be called.
        """

    def find_shadowing_globals(self, signature: Signature) -> list[str]:
        """Return the globals that the function reads in place of its `gradient_of` arguments."""

    def list_guesses(self, convention: Convention, /) -> list[str]:
        """Return what `convention` assumes although the function's names do not suggest it."""

    def build_call(self, convention: Convention, inputs: Inputs) -> Call: ...

    def parse_outputs(
        self, convention: Convention, inputs: Inputs, result: Any, expected: Outputs
    ) -> Outputs:
        """Return those of the `expected` outputs that `result` contains."""


def format_call(name: str, parameters: Sequence[str]) -> str:
    return f"{name}({', '.join(parameters)})"


def normalize_name(name: str) -> str:
    """Return a function's name without its class, case and underscores."""
    return name.rpartition(".")[2].replace("_", "").lower()


def find_named_functions(functions: Sequence[Signature], query: FunctionQuery) -> list[Signature]:
    """Return the functions that --function names, or else the one with the assignment's name."""
    if query.selected_names:
        return [
            function
            for name in query.selected_names
            for function in functions
            if name in (function.name, function.name.rpartition(".")[2])
        ]
    exact_matches = [function for function in functions if function.name == query.name]
    if exact_matches or query.strict:
        return exact_matches
    name = normalize_name(query.name)
    return [function for function in functions if normalize_name(function.name) == name][-1:]
