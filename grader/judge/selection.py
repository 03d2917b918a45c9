"""Which of the submission's functions answers each part."""

from collections.abc import Sequence

from grader.arrays import are_equal
from grader.comparison import outputs_agree
from grader.judge.acceptance import is_correct
from grader.judge.binding import Binding, ProbeRef
from grader.judge.calls import CallCache
from grader.judge.observer import CallObserver
from grader.judge.search import ConventionSearch
from grader.load.program import ObservedCall, Signature
from grader.spec import Function, Part
from grader.spec.calling import (
    Choice,
    Convention,
    Defect,
    FunctionQuery,
    Option,
    find_named_functions,
)


class FunctionSelector:
    """`selected_names` are those given with --function."""

    def __init__(
        self,
        cache: CallCache,
        observer: CallObserver,
        selected_names: Sequence[str],
        is_strict: bool,
    ) -> None:
        self._cache, self._selected_names, self._is_strict = cache, selected_names, is_strict
        self._probe_set, self._functions = cache.probe_set, cache.session.load_result.functions
        self._bindings: dict[tuple[Function, str], Binding | None] = {}
        self._confirmed_conventions: dict[Function, Convention] = {}
        self._observer = observer

    def find_candidates(self, part: Part) -> list[Signature]:
        return part.function.adapter.find_candidates(self._functions, self._build_query(part))

    def bind_part(self, part: Part) -> Binding | None:
        """Return the candidate to mark `part` by, or None if none can be called."""
        named_functions = find_named_functions(self._functions, self._build_query(part))
        broken_function: Signature | None = None  # the named function, if it raises
        written: list[Binding] = []
        unwritten: list[Binding] = []
        for signature in self.find_candidates(part):
            if not (binding := self._get_binding(part, signature)):
                continue
            binding = self._select_switch(part, binding)
            if broken_function and not self._can_replace(broken_function, part, binding):
                continue
            has_outputs = _has_outputs(part, binding)
            # The function that the assignment names counts, even beside a more correct one.
            is_named = signature in named_functions and self._answers(part, binding)
            if is_named or (binding.is_confirmed and _passes_base_probe(part, binding)):
                return self._find_used_binding(part, signature, binding) or binding
            error = binding.get_probe_ref(part).call().error
            if error and error.code != "not-written" and signature in named_functions:
                broken_function = broken_function or signature
            if has_outputs or error:
                written.append(binding)
            else:
                unwritten.append(binding)
        return next(iter(written + unwritten), None)

    def _find_used_binding(self, part: Part, chosen: Signature, bound: Binding) -> Binding | None:
        """Return what the program calls for `part`, if it never calls `chosen`: that is a draft."""
        spec = part.function
        others = [signature for signature in self.find_candidates(part) if signature != chosen]
        if self._selected_names or not others:
            return None
        if not _has_assumed_composition(bound) and self._is_called(spec, chosen):
            return None
        used: list[Binding] = []
        for signature in others:
            # A function that `chosen` calls is its helper, and one that calls it is a wrapper.
            is_related = signature.name in chosen.callees or chosen.name in signature.callees
            if is_related or not self._is_called(spec, signature):
                continue
            if binding := self._get_binding(part, signature):
                convention = binding.function.convention
                is_unsettled = convention.signature.computed_parameters and not convention.basis
                if is_unsettled or _has_assumed_composition(binding):
                    continue  # it may only log the loss on a subset of the examples
                binding = self._select_switch(part, binding)
                result = binding.get_probe_ref(part).call()
                names = self._probe_set.get_output_names(part)
                if all(map(result.has_expected_shape, names)) and self._answers(part, binding):
                    used.append(binding)
        passing = (binding for binding in used if _passes_base_probe(part, binding))
        # Wrong values count only under a convention that is known to be the function's.
        known = (item for item in used if item.is_confirmed or _is_called_as_whole(item))
        return next(passing, None) or next(known, None)

    def _answers(self, part: Part, binding: Binding) -> bool:
        return _has_outputs(part, binding) and not self._repeats_base_part(part, binding)

    def _can_replace(self, broken_function: Signature, part: Part, binding: Binding) -> bool:
        """Return whether `binding` is the learner's work, not a demo beside `broken_function`."""
        signature, spec = binding.function.signature, part.function
        if self._selected_names or broken_function.name in signature.callees:
            return True
        if not _has_assumed_composition(binding) and self._is_called(spec, signature):
            return True
        # A function for the gradient alone is a separate piece of work.
        result = binding.get_probe_ref(part).call()
        return bool(spec.gradient_of) and next(iter(result.expected)) not in result.actual

    def _is_called(self, spec: Function, signature: Signature) -> bool:
        return any(call.location for call in self._observer.follow_calls(spec, signature))

    def _build_query(self, part: Part) -> FunctionQuery:
        is_first_function = part.function is self._probe_set.assignment.functions[0]
        return FunctionQuery(
            part.function.name,
            self._probe_set.get_base_probe(part).inputs,
            self._probe_set.get_output_names(part),
            self._selected_names if is_first_function else (),
            self._is_strict,
        )

    def _build_candidate_query(self, part: Part, signature: Signature) -> FunctionQuery:
        spec, sources = part.function, self._cache.session.load_result.sources
        texts = (text for (file, _), text in sources.items() if file == signature.location.file)
        return self._build_query(part)._replace(
            source="\n".join(texts),
            calls=self._observer.follow_calls(spec, signature),
            data_files=self._observer.get_data_files(spec),
            functions=self._functions,
        )

    def _get_binding(self, part: Part, signature: Signature) -> Binding | None:
        # The computed argument may be trained weights or whitened data, and not activations.
        declared = signature.declared and self._get_binding(part, signature.declared)
        if declared and declared.is_confirmed:
            return declared
        key = part.function, signature.key
        if key not in self._bindings:
            query = self._build_candidate_query(part, signature)
            binding = self._search_convention(part, signature, query)
            if binding and query.calls and _raises_removed_api(part, binding):
                # NumPy 1 widened a uint8 scalar in arithmetic, so that 0 - 1 was -1.
                widened_query = query._replace(calls=[*map(_widen_integers, query.calls)])
                binding = self._search_convention(part, signature, widened_query)
            if binding and query.calls and _raises_removed_api(part, binding):
                # The call cannot be followed on today's libraries, so it settles nothing.
                open_query = query._replace(calls=(), source="")
                searched = self._search_convention(part, signature, open_query)
                binding = searched if searched and searched.is_confirmed else binding
            if binding and binding.has_correct_output and query.calls:
                binding = self._bind_repeated_call(part, binding, query) or binding
            if binding and binding.has_correct_output:
                convention = binding.function.convention
                self._confirmed_conventions.setdefault(part.function, convention)
                # The time and memory that wrong conventions took must not cost the part its marks.
                if self._cache.has_other_termination(convention):
                    binding = binding._replace(function=binding.function.with_new_budget())
            self._bindings[key] = binding
        binding = self._bindings[key]
        # An assumed forward pass that explains nothing would only obscure the function's mistake.
        is_supported = binding and (binding.is_confirmed or binding.function.convention.basis)
        if signature.is_composition_assumed and not is_supported:
            return declared or binding
        return binding or declared

    def _bind_repeated_call(
        self, part: Part, binding: Binding, query: FunctionQuery
    ) -> Binding | None:
        """Return the binding for a later own call, if the function has mutated that call's data."""
        signature, probe_ref = binding.function.signature, binding.get_probe_ref(part)
        if not (names := _list_mutated_data(probe_ref)):
            return None
        if not (calls := self._observer.follow_repeated_calls(part.function, signature)):
            return None
        repeated = self._search_convention(part, signature, query._replace(calls=calls))
        if not repeated or repeated.has_correct_output:
            return None
        convention = repeated.function.convention
        if not convention.basis:
            return None
        location, kind = signature.mutated_globals.get(names[0]), "the global"
        if not location:
            trace = binding.function.record_trace(probe_ref.get_probe())
            location, kind = (
                (trace and trace.mutation_location) or signature.location,
                "its argument",
            )
        message = (
            f"{signature.name} changes {kind} {', '.join(names)}, and is wrong when it gets"
            f" the same array again, {convention.basis.description}."
        )
        option = Option(None, defect=Defect("mutates-arguments", message, location))
        return repeated.with_convention(convention.with_option(Choice("reuse", [option]), option))

    def _search_convention(
        self, part: Part, signature: Signature, query: FunctionQuery
    ) -> Binding | None:
        spec = part.function
        choices = spec.adapter.list_choices(signature, query, self._confirmed_conventions.get(spec))
        if not all(choice.options for choice in choices):
            return None
        search = ConventionSearch(self._cache, spec, signature, choices, self._is_strict)
        with self._cache.reduce_memory():
            binding = search.run()
            probe = binding.get_probe_ref(binding.search_part or part).get_probe()
            lacks_memory = self._cache.needs_full_memory(binding.function, probe)
        # If the likeliest convention ran out too, the function itself may need that much.
        return search.run() if lacks_memory else binding

    def _select_switch(self, part: Part, binding: Binding) -> Binding:
        """Set a parameter such as `return_gradient` so that the outputs of `part` are returned."""
        if _has_outputs(part, binding):
            return binding
        signature, convention = binding.function.signature, binding.function.convention
        query = self._build_candidate_query(part, signature)
        choices = part.function.adapter.list_choices(signature, query, None)
        switched = [
            binding.with_convention(convention.with_option(choice, option))._replace(
                alternatives=[other.with_option(choice, option) for other in binding.alternatives]
            )
            for choice in choices
            if choice.can_omit_outputs
            for option in choice.options
        ]
        written = [other for other in switched if _has_outputs(part, other)]
        passing = (other for other in written if _passes_base_probe(part, other))
        return next(passing, written[0] if written else binding)

    def _repeats_base_part(self, part: Part, binding: Binding) -> bool:
        """Return whether the outputs equal those for the part that `part` builds on.

        Such a function is an earlier version, as one that ignores the penalty.
        """
        parts = self._probe_set.assignment.get_parts(part.function)
        base_part = next((other for other in parts if other.id == part.builds_on), None)
        if not base_part:
            return False
        outputs = binding.get_probe_ref(part).call().actual
        base_outputs = binding.get_probe_ref(base_part).call().actual
        names = self._probe_set.get_output_names(part)
        return base_outputs.keys() >= {*names} and outputs_agree(outputs, base_outputs, names, 0)


