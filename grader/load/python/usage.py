"""Find the names that code reads, binds and calls, following Python's scoping rules."""

import ast
from collections.abc import Iterable

import numpy as np

# `np.random.rand` is ("np", "random", "rand").
type DottedName = tuple[str, ...]
type FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

MUTATING_METHODS = frozenset(
    {"append", "extend", "insert", "update", "add", "setdefault", "pop", "remove", "clear"}
    | {"sort", "reverse", "fill", "resize", "put", "itemset", "fit", "register"}
    | {"discard", "popitem", "appendleft", "popleft", "add_argument", "set_defaults"}
)
# Functions that mutate their first argument.
_MUTATING_FUNCTIONS = frozenset(
    {"fill_diagonal", "put", "put_along_axis", "putmask", "place", "copyto", "at", "shuffle"}
    | {"setattr"}
)


class NameUsage:
    """What `nodes` do when executed. The bodies of their functions are in `deferred`."""

    def __init__(self, nodes: Iterable[ast.AST] = ()) -> None:
        self.reads: set[DottedName] = set()
        self.calls: set[DottedName] = set()
        self.bound_names: set[str] = set()
        self.mutated_names: set[str] = set()
        self.loop_variables: set[str] = set()
        self.deleted_names: set[str] = set()
        self.global_names: set[str] = set()  # declared with `global`
        self.imports: list[ast.Import | ast.ImportFrom] = []  # at any depth
        self.has_loop = False
        self.has_decrement = False  # `w -= step` or `w = w - rate * gradient`
        self.has_model_fit = False  # `model.fit(X, y)`, but not `encoder.fit(y)`
        self.deferred: NameUsage | None = None  # None if `nodes` define no function
        pending = list(nodes)
        while pending:
            pending += self._visit_node(pending.pop())

    def _visit_node(self, node: ast.AST) -> Iterable[ast.AST]:
        """Record `node`, and return those of its children that remain to be visited."""
        match node:
            case ast.Name(name, context):
                if isinstance(context, ast.Load):
                    self.reads.add((name,))
                else:
                    self.bound_names.add(name)
                    if isinstance(context, ast.Del):
                        self.deleted_names.add(name)
                return ()
            # The next two cases are the commonest nodes, and only avoid `iter_child_nodes`.
            case ast.Constant():
                return ()
            case ast.BinOp(left, _, right):
                return left, right
            case ast.Call(function, arguments, keywords):
                callee = get_dotted_name(function)
                self.calls.add(callee)
                if len(callee) > 1 and callee[-1] == "fit":
                    self.has_model_fit |= len(arguments) + len(keywords) > 1
                return function, *arguments, *keywords
            case ast.Attribute(value, _, ast.Load()):
                dotted_name = get_dotted_name(node)
                if not dotted_name[0]:
                    return (value,)
                self.reads.add(dotted_name)
                return ()
            case ast.Attribute() | ast.Subscript(_, _, ast.Store() | ast.Del()):
                self.mutated_names.add(get_root_name(node))
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                inner = NameUsage(ast.iter_child_nodes(node))
                targets = NameUsage(generator.target for generator in node.generators)
                self._merge_inline_scope(inner, targets.bound_names)
                self.bound_names |= inner.bound_names - targets.bound_names  # by `:=`
                return (node.generators[0].iter,)  # evaluated in the enclosing scope
            case ast.Lambda() | ast.FunctionDef() | ast.AsyncFunctionDef():
                return self._visit_function(node)
            case ast.stmt():
                return self._visit_statement(node)
            case (
                ast.ExceptHandler(name=str(name))
                | ast.MatchAs(name=str(name))
                | ast.MatchStar(str(name))
            ):
                self.bound_names.add(name)
        return ast.iter_child_nodes(node)

    def _visit_statement(self, node: ast.stmt) -> Iterable[ast.AST]:
        match node:
            case ast.Assign([target], ast.BinOp(left, ast.Sub(), ast.BinOp())):
                self.has_decrement |= get_root_name(target) == get_root_name(left)
            case ast.AugAssign(target, operator, value):
                is_constant = isinstance(value, ast.Constant)  # as in `labels[i] -= 1`
                self.has_decrement |= isinstance(operator, ast.Sub) and not is_constant
                self.reads.add((get_root_name(target),))
                self.mutated_names.add(get_root_name(target))
            case ast.AnnAssign(target, _, value):
                return (target, value) if value else ()
            case ast.Expr(ast.Call(function, arguments, keywords)):
                for keyword in keywords:
                    if keyword.arg == "out":  # as in `np.negative(a, out=a)`
                        self.mutated_names.add(get_root_name(keyword.value))
                    elif keyword.arg == "inplace":  # of pandas
                        self.mutated_names.add(get_root_name(function))
                function_name = get_dotted_name(function)[-1]
                if function_name in _MUTATING_FUNCTIONS and arguments:
                    self.mutated_names.add(get_root_name(arguments[0]))
                elif outputs := _list_ufunc_outputs(function_name, arguments):
                    self.mutated_names.update(map(get_root_name, outputs))
                elif function_name in MUTATING_METHODS:
                    self.mutated_names.add(get_root_name(function))
            case ast.For(target):
                self.has_loop = True
                self.loop_variables |= NameUsage([target]).bound_names
            case ast.While():
                self.has_loop = True
            case ast.Global(names):
                self.global_names.update(names)
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                self.imports.append(node)
                self.bound_names.update(map(get_bound_name, aliases))
            case ast.ClassDef(name, bases, keywords, body, decorators):
                self.bound_names.add(name)
                self._merge_inline_scope(NameUsage(body), set())
                return *bases, *keywords, *decorators
        return ast.iter_child_nodes(node)

    def _visit_function(self, node: FunctionNode) -> Iterable[ast.AST]:
        body = NameUsage(node.body if isinstance(node.body, list) else [node.body])
        local_names = (body.bound_names | set(get_parameter_names(node))) - body.global_names
        self._merge_deferred(body, local_names)
        if body.deferred:
            self._merge_deferred(body.deferred, local_names)
        self.imports += body.imports
        defaults = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
        if isinstance(node, ast.Lambda):
            return defaults
        self.bound_names.add(node.name)
        return *defaults, *node.decorator_list

    def _merge_inline_scope(self, inner: NameUsage, local_names: set[str]) -> None:
        """Merge a scope that executes immediately: a comprehension or a class body."""
        self._merge_scope(inner, local_names)
        self.imports += inner.imports
        if inner.deferred:
            self._merge_deferred(inner.deferred, local_names)

    def _merge_deferred(self, inner: NameUsage, local_names: set[str]) -> None:
        self.deferred = self.deferred or NameUsage()
        self.deferred._merge_scope(inner, local_names)

    def _merge_scope(self, inner: NameUsage, local_names: set[str]) -> None:
        self.reads.update(name for name in inner.reads if name[0] not in local_names)
        self.calls |= inner.calls
        self.global_names |= inner.global_names & inner.bound_names
        self.has_loop |= inner.has_loop
        self.has_decrement |= inner.has_decrement
        self.has_model_fit |= inner.has_model_fit


def _list_ufunc_outputs(function_name: str, arguments: list[ast.expr]) -> list[ast.expr]:
    """Return the arguments that are written to, as the last `y` of `np.mod(y, 10, y)` is."""
    function = vars(np).get(function_name)
    return arguments[function.nin :] if isinstance(function, np.ufunc) else []


def get_dotted_name(node: ast.AST) -> DottedName:
    """Return the components of `a.b.c`. The first is "" if it is not a name, as in `f().b`."""
    attributes = []
    while isinstance(node, ast.Attribute):
        attributes.append(node.attr)
        node = node.value
    root_name = node.id if isinstance(node, ast.Name) else ""
    return root_name, *reversed(attributes)


def get_bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def get_parameter_names(function: FunctionNode) -> list[str]:
    args = function.args
    parameters = (*args.posonlyargs, *args.args, *args.kwonlyargs, args.vararg, args.kwarg)
    return [parameter.arg for parameter in parameters if parameter]


def get_root_name(node: ast.AST) -> str:
    """Return "a" for `a.b[0].c`, or "" if the expression does not start with a name."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
