"""What each line reads and writes, and whether it copies, adds or computes."""

from textwrap import indent

import pytest

from grader.trace.record import StatementKind
from grader.trace.statements import index_statements


def analyze_line(text):
    source = "def f():\n" + indent(text, "    ")
    return index_statements("submission.py", None, source)[2]


@pytest.mark.parametrize(
    ("text", "reads", "writes"),
    [
        ("z = a @ W.T", {"a", "W"}, ("z",)),
        ("J += loss", {"J", "loss"}, ("J",)),
        ("grads[layer][:, 0] = 0", {"grads", "layer"}, ("grads",)),
        ("grads.append(g)", {"grads", "g"}, ("grads",)),
        ("total = grads.count(g)", {"grads", "g"}, ("total",)),
        ("self.a = self.z.T", {"self", "self.z"}, ("self.a",)),
        ("for x, t in pairs:\n    J += x", {"pairs"}, ("x", "t")),
        ("if lambda_ > 0:\n    J += x", {"lambda_"}, ()),
        ("while error > 0:\n    J += x", {"error"}, ()),
        ("a = x; b = y", {"x", "y"}, ("a", "b")),
    ],
)
def test_reads_and_writes(text, reads, writes):
    statement = analyze_line(text)
    assert (statement.reads, statement.writes) == (reads, writes)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("a = b.T", StatementKind.COPY),
        ("a = b[i - 1, :-1]", StatementKind.COPY),
        ("a = np.hstack([b.ravel(), c.flatten()])", StatementKind.COPY),
        ("a = np.append(-1, b)", StatementKind.COPY),
        ("a = b.reshape(-1, 2 * n)", StatementKind.COPY),
        ("a = np.reshape(b, (k, 2 * n))", StatementKind.COPY),
        ("a = helper(b)", StatementKind.COPY),
        ("a = b + c", StatementKind.ADD),
        ("a += b", StatementKind.ADD),
        ("a = b + 2 * c", StatementKind.COMPUTE),
        ("a = -b", StatementKind.COMPUTE),
        ("a = np.log(b)", StatementKind.COMPUTE),
        ("a = np.r_[b / m, c]", StatementKind.COMPUTE),
        ("a = (b / m)[1:]", StatementKind.COMPUTE),
        ("a = np.reshape(b / m, shape)", StatementKind.COMPUTE),
        ("for t in range(m - 1):\n    pass", StatementKind.LOOP),
    ],
)
def test_kind(text, kind):
    assert analyze_line(text).kind == kind


def test_continuation_lines_belong_to_the_first_line():
    statements = index_statements("submission.py", None, "a = (b\n     + c); d = a\ne = d\n")
    assert [statements[line].line for line in (1, 2, 3)] == [1, 1, 3]
    assert statements[1].writes == ("a", "d")


def test_definition_line_is_not_a_statement():
    assert list(index_statements("submission.py", None, "def f(x):\n    return x\n")) == [2]


@pytest.mark.parametrize(
    ("text", "expected_reads"),
    [
        ("a, b = x / m, y", {"a": {"x", "m"}, "b": {"y"}}),
        ("return J, grad", {"[0]": {"J"}, "[1]": {"grad"}}),
        ("a, b = pair", {}),
    ],
)
def test_each_tuple_element_reads_only_its_expression(text, expected_reads):
    elements = analyze_line(text).elements
    assert {key: element.reads for key, element in elements.items()} == expected_reads
