"""Select the statements of a script that one of its statements depends on."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from grader.load.octave.parsing import ParsedFile
from grader.load.octave.statements import Statement, join_tokens, parse_statements
from grader.load.octave.tokens import Token, tokenize_source

# What these change is known only when they run, unless their result is assigned. The last three
# set the seed of later random numbers.
_WORKSPACE_FUNCTIONS = frozenset(
    {"load", "eval", "clear", "clearvars", "run", "source", "rand", "randn", "rng"}
)
_STOPPING_STATEMENT = re.compile(r"(return|exit|quit)\b")
_JUMP_KEYWORDS = ("break", "continue", "return")
# `clear all` would unload functions too, the running one included.
_CLEAR_ALL = re.compile(r"clear\W+(all|a|classes|functions)\W*")
_SCRIPT_CALL = re.compile(r"""(?:(?:run|source)[ ("']+(?:\./)?)?(\w+)(?:\.m)?[ ()"']*""")
_MAX_STEP_COUNT = 5000  # scripts that run each other could otherwise expand exponentially

# Maps a name to the path and content of the script that it runs, if any.
type ScriptFinder = Callable[[str], tuple[str, ParsedFile] | None]


class Step(NamedTuple):
    """A statement of a script, with the names that it reads and writes."""

    file: str
    line: int
    code: str
    keyword: str
    blocks: tuple[int, ...]  # as in `Statement`, but indices of steps
    is_block_line: bool
    reads: frozenset[str]  # variables and functions
    writes: frozenset[str] = frozenset()
    overwrites: frozenset[str] = frozenset()  # those of `writes` that it replaces entirely
    may_write_any: bool = False
    defines_handle: bool = False  # it calls nothing, but may assign a function to a variable


def list_steps(path: str, parsed_file: ParsedFile, find_script: ScriptFinder) -> list[Step]:
    """Return the steps of a script, or of a first function such as `main()`.

    A call of another script is replaced by the steps of that script.
    """
    steps: list[Step] = []

    def append_steps(
        paths: Sequence[str], code: str, outer_blocks: tuple[int, ...], first_line: int = 1
    ) -> None:
        tokens = tokenize_source("\n" * (first_line - 1) + code)
        statements = parse_statements(tokens)
        header_blocks = (0,) if code.startswith("function") else None  # a function's own lines
        step_indices: dict[int, int] = {}
        for index, statement in enumerate(statements[:_MAX_STEP_COUNT]):
            if statement.is_block_line and statement.blocks[-1:] == header_blocks:
                continue
            step_indices[index] = len(steps)
            blocks = (step_indices[block] for block in statement.blocks if block in step_indices)
            step = _build_step(paths[-1], tokens, statement, (*outer_blocks, *blocks))
            if step.blocks == outer_blocks and _STOPPING_STATEMENT.match(step.code):
                break
            call = _SCRIPT_CALL.fullmatch(step.code) if not step.keyword else None
            script = find_script(call[1]) if call and len(steps) < _MAX_STEP_COUNT else None
            if script and script[0] not in paths:
                append_steps([*paths, script[0]], script[1].script_code, step.blocks)
            else:
                steps.append(step)

    if parsed_file.is_script:
        append_steps([path], parsed_file.script_code, ())
    elif not (function := parsed_file.definitions[0]).parameters:
        append_steps([path], function.code, (), function.line)
    return steps


def _build_step(
    path: str, tokens: Sequence[Token], statement: Statement, blocks: tuple[int, ...]
) -> Step:
    code, expression = join_tokens(tokens, statement), statement.expression
    targets = [*node.targets for node in expression.walk()] if expression else []
    replaced = [
        target
        for node in (expression.walk() if expression else ())
        for target in node.targets
        if node.text == "=" and target.kind == "name"
    ]
    value = expression.children[-1] if expression and expression.targets else None
    unread_indices = {target.start for target in replaced}
    reads = frozenset(
        name
        for index in range(statement.start, statement.stop)
        if index not in unread_indices
        for name in _iter_names(tokens[index])
    )
    is_declaration = statement.keyword in ("global", "persistent")
    return Step(
        path,
        statement.line,
        "clear -variables" if _CLEAR_ALL.fullmatch(code) else code,
        statement.keyword,
        blocks,
        statement.is_block_line,
        reads,
        writes=reads if is_declaration else frozenset(node.variable_name for node in targets),
        overwrites=frozenset(target.text for target in replaced),
        may_write_any=tokens[statement.start].text in _WORKSPACE_FUNCTIONS and not targets,
        defines_handle=bool(value and value.kind in ("handle", "literal", "name")),
    )


def _iter_names(token: Token) -> Iterator[str]:
    """A string may name a function or a variable too, as in `feval("cost")`."""
    if token.kind == "name":
        yield token.text
    elif token.kind == "string" and (name := token.text.strip(" '\"")).isidentifier():
        yield name


def slice_steps(steps: Sequence[Step], goal_index: int, names: Collection[str]) -> list[Step]:
    """Return the step at `goal_index`, with those that compute what it reads and `names`.

    A `goal_index` of `len(steps)` stands for the end of the script.
    """
    groups: dict[int, list[int]] = {}  # the indices in each outermost block or single statement
    for index, step in enumerate(steps):
        groups.setdefault(step.blocks[0] if step.blocks else index, []).append(index)
    needed_names = set(names)
    selected: set[int] = {goal_index}
    for first_index, indices in reversed(groups.items()):
        if first_index > goal_index:
            continue
        if len(indices) > 1:
            _select_in_block(steps, indices, selected, needed_names)
        elif first_index in selected or _is_needed(steps[first_index], needed_names):
            selected.add(first_index)
            needed_names -= steps[first_index].overwrites
            needed_names |= steps[first_index].reads
    return [step for index, step in enumerate(steps) if index in selected]


def _is_needed(step: Step, needed_names: set[str]) -> bool:
    # An assignment sets a global only after the declaration, which it does not read.
    return step.may_write_any or step.keyword == "global" or bool(step.writes & needed_names)


def _select_in_block(
    steps: Sequence[Step], indices: Sequence[int], selected: set[int], needed_names: set[str]
) -> None:
    """Extend `selected` and `needed_names` to a fixed point, since a loop carries values back."""
    previous_sizes = None
    while previous_sizes != (previous_sizes := (len(selected), len(needed_names))):
        blocks = {*steps[index].blocks for index in indices if index in selected}
        for index in indices:
            step = steps[index]
            is_structure = step.is_block_line and step.blocks and step.blocks[-1] in blocks
            is_jump = step.keyword in _JUMP_KEYWORDS and blocks
            if index in selected or is_structure or is_jump or _is_needed(step, needed_names):
                selected.add(index)
                needed_names |= step.reads


def format_steps(steps: Sequence[Step]) -> Iterator[str]:
    return (step.code if step.is_block_line else f"{step.code};" for step in steps)
