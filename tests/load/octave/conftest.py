import pytest
from support.octave import open_loader


@pytest.fixture
def load_files(tmp_path):
    with open_loader(tmp_path) as load_files:
        yield load_files
