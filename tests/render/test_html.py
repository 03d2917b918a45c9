"""The HTML report, mostly as Chromium displays it."""

import io
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from support import CORRECT_SUBMISSION, needs_chromium, run_grader, write_variant
from support.render import FAILED_PART, build_finding, build_report

from grader import grade
from grader.render import html
from grader.report import ErrorMap

PENALIZE_BIAS_IN_GRADIENT = (
    "grad1[:, 1:] += lambda_ / m * Theta1[:, 1:]",
    "grad1 += lambda_ / m * Theta1",
)
MARKUP = "</pre></title><script>document.title = 'run'</script><img src=x>\"'&amp;"
MAX_PAGE_BYTES = 50_000
MIN_CONTRAST_RATIO = 4.5  # WCAG level AA

# Returns the lowest contrast ratio between any text and its background, as WCAG defines it.
MIN_CONTRAST_SCRIPT = """() => {
  const context = document.createElement("canvas").getContext("2d");
  const getLuminance = layers => {
    for (const color of layers) { context.fillStyle = color; context.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...context.getImageData(0, 0, 1, 1).data].map(v => v / 255)
      .map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const listBackgrounds = element => element
    ? [...listBackgrounds(element.parentElement), getComputedStyle(element).backgroundColor]
    : [];
  const elements = [...document.querySelectorAll("main *")].filter(element => element.innerText);
  return Math.min(...elements.map(element => {
    const ratio = (getLuminance([getComputedStyle(element).color]) + 0.05)
      / (getLuminance(listBackgrounds(element)) + 0.05);
    return Math.max(ratio, 1 / ratio);
  }));
}"""
NOTEBOOK_HTML = """<body data-jp-theme-light="false">
<h1 class="error">a</h1><table><td class="card">b</table><pre>c</pre>"""
NOTEBOOK_STYLES_SCRIPT = """[...document.querySelectorAll("body > :not(div), .card")].map(node => {
  const style = getComputedStyle(node);
  return [style.color, style.font, style.margin, style.padding, style.border];
})"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True) as context:
        yield context.new_page()


@pytest.fixture(scope="module")
def report_path(tmp_path_factory):
    """The HTML report of a submission whose gradient penalizes the bias column."""
    directory = tmp_path_factory.mktemp("html")
    submission = write_variant(directory, PENALIZE_BIAS_IN_GRADIENT)
    output = directory / "report.html"
    result = run_grader("run", submission, "--format", "html", "--output", output)
    assert result.returncode == 1, result.stderr
    return output


def render_source_report(source, line):
    finding = build_finding(file="a.py", line=line, source="the stored line")
    return html.render(build_report(findings=(finding,), sources={("a.py", None): source}))


def capture_luminance(page, selector):
    """Return the luminance, from 0 to 1, of the pixels inside an element's border."""
    screenshot = Image.open(io.BytesIO(page.locator(selector).first.screenshot()))
    return np.asarray(screenshot)[3:-3, 3:-3, :3] / 255 @ [0.2126, 0.7152, 0.0722]


@needs_chromium
def test_page_loads_offline_and_marks_the_wrong_line(page, report_path):
    events = []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.goto(report_path.as_uri())
    assert [event for event in events if not event.startswith("data:")] == [report_path.as_uri()]
    assert page.inner_text(".score") == "90/100"
    assert page.locator(".parts .status").all_inner_texts() == ["pass"] * 4 + ["fail"]
    line_number, code = page.locator(".marked pre").all_inner_texts()
    source_lines = (report_path.parent / "submission.py").read_text().splitlines()
    assert code == source_lines[int(line_number) - 1] == f"    {PENALIZE_BIAS_IN_GRADIENT[1]}"
    assert f"line {line_number} alone" in page.inner_text(".finding")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
    assert report_path.stat().st_size < MAX_PAGE_BYTES


