import shutil
from pathlib import Path

import pytest
from support import SUBMISSIONS

RELEASE_DIRECTORY = Path(__file__).with_name("release-0.2.0")


@pytest.fixture
def checkout(tmp_path):
    """The samples of 0.2.0 over the example submissions, outside any git work tree."""
    directory = tmp_path / "checkout"
    shutil.copytree(SUBMISSIONS, directory / "submissions")
    shutil.copytree(RELEASE_DIRECTORY, directory, dirs_exist_ok=True)
    return directory
