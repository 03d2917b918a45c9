"""The gradient checker's arguments and result, and how it describes a wrong gradient."""

import math
import pickle
import re
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest

from grader import GradientCheck, assert_gradient, check_gradient
from grader.arrays import iter_leaves, map_leaves

MANUAL_PATH = Path(__file__).parents[2] / "docs" / "gradient-checker.md"
X = np.random.default_rng(0).normal(size=30)
Point = namedtuple("Point", "a b")


def sum_sines(x):
    """Return the sum of sin over all entries of nested arrays."""
    return sum(np.sin(leaf).sum() for _, leaf in iter_leaves(x))


def compute_cosines(x):
    """Return the gradient of `sum_sines`."""
    return map_leaves(np.cos, x)


def make_layers():
    """Return an x with three blocks, and the gradient of `sum_sines` there."""
    x = {"W1": X[:16].reshape(4, 4), "W2": X[16:26].reshape(2, 5), "b": X[26:]}
    return x, compute_cosines(x)


def record_arguments(x, grad):
    """Check `grad` for `sum_sines`. Return the result and the argument of every call."""
    arguments = []

    def f(x):
        arguments.append(x)
        return sum_sines(x)

    return check_gradient(f, grad, x), arguments


class TestArguments:
    @pytest.mark.parametrize(
        "x",
        [
            0.3,
            2,
            np.float32(0.3),
            np.array(0.3),
            np.arange(5),
            [1, 2.5],
            (1.0, 2.0),
            [[1, 2], [3, 4]],
            [[1, 2], [3]],
            X.astype(np.float32),
            X.reshape(2, 3, 5).T,
            X[::-2],
            [X[:5], X[5:10]],
            Point(0.5, X),
            {"rate": 0.1, "layers": [{"W": X.reshape(5, 6)}, (X, 3)], "unused": np.empty(0)},
        ],
        ids=lambda x: type(x).__name__,
    )
    def test_numbers_arrays_and_containers_are_accepted(self, x):
        assert check_gradient(sum_sines, compute_cosines, x).verdict == "right"
        result = check_gradient(lambda x: -sum_sines(x), compute_cosines(x), x)
        assert result.verdict == "wrong"
        assert result.factor == pytest.approx(-1, abs=1e-3)

    def test_gradient_keys_may_be_in_any_order(self):
        x, gradient = make_layers()
        assert_gradient(sum_sines, dict(reversed(gradient.items())), x)

    def test_f_receives_the_types_of_x_with_integers_as_floats(self):
        x = {"point": Point(1, X.astype(np.float32)), "pair": (np.arange(2), [1, 2])}
        _, arguments = record_arguments(x, compute_cosines)
        point, pair = arguments[-1].values()
        assert (type(point), type(pair), type(point.a)) == (Point, tuple, float)
        assert [array.dtype for array in (point.b, *pair)] == ["f4", "f8", "f8"]

    def test_all_three_forms_of_grad_give_the_same_result(self):
        expected = check_gradient(sum_sines, np.cos, X)
        assert check_gradient(sum_sines, np.cos(X), X) == expected
        assert check_gradient(lambda x: (sum_sines(x), np.cos(x)), True, X) == expected

    @pytest.mark.parametrize("shape", [(), (1,), (1, 1)])
    def test_f_may_return_an_array_of_size_one(self, shape):
        assert_gradient(lambda x: np.reshape(sum_sines(x), shape), np.cos, X)

    def test_gradient_of_a_number_may_be_an_array_of_size_one(self):
        assert_gradient(math.sin, np.cos([[0.3]]), 0.3)

    def test_f_and_grad_may_modify_their_argument(self):
        x = X.copy()
        assert_gradient(lambda x: np.sin(x, out=x).sum(), lambda x: np.cos(x, out=x), x)
        assert np.array_equal(x, X)

    def test_f_may_reuse_its_gradient_buffer(self):
        buffer = np.empty(X.size)
        assert_gradient(lambda x: (sum_sines(x), np.cos(x, out=buffer)), True, X)

    def test_seed_determines_the_result(self):
        results = [check_gradient(sum_sines, np.cos, X, seed=seed) for seed in (1, np.int64(1), 2)]
        assert results[0] == results[1] != results[2]

    def test_batched_f_gives_the_same_result_in_fewer_calls(self):
        batch_sizes = []

        def evaluate_batch(points):
            batch_sizes.append(len(points))
            return [sum_sines(point) for point in points]

        result = check_gradient(evaluate_batch, np.cos, X, batched=True)
        assert result.blocks == check_gradient(sum_sines, np.cos, X).blocks
        assert sum(batch_sizes) == result.evaluations
        assert batch_sizes == [1, 7, 24]  # x, the noise, and four directions

    def test_locate_false_gives_the_same_verdict_in_fewer_evaluations(self):
        located = check_gradient(np.sum, X, X)
        unlocated = check_gradient(np.sum, X, X, locate=False)
        assert located.verdict == unlocated.verdict == "wrong"
        assert unlocated.reason == "unlocated"
        assert unlocated.evaluations < located.evaluations

    @pytest.mark.parametrize(
        ("f", "grad", "x", "error_type", "message_pattern"),
        [
            (sum_sines, np.cos, [], ValueError, "at least one number"),
            (sum_sines, np.cos, {"w": [math.nan]}, ValueError, r"x\['w'\] must be finite"),
            (sum_sines, np.cos, "1.0", TypeError, "x must hold real numbers"),
            (sum_sines, np.cos, X + 1j, TypeError, "x must hold real numbers"),
            (sum_sines, None, X, TypeError, "grad must be"),
            (sum_sines, True, X, TypeError, "must return the pair"),
            (lambda x: (1.0, x), np.cos, X, TypeError, "pass grad=True"),
            (np.sin, np.cos, X, ValueError, r"returned shape \(30,\)"),
            (lambda x: None, np.cos, X, TypeError, "returned None"),
            (lambda x: 1j, np.cos, X, TypeError, "real number, but returned 1j"),
            (1.0, np.cos, X, TypeError, "f must be a function"),
        ],
    )
    def test_invalid_argument_raises(self, f, grad, x, error_type, message_pattern):
        with pytest.raises(error_type, match=message_pattern):
            check_gradient(f, grad, x)

    def test_exception_at_x_propagates(self):
        with pytest.raises(ZeroDivisionError):
            check_gradient(lambda x: 1 / x, 1.0, 0.0)


