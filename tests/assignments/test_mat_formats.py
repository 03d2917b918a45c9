"""The advice for a --fixtures file that `save` wrote in a format that SciPy cannot read."""

import subprocess

import pytest
from support import needs_octave

from grader.assignments.course_files import WEIGHTS_FILE, load_dataset
from grader.errors import GraderError
from grader.load.octave.installation import find_octave

SAVE_COMMAND = "save -v7 ex4weights.mat Theta1 Theta2"


def run_octave(code, directory):
    installation = find_octave()
    command = [installation.executable, "--norc", "--no-history", "--eval", code]
    subprocess.run(command, cwd=directory, env=installation.environment, check=True)


@needs_octave
@pytest.mark.parametrize(
    ("option", "expected_format"),
    [("", "text"), ("-binary", "binary"), ("-hdf5", "HDF5"), ("-zip", "gzip")],
)
def test_advice_converts_a_file_that_octave_saved(tmp_path, option, expected_format):
    weights = "Theta1 = zeros(25, 401); Theta2 = ones(10, 26) / 8;"
    run_octave(f"{weights} save {option} {WEIGHTS_FILE} Theta1 Theta2", tmp_path)
    with pytest.raises(GraderError, match=f"{expected_format} format.*`{SAVE_COMMAND}`"):
        load_dataset(tmp_path, None)
    run_octave(f"load {WEIGHTS_FILE}; {SAVE_COMMAND}", tmp_path)
    assert load_dataset(tmp_path, None).thetas[1].sum() == 32.5


def test_matlab_7_3_file_gets_advice(tmp_path):
    header = b"MATLAB 7.3 MAT-file, Platform: PCWIN64".ljust(124) + b"\x00\x02IM"
    (tmp_path / "ex4data1.mat").write_bytes(header.ljust(512, b"\0") + b"\x89HDF\r\n\x1a\n")
    with pytest.raises(GraderError, match=r"7\.3 format.*`save -v7 ex4data1\.mat X y`"):
        load_dataset(tmp_path, None)
