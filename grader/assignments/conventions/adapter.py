"""Finding a learner's cost-and-gradient function, and calling it under a given convention."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from grader.arrays import Array, Inputs, Outputs, unroll
from grader.assignments.conventions import choices, own_call
from grader.assignments.conventions.call_values import (
    find_matrix_names,
    list_matrix_pairs,
    name_matrix_globals,
)
from grader.assignments.conventions.data_files import iter_data_files
from grader.assignments.conventions.guesses import list_guesses
from grader.assignments.conventions.results import (
    COST_NAME,
    GRADIENT_NAME_PATTERN,
    parse_cost_and_gradient,
)
from grader.assignments.conventions.roles import (
    COURSE_ROLES,
    INJECTABLE_GLOBALS_PATTERN,
    Roles,
    find_setting_roles,
    infer_role,
    list_matrix_variables,
    list_role_orders,
    parse_default,
    takes_weights_as_globals,
)
from grader.assignments.conventions.starters import get_starter_options, is_from_starter
from grader.assignments.network import Network, get_layer_sizes
from grader.load.program import DataFiles, Signature
from grader.location import SourceLocation
from grader.spec.calling import (
    OWN_SIZES_CHOICE,
    Call,
    Choice,
    Convention,
    FunctionQuery,
    Option,
    find_named_functions,
    normalize_name,
)

# These patterns are searched for in function names, after `normalize_name`.
COST_NAME_PATTERN = "cost|loss|error|objective|^j"
NETWORK_NAME_PATTERN = f"{COST_NAME_PATTERN}|{GRADIENT_NAME_PATTERN}|^nn|forward|prop"
# A finite-difference gradient is not backpropagation, and a training loop is not a cost function.
EXCLUDED_NAME_PATTERN = (
    "numer|numb?e?ri|numgrad|approx|finite|check|test|debug|train|fit|descent|predict|plot"
)
SEARCH_BASIS = "assumed: no call on the course's data could be followed"
COPY_BASIS = "assumed: your data files are copies of the course's"
ASSUMED_BASES = (SEARCH_BASIS, COPY_BASIS)
MAX_UNNAMED_CANDIDATES = 6
MAX_ARRANGED_EXAMPLES = 4  # copies of X that are kept; each may take 16 MB
MIN_INPUT_COUNT = 3  # the weights, X and y

WEIGHT_ROLES = ("theta1", "theta2", "weights")
LAMBDA_ROLES = ("lambda", "rate")
SIZE_ROLES = ("inputs", "hidden", "classes", "m")

type ValueFactories = dict[str, Callable[[], Any]]  # by role


class NetworkAdapter:
    """The `CallAdapter` for a reference that takes `thetas`, `X`, `y` and `lambda_`.

    The reference returns J and the gradient matrices. `parameters` are those of the
    Python starter, whose file is `starter`.
    """

    injectable_globals_pattern = INJECTABLE_GLOBALS_PATTERN
    usual_injectable_names: Sequence[str] = tuple(COURSE_ROLES)

    def __init__(self, parameters: Sequence[str], starter: Path) -> None:
        self.parameters, self._starter = parameters, starter
        # Maps (id(X), arrange) to (X, arranged X). Holding X keeps its id from being reused.
        self._arranged_examples: dict[tuple[int, object], tuple[Array, Array]] = {}

    @property
    def standard_roles(self) -> Roles:
        return tuple(infer_role(name) or "" for name in self.parameters)

    def format_example(self, name: str, parameters: Sequence[str], outputs: Sequence[str]) -> str:
        return f"J, grad = {name}({', '.join(self.parameters)})"

    def find_candidates(
        self, functions: Sequence[Signature], query: FunctionQuery
    ) -> list[Signature]:
        functions = [
            function
            for function in functions
            if not function.has_unknown_constructor or list_matrix_variables(function)
        ]
        named = find_named_functions(functions, query)
        if query.strict:
            return named
        if query.selected_names:
            return _sort_candidates(named, query)
        # A later definition is likelier to be the final one.
        plausible = [
            function
            for function in reversed(functions)
            if function not in named and self._is_plausible(function)
        ]
        unnamed = [
            function for function in plausible if _has_matching_name(NETWORK_NAME_PATTERN, function)
        ]
        if not (named or unnamed):  # the names may be in another language
            unnamed = plausible
        if query.inputs["lambda_"]:
            # An unregularised function that a regularised one calls is a helper, not an attempt.
            regularised = [function for function in named + unnamed if _has_lambda(function)]
            helper_names = {*function.callees for function in regularised}
            unnamed = [
                function
                for function in unnamed
                if function in regularised or function.name not in helper_names
            ]
        return named + _sort_candidates(unnamed, query)[:MAX_UNNAMED_CANDIDATES]

    def _is_plausible(self, function: Signature) -> bool:
        if _has_matching_name(EXCLUDED_NAME_PATTERN, function):
            return False
        if function.declared and self._is_plausible(function.declared):
            return True
        # Checked before any role is inferred, so that sigmoid(z) compiles no role pattern.
        global_names = {*_list_globals(function), *function.free_variables}
        if len(function.parameters) + len(global_names) < MIN_INPUT_COUNT:
            return False
        roles = {infer_role(name) for name in (*function.parameters, *function.data_globals)}
        resembles_cost_function = (
            "weights" in roles
            or "theta1" in roles
            or {"X", "y"} <= roles
            or len(function.parameters) == len(self.parameters)
        )
        return resembles_cost_function and bool(list_role_orders(function, self.standard_roles))

    def iter_data_files(self, inputs: Inputs) -> Iterator[DataFiles]:
        return iter_data_files(inputs)

    def list_choices(
        self, signature: Signature, query: FunctionQuery, confirmed: Convention | None
    ) -> list[Choice]:
        if not query.strict:
            matrix_names = find_matrix_names(signature, query.calls)
            role_orders = list_role_orders(signature, self.standard_roles, matrix_names)
        elif len(signature.parameters) == len(self.parameters):
            role_orders = [self.standard_roles]
        else:
            role_orders = []
        pairs: list[Sequence[str]] = []
        if signature.free_variables and not query.strict:
            pairs = list_matrix_pairs(signature, query.calls)
            if not pairs and list_matrix_variables(signature):
                role_orders = [roles for roles in role_orders if "weights" in roles]
            pair = pairs[0] if pairs else ()
            calls = [name_matrix_globals(signature, pair, call) for call in query.calls]
            query = query._replace(calls=calls)
        if not role_orders:
            return [Choice("roles", [])]

        settled_options, basis = self._settle_options(signature, role_orders, query)
        if confirmed and COST_NAME not in query.outputs:
            settled_options |= _select_confirmed_labels(settled_options, confirmed)
        roles = settled_options.get("roles", [Option(role_orders[0])])[0].value
        separate = choices.LAYOUT.options[0].description if "weights" in roles else ""
        role_options = [
            Option(order, separate if "theta2" in order else "") for order in role_orders
        ]
        all_choices = [Choice("roles", role_options, can_change_values=True, is_guess=True)]
        if pairs:
            options = [
                Option(tuple(pair), f"the weight matrices in {' and '.join(pair)}")
                for pair in pairs
            ]
            all_choices.append(Choice("matrix_variables", options, can_change_values=True))
        if "weights" in roles:
            all_choices.append(choices.build_order_choice(signature, confirmed))
            all_choices += [choices.build_packing_choice(signature), choices.UNROLLING]
        else:
            all_choices += [choices.LAYOUT, choices.build_gradient_order_choice(signature)]
        all_choices.append(choices.build_labels_choice(signature, confirmed))
        all_choices += [choices.EXAMPLES, choices.INPUT_SIZE_OFFSET]
        if not signature.is_octave:
            all_choices.append(choices.USE_MATRICES)
        if signature.dataframe_parameters:
            all_choices.append(choices.USE_DATAFRAMES)
        all_choices += [
            choices.build_flags_choice(signature, roles),
            Choice(OWN_SIZES_CHOICE, [Option(())]),
            Choice("overrides", [Option(())], can_change_values=True),
            Choice("basis", [Option(None, basis, is_settled=not basis.endswith(ASSUMED_BASES))]),
        ]
        return [
            choice._replace(options=settled_options.get(choice.name, choice.options))
            for choice in all_choices
        ]

    def _settle_options(
        self, signature: Signature, role_orders: Sequence[Roles], query: FunctionQuery
    ) -> tuple[dict[str, list[Option]], str]:
        """Return the options that need no search, and for the report what settled them.

        The learner's own call takes precedence over the starter's contract.
        """
        starter_options = get_starter_options(signature) | {"roles": [Option(self.standard_roles)]}
        if query.strict:
            return starter_options, "as --strict requires"
        options: dict[str, list[Option]] = {}
        if query.calls:
            options, location, has_assumed_data = own_call.collect_evidence(
                signature, role_orders, query.calls, query.data_files
            )
            if location and "labels" in options:
                basis = f"as in your call {_describe_location(location, signature)}"
                return options, f"{basis}, {COPY_BASIS}" if has_assumed_data else basis
        is_call_different = any(
            own_call.departs_from_starter(signature, role_orders[0], call) for call in query.calls
        )
        if not is_call_different and is_from_starter(
            signature, query.source, len(self.parameters), self._starter
        ):
            return options | starter_options, "as in the starter"
        return options, SEARCH_BASIS

    def list_guesses(self, convention: Convention) -> list[str]:
        return list_guesses(convention, len(self.parameters))

    def find_shadowing_globals(self, signature: Signature) -> list[str]:
        if takes_weights_as_globals(signature) or list_matrix_variables(signature):
            return []
        return [name for name in signature.data_globals if infer_role(name) in WEIGHT_ROLES]

    def build_call(self, convention: Convention, inputs: Inputs) -> Call:
        signature, roles = convention.signature, convention.get_value("roles")
        factories = self._build_value_factories(convention, inputs)
        flag_values = dict(convention.get_value("flags", ()))
        overrides = {
            name: build_value(inputs)
            for name, build_value, _ in convention.get_value("overrides", ())
        }
        arguments = []
        for name, role in zip(signature.parameters, roles, strict=False):
            if name in overrides:
                arguments.append(overrides.pop(name))
            elif role in factories:
                arguments.append(factories[role]())
            elif role == "settings":
                settings = find_setting_roles(signature).items()
                arguments.append({key: factories[key_role]() for key, key_role in settings})
            elif name in flag_values:
                arguments.append(flag_values[name])
            else:
                arguments.append(True if role == "flag" else parse_default(signature, name))
        if "matrix_variables" in convention.options:
            first, second = convention.get_value("matrix_variables")
            overrides |= {first: factories["theta1"](), second: factories["theta2"]()}
        dataframe_indices = []
        if convention.get_value("use_dataframes"):
            dataframe_indices = [*map(signature.parameters.index, signature.dataframe_parameters)]
        return Call(
            arguments,
            _build_injected_globals(signature, roles, factories) | overrides,
            use_matrices=convention.get_value("use_matrices", False),
            dataframe_indices=dataframe_indices,
        )

    def _build_value_factories(self, convention: Convention, inputs: Inputs) -> ValueFactories:
        """Return a function for each role, so that a call builds only the values that it needs."""
        thetas, X, y = inputs["thetas"], inputs["X"], inputs["y"]
        sizes = get_layer_sizes(thetas)
        pack = convention.get_value("packing", unroll)
        arrange = convention.get_value("unrolling", list)
        matrices = convention.get_value("layout", list)(thetas)

        def encode_targets() -> Array:
            return Network().encode_targets(y, sizes[-1])

        return {
            "weights": lambda: pack(arrange(thetas), convention.get_value("order", "C")),
            "theta1": lambda: matrices[0],
            "theta2": lambda: matrices[-1],
            "X": lambda: self._arrange_examples(X, convention.get_value("examples", np.asarray)),
            "y": lambda: convention.get_value("labels").encode(y, sizes[-1]),
            "targets": encode_targets,
            "lambda": lambda: inputs["lambda_"],
            "rate": lambda: 1.0,
            "sizes": lambda: sizes,
            "shapes": lambda: [matrix.shape for matrix in matrices],
            "shape1": lambda: matrices[0].shape,
            "shape2": lambda: matrices[-1].shape,
            "inputs": lambda: sizes[0] + convention.get_value("input_size_offset", 0),
            "hidden": lambda: sizes[1],
            "classes": lambda: sizes[-1],
            "m": lambda: len(X),
        }

    def _arrange_examples(self, X: Array, arrange: Callable[[Array], Array]) -> Array:
        """Return `arrange(X)`, cached if X is read-only, so that workers share one copy of it."""
        if X.flags.writeable:
            return arrange(X)
        key = id(X), arrange
        if key not in self._arranged_examples:
            if len(self._arranged_examples) == MAX_ARRANGED_EXAMPLES:
                del self._arranged_examples[next(iter(self._arranged_examples))]
            arranged = np.ascontiguousarray(arrange(X))
            arranged.flags.writeable = False
            self._arranged_examples[key] = X, arranged
        _, arranged = self._arranged_examples[key]
        return arranged

    def parse_outputs(
        self, convention: Convention, inputs: Inputs, result: Any, expected: Outputs
    ) -> Outputs:
        return parse_cost_and_gradient(convention, result, expected)


def _select_confirmed_labels(
    options: dict[str, list[Option]], confirmed: Convention
) -> dict[str, list[Option]]:
    """If the cost function gets the same labels, the gradient must give each the same output."""
    option = confirmed.options["labels"]
    return {"labels": [option]} if option in options.get("labels", ()) else {}


def _describe_location(location: SourceLocation, signature: Signature) -> str:
    cell = f" of cell {location.cell}" if location.cell else ""
    file = "" if location.file == signature.location.file else f" of {location.file}"
    return f"on line {location.line}{cell}{file}"


def _has_matching_name(name_pattern: str, function: Signature) -> bool:
    return re.search(name_pattern, normalize_name(function.name)) is not None


def _list_globals(function: Signature) -> list[str]:
    return function.data_globals + function.constant_globals


def _has_lambda(function: Signature) -> bool:
    names = (*function.parameters, *_list_globals(function), *function.lookup_keys)
    return any(infer_role(name) in LAMBDA_ROLES for name in names)


def _sort_candidates(functions: Sequence[Signature], query: FunctionQuery) -> list[Signature]:
    """Return `functions` with the likeliest to answer `query` first."""

    def get_rank(function: Signature) -> tuple[bool, bool]:
        lacks_lambda = not _has_lambda(function)
        # A function named for the gradient often returns the cost too, but seldom the reverse.
        # So the name is the weaker evidence for the cost, and the stronger for the gradient.
        if COST_NAME in query.outputs:
            return lacks_lambda, not _has_matching_name(COST_NAME_PATTERN, function)
        return not _has_matching_name(GRADIENT_NAME_PATTERN, function), lacks_lambda

    # Beside a function with its own forward pass, one of the activations may only log a loss.
    return sorted(functions, key=lambda item: (bool(item.computed_parameters), get_rank(item)))


def _build_injected_globals(
    signature: Signature, roles: Roles, factories: ValueFactories
) -> dict[str, Any]:
    """Return the probe's values for the globals that the function reads."""
    global_names = _list_globals(signature)
    has_plain_y = "y" in signature.parameters or "y" in global_names
    injected_globals = {}
    for name in global_names:
        role = infer_role(name) or ""
        is_data = name in signature.data_globals
        if role in LAMBDA_ROLES:
            if "lambda" not in roles:
                injected_globals[name] = factories["lambda"]()
        elif role in WEIGHT_ROLES:
            # In the learner's notebook a global matrix differs from the weights that the optimiser
            # passes. Inject unrelated values, so that code that reads it fails here too.
            if is_data and not {*WEIGHT_ROLES} & {*roles}:  # it gets them in no other way
                injected_globals[name] = factories[role]()
            elif is_data and isinstance(weights := factories[role](), np.ndarray):
                injected_globals[name] = np.cos(7 * weights) / 2
        elif role == "y" and name != "y" and has_plain_y:  # such as Y or y_onehot
            injected_globals[name] = factories["targets"]()
        # A constant with a short name such as k or n1 may be anything but a size.
        elif is_data or (role in SIZE_ROLES and (len(name) > 2 or name == "m")):
            injected_globals[name] = factories[role]()
    return injected_globals
