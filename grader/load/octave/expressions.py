"""Parse Octave expressions into trees whose nodes are ranges of tokens."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from grader.load.octave.tokens import Token

type NodeKind = Literal[
    "name",
    "literal",  # also a lone `:` or `~`
    "group",  # in parentheses
    "array",  # in square or curly brackets
    "handle",  # `@name`, or an anonymous function
    "index",  # also a call. The first child is what is indexed, and the operator is ( or { or .
    "prefix",
    "postfix",
    "binary",
    "assignment",
]

_ASSIGNMENT_OPERATORS = frozenset({"=", "+=", "-=", "*=", "/=", "\\=", "^=", "|=", "&="}) | {
    f".{operator}=" for operator in "*/\\^"
}
_PRECEDENCES = frozendict(
    (operator, precedence)
    for precedence, operators in enumerate(
        ("||", "&&", "|", "&", "< <= == != ~= >= >", ":", "+ -", "* / \\ .* ./ .\\"), start=1
    )
    for operator in operators.split()
)
_PREFIX_OPERATORS = ("+", "-", "!", "~")
_CLOSING_BRACKETS = frozendict({"(": ")", "[": "]", "{": "}"})
_END_OF_SOURCE = Token("newline", "\n", 0, 0)


class Node(NamedTuple):
    kind: NodeKind
    start: int  # token index
    stop: int
    text: str = ""  # the name, the operator or the opening bracket
    children: tuple[Node, ...] = ()

    def walk(self) -> Iterator[Node]:
        """Yield this node and its descendants, parents first."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children)

    @property
    def variable_name(self) -> str:
        """The name that an expression such as `a.b(c)` starts from, or ""."""
        if self.kind == "index":
            return self.children[0].variable_name
        return self.text if self.kind == "name" else ""

    @property
    def targets(self) -> tuple[Node, ...]:
        """What this node assigns: two nodes for `[a, b(1)] = f()`, and one for `a++`."""
        if self.kind != "assignment":
            return ()
        left = self.children[0]
        return left.children if left.kind == "array" else (left,)


class ParseError(Exception):
    """The tokens are not an expression. Octave itself reports the reason when it runs them."""


def parse_expression(tokens: Sequence[Token], start: int) -> Node:
    """Parse the longest expression from index `start` of `tokens`, which are of portable source."""
    try:
        return _Parser(tokens, start).parse_assignment()
    except RecursionError as error:
        raise ParseError("the expression is nested too deeply") from error


class _Parser:
    def __init__(self, tokens: Sequence[Token], position: int) -> None:
        self._tokens = tokens
        self._position = position  # just after the last token that was consumed
        self._brackets = [""]

    def parse_assignment(self) -> Node:
        left = self._parse_binary(0)
        if self._is_increment():
            operator = self._consume().text + self._consume().text
            return Node("assignment", left.start, self._position, operator, (left,))
        if self._peek().text not in _ASSIGNMENT_OPERATORS:
            return left
        operator, right = self._consume().text, self.parse_assignment()
        return Node("assignment", left.start, right.stop, operator, (left, right))

    def _parse_binary(self, min_precedence: int) -> Node:
        left = self._parse_prefix()
        while _PRECEDENCES.get(self._peek().text, 0) > min_precedence:
            if self._starts_element() or self._is_increment():
                break
            operator = self._consume().text
            right = self._parse_binary(_PRECEDENCES[operator])
            left = Node("binary", left.start, right.stop, operator, (left, right))
        return left

    def _parse_prefix(self, is_exponent: bool = False) -> Node:
        start, operator = self._find_next(), self._peek().text
        if operator not in _PREFIX_OPERATORS:
            return self._parse_postfix(is_exponent)
        self._consume()
        if operator in "+-" and self._get_token(start + 1).text == operator:
            self._consume()
            target = self._parse_prefix(is_exponent)
            return Node("assignment", start, target.stop, operator * 2, (target,))
        if self._peek().text in (",", "]"):  # an ignored output
            return Node("literal", start, self._position, operator)
        operand = self._parse_prefix(is_exponent)
        return Node("prefix", start, operand.stop, operator, (operand,))

    def _parse_postfix(self, is_exponent: bool) -> Node:
        node = self._parse_primary()
        while not self._starts_element():
            operator = self._peek().text
            if operator in ("(", "{"):
                children = (node, *self._parse_bracketed(is_array=False))
                node = Node("index", node.start, self._position, operator, children)
            elif operator == ".":
                self._consume()
                children = (node, self._parse_primary())
                node = Node("index", node.start, self._position, operator, children)
            elif operator in ("'", ".'") and not is_exponent:
                self._consume()
                node = Node("postfix", node.start, self._position, operator, (node,))
            elif operator in ("^", ".^") and not is_exponent:
                self._consume()
                exponent = self._parse_prefix(is_exponent=True)
                node = Node("binary", node.start, exponent.stop, operator, (node, exponent))
            else:
                break
        return node

    def _parse_primary(self) -> Node:
        start, token = self._find_next(), self._peek()
        if token.text in _CLOSING_BRACKETS:
            is_array = token.text != "("
            children = self._parse_bracketed(is_array)
            kind: NodeKind = "array" if is_array else "group"
            return Node(kind, start, self._position, token.text, children)
        self._consume()
        if token.text == "@":
            if self._peek().text == "(":
                self._parse_bracketed(is_array=False)
            body = self._parse_binary(0)
            return Node("handle", start, body.stop, token.text, (body,))
        if token.kind == "name":
            return Node("name", start, self._position, token.text)
        if token.kind in ("number", "string", "field") or token.text == ":":
            return Node("literal", start, self._position, token.text)
        raise ParseError(f"unexpected {token.text!r} on line {token.line}")

    def _parse_bracketed(self, is_array: bool) -> tuple[Node, ...]:
        opening = self._consume().text
        self._brackets.append(opening if is_array else "(")
        items = []
        while (token := self._peek()).text != _CLOSING_BRACKETS[opening]:
            if token.text in (",", ";", "\n") and token is not _END_OF_SOURCE:
                self._consume()
            else:
                items.append(self.parse_assignment())
        self._consume()
        self._brackets.pop()
        return tuple(items)

    def _starts_element(self) -> bool:
        """Return whether the next token starts an array's next element: `[a -b]`, `[a (b)]`."""
        index = self._find_next()
        if self._brackets[-1] not in ("[", "{") or index == self._position:
            return False
        text = self._get_token(index).text
        return text in ("(", "{") or (text in ("+", "-") and self._get_token(index + 1).is_code)

    def _is_increment(self) -> bool:
        """Return whether `++` or `--` follows, with no operand after it."""
        index = self._find_next()
        if self._get_token(index).text + self._get_token(index + 1).text not in ("++", "--"):
            return False
        return self._get_token(self._find_next(index + 2)).text in (",", ";", "\n", ")")

    def _find_next(self, start: int | None = None) -> int:
        index = self._position if start is None else start
        # A line break inside parentheses continues the expression.
        while index < len(self._tokens) and (
            not self._tokens[index].is_code
            or (self._tokens[index].kind == "newline" and self._brackets[-1] == "(")
        ):
            index += 1
        return index

    def _get_token(self, index: int) -> Token:
        return self._tokens[index] if index < len(self._tokens) else _END_OF_SOURCE

    def _peek(self) -> Token:
        return self._get_token(self._find_next())

    def _consume(self) -> Token:
        index = self._find_next()
        self._position = index + 1
        return self._get_token(index)
