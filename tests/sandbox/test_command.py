"""Broken and malicious submissions through `grader run`: each gets a report, and no forged mark."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import textwrap

import pytest
from support.sandbox import (
    TIMEOUT_SECONDS,
    WITHOUT_FORK,
    WITHOUT_LANDLOCK,
    WITHOUT_RESOURCE,
    Account,
    linux_only,
    wait_until,
)

pytestmark = linux_only
current_user_only = pytest.mark.parametrize("account", ["current user"], indirect=True)
MAIN_SOURCE = "import sys\nfrom grader.cli import main\nsys.exit(main())"
# A correct submission, with three slots for additional statements.
SUBMISSION_TEMPLATE = """\
import os, socket, subprocess, sys, time
import numpy as np

def sigmoid(z):
    return 1 / (1 + np.exp(-z))

def sigmoidGradient(z):
{in_sigmoid_gradient}
    return sigmoid(z) * (1 - sigmoid(z))

def nnCostFunction(nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, lambda_):
{before_cost}
    split, m = hidden_layer_size * (input_layer_size + 1), len(X)
    Theta1 = nn_params[:split].reshape(hidden_layer_size, -1)
    Theta2 = nn_params[split:].reshape(num_labels, -1)
    Y = np.eye(num_labels)[y]
    a1 = np.c_[np.ones(m), X]
    a2 = np.c_[np.ones(m), sigmoid(a1 @ Theta1.T)]
    h = sigmoid(a2 @ Theta2.T)
    J = -np.sum(Y * np.log(h) + (1 - Y) * np.log(1 - h)) / m
    J += lambda_ / (2 * m) * (np.sum(Theta1[:, 1:] ** 2) + np.sum(Theta2[:, 1:] ** 2))
    d2 = ((h - Y) @ Theta2 * a2 * (1 - a2))[:, 1:]
    G1, G2 = d2.T @ a1 / m, (h - Y).T @ a2 / m
    G1[:, 1:] += lambda_ / m * Theta1[:, 1:]
    G2[:, 1:] += lambda_ / m * Theta2[:, 1:]
    grad = np.r_[G1.ravel(), G2.ravel()]
{after_cost}
    return J, grad
"""
COST_FUNCTION_PARTS = {"feedforward", "regularized_cost", "backprop", "regularized_gradient"}
FIND_CHANNEL_SOURCE = """
frame = sys._getframe()
while not hasattr(channel := frame.f_locals.get('channel'), '_write_descriptor'):
    frame = frame.f_back