class TestWrongGradients:
    @pytest.mark.parametrize("index", [0, 13, 29])
    def test_single_entry_is_reported_with_its_true_value(self, index):
        gradient = np.cos(X)
        gradient[index] += 1e-8
        result = check_gradient(sum_sines, gradient, X)
        assert (result.reason, result.index, result.block) == ("entry", index, None)
        assert type(result.index) is int
        assert result.given == gradient[index]
        assert result.expected == pytest.approx(np.cos(X[index]), abs=1e-10)

    def test_nested_entry_is_reported_with_its_path(self):
        x = {"layers": [X[:10], X[10:].reshape(4, 5)]}
        gradient = compute_cosines(x)
        gradient["layers"][1][2, 3] = 7
        result = check_gradient(sum_sines, gradient, x)
        assert (result.block, result.index) == (("layers", 1), (2, 3))
        assert str(result) == (
            "The gradient is wrong in one entry: "
            f"grad['layers'][1][2, 3] is 7 but should be {np.cos(X[23]):.6g}."
        )

    @pytest.mark.parametrize("seed", range(5))
    def test_one_of_several_wrong_entries_is_reported(self, seed):
        rng = np.random.default_rng(seed)
        indices = rng.choice(X.size, 4, replace=False)
        gradient = np.cos(X)
        gradient[indices] += rng.choice([-1e-7, 1e-7], 4)
        result = check_gradient(sum_sines, gradient, X, seed=seed)
        assert result.reason == "entries"
        assert result.index in indices

    @pytest.mark.parametrize(
        ("factor", "expected_text"),
        [(-1, "wrong sign"), (2, "is 2 times"), (1.0002, "is 1.0002 times"), (0, "all zeros")],
    )
    @pytest.mark.parametrize("block", [None, "W2"])
    def test_constant_factor_is_estimated(self, factor, expected_text, block):
        x, gradient = make_layers()
        for key in [block] if block else x:
            gradient[key] *= factor
        result = check_gradient(sum_sines, gradient, x)
        assert (result.reason, result.block) == ("factor", block)
        assert result.factor == pytest.approx(factor, rel=1e-8)
        assert expected_text in str(result)

    def test_only_wrong_block_is_reported(self):
        x, gradient = make_layers()
        gradient["W2"] = np.sin(x["W2"])
        result = check_gradient(sum_sines, gradient, x)
        assert (result.reason, result.block, result.factor) == ("entries", "W2", None)
        assert str(result).startswith("The gradient of x['W2'] is wrong in several entries")

    def test_summary_names_no_block_if_two_are_wrong(self):
        x, gradient = make_layers()
        gradient["W1"] += 1
        gradient["b"] += 1
        assert str(check_gradient(sum_sines, gradient, x)).startswith("The gradient is wrong in")

    @pytest.mark.parametrize("seed", range(5))
    def test_both_swapped_entries_are_reported(self, seed):
        gradient = np.cos(X)
        gradient[[4, 20]] = gradient[[20, 4]]
        result = check_gradient(sum_sines, gradient, X, seed=seed)
        assert "grad[4] and grad[20] swapped" in str(result)

    @pytest.mark.parametrize("block", ["W1", "W2"])
    def test_transposed_matrix_has_reason_order(self, block):
        x, gradient = make_layers()
        gradient[block] = gradient[block].T.reshape(x[block].shape)
        result = check_gradient(sum_sines, gradient, x)
        assert (result.reason, result.block) == ("order", block)

    def test_matrix_reshaped_by_columns_has_reason_order(self):
        x, gradient = make_layers()
        gradient["W2"] = gradient["W2"].ravel().reshape(x["W2"].shape, order="F")
        result = check_gradient(sum_sines, gradient, x)
        assert (result.reason, result.block) == ("order", "W2")

    @pytest.mark.parametrize("value", [math.nan, math.inf])
    def test_nonfinite_entry_is_reported_with_its_true_value(self, value):
        gradient = np.cos(X)
        gradient[5] = value
        result = check_gradient(sum_sines, gradient, X)
        assert (result.verdict, result.index) == ("wrong", 5)
        assert result.expected == pytest.approx(np.cos(X[5]))

    @pytest.mark.parametrize(
        ("x", "gradient", "expected_text"),
        [
            (X, X[:, None], "grad has shape (30, 1), but x has shape (30,)"),
            (X, 1.0, "grad has shape ()"),
            (X, lambda x: None, "grad is not an array"),
            ({"a": X}, {"b": X}, "x has the keys ['a'], but grad has ['b']"),
            ([X, X], [X], "x has 2 items, but grad has 1"),
        ],
    )
    def test_layout_mismatch_has_reason_shape(self, x, gradient, expected_text):
        result = check_gradient(sum_sines, gradient, x)
        assert (result.verdict, result.reason) == ("wrong", "shape")
        assert expected_text in str(result)

    @pytest.mark.parametrize("f", [lambda x: 3.0, lambda x: ((x - X) ** 2).sum()])
    def test_nonzero_gradient_at_stationary_point_has_reason_flat(self, f):
        assert check_gradient(f, X, X).reason == "flat"


