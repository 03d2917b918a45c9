"""The autograder for Classroom 50, run as its runner would, with a mock of pip."""

import json
import random
import sys
import tarfile

from support import write_variant
from support.export import (
    BIAS_PENALTY_MISTAKE,
    needs_linux,
    run_command,
    run_export,
    write_instructor_files,
)

pytestmark = needs_linux

# Runs the script in argv[1], printing pip's arguments in place of running it.
RUNNER_CODE = """\
import runpy, subprocess, sys
run = subprocess.run
subprocess.run = lambda argv, **options: print(*argv) if "pip" in argv else run(argv, **options)
runpy.run_path(sys.argv[1])
"""


def test_bundle_fits_the_limit_and_grades_the_checkout(tmp_path):
    options = write_instructor_files(tmp_path / "instructor")
    result = run_export("classroom50", "--require=numba", *options, cwd=tmp_path)
    assert "publishes these files" in result.stdout
    assert "data is included: name.txt" in result.stdout
    with tarfile.open(tmp_path / "bundle.tar.gz", "w:gz", compresslevel=1) as archive:
        archive.add(tmp_path / "autograder", ".")
    assert (tmp_path / "bundle.tar.gz").stat().st_size < 10 * 2**20

    checkout = tmp_path / "checkout"
    checkout.mkdir()
    write_variant(checkout, BIAS_PENALTY_MISTAKE)
    command = [sys.executable, "-c", RUNNER_CODE, tmp_path / "autograder/autograder.py"]
    result = run_command(command, checkout)
    assert result.returncode == 0, result.stderr
    assert {"pandas", "numba"} <= set(result.stdout.split())
    scores = json.loads((checkout / "result.json").read_text())
    assert (scores["score"], scores["max-score"]) == (185, 200)


def test_bundle_over_the_limit_is_refused(tmp_path):
    options = write_instructor_files(tmp_path)
    (tmp_path / "large.bin").write_bytes(random.Random(0).randbytes(3 * 2**20))
    result = run_export("classroom50", "--include=large.bin", *options, cwd=tmp_path)
    assert result.returncode == 2
    assert "limit is 10 MiB" in result.stderr
    assert "assignment/large.bin 3.0 MiB" in result.stderr
    assert not (tmp_path / "autograder").exists()
