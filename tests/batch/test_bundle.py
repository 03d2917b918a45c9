"""Listing and reading a student's files: limits, links and damaged zips."""

import io
import stat
import struct
import zipfile
from pathlib import PurePath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.batch import build_tar, build_zip, write_tree
from support.sandbox import linux_only

from grader.batch.bundle import (
    MAX_ARCHIVE_DEPTH,
    Bundle,
    sanitize_file_name,
    write_files,
)
from grader.batch.entries import IS_LINK, ArchiveError, Entry, list_archive, list_directory
from grader.batch.fingerprints import compute_fingerprint
from grader.errors import GraderError


def build_bundle(files):
    """Return the bundle of a student who submitted `files`, with the zips extracted."""
    bundle = Bundle()
    bundle.add_entries(
        Entry((name,), len(content), io.BytesIO(content).getvalue)
        for name, content in files.items()
    )
    return bundle.extract_archives()


def extract_zip(content):
    return build_bundle({"work.zip": content})


PATH_FRAGMENTS = st.sampled_from(
    ["..", ".", "/", "\\", "a", "C:", "a.py", "\n", "é" * 200, " ", "nul"]
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.lists(PATH_FRAGMENTS, max_size=7).map("".join), max_size=4))
def test_no_member_is_written_outside_the_directory(tmp_path_factory, names):
    top = tmp_path_factory.mktemp("extraction")
    directory = top / "a" / "b"
    directory.mkdir(parents=True)
    files = extract_zip(build_zip({f"{name}x.py": "" for name in names})).files
    write_files(files, directory)
    assert all((directory / name).resolve().is_relative_to(directory) for name in files)
    assert all(path.is_relative_to(directory) for path in top.rglob("*") if path.is_file())


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 10_000), st.integers(0, 255)), min_size=1, max_size=4))
def test_damaged_zip_never_yields_altered_content(changes):
    content = bytearray(build_zip({zipfile.ZipInfo("a.py"): "original"}))
    for offset, byte in changes:
        content[offset % len(content)] = byte
    assert set(extract_zip(bytes(content)).files.values()) <= {b"original", b""}


@pytest.mark.parametrize(
    ("attribute", "value", "reason"),
    [
        ("external_attr", (stat.S_IFLNK | 0o777) << 16, "is a link, which is not followed"),
        ("compress_type", zipfile.ZIP_BZIP2, "is compressed by another method than deflate"),
        ("flag_bits", 0x1, "needs a password"),
    ],
)
def test_unsupported_member_is_skipped_with_a_reason(attribute, value, reason):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("ex4.py", "../ada.py")
        setattr(archive.getinfo("ex4.py"), attribute, value)  # written to the listing on exit
    bundle = extract_zip(buffer.getvalue())
    assert (bundle.files, bundle.skip_reasons) == ({}, [f"ex4.py {reason}."])


@linux_only
def test_link_is_followed_only_within_the_student_directory(tmp_path):
    write_tree(tmp_path, {"ada/ex4.py": "", "bo/ex4.py": ""})
    (tmp_path / "ada/inside.py").symlink_to("ex4.py")
    (tmp_path / "ada/outside.py").symlink_to("../bo/ex4.py")
    (tmp_path / "ada/loop.py").symlink_to("loop.py")
    entries = list_directory(tmp_path, is_excluded=lambda path: False)
    skipped = {entry.name: entry.skip_reason for entry in entries if entry.skip_reason}
    assert skipped == {"ada/loop.py": IS_LINK, "ada/outside.py": IS_LINK}


def test_virtual_environment_is_not_listed(tmp_path):
    write_tree(tmp_path, {"env/pyvenv.cfg": "", "env/bin/activate.py": ""})
    assert list_directory(tmp_path, is_excluded=lambda path: False) == []


def test_file_is_limited_by_its_declared_size_and_cannot_understate_it():
    content = build_zip({"ex4.py": b"0" * 3 * 2**20})
    assert extract_zip(content).skip_reasons == ["ex4.py has 3.0 MB; the limit is 2 MB."]
    understated = content.replace(struct.pack("<I", 3 * 2**20), struct.pack("<I", 10))
    assert extract_zip(understated).skip_reasons == ["ex4.py is damaged in its archive."]


def test_long_path_is_skipped():
    bundle = extract_zip(build_zip({"directory/" * 70 + "ex4.py": ""}))
    assert bundle.skip_reasons == ["ex4.py has a path of over 700 bytes."]


def test_zip_depth_is_limited():
    content = build_zip({"ex4.py": ""})
    for _ in range(MAX_ARCHIVE_DEPTH):
        assert list(extract_zip(content).files) == ["ex4.py"]
        content = build_zip({"inner.zip": content})
    assert extract_zip(content).skip_reasons == ["inner.zip is nested more than 3 archives deep."]


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_BUNDLE_FILES", 10), ("MAX_BUNDLE_BYTES", 80_000)]
)
def test_limits_apply_to_the_total_of_nested_zips(monkeypatch, limit, value):
    monkeypatch.setattr(f"grader.batch.bundle.{limit}", value)
    inner_zip = build_zip({f"{index}.py": "#" * 10_000 for index in range(5)})
    bundle = extract_zip(build_zip({"a.zip": inner_zip, "b.zip": inner_zip}))
    assert len(bundle.files) == 5
    assert bundle.is_too_large
    assert bundle.skip_reasons[0].startswith("b.zip/ exceeds the limit")


