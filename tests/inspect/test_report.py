import base64
import json
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import fuzzydsl
from fuzzydsl.cli.output import write_figures
from fuzzydsl.inspect.batches import Batch, Sample
from fuzzydsl.inspect.histories import as_history
from tests.laws.specs import RandomSpec

TAGS = "html head meta title style body h1 h2 div p table thead tbody tr th td code span figure img figcaption"
FIT = {
    "phase": "learn",
    "step": 1,
    "returned_epoch": 2,
    "epochs": [{"epoch": epoch, "rate": 0.1, "loss": 1 / epoch, "validation_loss": None} for epoch in (1, 2, 3)],
    "feature_gates": {"service": 0.5, "weather": 0.1, "food": -0.9},
}


class Page(HTMLParser):
    """The text of a page, and that of its drawings. Anything that could run or load fails."""

    def __init__(self, html):
        super().__init__()
        self.texts, self.drawn, self.headings = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        assert tag in [*TAGS.split(), "details", "summary", "pre"]
        assert set(dict(attrs)) <= {"class", "src", "alt", "lang", "charset", "name", "content", "http-equiv"}
        if source := dict(attrs).get("src"):
            svg = base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"), validate=True)
            self.drawn += [text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]

    def handle_data(self, data):
        self.texts.append(data)
        if self.lasttag == "h2" and data.strip():
            self.headings.append(data)


def test_the_command_writes_the_same_page_each_time(run):
    Path("history.json").write_text(json.dumps({"fits": [FIT], "notes": ["kept 2 of 3 inputs"]}))
    run("report loans.fz loans.csv --history history.json -o report.html")
    html = Path("report.html").read_text()
    page = Page(html)
    assert page.headings == ["Rules", "Scores for risk", "Terms", "Response", "Gates", "Training"]
    assert "kept 2 of 3 inputs" in page.texts and {"weather", "validation", "absurd"} <= set(page.drawn)
    fuzzydsl.load("loans.fz").report("again.html", "loans.csv", history="history.json")
    assert Path("again.html").read_text() == html
    assert "is an input of this command" in run("report loans.fz loans.csv -o loans.csv", 1).stderr


@pytest.mark.parametrize(("kind", "heading"), [("views", "Attention"), ("complex_mamdani", "Phases")])
def test_a_page_has_what_its_model_has(kind, heading, tmp_path):
    fuzzydsl.loads(RandomSpec(1, kind).text).report(tmp_path / "page.html")
    assert heading in Page((tmp_path / "page.html").read_text()).headings


def test_names_stay_text(tmp_path):
    x, term, label, other = "<script>alert(1)</script>", r"_$\frac$ 高", '"><b onclick=x>$a$', "&amp;\x00"
    spelled = [json.dumps(name) for name in (x, term, label, other)]
    model = fuzzydsl.loads(
        """fuzzydsl 1
        model {0}
        input {0} in [0, 1] {{ {1} = gaussian(0, 1) }}
        output {1} in {{{2}, {3}}}
        rules vote {{ {2}: if {0} is {1} then {1} is {2} }}""".format(*spelled)
    )
    rows = pd.DataFrame({x: [0.1, 0.9], term: [label, label]})
    model.report(tmp_path / "page.html", rows)
    page = Page((tmp_path / "page.html").read_text())
    assert {x, term, label, "&amp;\\x00"} <= set(page.drawn)
    for html in (model._repr_html_(), model.explain([0.5])._repr_html_(), model.evaluate(rows)._repr_html_()):
        assert label in Page(html).texts
    assert x in page.texts


def test_term_curves_and_histograms(tipper):
    service, tip = tipper.plot.terms([[0.1, 5], [0.2, 5], [9.9, 5]], inputs="service").axes[0], tipper.plot.terms()
    steps, degrees = service.lines[1].get_data()
    assert degrees == approx(np.exp(-((steps - 5) ** 2) / 4.5))
    assert service.patches[0].get_data().values[[0, 1, -1]].tolist() == [1, 0, 0.5]
    steps, degrees = tip.axes[-1].lines[2].get_data()
    assert degrees == approx(np.interp(steps, [20, 25, 30], [0, 1, 0]))


def test_the_surface_is_the_models_prediction(tipper):
    values = tipper.plot.surface(inputs=["food", "service"]).axes[0].images[0].get_array()
    assert values[30, 80] == approx(tipper.predict({"service": 3, "food": 8})[0])
    steps, curve = tipper.plot.surface(inputs="service").axes[0].lines[0].get_data()
    assert curve == approx(tipper.predict({"service": steps, "food": 5}))


