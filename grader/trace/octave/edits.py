"""Small edits of an Octave statement, each of which would undo a common mistake."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from grader.load.octave.expressions import Node
from grader.load.octave.statements import Statement
from grader.trace.backend import Edit, EditKind
from grader.trace.edit_scope import MAX_OTHER_NAMES, MAX_UNUSED_NAMES
from grader.trace.edits import list_similar_names
from grader.trace.octave.sites import Site, create_site

_OPERATORS = ("+", "-", ".*", "./", "*")
_COMPARISONS = (">", ">=", "<", "<=", "==", "!=")
_ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=")
# A function in either tuple of a pair may have been written for one in the first.
_CONFUSED_FUNCTIONS = (
    (("sum", "mean", "sumsq", "max"), ("min", "prod", "cumsum", "norm")),
    (("ones", "zeros", "eye"), ("rand",)),
    (("log", "exp", "sqrt", "tanh", "abs"), ("log10", "log2", "log1p", "sign", "sin", "cos")),
    (("rows", "columns", "numel"), ("length", "size")),
    (("horzcat", "vertcat"), ()),
)
_SUBSCRIPTS = (":", "2:end", "1:end-1", "1")
_INSERTIONS = (
    *("-_", "1 - _", "_ + 1", "_ - 1", "_ * 2", "_ / 2", "1 ./ _", "_ .^ 2"),
    *("log (_)", "exp (_)", "sqrt (_)"),
)
_RESHAPINGS = ("_'", "_(:)", "_(2:end)", "_(:, 2:end)", "_(2:end, :)", "sum (_)", "rows (_)")
_PLACEHOLDER = re.compile(r"\b_\b")
# These apply only to the whole value of an assignment.
_CONSTRUCTIONS = (
    *("[ones(rows (_), 1), _]", "[ones(1, columns (_)); _]", "[zeros(rows (_), 1), _]"),
    *("zeros (_)", "ones (_)", "eye (_)", "zeros (size (_))"),
)


def iter_edits(site: Site, kinds: Sequence[int]) -> Iterator[tuple[Edit, str]]:
    """Yield each edit of these `kinds`, with the new text of `site.editable`."""
    editor = _Editor(site)
    generators: Mapping[EditKind, Callable[[Node], Iterator[str]]] = {
        EditKind.REPLACEMENT: editor.iter_replacements,
        EditKind.UNUSED_VARIABLE: editor.iter_unused_variables,
        EditKind.REMOVAL: editor.iter_removals,
        EditKind.RESHAPING: editor.iter_reshapings,
        EditKind.INSERTION: editor.iter_insertions,
        EditKind.OTHER_VARIABLE: editor.iter_other_variables,
    }
    root, get_text = site.editable, site.function.get_text
    seen_texts = {get_text(root)}
    for kind in filter(generators.__contains__, map(EditKind, kinds)):
        for node in root.walk():
            before = get_text(root._replace(stop=node.start))
            after = get_text(root._replace(start=node.stop))
            for replacement in generators[kind](node):
                if (text := before + replacement + after) not in seen_texts:
                    seen_texts.add(text)
                    yield Edit(kind, site.function.get_line(node)), text


class _Editor:
    """Each generator yields texts to put in place of one node."""

    def __init__(self, site: Site) -> None:
        self._site, self._function = site, site.function
        self._get_text = site.function.get_text
        root = site.editable
        # What is assigned or called is no value, and a subscript is only a number or a range.
        self._targets = {
            base for node in root.walk() for target in node.targets for base in _iter_bases(target)
        }
        self._subscripts = {
            child
            for node in root.walk()
            if node.kind == "index" and not self._function.get_callee_name(node)
            for child in node.children[1:]
        }
        self._index_nodes = {*node.walk() for node in self._subscripts}
        earlier = [item for item in self._function.statements if item.start < site.statement.start]
        names = [*self._function.parameter_names, *self._function.definition.global_names]
        names += [*statement.written_names for statement in earlier]
        self._variables = list(dict.fromkeys(reversed(names)))  # the latest first
        self._unused_variables = [
            name for name in self._variables if self._is_unused(name, earlier)
        ][:MAX_UNUSED_NAMES]
        # Those that the code calls already, so that an edit runs nothing else.
        self._helper_names = sorted(
            {
                name
                for statement in self._function.statements
                for node in (statement.expression.walk() if statement.expression else ())
                if (name := self._function.get_callee_name(node)) in self._function.helper_names
                and len(node.children) == 2
            }
        )

    def _is_unused(self, name: str, earlier: Sequence[Statement]) -> bool:
        """Return whether `name` is not read between its latest assignment and its next."""
        statements = self._function.statements
        latest = next((item for item in reversed(earlier) if name in item.written_names), None)
        if latest and name not in self._site.written_names and self._is_placeholder(latest):
            return False
        for statement in statements[statements.index(latest) + 1 if latest else 0 :]:
            if not statement.expression:
                continue
            site = create_site(self._function, statement)
            nodes = statement.expression.walk()
            if name in (site.read_names if site else [node.text for node in nodes]):
                return False
            if name in statement.written_names:
                return True
        return name not in self._function.definition.outputs

    def _is_placeholder(self, statement: Statement) -> bool:
        """Return whether `statement` is like a starter's `J = 0`, which is often overwritten."""
        assert statement.expression
        value = statement.expression.children[-1]
        return value.text == "0" or self._function.get_callee_name(value) == "zeros"

    def _is_variable(self, node: Node) -> bool:
        return node.kind == "name" and node.text in self._function.variable_names

    def _is_value(self, node: Node) -> bool:
        """Return whether `node` is read, and may be an array or a number."""
        if node in self._targets or (node.text == ":" and node in self._subscripts):
            return False
        return self._is_variable(node) or node.kind in (
            *("index", "array", "binary", "prefix", "postfix"),
        )

    def _enclose(self, node: Node) -> str:
        text = self._get_text(node)
        return f"({text})" if node.kind in ("binary", "prefix", "postfix", "handle") else text

    def _format_call(self, node: Node, arguments: Sequence[str], callee: str = "") -> str:
        closing = ")" if node.text == "(" else "}"
        callee = callee or self._get_text(node.children[0])
        return f"{callee}{node.text}{', '.join(arguments)}{closing}"

    def iter_replacements(self, node: Node) -> Iterator[str]:
        if node in self._subscripts and self._get_text(node).replace(" ", "") in _SUBSCRIPTS:
            yield from _SUBSCRIPTS[:3]
        match node:
            case Node("binary", text=operator) if operator != ":":
                yield from self._iter_operator_replacements(node)
            case Node("assignment", text=operator, children=(target, value)):
                if operator != "=" or target.variable_name in self._variables:
                    for other in _ASSIGNMENTS:
                        yield f"{self._get_text(target)} {other} {self._get_text(value)}"
            case Node("literal", text=text) if text.replace(".", "", 1).isdecimal():
                yield from (f"({float(text) + step:g})" for step in (1, -1))
            case Node("array", text="[", children=(first, second)) if node not in self._targets:
                for left, right in ((first, second), (second, first)):
                    for separator in ",;":
                        yield f"[{self._get_text(left)}{separator} {self._get_text(right)}]"
            case Node("index", text="(" | "{", children=(_, *arguments)):
                texts = list(map(self._get_text, arguments))
                if len(texts) in (2, 3):
                    yield self._format_call(node, [*texts[:-2], texts[-1], texts[-2]])
                for name in self._list_confused_functions(self._function.get_callee_name(node)):
                    yield self._format_call(node, texts, name)
            case Node("name", text=name) if self._is_variable(node):
                yield from list_similar_names(name, self._variables)
                yield from () if node in self._targets else self._unused_variables

    def _iter_operator_replacements(self, node: Node) -> Iterator[str]:
        operator, (left, right) = node.text, node.children
        others: Sequence[str] = _OPERATORS
        if operator in (*_COMPARISONS, "~="):
            others = _COMPARISONS
        elif operator == "^" or self._get_text(right) in ("2", "3", "0.5"):
            others = (*_OPERATORS, ".^")
        for other in others:
            # Without parentheses, the operands may group in another way than they do now.
            yield f"{self._get_text(left)} {other} {self._get_text(right)}"
            if "binary" in (left.kind, right.kind):
                yield f"({self._enclose(left)} {other} {self._enclose(right)})"
        if operator in ("-", "*", "/", "./"):
            yield f"({self._enclose(right)} {operator} {self._enclose(left)})"
        if left.kind == "binary" and "^" not in operator:  # 1 / 2 * m
            first, second = map(self._enclose, left.children)
            yield f"({first} {left.text} ({second} {operator} {self._enclose(right)}))"

    def _list_confused_functions(self, name: str) -> Sequence[str]:
        if name in self._helper_names:
            return self._helper_names
        return next((usual for usual, rare in _CONFUSED_FUNCTIONS if name in usual + rare), ())

    def iter_removals(self, node: Node) -> Iterator[str]:
        if node.kind == "assignment" and node is self._site.expression:
            if any(target.variable_name in self._variables for target in node.targets):
                yield ""
        elif node in self._targets and node.kind == "index":
            yield self._get_text(node.children[0])
        elif self._is_value(node):
            is_call = bool(self._function.get_callee_name(node))
            operands = self._function.list_operands(node)
            yield from map(self._enclose, operands[:1] if is_call else operands[:2])
            if is_call and len(operands) > 1:
                yield self._format_call(node, list(map(self._get_text, operands[:-1])))

    def _fill_templates(self, templates: Sequence[str], node: Node) -> Iterator[str]:
        text = self._enclose(node)
        return (f"({_PLACEHOLDER.sub(lambda _: text, template)})" for template in templates)

    def iter_insertions(self, node: Node) -> Iterator[str]:
        templates: Sequence[str] = ()
        if node in self._index_nodes:
            templates = ("_ + 1", "_ - 1") if self._is_value(node) or node.text == "end" else ()
        elif node.kind == "literal" and node.text[0].isdecimal():
            templates = ("-_",)
        elif self._is_value(node):
            templates = (*_INSERTIONS, *(f"{name} (_)" for name in self._helper_names))
        return self._fill_templates(templates, node)

    def iter_reshapings(self, node: Node) -> Iterator[str]:
        if self._is_value(node) and node not in self._index_nodes:
            yield from self._fill_templates(_RESHAPINGS, node)
            if node in self._site.expression.children:
                yield from self._fill_templates(_CONSTRUCTIONS, node)
        if node.kind == "name" and node in self._site.expression.targets:
            yield from (f"{node.text}{subscripts}" for subscripts in ("(:, 2:end)", "(:, 1)"))
        if self._function.get_callee_name(node) and len(node.children) == 2:
            for dimension in "12":
                yield self._format_call(node, [self._get_text(node.children[1]), dimension])

    def iter_unused_variables(self, node: Node) -> Iterator[str]:
        for name in self._unused_variables:
            if self._is_value(node) and node not in self._index_nodes:
                text = self._enclose(node)
                yield from (f"({text} {operator} {name})" for operator in _OPERATORS)
                yield f"({name} - {text})"

    def iter_other_variables(self, node: Node) -> Iterator[str]:
        if self._is_variable(node) and node not in self._targets:
            yield from self._variables[:MAX_OTHER_NAMES]


def _iter_bases(target: Node) -> Iterator[Node]:
    """Yield `a{1}(2)`, `a{1}` and `a`."""
    yield target
    if target.kind == "index":
        yield from _iter_bases(target.children[0])