@pytest.mark.parametrize(("limit", "value"), [("MAX_ZIP_LISTING_BYTES", 1000), ("MAX_ENTRIES", 49)])
def test_archive_with_too_many_members_is_rejected(monkeypatch, limit, value):
    monkeypatch.setattr(f"grader.batch.entries.{limit}", value)
    with pytest.raises(ArchiveError, match="too many files"):
        list_archive(io.BytesIO(build_zip({f"{index}.py": "" for index in range(50)})))


def test_directory_with_too_many_files_is_rejected(monkeypatch, tmp_path):
    monkeypatch.setattr("grader.batch.entries.MAX_ENTRIES", 1)
    write_tree(tmp_path, {"a.py": "", "b.py": ""})
    with pytest.raises(GraderError, match="exceeds the limit"):
        list_directory(tmp_path, is_excluded=lambda path: False)


def test_zip_is_extracted_into_a_subdirectory_only_if_a_name_collides():
    archive = build_zip({"ex4.py": ""})
    assert set(build_bundle({"a.zip": archive, "b.py": b""}).files) == {"ex4.py", "b.py"}
    assert set(build_bundle({"a.zip": archive, "ex4.py": b""}).files) == {"a.zip/ex4.py", "ex4.py"}


def test_several_zips_are_extracted_into_separate_directories():
    bundle = build_bundle({"a.zip": build_zip({"a.py": ""}), "b.zip": build_zip({"b.py": ""})})
    assert set(bundle.files) == {"a.zip/a.py", "b.zip/b.py"}


def test_member_name_longer_than_the_file_system_allows_is_truncated():
    assert list(extract_zip(build_zip({"a" * 5000 + ".py": ""})).files) == ["a" * 197 + ".py"]


def test_at_most_five_skip_reasons_are_kept():
    bundle = build_bundle({f"{index}.zip": b"damaged" for index in range(9)})
    assert len(bundle.skip_reasons) == 5


def test_unused_names_keep_files_that_can_contain_code():
    names = [*(f"plot{index}.png" for index in range(9)), "code.rar"]
    unused_names = build_bundle(dict.fromkeys(names, b"")).unused_names
    assert unused_names == ["code.rar", *names[:5]]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("a:b?", "a_b_"), ("NUL.py", "_NUL.py"), ("a.", "a_"), ("é" * 150 + ".py", "é" * 98 + ".py")],
    ids=["characters", "device", "final dot", "length"],
)
def test_sanitized_name_is_valid_on_every_file_system(name, expected):
    assert sanitize_file_name(name) == expected


def test_write_files_overwrites_nothing(tmp_path):
    write_tree(tmp_path, {"a.py": "original"})
    assert write_files({"a.py": b"", "a.py/b.py": b"", "c.py": b""}, tmp_path) == [
        "a.py",
        "a.py/b.py",
    ]
    assert (tmp_path / "a.py").read_text() == "original"


def test_fingerprint_depends_on_names_contents_boundaries_and_values():
    fingerprints = {
        compute_fingerprint({"a": b"xy", "b": b""}),
        compute_fingerprint({"a": b"xy", "c": b""}),
        compute_fingerprint({"a": b"xz", "b": b""}),
        compute_fingerprint({"a": b"x", "b": b"y"}),
        compute_fingerprint({"a": b"xy", "b": b""}, "value"),
    }
    assert len(fingerprints) == 5


@pytest.mark.parametrize("name", ["work.tar.gz", "WORK.TGZ", "work.tar"])
def test_tar_is_extracted_without_links_and_outside_paths(name):
    files = {
        "./a/ex4.py.txt": "x",
        "../up.py": "x",
        "link.py": PurePath("/etc/passwd"),
        "._a.py": "",
    }
    bundle = build_bundle({name: build_tar(files)})
    assert bundle.files == {"a/ex4.py": b"x"}
    assert bundle.skip_reasons == [
        "'../up.py' points outside its archive.",
        f"link.py {IS_LINK}.",
    ]


def test_damaged_or_oversized_tar_is_skipped(monkeypatch):
    content = build_tar({"ex4.py": "x", "zeros.bin": "0" * 50_000})
    assert build_bundle({"a.tgz": content[:-20]}).skipped_code_reason == "a.tgz is damaged."
    assert "is not a tar" in build_bundle({"a.tar": b"text"}).skipped_code_reason
    monkeypatch.setattr("grader.batch.bundle.MAX_BUNDLE_BYTES", 40_000)
    bundle = build_bundle({"a.tgz": content})
    assert (bundle.files, bundle.is_too_large) == ({}, True)
