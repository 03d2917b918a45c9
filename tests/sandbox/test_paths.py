"""Computing the readable paths, and the macOS profile that lists them."""

import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.sandbox import paths
from grader.sandbox.policy import Policy
from grader.sandbox.spawn.confinement import build_seatbelt_profile

# "a-b" sorts between "a" and "a/b" as a string, but is not inside "a".
FILES = [Path(name) for name in ("a/b/1", "a/b/2", "a/3", "a-b/4", "ab/c/5", "6")]
path_subsets = st.sets(
    st.sampled_from(sorted({*FILES, *(file.parent for file in FILES), Path("ab")}))
)
quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("tree")
    for file in FILES:
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).touch()
    return root


def find_covered_files(root, trees):
    return {file for file in FILES if any((root / file).is_relative_to(tree) for tree in trees)}


@quick
@given(subset=path_subsets)
def test_subtract_paths_covers_exactly_the_files_that_are_not_hidden(root, subset):
    hidden_paths = [str(root / path) for path in subset]
    remaining_paths = list(paths.subtract_paths(str(root), hidden_paths))
    expected = set(FILES) - find_covered_files(root, hidden_paths)
    assert find_covered_files(root, remaining_paths) == expected


@quick
@given(subset=path_subsets)
def test_remove_nested_trees_keeps_exactly_the_outermost(root, subset):
    trees = {root / path for path in subset}
    expected = {str(tree) for tree in trees if trees.isdisjoint(tree.parents)}
    assert set(paths.remove_nested_trees(map(str, trees))) == expected


def test_only_libraries_on_ld_library_path_are_readable(tmp_path, monkeypatch):
    for name in ("libblas.so.3", "answers.txt"):
        (tmp_path / name).touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    directory = os.path.realpath(tmp_path)
    readable = [path for path in paths.list_installation_paths() if path.startswith(directory)]
    assert readable == [os.path.join(directory, "libblas.so.3")]


def test_seatbelt_profile_lists_nested_paths_last_and_quotes_them():
    policy = Policy(readable=("/a", "/a/class/venv"), hidden=("/a/class",))
    rules = build_seatbelt_profile(policy, '/scratch/"x"').splitlines()
    assert [rule for rule in rules if '"/a' in rule] == [
        '(allow file-read-data (subpath "/a"))',
        '(deny file-read-data (subpath "/a/class"))',
        '(allow file-read-data (subpath "/a/class/venv"))',
    ]
    assert rules[-1].endswith(r'(subpath "/scratch/\"x\""))')
