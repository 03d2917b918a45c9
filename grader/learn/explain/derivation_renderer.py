"""Printing a derivation as text and tables, with a submission's values beside it."""

from collections.abc import Iterable, Sequence
from itertools import batched

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from grader.assignments.network import format_layer_sizes
from grader.learn.explain.derivation import FINITE_DIFFERENCE_STEP, Chain, Derivation, Weight
from grader.learn.explain.notations import COST_KEY
from grader.learn.explain.submission_values import Quantity, SubmissionValues
from grader.learn.wrapping import wrap_paragraph
from grader.render.ci_commands import escape_ci_commands
from grader.render.wording import escape_control_characters, format_location

MAX_SHOWN_PATHS = 8  # the others are summed
COLUMN_GAP = 3
WRONG_MARKER = "✗ "  # a prefix, so that right-aligned digits stay aligned
SUBMISSION_LABEL = "  yours"

type Row = Sequence[str]


class DerivationRenderer:
    def __init__(
        self, console: Console, derivation: Derivation, submission_values: SubmissionValues | None
    ) -> None:
        self._console = console
        self._derivation = derivation
        self._submission_values = submission_values

    def print_sections(self, weight: Weight) -> None:
        """Print the five sections. The last two follow `weight` in detail."""
        self._print_network()
        self._print_forward_pass()
        self._print_backward_pass()
        self._print_chain_rule(weight)
        self._print_gradient(weight)

    def _print_network(self) -> None:
        derivation = self._derivation
        self._print_heading(f"1. A {format_layer_sizes(derivation.sizes.values())} network")
        self._print_paragraph(
            "Theta1 leads from layer 1 to layer 2, and so on. Units count from 1, and unit 0 of a"
            " layer is its bias unit, which is always 1."
        )
        for layer, theta in derivation.theta.items():
            rows = [
                [f"to {unit}", *_format_numbers(row, 2)] for unit, row in enumerate(theta, start=1)
            ]
            self._print_table(self._build_matrix_header(f"Theta{layer}", layer), rows)

    def _print_forward_pass(self) -> None:
        derivation, evaluation = self._derivation, self._derivation.example_evaluation
        self._print_heading("2. Forward, for one example")
        self._print_paragraph(
            "Each z is a weighted sum of the layer before, and a = g(z), where g is the sigmoid."
            f" The input is a1 = ({', '.join(_format_numbers(derivation.X[0], 2))}), and the target"
            f" is y = ({', '.join(_format_numbers(derivation.Y[0], 0))}). So the first z is"
        )
        pairs = zip(derivation.theta[1][0], evaluation.a[1][0], strict=True)
        terms = [_format_product(weight, a, 2) for weight, a in pairs]
        self._print_paragraph(f"  {_format_sum(terms)} = {evaluation.z[2][0, 0]:.6f}")
        for layer, z in evaluation.z.items():
            rows = [
                [f"z{layer}", *_format_numbers(z[0])],
                *self._build_traced_rows("z", layer),
                [f"a{layer}", *_format_numbers(derivation.get_activations(layer))],
                *self._build_traced_rows("a", layer),
            ]
            self._print_table(self._build_layer_header(layer), rows)
        self._print_paragraph(
            f"Its {derivation.loss_name} cost C is the sum over the outputs of"
            f" {derivation.criterion.cost_formula}: C = {evaluation.cost:.6f}."
        )

    def _print_backward_pass(self) -> None:
        derivation, criterion = self._derivation, self._derivation.criterion
        self._print_heading("3. Backward: δ = ∂C/∂z for each unit")
        self._print_paragraph(
            "Each δ is ∂C/∂a times the sigmoid's slope ∂a/∂z = a (1 − a). At an output, ∂C/∂a is"
            f" {criterion.derivative_formula}, so δ = {criterion.delta_formula}. A hidden unit"
            " reaches C only through the next layer, so its ∂C/∂a is the sum of that layer's δs,"
            " each times the weight that joins the two. A bias unit has no z, and so no δ."
        )
        for layer, delta in derivation.example_evaluation.delta.items():
            if layer == derivation.output_layer:
                formula, outputs = criterion.derivative_formula, derivation.get_activations(layer)
                upstream_gradient = list(
                    map(criterion.derivative, outputs, derivation.Y[0], strict=True)
                )
            else:
                formula = f"Σ δ{layer + 1} × Theta{layer}"
                next_delta = derivation.example_evaluation.delta[layer + 1][0]
                upstream_gradient = next_delta @ derivation.theta[layer][:, 1:]
            sigmoid_gradient = derivation.compute_sigmoid_gradient(layer)
            rows = [
                [f"∂C/∂a{layer} = {formula}", *_format_numbers(upstream_gradient)],
                [f"∂a{layer}/∂z{layer} = a (1 − a)", *_format_numbers(sigmoid_gradient)],
                [f"δ{layer} = their product", *_format_numbers(delta[0])],
                *self._build_traced_rows("δ", layer),
            ]
            self._print_table(self._build_layer_header(layer), rows)

    def _print_chain_rule(self, weight: Weight) -> None:
        derivation = self._derivation
        layer, target, source = weight
        chains = list(derivation.iter_chains(weight))
        path_count_text = "1 path" if len(chains) == 1 else f"{len(chains):,} paths"
        self._print_heading(
            f"4. The chain rule for one weight (--weight {layer},{target},{source})"
        )
        self._print_paragraph(
            f"Let w = {derivation.theta[layer][weight.matrix_index]:.2f} be the weight from unit"
            f" {source} of layer {layer} to unit {target} of layer {layer + 1}. It reaches C along"
            f" {path_count_text}. Along a path the partial derivatives multiply, and the paths"
            " add up."
        )
        self._print_chains(layer, chains)

        delta = derivation.example_evaluation.delta[layer + 1][0, target - 1]
        a = derivation.example_evaluation.a[layer][0, source]
        finite_difference = derivation.compute_finite_difference(weight, use_all_examples=False)
        estimates = {
            "the sum over the paths": sum(chain.product for chain in chains),
            f"the shortcut δ{layer + 1} × a{layer} = {_format_product(delta, a)}": delta * a,
            f"(C(w + ε) − C(w − ε)) / 2ε, ε = {FINITE_DIFFERENCE_STEP:g}": finite_difference,
        }
        rows = [[method, f"{value:.9f}"] for method, value in estimates.items()]
        self._print_table(["∂C/∂w by", ""], rows)
        spread = max(estimates.values()) - min(estimates.values())
        self._print_paragraph(
            f"They differ by {spread:.0e}. All the paths begin with the same factor, and the sum of"
            f" what remains of them is δ{layer + 1}. That is backpropagation: each δ is worked out"
            " once, and serves every weight into its unit."
        )

    def _print_chains(self, weight_layer: int, chains: Sequence[Chain]) -> None:
        """Print a column of factors for each of the first paths."""
        output_layer, criterion = self._derivation.output_layer, self._derivation.criterion
        labels = [f"∂z{weight_layer + 1}/∂w = a{weight_layer}"]
        for layer in range(weight_layer + 1, output_layer + 1):
            labels.append(f"∂a{layer}/∂z{layer} = a (1 − a)")
            if layer < output_layer:
                labels.append(f"∂z{layer + 1}/∂a{layer} = Theta{layer}")
        labels += [f"∂C/∂a{output_layer} = {criterion.derivative_formula}", "product"]
        shown, omitted = chains[:MAX_SHOWN_PATHS], chains[MAX_SHOWN_PATHS:]
        columns = [_format_numbers([*chain.factors, chain.product]) for chain in shown]
        header = ["through units", *("→".join(map(str, chain.units)) for chain in shown)]
        self._print_table(header, list(zip(labels, *columns, strict=True)))
        if omitted:
            omitted_sum = sum(chain.product for chain in omitted)
            self._print_paragraph(f"The other paths add {omitted_sum:.6f}.")

    def _print_gradient(self, weight: Weight) -> None:
        derivation, m, lambda_ = self._derivation, self._derivation.m, self._derivation.lambda_
        self._print_heading(f"5. The whole gradient, with m = {m} and λ = {lambda_:g}")
        self._print_paragraph(
            "J is the mean of C over the m examples, plus λ/(2m) times the sum of the squared"
            " weights, leaving out those from bias units. Its derivative has the same two terms."
        )
        gradients = derivation.compute_example_gradients(weight)
        if weight.source == 0:
            penalty_label, penalty = "no penalty on a bias weight", 0.0
        else:
            w = derivation.theta[weight.layer][weight.matrix_index]
            penalty_label, penalty = "the penalty's λ/m × w", lambda_ / m * w
        mean_label = f"the mean of δ × a: ({_format_sum(_format_numbers(gradients, 3))}) / {m}"
        finite_difference = derivation.compute_finite_difference(weight, use_all_examples=True)
        terms = {
            mean_label: gradients.mean(),
            penalty_label: penalty,
            "their sum": gradients.mean() + penalty,
            "(J(w + ε) − J(w − ε)) / 2ε": finite_difference,
        }
        rows: list[Row] = [[label, f"{value:.9f}"] for label, value in terms.items()]
        rows += self._build_result_rows(weight.layer, weight.matrix_index, decimals=9)
        self._print_table(["∂J/∂w", ""], rows)

        cost_row = ["J", f"{derivation.batch_evaluation.cost:.6f}"]
        self._print_table(["cost", ""], [cost_row, *self._build_result_rows(COST_KEY, ())])
        for layer, gradient in derivation.batch_evaluation.gradient.items():
            rows = []
            for index, values in enumerate(gradient):
                rows.append([f"to {index + 1}", *_format_numbers(values)])
                rows += self._build_result_rows(layer, (index,))
            self._print_table(self._build_matrix_header(f"Theta{layer}_grad", layer), rows)

    def _build_traced_rows(self, symbol: str, layer: int) -> list[Row]:
        """Return a row with the submission's z, a or δ of `layer`; no row without a trace."""
        submission = self._submission_values
        if not (submission and submission.is_traced):
            return []
        variable = submission.variables.get(Quantity(symbol, layer))
        if not variable:
            empty_cells = [""] * self._derivation.sizes[layer]
            return [[f"{SUBMISSION_LABEL}: no variable found", *empty_cells]]
        location = format_location(variable.location._replace(file="")) if variable.location else ""
        label = f"{SUBMISSION_LABEL}: {variable.name}, {location}"
        if variable.scale_label:
            label += f" ({variable.scale_label})"
        marker = "" if variable.is_correct else WRONG_MARKER
        return [[label, *(marker + text for text in _format_numbers(variable.values))]]

    def _build_result_rows(self, key: int, index: tuple[int, ...], decimals: int = 6) -> list[Row]:
        """Return a row with `index` of the submission's result `key`: the cost, or a layer."""
        submission = self._submission_values
        if not (submission and key in submission.results):
            return []
        texts = _format_numbers(submission.results[key][index].flat, decimals)
        wrong_mask = submission.find_wrong_entries(key)[index]
        cells = [
            WRONG_MARKER + text if is_wrong else text
            for text, is_wrong in zip(texts, wrong_mask.flat, strict=True)
        ]
        return [[SUBMISSION_LABEL, *cells]]

    def _build_layer_header(self, layer: int) -> Row:
        units = range(1, self._derivation.sizes[layer] + 1)
        return [f"layer {layer}", *(f"unit {unit}" for unit in units)]

    def _build_matrix_header(self, name: str, layer: int) -> Row:
        return [name, *(f"from {unit}" for unit in range(self._derivation.sizes[layer] + 1))]

    def _print_heading(self, text: str) -> None:
        self._print_paragraph(text, "bold")

    def _print_paragraph(self, text: str, style: str = "") -> None:
        self._console.print(Text(wrap_paragraph(text, self._console.width) + "\n", style))

    def _print_table(self, header: Row, rows: Sequence[Row]) -> None:
        """Print as many tables as the console's width requires, so that no number is truncated."""
        label_width = max(len(row[0]) for row in (header, *rows))
        cell_width = max(len(cell) for row in (header, *rows) for cell in row[1:])
        available_width = self._console.width - label_width - COLUMN_GAP
        columns_per_table = max(1, available_width // (cell_width + COLUMN_GAP))
        for columns in batched(range(1, len(header)), columns_per_table, strict=False):
            table = Table(header[0], box=box.SIMPLE_HEAD, show_edge=False)
            for column in columns:
                table.add_column(header[column], justify="right", no_wrap=True)
            for row in rows:
                style = "cyan" if row[0].startswith(SUBMISSION_LABEL) else ""
                table.add_row(*(_build_cell(row[column]) for column in (0, *columns)), style=style)
            self._console.print(table)
            self._console.line()


def _build_cell(text: str) -> Text:
    style = "bold red" if text.startswith(WRONG_MARKER) else ""
    return Text(escape_ci_commands(escape_control_characters(text)), style)


def _format_numbers(values: Iterable[float], decimals: int = 6) -> list[str]:
    return [f"{value:.{decimals}f}" for value in values]


def _format_product(left: float, right: float, decimals: int = 6) -> str:
    left_text, right_text = _format_numbers([left, right], decimals)
    if right_text.startswith("-"):
        right_text = f"({right_text})"
    return f"{left_text} × {right_text}"


def _format_sum(terms: Iterable[str]) -> str:
    return " + ".join(terms).replace("+ -", "- ")
