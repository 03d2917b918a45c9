"""Whether a function that fails was written for another convention than it was called with."""

from grader.diagnose.findings import build_finding, search_function_body
from grader.diagnose.value_names import join_words
from grader.judge.acceptance import is_correct
from grader.judge.marking import Mark
from grader.judge.search import ConventionSearch
from grader.report import Finding
from grader.spec.calling import FunctionQuery
from grader.worker.protocol import LoadResult

MATRIX_PATTERN = r"\b(?:mat|matrix|asmatrix)\("


def diagnose_matrix_arguments(
    mark: Mark, array_finding: Finding, load_result: LoadResult
) -> Finding | None:
    """Return the removed call that stops code for `np.matrix`, which cannot run on arrays either.

    The search then keeps the error on arrays, whose line is correct for matrices.
    """
    assert mark.binding
    binding, convention = mark.binding, mark.binding.function.convention
    if binding.is_confirmed or not search_function_body(
        MATRIX_PATTERN, convention.signature, load_result
    ):
        return None
    probe = binding.get_probe_ref(mark.part).get_probe()
    variants = (
        binding.function.with_convention(convention.with_option(choice, option))
        for choice in binding.choices
        for option in choice.options
    )
    function = next(
        (item for item in variants if item.build_request(probe.inputs).use_matrices), None
    )
    error = function and function.call(probe).error
    if not (error and error.code == "removed-api" and error.frames):
        return None
    message = f"With `np.matrix` arguments, the code stops here. {error.message}"
    hint = f"With plain arrays it fails on line {array_finding.line}. {array_finding.message}"
    return build_finding(error.code, message, error.frames[-1], hint, frames=error.frames)


def describe_other_convention(mark: Mark) -> str:
    """Return a sentence that contrasts the two conventions, or "" if there is no other."""
    assert mark.binding
    function, part = mark.binding.function, mark.part
    required, signature = function.convention, function.signature
    if not (basis := required.basis) or mark.binding.is_confirmed:
        return ""
    probe = function.probe_set.get_base_probe(part)
    names = function.probe_set.get_output_names(part)
    query = FunctionQuery(function.spec.name, probe.inputs, names, (), strict=False)
    choices = function.spec.adapter.list_choices(signature, query, None)
    if not all(choice.options for choice in choices):
        return ""
    # As a strict search, it stays on the small probes.
    found = ConventionSearch(function.cache, function.spec, signature, choices, True).run().function
    if not is_correct(found, part, probe):
        return ""
    pairs = [
        (option.description, required.options[name].description)
        for name, option in found.convention.options.items()
        if name in required.options
        and required.options[name] is not basis
        and option.value != required.options[name].value
    ]
    if not (found_forms := ", ".join(form for form, _ in pairs if form)):
        return ""
    required_forms = ", ".join(form for _, form in pairs if form)
    contrast = f"with {required_forms}" if required_forms else "without that"
    return (
        f"{signature.name} gives the right {join_words(names)} if it is called with {found_forms}."
        f" It is called {contrast}, {basis.description}."
    )