class TestResult:
    def test_result_is_immutable_and_picklable(self):
        result = check_gradient(sum_sines, np.cos, X)
        assert isinstance(result, GradientCheck)
        assert pickle.loads(pickle.dumps(result)) == result
        with pytest.raises(AttributeError):
            result.verdict = "wrong"

    def test_evaluations_is_the_call_count(self):
        result, arguments = record_arguments(X, np.sin)
        assert result.evaluations == len(arguments)

    def test_message_rounds_the_resolution_up(self):
        result = check_gradient(sum_sines, np.cos, X)
        printed_resolution = float(str(result).split()[-1].rstrip("."))
        assert result.resolution <= printed_resolution <= 2 * result.resolution

    @pytest.mark.parametrize(
        ("f", "grad", "expected_text"), [(math.sin, -1.0, "wrong sign"), (abs, 0.0, "Cannot tell")]
    )
    def test_assert_gradient_raises_unless_verdict_is_right(self, f, grad, expected_text):
        with pytest.raises(AssertionError, match=rf"{expected_text}.*\(seed 7\)"):
            assert_gradient(f, grad, 0.0, seed=7)


def list_imported_modules(gradient):
    """Return the modules outside the standard library and NumPy's core that a check imports."""
    script = f"""
import sys, numpy
initial_modules = set(sys.modules)
from grader.gradcheck import check_batched_gradient
check_batched_gradient(lambda points: [x @ x for x in points], {gradient}, [1, 2, 3], True)
print(*set(sys.modules) - initial_modules)
"""
    names = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    return {name for name in names if name.partition(".")[0] not in sys.stdlib_module_names}


class TestImports:
    LAZY_MODULES = frozenset(
        f"grader.gradcheck.{name}" for name in ("localization", "messages", "patterns")
    )

    def test_checker_depends_only_on_numpy_and_grader_arrays(self):
        modules = list_imported_modules(gradient=[1, 1, 1])
        assert modules >= self.LAZY_MODULES
        dependencies = {
            name for name in modules if not name.startswith(("grader.gradcheck", "numpy."))
        }
        assert dependencies == {"grader", "grader.arrays"}

    def test_correct_gradient_imports_neither_localization_nor_numpy_random(self):
        modules = list_imported_modules(gradient=[2, 4, 6])
        assert not modules & {*self.LAZY_MODULES, "numpy.random"}


def test_manual_examples_print_their_documented_output(capsys):
    manual = MANUAL_PATH.read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL))
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^# (.*)", code, re.MULTILINE)
