import os
import signal

import pytest

# Before NumPy loads: its threads would only fight the workers for the cores.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
# Users get their marks in spite of an internal error in the diagnosis. A test must fail on it.
os.environ["GRADER_RAISE_DIAGNOSIS_ERRORS"] = "1"
# A suite started in the background inherits an ignored Ctrl-C, and would pass that on to commands.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--seeds", type=int, default=1, help="seeds for the tests that sweep them")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("FORBID_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def seeds(request):
    return range(request.config.getoption("--seeds"))


@pytest.fixture(scope="session")
def grade():
    """`grader run` without the start of a new Python, for tests that grade many files."""
    # Not lazy imports, since pytest reads every attribute of a conftest module at startup.
    from grader.options import Options
    from grader.pipeline import grade_path
    from grader.render.json import report_to_dict
    from grader.sandbox.launcher import Launcher

    with Launcher() as launcher:
        yield lambda path, **options: report_to_dict(grade_path(launcher, path, Options(**options)))