def _has_outputs(part: Part, binding: Binding) -> bool:
    return not binding.get_probe_ref(part).call().is_unwritten(part)


def _has_assumed_composition(binding: Binding) -> bool:
    return binding.function.signature.is_composition_assumed


def _is_called_as_whole(binding: Binding) -> bool:
    """A function of the activations may compute something else, such as an error rate."""
    convention = binding.function.convention
    return not (convention.is_assumed or convention.signature.computed_parameters)


def _list_mutated_data(probe_ref: ProbeRef) -> list[str]:
    """Return the parameters that the call changes, or else the globals that it may change.

    The weights are left out, since changing them is only a warning.
    """
    function, indices = probe_ref.function, probe_ref.call().reply.mutated_indices
    if not (indices or function.signature.mutated_globals):
        return []
    inputs, other_inputs = probe_ref.get_probe().inputs, probe_ref.get_probe(sample=1).inputs
    other_weights = {name: other_inputs[name] for name in function.spec.gradient_of}
    request, other = map(function.build_request, (inputs, {**inputs, **other_weights}))
    arguments = zip(function.signature.parameters, request.arguments, other.arguments, strict=False)
    return [
        name
        for index, (name, value, other_value) in enumerate(arguments)
        if index in indices and are_equal(value, other_value)
    ] or [
        name
        for name in function.signature.mutated_globals
        if are_equal(request.injected_globals.get(name), other.injected_globals.get(name))
    ]


def _widen_integers(call: ObservedCall) -> ObservedCall:
    arguments = {
        name: value._replace(dtype="int64") if "int" in value.dtype else value
        for name, value in call.arguments.items()
    }
    return call._replace(arguments=arguments)


def _raises_removed_api(part: Part, binding: Binding) -> bool:
    """An argument that is known to be wrong can cause such an error on any version."""
    error = binding.get_probe_ref(part).call().error
    return bool(error and error.code == "removed-api" and not binding.function.convention.defect)


def _passes_base_probe(part: Part, binding: Binding) -> bool:
    return is_correct(binding.function, part, binding.get_probe_ref(part).get_probe())
