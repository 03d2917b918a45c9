"""Finding nearly identical code."""

import random
import re

from support.batch import CORRECT_CODE, OCTAVE_FILES

from grader.batch import similarity
from grader.batch.similarity import build_signature, find_similar_code, hash_statements
from grader.load.cell import Cell


def sign_code(code, name="ex4.py"):
    return build_signature(hash_statements([Cell(name, None, code)]))


def test_names_comments_and_one_more_statement_hide_no_copy():
    copy = re.sub(r"\b(Theta1|sigmoid|m|X)\b", r"my_\1", CORRECT_CODE).replace("\n\n", "\n# x\n\n")
    octave_code = OCTAVE_FILES["nnCostFunction.m"]
    signatures = {
        "ada": sign_code(CORRECT_CODE),
        "bo": sign_code(f"%matplotlib inline\n{copy}\nprint(len(range(3)) + 1)\n"),
        "cy": sign_code(CORRECT_CODE.replace(" @ ", " % ").replace("np.", "np.other_")),
        "di": sign_code(octave_code, "a.m"),
        "ed": sign_code(re.sub(r"\b(Theta1|m)\b", r"my_\1", octave_code) + "% mine\n", "a.m"),
    }
    pairs = {label: other for label, (other, _) in find_similar_code(signatures).items()}
    assert pairs == {"ada": "bo", "bo": "ada", "di": "ed", "ed": "di"}


def test_short_code_is_no_lead():
    signature = sign_code("def scale(x):\n    return x * 2 + 1\n")
    assert find_similar_code({"ada": signature, "bo": signature}) == {}


def test_code_that_most_of_the_class_has_counts_as_handed_out():
    signatures = {
        str(index): build_signature([*range(200), *range(1000 * index, 1000 * index + 15)])
        for index in range(1, 9)
    }
    assert set(find_similar_code(signatures | {"copy": signatures["1"]})) == {"1", "copy"}


def test_large_ring_is_found_with_a_linear_number_of_comparisons(monkeypatch):
    generator = random.Random(0)
    signatures = {
        f"own {index}": build_signature(generator.sample(range(100, 500), 30))
        for index in range(600)
    }
    ring = {f"copy {index}": build_signature([*range(30), 1000 + index]) for index in range(400)}
    decoded = []
    array = similarity.array
    monkeypatch.setattr(similarity, "array", lambda *values: decoded.append(1) or array(*values))
    assert set(find_similar_code(signatures | ring)) == set(ring)
    assert len(decoded) < 60 * 1000  # all pairs would be 500 for each