@needs_chromium
@pytest.mark.parametrize("color_scheme", ["light", "dark"])
def test_text_and_heat_map_are_legible_in_grayscale(page, report_path, color_scheme):
    page.emulate_media(color_scheme=color_scheme)
    page.goto(report_path.as_uri())
    assert page.evaluate(MIN_CONTRAST_SCRIPT) >= MIN_CONTRAST_RATIO
    bias_column = capture_luminance(page, ".first-column")
    other_columns = capture_luminance(page, ".other-columns")
    assert (other_columns.mean() > 0.5) == (color_scheme == "light")
    assert np.ptp(other_columns) == 0
    assert bias_column.shape[1] >= 12
    assert np.abs(bias_column - other_columns.mean()).min() > 0.05


@needs_chromium
def test_page_fits_a_narrow_viewport(page, report_path):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(report_path.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@needs_chromium
def test_markup_in_a_submission_is_escaped(page):
    finding = build_finding(
        message=f"`{MARKUP}`", hint=MARKUP, file=MARKUP, cell=2, line=2, source=MARKUP, trace=MARKUP
    )
    sources = {(MARKUP, 2): f"\n{MARKUP}\x1b\u202e\ud800\n"}
    report = build_report(submission=MARKUP, findings=(finding,), printed=MARKUP, sources=sources)
    page.set_content(html.render(report))
    assert page.locator("script, img").count() == 0
    assert page.title().endswith(MARKUP)
    assert page.inner_text(".message") == page.inner_text(".printed") == MARKUP
    assert page.locator(".marked pre").last.inner_text() == MARKUP + r"\x1b\u202e\ud800"


@needs_chromium
def test_line_numbers_align_with_blank_lines_and_form_feeds(page):
    page.set_content(render_source_report("\n\n\na\x0cb\nwrong\n\nc", line=5))
    visible_blocks = page.locator(".source > div > .lines")
    assert visible_blocks.locator(".gutter").all_text_contents() == ["2\n3\n4", "5", "6\n7"]
    code_blocks = visible_blocks.locator("pre + pre").all_text_contents()
    assert code_blocks == ["\n\na\\x0cb", "wrong", "\nc"]


@needs_chromium
def test_fragment_follows_the_notebook_theme_and_restyles_nothing_outside(page):
    page.set_content(NOTEBOOK_HTML)
    original_styles = page.evaluate(NOTEBOOK_STYLES_SCRIPT)
    page.set_content(NOTEBOOK_HTML + html.render_fragment(grade(CORRECT_SUBMISSION)))
    assert page.evaluate(NOTEBOOK_STYLES_SCRIPT) == original_styles
    assert page.inner_text(".score") == "100/100"
    assert page.locator(".grader").evaluate("node => getComputedStyle(node).colorScheme") == "dark"


def test_huge_source_produces_a_small_page():
    long_line = "x = [" + "0.5, " * 2000 + "]\n"
    assert len(render_source_report(long_line * 400, line=200)) < MAX_PAGE_BYTES


def test_line_outside_the_source_falls_back_to_the_stored_line():
    assert "<code>the stored line</code>" in render_source_report("x = 1", line=2)


def test_heat_maps_omit_dependent_failures_and_empty_arrays():
    dependent = replace(FAILED_PART, id="dependent", follows=FAILED_PART.id)
    error_map = ErrorMap("dW", FAILED_PART.id, "a probe", np.zeros((2, 2)), np.ones((2, 2)), 1e-4)
    error_maps = (
        error_map,
        replace(error_map, part="dependent"),
        replace(error_map, actual=np.zeros(0), expected=np.zeros(0)),
    )
    document = html.render(build_report(FAILED_PART, dependent, error_maps=error_maps))
    assert document.count("<figure") == 1


@pytest.mark.parametrize("replacements", [[], [PENALIZE_BIAS_IN_GRADIENT]])
def test_pillow_is_imported_only_for_a_page_with_images(tmp_path, replacements):
    submission = write_variant(tmp_path, *replacements)
    result = run_grader("run", submission, "--format", "html", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "</html>" in result.stdout
    assert ("PIL." in result.stderr) == ("<img" in result.stdout) == bool(replacements)
