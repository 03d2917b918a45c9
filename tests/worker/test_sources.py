"""Which source files the judge hands to a worker."""

import pytest

from grader.errors import NothingToGradeError
from grader.worker import sources
from grader.worker.sources import SourceTree


@pytest.fixture
def root(tmp_path):
    names = ["ex4/main.py", "ex4/helpers.py", "ex4/notes.txt", "ex4/answers.py", "lib/helpers.py"]
    for name in [*names, "__pycache__/helpers.py", "../outside.py"]:
        file = tmp_path / "root" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"# {name}", encoding="utf-8")
    return (tmp_path / "root").resolve()


@pytest.fixture
def tree(root):
    return SourceTree(root / "ex4/main.py", root, [root / "ex4/answers.py"])


def test_files_that_were_read_are_listed_after_the_entry(tree, root):
    assert tree.read("lib/helpers.py") == b"# lib/helpers.py"
    assert tree.paths == [root / "ex4/main.py", root / "lib/helpers.py"]


@pytest.mark.parametrize(
    "path", ["../outside.py", "ex4/answers.py", "ex4/notes.txt", "ex4/absent.py", "ex4", "a\0.py"]
)
def test_inaccessible_path_is_not_read(tree, path):
    assert tree.read(path) is None


def test_listings_omit_inaccessible_and_ignored_files(tree):
    assert tree.list_siblings("ex4/main.py") == ["ex4/helpers.py", "ex4/main.py"]
    assert tree.list_siblings("../outside.py") == []
    assert tree.find_by_name("helpers.py") == ["ex4/helpers.py", "lib/helpers.py"]
    assert tree.find_by_name("answers.py") == []


def test_symbolic_link_out_of_the_root_is_refused(tree, root):
    (root / "link.py").symlink_to(root.parent / "outside.py")
    assert tree.read("link.py") is None
    with pytest.raises(NothingToGradeError, match="is a link"):
        SourceTree(root / "link.py", root)


def test_reading_stops_beyond_the_total_size_limit(tree, monkeypatch):
    monkeypatch.setattr(sources, "MAX_TOTAL_BYTES", 20)
    assert tree.read("ex4/helpers.py")
    assert tree.read("lib/helpers.py") is None


def test_search_stops_beyond_the_entry_limit(tree, monkeypatch):
    monkeypatch.setattr(sources, "MAX_SEARCHED_ENTRIES", 3)
    assert tree.find_by_name("helpers.py") == ["ex4/helpers.py"]
