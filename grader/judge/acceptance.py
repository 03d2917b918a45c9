"""Whether a function's outputs on a probe are correct."""

from collections.abc import Iterable

from grader.comparison import compute_relative_error, outputs_agree
from grader.judge.calls import BoundFunction, CallResult
from grader.spec import Part, Probe
from grader.spec.function import Variant

# Only outputs within this relative error can be those of an accepted variant.
MAX_VARIANT_ERROR = 1e-3
# One of several variants could match a small mistake by chance, so they get this share of the
# probe's tolerance.
VARIANT_TOLERANCE_SHARE = 0.25
FLOAT32_TOLERANCE = 4e-7


def is_correct(function: BoundFunction, part: Part, probe: Probe) -> bool:
    """Return whether the outputs of `part` match the reference, or one of its accepted variants."""
    result, spec = function.call(probe), part.function
    names = part.select_outputs(result.expected)
    if result.matches(names):
        return True
    if not (spec.fit_variants and is_near(result, part)):
        return False
    # The variants are fitted on other inputs. Fitted to `result`, they would absorb any small
    # mistake, such as leaving out one of 5,000 examples.
    base_results = map(function.call, function.probe_set.get_base_probe(part).iter_fallback_chain())
    base_result = next((other for other in base_results if is_near(other, part)), None)
    if base_result is None:
        return False
    variants = spec.fit_variants(base_result.probe, lambda fit: function.call(fit).actual)
    tolerance = VARIANT_TOLERANCE_SHARE * probe.tolerance
    return any(
        outputs_agree(result.actual, spec.get_expected(probe, variant), names, tolerance)
        for variant in _select_closest_variants(base_result, part, variants)
    )


def _select_closest_variants(
    result: CallResult, part: Part, variants: Iterable[Variant]
) -> list[Variant]:
    """Return those of `variants` that explain `result` about as well as the best one does."""
    errors = {}
    for variant in variants:
        outputs = part.function.get_expected(result.probe, variant)
        errors[variant] = max(
            compute_relative_error(result.actual[name], outputs[name])
            for name in part.select_outputs(outputs)
        )
    max_error = 2 * min(errors.values(), default=0) + FLOAT32_TOLERANCE
    return [variant for variant, error in errors.items() if error <= max_error]


def is_near(result: CallResult, part: Part) -> bool:
    """Return whether the outputs of `part` are off by no more than a variant's can be."""
    return result.matches(part.select_outputs(result.expected), MAX_VARIANT_ERROR)