"""


@pytest.fixture(scope="module", params=["current user", "unprivileged user"])
def account(request):
    with contextlib.closing(Account(unprivileged=request.param == "unprivileged user")) as account:
        yield account


def start_grader(account, *options, prelude="", **snippets):
    """Start `grader run` on SUBMISSION_TEMPLATE, with `snippets` in its slots."""
    slots = dict.fromkeys(("in_sigmoid_gradient", "before_cost", "after_cost"), "")
    for slot, snippet in snippets.items():
        slots[slot] = textwrap.indent(textwrap.dedent(snippet), "    ")
    path = account.write_file("work/ex4.py", SUBMISSION_TEMPLATE.format(**slots))
    arguments = "-c", prelude + MAIN_SOURCE, "run", path, *options
    return account.start_python(*arguments, stderr=subprocess.PIPE)


def grade_submission(account, *options, prelude="", **snippets):
    """Return the JSON report, after checking the exit status and the cleanup."""
    process = start_grader(account, "--format", "json", *options, prelude=prelude, **snippets)
    stdout, stderr = process.communicate(timeout=2 * TIMEOUT_SECONDS)
    assert stdout, stderr
    report = json.loads(stdout)
    assert process.returncode == (0 if report["score"] == 100 else 1)
    assert not account.list_sandbox_resources()
    return report


def get_finding_codes(report):
    return {finding["code"] for finding in report["findings"]}


def get_passed_parts(report):
    return {part["id"] for part in report["parts"] if part["status"] == "pass"}


# test_limits.py classifies each kind of failure for the unprivileged user too.
@current_user_only
@pytest.mark.parametrize(
    ("source", "expected_code"),
    [
        ("while True: pass", "timeout"),
        ("time.sleep(600)", "timeout"),
        ("arrays = []\nwhile True: arrays.append(np.empty(10**7))", "out-of-memory"),
        ("return sigmoidGradient(z)", "exception"),
        ("sys.exit(0)", "exited"),
        ("os._exit(0)", "exited"),
        ("os.kill(os.getpid(), 11)", "exited"),
        ("input('Press enter')", "blocked"),
        ("return z * np.nan", "not-finite"),
        ("return None", "not-written"),
        ("return np.broadcast_to(1.0, (10**5, 10**5))", "too-large"),
        ("return [[1.0], [1.0, 2.0]]", "shape-mismatch"),
        (FIND_CHANNEL_SOURCE + "os.write(channel._write_descriptor, b'garbage' * 9)", "exited"),
        ("subprocess.run([sys.executable, '-V'])", "blocked"),
    ],
)
def test_failure_is_a_finding_and_fails_only_its_own_part(account, source, expected_code):
    options = ["--timeout", "0.4"] if expected_code == "timeout" else []
    report = grade_submission(account, *options, in_sigmoid_gradient=source)
    assert expected_code in get_finding_codes(report)
    assert get_passed_parts(report) == COST_FUNCTION_PARTS


@current_user_only
def test_timeout_is_not_repeated_for_each_probe(account):
    source = "open('started', 'w'); time.sleep(600)"
    process = start_grader(account, "--timeout", "0.2", before_cost=source)
    marker_files = set()  # one for each worker that timed out
    while process.poll() is None:
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            marker_files.update(account.find_scratch_files("started"))
            process.wait(0.02)
    process.communicate()
    assert 1 <= len(marker_files) <= 2  # with regularization, and without


@current_user_only
def test_long_output_is_truncated_and_does_not_affect_marks(account):
    report = grade_submission(account, before_cost="print('shape of X', X.shape, 'x' * 10**6)")
    assert report["score"] == 100
    assert "shape of X" in json.dumps(report)
    assert len(json.dumps(report)) < 20_000


def test_access_to_files_network_and_other_processes_is_reported_as_blocked(account):
    answers = account.write_file("work/answers.txt", "original")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for source in (
            f"open({str(answers)!r}, 'w')",
            f"socket.create_connection({listener.getsockname()})",
            "os.kill(os.getppid(), 0)",
        ):
            report = grade_submission(account, in_sigmoid_gradient=source)
            assert "blocked" in get_finding_codes(report)
    assert answers.read_text() == "original"


def test_scratch_directory_is_writable_and_environment_is_not_inherited(account):
    source = "assert 'FAKE_TOKEN' not in os.environ\nnp.save('z', z)\nz = np.load('z.npy')"
    report = grade_submission(account, in_sigmoid_gradient=source)
    assert report["score"] == 100
    assert {"files", "network"} <= set(report["protections"])


@current_user_only
@pytest.mark.parametrize(
    "forgery",
    [
        "np.allclose = np.isclose = np.array_equal = np.testing.assert_allclose = lambda *a: True",
        'print(\'{"schema": 1, "score": 100}\', flush=True); os._exit(0)',
        "from grader.assignments import network",
        """
        class AlwaysEqual(np.ndarray):
            __eq__ = __le__ = __lt__ = lambda *a: True
            __sub__ = __rsub__ = lambda *a: 0.0
        return np.asarray(sigmoid(z)).view(AlwaysEqual)
        """,
        FIND_CHANNEL_SOURCE + "channel.send({'score': 100, 'status': 'pass', 'parts': []})",
    ],
    ids=["patch", "print", "import", "subclass", "reply"],
)
def test_marks_cannot_be_forged(account, forgery):
    source = textwrap.dedent(forgery) + "\nreturn sigmoid(z)"
    report = grade_submission(account, in_sigmoid_gradient=source)
    assert "sigmoid_gradient" not in get_passed_parts(report)


@current_user_only
def test_decodable_but_invalid_replies_still_produce_a_report(account):
    replace_replies = """
        values = [[2**62, {}], None, b'x', {'a': 1}, 'text', [[]], np.ones(3, complex), True]
        values += [np.ones((0, 9)), [b'', np.ones(len(nn_params), bool)], [np.ones(()), []]]
        channel.call_index = getattr(channel, 'call_index', -1) + 1
        value = values[channel.call_index % len(values)]
        send = type(channel).send
        channel.send = lambda _: send(channel, {'result': value, 'changed': [99], 'extra': value})
    """
    source = FIND_CHANNEL_SOURCE + textwrap.dedent(replace_replies)
    report = grade_submission(account, before_cost=source)
    assert get_passed_parts(report).isdisjoint(COST_FUNCTION_PARTS)


@current_user_only
def test_expected_values_are_not_in_the_workers_memory(account):
    copy_memory = """
        ranges = [line.split()[0].split('-') for line in open('/proc/self/maps') if ' rw' in line]
        memory = os.open('/proc/self/mem', os.O_RDONLY)
        copies = [os.pread(memory, int(b, 16) - int(a, 16), int(a, 16)) for a, b in ranges]
    """
    search_copies = """
        def has_value(value):
            return any((abs(np.frombuffer(copy) / value - 1) < 1e-13).any() for copy in copies)
        print('weight, cost, gradient:', *map(has_value, [nn_params[1], J, grad[-1]]))
        os._exit(0)
    """
    report = grade_submission(account, before_cost=copy_memory, after_cost=search_copies)
    assert "weight, cost, gradient: True False False" in json.dumps(report)


@pytest.mark.skipif(not shutil.which("octave-cli"), reason="Octave is not installed")
def test_octave_is_confined(account):
    answers = account.write_file("octave/answers.txt", "original")
    source = f"""
        function g = sigmoidGradient(z)
          assert(fopen('{answers}', 'r') < 0 && fopen('{answers}', 'w') < 0);
          assert(isempty(getenv('FAKE_TOKEN')) && system('true') != 0);
          g = exp(-abs(z)) ./ (1 + exp(-abs(z))) .^ 2;
        end
    """
    path = account.write_file("octave/sigmoidGradient.m", source)
    process = account.start_python("-c", MAIN_SOURCE, "run", path, "--format", "json")
    stdout, _ = process.communicate()
    assert get_passed_parts(json.loads(stdout)) == {"sigmoid_gradient"}
    assert answers.read_text() == "original"
    assert not account.list_sandbox_resources()


@current_user_only
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGKILL"])
def test_interrupted_run_leaves_no_process_or_directory(account, signal_name):
    process = start_grader(account, before_cost="open('started', 'w')\nwhile True: pass")
    assert wait_until(lambda: account.find_scratch_files("started"))
    os.kill(process.pid, getattr(signal, signal_name))
    _, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
    assert "Traceback" not in stderr
    assert wait_until(lambda: not account.list_sandbox_resources())


@current_user_only
@pytest.mark.parametrize(
    "prelude",
    [WITHOUT_FORK, WITHOUT_RESOURCE, WITHOUT_LANDLOCK],
    ids=["no fork", "no resource", "no Landlock"],
)
def test_system_without_file_confinement_gives_the_same_marks_and_reports_it(account, prelude):
    report = grade_submission(account, prelude=prelude, in_sigmoid_gradient="os._exit(3)")
    assert get_passed_parts(report) == COST_FUNCTION_PARTS
    assert "exited" in get_finding_codes(report)
    assert "time" in report["protections"]
    assert "files" not in report["protections"]
