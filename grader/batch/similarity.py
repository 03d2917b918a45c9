"""Finding submissions whose code is nearly identical, apart from names, comments and layout.

A signature is the set of hashes of a submission's normalized statements. Two signatures are
compared only if they share a rare statement (prefix filtering), so the time is linear in the class.
"""

import ast
import builtins
import hashlib
import math
from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from grader.load.cell import Cell
from grader.load.octave.tokens import split_statements, tokenize_source
from grader.load.python.parsing import parse_cell

MIN_SIMILARITY = 0.8  # shared statements, as a fraction of the distinct statements of both
MIN_STATEMENT_COUNT = 12  # fewer may be equal by chance
MIN_STATEMENT_SIZE = 5  # nodes or tokens; `m = len(y)` has 5
MAX_STATEMENT_COUNT = 256  # a longer file is sampled, so that a signature has at most 1 KB
MAX_SOURCE_LENGTH = 200_000  # characters; the rest of a larger submission is not parsed
MAX_COMPARISONS = 8  # with earlier submissions that have one rare statement
# A statement that more than half of the class has, and more than this many, was handed out.
MAX_UNCOMMON_COUNT = 5

_HASH_TYPE = "I"
_BUILTIN_NAMES = frozenset(vars(builtins))
_IGNORED_STATEMENTS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)


class SimilarCode(NamedTuple):
    label: str  # of the other submission
    similarity: float


def hash_statements(cells: Iterable[Cell]) -> set[int]:
    hashes, total_length = set(), 0
    for cell in cells:
        if total_length + len(cell.text) > MAX_SOURCE_LENGTH:
            continue
        total_length += len(cell.text)
        is_octave = cell.file.lower().endswith(".m")
        with suppress(RecursionError):  # a lead is not worth a student's mark
            for words in _iter_octave_statements(cell) if is_octave else _iter_statements(cell):
                if len(words) >= MIN_STATEMENT_SIZE:
                    digest = hashlib.sha256(ascii(words).encode()).digest()
                    hashes.add(int.from_bytes(digest[:4]))
    return hashes


def build_signature(hashes: Collection[int]) -> bytes:
    return array(_HASH_TYPE, sorted(hashes)[:MAX_STATEMENT_COUNT]).tobytes()


def find_similar_code(signatures: Mapping[str, bytes]) -> dict[str, SimilarCode]:
    """Return a most similar other submission for each one that has any, by label."""
    frequencies: Counter[int] = Counter()
    distinct_signatures = set(filter(None, signatures.values()))
    for signature in distinct_signatures:
        frequencies.update(array(_HASH_TYPE, signature))
    max_frequency = max(MAX_UNCOMMON_COUNT, len(distinct_signatures) // 2)

    def select_own_hashes(label: str) -> set[int]:
        hashes = array(_HASH_TYPE, signatures[label])
        return {value for value in hashes if frequencies[value] <= max_frequency}

    similar: dict[str, SimilarCode] = {}
    labels_by_hash: defaultdict[int, deque[str]] = defaultdict(
        lambda: deque(maxlen=MAX_COMPARISONS)
    )
    first_labels: dict[bytes, str] = {}
    for label, signature in signatures.items():
        hashes = select_own_hashes(label)
        if len(hashes) < MIN_STATEMENT_COUNT:
            continue
        candidates = [first_labels.setdefault(signature, label)]
        if candidates == [label]:
            # Two sets that are similar enough have a common member among the rarest of each.
            prefix_length = len(hashes) - math.ceil(MIN_SIMILARITY * len(hashes) - 1e-9) + 1
            prefix = sorted(hashes, key=lambda value: (frequencies[value], value))[:prefix_length]
            prefix = [value for value in prefix if frequencies[value] > 1]
            candidates = sorted({*labels_by_hash[value] for value in prefix})
            for value in prefix:
                labels_by_hash[value].append(label)
        for other in candidates:
            other_hashes = select_own_hashes(other)
            similarity = len(hashes & other_hashes) / len(hashes | other_hashes)
            for first, second in ((label, other), (other, label)):
                is_best = first not in similar or similarity > similar[first].similarity
                if similarity >= MIN_SIMILARITY and is_best:
                    similar[first] = SimilarCode(second, similarity)
    return similar


def _iter_statements(cell: Cell) -> Iterator[list[str]]:
    """Yield the nodes of each Python statement in preorder, without the statements in its body."""
    statements: list[ast.AST] = [*parse_cell(cell)]
    while statements:
        statement = statements.pop()
        words, nodes = [], [statement]
        while nodes:
            node = nodes.pop()
            words.append(_describe_node(node))
            for child in ast.iter_child_nodes(node):
                if isinstance(child, ast.stmt):
                    statements.append(child)
                elif not isinstance(child, ast.expr_context):
                    nodes.append(child)
        if not isinstance(statement, _IGNORED_STATEMENTS):
            yield words


def _describe_node(node: ast.AST) -> str:
    """Omit what a copier changes first: the names of variables and functions, and strings."""
    match node:
        case ast.Name(name) if name in _BUILTIN_NAMES:
            return name
        case ast.Attribute(ast.Name("self")):
            return "self"
        case ast.Attribute(attr=name):
            return f".{name}"
        case ast.Constant(int(number) | float(number)):
            return str(hash(number))  # equal for 1 and 1.0, and short for any integer
    return type(node).__name__


def _iter_octave_statements(cell: Cell) -> Iterator[list[str]]:
    """Yield the tokens of each statement. A name that the file assigns is omitted."""
    statements = [
        [token for token in statement if token.is_code]
        for statement in split_statements(tokenize_source(cell.text))
    ]
    variables = set()
    for tokens in statements:
        texts = [token.text for token in tokens]
        if texts[0] == "function":
            variables.update(texts)
        elif "=" in texts:
            variables.update(texts[: texts.index("=")])
    for tokens in statements:
        if tokens[0].text != "function":
            yield [
                "" if token.kind == "name" and token.text in variables else token.text
                for token in tokens
            ]