def test_phases_are_drawn_along_the_input():
    model = fuzzydsl.loads("""fuzzydsl 1
        input x in [0, 4] { mid = complex_gaussian(2, 1, slope = 3) }
        output y in {a, b}
        rules complex_mamdani { if x is mid then y is a }""")
    steps, phases = model.plot.phases().axes[0].lines[0].get_data()
    assert phases == approx(np.arctan(-3 * (steps - 2)))


def test_gates_and_curves_come_from_the_history(tipper):
    axes = tipper.plot.gates({"fits": [FIT]}).axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["food", "service", "weather"]
    assert [bar.get_width() for bar in axes.patches] == [0.9, 0.5, 0.1]
    assert axes.patches[0].get_facecolor() == axes.patches[1].get_facecolor() != axes.patches[2].get_facecolor()
    assert list(tipper.plot.history({"fits": [FIT]}).axes[0].lines[0].get_ydata()) == [1, 1 / 2, 1 / 3]


def test_what_cannot_be_plotted_says_why(tipper):
    for plot in (tipper.plot.phases, tipper.plot.history, tipper.plot.gates, lambda: tipper.plot.attention([1, 1])):
        with pytest.raises(fuzzydsl.FuzzyError, match="nothing to plot"):
            plot()
    with pytest.raises(fuzzydsl.FuzzyError, match="did you mean 'food'"):
        tipper.plot.terms(inputs="fod")


@pytest.mark.parametrize("content", [b"", b"[]", b"epoch,loss\n1,2", b'{"fits": [{}]}', b"\xff\xfe\x00", b"[" * 10**5])
def test_a_file_that_is_no_history(run, content):
    Path("history.json").write_bytes(content)
    assert "history.json is not a history" in run("report tipper.fz --history history.json -o page.html", 1).stderr
    assert not Path("page.html").exists()


def test_without_matplotlib(run, monkeypatch):
    importers = ("fuzzydsl.inspect.plots", "fuzzydsl.inspect.report")
    for name in [name for name in sys.modules if name.startswith(importers)]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "pip install '.[plots]'" in run("report tipper.fz -o page.html", 1).stderr


def test_the_sample_is_even_over_a_long_stream(tipper):
    sample = Sample(tipper.model)
    for rows in np.split(np.arange(200_000.0).reshape(-1, 2), 10):
        sample.add(Batch(rows, False, rows[:, :1], rows[:, :1], np.zeros((len(rows), 1), bool)))
    assert (sample.seen, len(sample.rows)) == (100_000, 10_000)
    assert np.histogram(sample.rows[:, 0], 10)[0] == approx(1000, rel=0.15)
    assert (sample.targets[:, 0] == sample.rows[:, 0]).all()


def test_a_history_is_read_from_yaml_as_from_json(run):
    for name in ("h.json", "h.yaml"):
        write_figures(name, {"fits": [FIT]})
    assert as_history("h.yaml") == as_history("h.json") == as_history({"fits": [FIT]})
    Path("h.yaml").write_text("fits: [")
    assert "h.yaml is not a history" in run("report tipper.fz --history h.yaml -o page.html", 1).stderr


def test_showing_a_figure_leaves_it_as_it_was(tipper):
    figure = tipper.plot.inputs()
    before = figure.canvas, figure.dpi
    assert "<svg" in figure._repr_svg_()
    assert (figure.canvas, figure.dpi) == before


def test_each_output_gets_its_own_surface(tmp_path):
    model = fuzzydsl.loads(
        "fuzzydsl 1\ninput x in [0, 1]\noutput up\noutput down\nrules tsk { always up = x and down = -x }"
    )
    for output, sign in (("up", 1), ("down", -1)):
        steps, curve = model.plot.surface(output=output).axes[0].lines[0].get_data()
        assert curve == approx(sign * steps)
    model.report(tmp_path / "page.html")
    assert {"up", "down"} <= set(Page((tmp_path / "page.html").read_text()).drawn)


def test_a_report_draws_no_individual_rows(tmp_path):
    model = fuzzydsl.load(Path(__file__).parents[2] / "examples" / "tipper.fz")
    data = {"service": [1.0, 8.0], "food": [2.0, 9.0], "tip": [5.0, 25.0]}
    model.report(tmp_path / "report.html", data)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "histogram of 2 rows" in page and "The answer for tip" in page and "The dots are" not in page
    assert "The dots are 2 rows" in model.plot.surface(data).caption
