import json
import re
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import fuzzydsl
from fuzzydsl.syntax.parser import parse
from fuzzydsl.syntax.sources import source_of_text
from tests.laws.specs import RandomSpec


def test_coverage_precision_and_idle_rules(run):
    result = json.loads(run("show loans.fz loans.csv --json").stdout)
    rules = {rule["rule"]: rule for rule in result["rules"]}
    safe, risky = np.array([0.8, 0, 0, 0, 0.5]), np.array([0.2 * 0.8, 0.8, 0.5, 0.4, 0])
    assert list(rules) == ["risky", "safe", "policy", "base"]
    assert (rules["safe"]["coverage"], rules["risky"]["coverage"]) == approx((safe.mean(), risky.mean()))
    assert (rules["safe"]["precision"], rules["risky"]["precision"]) == approx((1, 1.2 / risky.sum()))
    assert rules["risky"]["importance"] == approx(6 * risky.std() / (6 * risky.std() + 2 * safe.std()))
    assert (rules["risky"]["fires_on"], rules["policy"]["precision"], result["never_fire"]) == (4, None, ["policy"])
    assert "Never fires on these rows: policy." in run("show loans.fz loans.csv").stdout


def test_a_formula_is_right_where_it_alone_would_pick_the_class():
    model = fuzzydsl.loads("""fuzzydsl 1
        input x in [0, 1]
        output y in {a, b}
        rules tsk {
          p: if x is triangle(0, 0, 1) then y = {a: 0.3, b: 1 * x}
          q: if x is triangle(0, 1, 1) then y is b
        }""")
    rules = {rule["rule"]: rule for rule in model.show([[0.2], [0.4], [0.9]], ["a", "a", "b"])["rules"]}
    assert (rules["p"]["precision"], rules["q"]["precision"]) == approx((0.9 / 1.5, 0.9 / 1.5))
    assert model.show([[0.2]])["rules"][0]["precision"] is None


def test_a_number_gets_the_true_mean_where_the_rule_fires(tipper):
    means = {rule["rule"]: rule["mean"] for rule in tipper.show([[5, 5], [6.5, 5]], [10, 20])["rules"]}
    assert means["#2"] == approx(np.average([10, 20], weights=[1, np.exp(-0.5)]))


def test_the_rules_that_are_left_out_are_counted_but_a_fixed_one_stays(loans):
    result = loans.show(top=1)
    assert [rule["rule"] for rule in result["rules"]] == ["risky", "policy"]
    # For uniform inputs, a ramp has the moments 1/2 and 1/3, and one of two categories 1/2 and 1/2.
    safe, risky = 2 * np.sqrt(1 / 6 - 1 / 16), 6 * np.sqrt(1 / 9 - 1 / 16)
    assert result["left_out"] == {"rules": 2, "importance": approx(safe / (safe + risky), abs=1e-4)}
    assert "Not shown: 2 more rules, with 32.8% of the importance." in str(result)


def test_a_wide_rule_keeps_its_most_telling_parts():
    centres, slopes = [0.0] * 100, [1.0] * 100
    for place in (7, 20, 31, 99):
        centres[place] = 3.0
    slopes[10:16] = [-47.0] * 6
    model = fuzzydsl.loads(f"""fuzzydsl 1
        group g = inputs [{", ".join(f"g{number}" for number in range(100))}] (mean = 0, deviation = 1)
        output y
        rules tsk {{ if g is gaussian({centres}, {[1] * 100}) then y = 5 + {slopes} * g }}""")
    text = model.show()["rules"][0]["text"]
    assert re.findall(r"g\d+", text) == ["g7", "g20", "g31", "g99", "g10", "g11", "g12", "g13", "g14", "g15"]
    assert text.endswith("‹leaves out 96 conditions, 94 addends with 25.0% of the slopes›")
    assert model.show(full=True)["rules"][0]["text"].count(",") == 3 * 99 + 1


@pytest.mark.parametrize("seed", range(24))
def test_any_rule_is_shown_in_the_language(seed):
    spec = RandomSpec(seed)
    model = fuzzydsl.loads(spec.text)
    result = model.show(spec.table(20), top=None, full=bool(seed % 5))
    lines = "\n".join(rule["text"].partition(" ‹")[0] for rule in result["rules"])
    assert len(parse(source_of_text(f"rules tsk {{\n{lines}\n}}")).statements[0].body) == len(model.model.rules)
    importances = [rule["importance"] for rule in result["rules"]]
    assert importances == sorted(importances, reverse=True)


def test_a_terminal_gets_colour_and_names_stay_text(run):
    Path("odd.fz").write_text(r"""fuzzydsl 1
        input "[red]x[/] :smile:" in [0, 1] { "\u001b[2Jlow" = gaussian(0, 1) }
        output "\u001b]0;y\u0007"
        rules tsk { "[bold]r": if "[red]x[/] :smile:" is "\u001b[2Jlow" then "\u001b]0;y\u0007" = 1 }""")
    terminal = {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "60", "NO_COLOR": None}
    output = run("show odd.fz", env=terminal, color=True).stdout
    assert "\x1b[35mif\x1b[0m" in output
    text = re.sub(r"\x1b\[[\d;]*m", "", output)
    assert "\x1b" not in text and max(map(len, text.splitlines())) <= 60
    assert "[bold]r" in text and "[red]x[/] :smile:" in text
    assert "\x1b" not in run("show odd.fz").stdout
