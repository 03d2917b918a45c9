"""Convert a marimo notebook, a script with one function for each cell, to top-level statements.

marimo permits one definition of each global, so the order of the cells does not affect its value.
"""

import ast
from collections import Counter

from grader.load.python.usage import NameUsage, get_dotted_name


def flatten_marimo_cells(statements: list[ast.stmt]) -> list[ast.stmt]:
    """Replace each cell by its body. Return the statements of any other script unchanged."""
    app_name = next(filter(None, map(_match_app_name, statements)), None)
    if app_name is None:
        return statements
    bodies = [_get_cell_body(statement, app_name) for statement in statements]
    _rename_private_names(bodies)
    return [*body for body in bodies]


def _match_app_name(statement: ast.stmt) -> str | None:
    """Return "app" for `app = marimo.App()`."""
    match statement:
        case ast.Assign([ast.Name(name)], ast.Call(function)) if get_dotted_name(function) in (
            ("marimo", "App"),
            ("mo", "App"),
        ):
            return name
    return None


def _get_cell_body(statement: ast.stmt, app_name: str) -> list[ast.stmt]:
    if not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return [statement]  # `with app.setup:` is flattened like any `with`
    if not statement.decorator_list:
        return [statement]
    decorator, *other_decorators = statement.decorator_list
    if isinstance(decorator, ast.Call):
        if "disabled=True" in map(ast.unparse, decorator.keywords):
            return []
        decorator = decorator.func
    if get_dotted_name(decorator) == (app_name, "cell"):
        return [node for node in statement.body if not isinstance(node, ast.Return)]
    if get_dotted_name(decorator)[0] == app_name:  # `@app.function` or `@app.class_definition`
        statement.decorator_list = other_decorators
    return [statement]


def _rename_private_names(bodies: list[list[ast.stmt]]) -> None:
    """Rename each `_name` that several cells define, since it is local to its cell."""
    private_names = [
        {name for name in NameUsage(body).bound_names if name.startswith("_")} for body in bodies
    ]
    cell_counts = Counter([*names for names in private_names])
    for index, (body, names) in enumerate(zip(bodies, private_names, strict=True)):
        new_names = {name: f"{name}_{index}" for name in names if cell_counts[name] > 1}
        for node in [*ast.walk(statement) for statement in body]:
            match node:
                case ast.Name(name):
                    node.id = new_names.get(name, name)
                case ast.arg(str(name)) | ast.keyword(str(name)):
                    node.arg = new_names.get(name, name)
                case ast.alias(asname=str(name)):
                    node.asname = new_names.get(name, name)
                case ast.FunctionDef(name) | ast.ClassDef(name):
                    node.name = new_names.get(name, name)
