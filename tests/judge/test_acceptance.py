"""Accepted variants of the reference, such as a guard inside a logarithm."""

from functools import partial

import numpy as np
import pytest
from support.core import build_assignment, judge_source, list_statuses

from grader.spec import Probe


def log_loss(p, guard=0.0):
    return -np.log(p + guard).mean(), 1 / p.sum()


def draw_probes(draw):
    # On the second probe, a guard of 1e-5 moves the loss by 3e-4 of its value.
    return [{"p": draw.uniform(0.3, 0.6, 5)}, Probe({"p": np.full(20, 0.008)})]


MEASURING_PROBE = Probe({"p": np.full(3, 1e-30)})


def fit_guard(probe, call):
    guard = np.exp(-call(MEASURING_PROBE)["loss"])
    return [partial(log_loss, guard=guard)] if guard <= 1.01e-5 else []


def list_guards(*guards):
    return lambda probe, call: [partial(log_loss, guard=guard) for guard in guards]


def judge_loss(expression, fit_variants=fit_guard):
    source = f"def log_loss(p):\n    return {expression}, 1 / p.sum() + 1e-6"
    assignment = build_assignment(
        log_loss, draw_probes, outputs=["loss", "scale"], fit_variants=fit_variants
    )
    [status] = list_statuses(judge_source(source, assignment).marks)
    return status


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("-np.log(p).mean()", "pass"),
        ("-np.log(p + 1e-5).mean()", "pass"),
        ("-np.log(p + 7e-6).mean()", "pass"),
        ("np.float32(-np.log(p + 1e-5).mean())", "pass"),
        ("-np.log(p + 1.1e-5).mean()", "fail"),
        ("-np.log(p + 1e-2).mean()", "fail"),
    ],
)
def test_outputs_must_match_the_reference_or_a_variant(expression, expected):
    assert judge_loss(expression) == expected


def test_guard_fails_unless_it_is_an_accepted_variant():
    assert judge_loss("-np.log(p + 1e-5).mean()", fit_variants=None) == "fail"


def test_match_on_fixed_data_alone_is_not_accepted():
    assert judge_loss("-np.log(p + 1e-5 * (len(p) == 20)).mean()") == "fail"


def test_variant_far_from_the_reference_is_not_accepted():
    assert judge_loss("-np.log(p + 1e-2).mean()", list_guards(1e-2)) == "fail"


def test_any_one_variant_suffices():
    assert judge_loss("-np.log(p + 1e-5).mean()", list_guards(2e-5, 1e-5)) == "pass"


def test_variant_that_fits_the_base_probe_worse_is_not_accepted():
    expression = "-np.log(p + (2e-5 if len(p) == 20 else 1e-5)).mean()"
    assert judge_loss(expression, list_guards(2e-5, 1e-5)) == "fail"


def test_match_on_random_data_alone_is_not_accepted():
    assert judge_loss("-np.log(p + (1.2e-5 if len(p) == 20 else 1e-5)).mean()") == "fail"


def test_error_that_is_small_beside_the_guard_is_accepted():
    assert judge_loss("-np.log(p + 1.002e-5).mean()") == "pass"


def test_float32_error_is_accepted_where_the_guard_has_little_effect():
    assert judge_loss("-np.log(p + 1e-5).mean() * (1 + 3e-7)") == "pass"


def test_function_that_is_wrong_on_the_random_probe_matches_no_variant():
    assert judge_loss("-np.log(p + 1e-5).sum() / 20") == "fail"
