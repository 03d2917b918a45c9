"""What a fork server has imported when it starts a worker for `grader run FILE.m`."""

import subprocess
import sys

from support.sandbox import linux_only

SERVER_SOURCE = """
import sys
from grader.sandbox import lifecycle, wire
from grader.sandbox.launcher import OCTAVE_MODULES

preload = "grader.worker.deferred_imports", *OCTAVE_MODULES
lifecycle.load_serve_function("grader.worker.serve:serve", preload)
wire.round_trip([1, "start-up", {"content": b""}])
print("numpy" in sys.modules, "grader.load.python.submission" in sys.modules)
print("grader.trace.octave.edits" in sys.modules)
print("_multiarray_umath" in open("/proc/self/maps").read())
"""


@linux_only
def test_numpy_is_mapped_but_not_imported_before_octave_starts():
    output = subprocess.check_output([sys.executable, "-c", SERVER_SOURCE], text=True)
    assert output.splitlines() == ["False False", "True", "True"]
