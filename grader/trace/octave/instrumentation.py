"""Rewrite Octave code so that each statement can log its values, or be replaced.

The rewritten code is controlled by the globals that m/grader_trace.m describes.
"""

from collections.abc import Iterable, Mapping, Sequence

from grader.load.octave.expressions import Node
from grader.load.octave.parsing import Definition
from grader.load.octave.registry import FunctionRegistry
from grader.load.octave.statements import LOOP_KEYWORDS
from grader.load.octave.tokens import tokenize_source
from grader.trace.octave.sites import Boundary, FunctionCode, Site, create_site
from grader.trace.tracer import MAX_VALUES

# A change may make a loop endless. A call with more iterations is too long to have been traced.
ITERATION_LIMIT_MESSAGE = "The traced call has too many iterations."
_COUNT_ITERATION = (
    f'if (++grader_iterations > {MAX_VALUES // 2}), error ("{ITERATION_LIMIT_MESSAGE}"); end'
)
_DECLARE_GLOBALS = (
    "global grader_site grader_changed_site grader_change grader_is_traced grader_iterations"
)


class Instrumenter:
    """Numbers the points at which the code logs. Number 0 is outside the learner's code."""

    def __init__(self, registry: FunctionRegistry, size_replacement: Sequence[int]) -> None:
        self._registry, self._size_replacement = registry, size_replacement
        self.points: dict[int, Site | Boundary] = {}
        self._codes: dict[Definition, str] = {}

    def rewrite_code(self, definition: Definition) -> str:
        if definition.file not in self._registry.learner_files:
            return definition.code
        if definition not in self._codes:
            code = self._replace_size(definition.code)
            function = FunctionCode(definition, code, self._registry)
            self._codes[definition] = self._instrument_function(function)
        return self._codes[definition]

    def _replace_size(self, code: str) -> str:
        if not self._size_replacement:
            return code
        old_text, new_text = map(str, self._size_replacement)
        texts = (token.text for token in tokenize_source(code))
        return "".join(new_text if text == old_text else text for text in texts)

    def _add_point(self, point: Site | Boundary) -> int:
        self.points[len(self.points) + 1] = point
        return len(self.points)

    def _instrument_function(self, function: FunctionCode) -> str:
        texts = [token.text for token in function.tokens]
        # A script has no header, and runs in the workspace of its caller.
        return_code = self._format_return(function) if function.definition.name else ""
        for statement in function.statements:
            code = function.get_text(statement)
            # A nested function shares the variables of the outer one, and is left unchanged.
            if any(function.statements[i].keyword == "function" for i in statement.blocks if i):
                continue
            if site := create_site(function, statement):
                code = _format_site(self._add_point(site), site)
            elif statement.keyword == "function":
                code += f", {self._format_entry(function)};"
            elif statement.keyword == "return" or statement is function.statements[-1]:
                code = f"{return_code} {code}"
            elif statement.keyword in LOOP_KEYWORDS:
                code += f", {_COUNT_ITERATION};"
            texts[statement.start : statement.stop] = [""] * (statement.stop - statement.start)
            texts[statement.start] = f" {code}"
        return "".join(texts)

    def _format_entry(self, function: FunctionCode) -> str:
        number = self._add_point(Boundary(function, is_return=False))
        # The first parameter that was not passed raises, and so ends the list.
        appends = "".join(
            f"grader_value{{end + 1}} = {name}; " for name in function.parameter_names
        )
        return (
            f"{_DECLARE_GLOBALS}; grader_caller = grader_site; "
            f"if (grader_is_traced), grader_value = {{}}; try, {appends}end; "
            f"grader_log ({number}, grader_caller, grader_value{{:}}); end"
        )

    def _format_return(self, function: FunctionCode) -> str:
        number = self._add_point(Boundary(function, is_return=True))
        # An unassigned output of the graded function must not fail the call.
        defaults = "".join(
            f'if (! grader_caller && ! exist ("{name}", "var")), {name} = {{}}; end; '
            for name in function.definition.outputs
        )
        return f"{_format_log(number, ['nargout'])}; {defaults}grader_site = grader_caller;"


def _format_log(number: int, expressions: Iterable[str]) -> str:
    return f"if (grader_is_traced), grader_log ({', '.join([str(number), *expressions])}); end"


def _format_site(number: int, site: Site) -> str:
    code = (
        f"grader_site = {number}; if (grader_changed_site == {number}), eval (grader_change.code); "
        f"else, {_format_statement(site)}; end"
    )
    log = _format_log(number, site.written_names)
    match site.statement.keyword:
        case "if":
            return f"{code}; {log}; if (grader_value),"
        case "for":
            target = site.function.get_text(site.expression.children[0])
            return f"{code}; for {target} = grader_value, {_COUNT_ITERATION}; {log};"
    return f"{code}; {log};"


def _format_statement(site: Site, text: str | None = None) -> str:
    """Return the code that runs at `site`, with `text` in place of its editable part."""
    text = site.function.get_text(site.editable) if text is None else text
    return f"grader_value = {text}" if site.statement.keyword else text


def format_edit(site: Site, text: str, max_size: int) -> str:
    """Return code that runs `site` with `text`, and raises if a value exceeds `max_size`."""
    names = ["grader_value"] if site.statement.keyword else site.written_names
    checks = (f'if (numel ({name}) > {max_size}), error ("too large"); end' for name in names)
    return "\n".join([f"{_format_statement(site, text)};", *checks])


def format_substitution(site: Site, array_counts: Mapping[str, int]) -> str:
    """Return code that runs `site`, and then assigns the next array for each name.

    `grader_change` has the arrays of each name, and the number of them that have been used.
    """
    before, after = [], []
    for index, (name, count) in enumerate(array_counts.items(), start=1):
        condition = f"grader_change.counts({index}) < {count}"
        if not name.isidentifier():  # the statement may assign another item of the container
            before.append(f"grader_old{index} = {{}}; try, grader_old{index} = {name}; end")
            after.append(f"grader_new = {{}}; try, grader_new = {name}; end")
            condition += f" && ! isequaln (grader_new, grader_old{index})"
        after.append(
            f"if ({condition}), grader_change.counts({index}) += 1; grader_error = []; "
            f"{name} = grader_change.arrays{{{index}}}{{grader_change.counts({index})}}; end"
        )
    return "\n".join(
        [
            *before,
            f"grader_error = []; try, {_format_statement(site)}; catch grader_error\nend",
            *after,
            "if (! isempty (grader_error)), rethrow (grader_error); end",
        ]
    )


def format_operand_logging(site: Site, nodes: Sequence[Node]) -> str:
    """Return code that runs `site`. If that raises, it logs the k-th of `nodes` as number -k."""
    logs = (
        f"try, grader_log ({-number}, {site.function.get_text(node)}); end"
        for number, node in enumerate(nodes, start=1)
    )
    return "\n".join(
        [
            f"try, {_format_statement(site)}; catch grader_error",
            *logs,
            "rethrow (grader_error); end",
        ]
    )
