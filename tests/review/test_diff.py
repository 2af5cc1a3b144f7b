import json
import re

import numpy as np
import pytest

from fuzzydsl.model.check import check
from fuzzydsl.resources import stock_specs
from fuzzydsl.review.diff import compare
from fuzzydsl.review.diff.report import change_lines
from fuzzydsl.syntax.diagnostics import Source

LINEAR = """fuzzydsl 1
input a in [0, 10] (mean = 4) {
  low = gaussian(2, 3)
  high = gaussian(8, 3)
}
input b in [0, 5] (clip) {
  near = gaussian(1, 2)
}
input town in {north, south} (missing = south)
output y in [0, 40]
rules tsk(and = product) {
  r1: if a is low and b is near then y = 1 + 2 * a + 3 * b + 4 * (town is north)
  r2: if a is high and not (town is north) then y = 20 + 0.5 * (a - 4) with 0.8
  r3: if b is triangle(0, 2, 4) or a is very low then y = 7
}
expect a = 1, b = 2 gives y > 3 and y < 30
require y rises with a
"""


def changes(old, new):
    return compare(check(Source(old)), check(Source(new)))


def summary(old, new):
    return [(change.kind, change.action, change.name) for change in changes(old, new)]


def edit(text, *pairs):
    for before, after in pairs:
        assert before in text
        text = text.replace(before, after)
    return text


def test_order_layout_and_spelling_mean_nothing():
    rewritten = """fuzzydsl 1
    # The same model.
    output y in [0.0, 4e1]
    input "a" in [0, 10] (mean = 4) {
      high = gaussian(8, 3)
      low = gaussian(2, 3)
    }
    input b in [0, 5] (clip = true) { near = gaussian(1.0, 2) }
    input town in {north, south} (missing = south)
    group both = inputs [a, b]
    require y rises with a
    expect b = 2.0, a = 1 gives y < 30, y > 3
    rules tsk(order = 1) {
      r3: if a is very low or b is triangle(0, 2, 4) then y = 7 + 0 * a with 1
      r2: if town is not north and a is high
          then y = 0.5 * a + 18 with 0.8
    }
    rules tsk {
      r1: if b is near and a is low then y = 4 * (town is north) + [2, 3] * both + 1
    }
    """
    assert changes(LINEAR, rewritten) == changes(rewritten, LINEAR) == []


def test_an_order_that_arrays_and_exports_depend_on_is_a_change():
    def create_spec(inputs, outputs="y z", categories="p, q"):
        lines = [f"input c in {{{categories}}}", *(f"input {name}" for name in inputs.split())]
        lines += [f"output {name}" for name in outputs.split()]
        return "\n".join(["fuzzydsl 1", *lines, "rules tsk { if c is p then y = 2 * a and z = 3 * b }"])

    old = create_spec("a b")
    assert changes(old, create_spec("b a"))[0].details == (("order of inputs", "[c, a, b]", "[c, b, a]"),)
    assert changes(old, create_spec("a b", outputs="z y"))[0].details == (("order of outputs", "[y, z]", "[z, y]"),)
    assert summary(old, create_spec("a b", categories="q, p")) == [("input", "changed", "c")]
    assert summary(old, create_spec("a extra b")) == [("input", "added", "extra")]


def test_every_number_counts():
    numbers = list(re.finditer(r"(?<![\w.])\d+(\.\d+)?", LINEAR))[1:]
    assert len(numbers) > 25
    for number in numbers:
        changed = f"{LINEAR[: number.start()]}{float(number[0]) + 0.001}{LINEAR[number.end() :]}"
        assert len(list(change_lines(changes(LINEAR, changed)))) > 1, changed


@pytest.mark.parametrize(
    ("before", "after", "line"),
    [
        ("2 * a", "2.5 * a", "~ rule r1 changed: y, coefficient of a: 2 -> 2.5"),
        ("0.5 * (a", "0.7 * (a", "~ rule r2 changed: y, coefficient of a: 0.5 about 4 -> 0.7 about 4"),
        ("r1: if a is low", "r1: if a is high", "~ rule r1 changed: if a is: low -> high"),
        (" and b is near", "", "~ rule r1 changed: if b is: near -> (none)"),
        (" with 0.8", "", "~ rule r2 changed: weight: 0.8 -> 1"),
        ("r3:", "fixed r3:", "~ rule r3 changed: fixed: false -> true"),
        ("r3:", "policy:", "~ rule policy renamed: r3 -> policy"),
        ("gaussian(8, 3)", "gaussian(9, 3)", "~ term a is high moved: gaussian(8, 3) -> gaussian(9, 3)"),
        ("near", "close", "~ term b is close renamed: b is near -> b is close"),
        ("and = product", "and = min", "~ block tsk changed: and: product -> min"),
        ("missing = south", "missing = north", "~ input town changed: missing: south -> north"),
        ("y = 7\n", "y = 7\n  r4: if a is high then y = 2\n", "+ rule r4 added: if a is high then y = 2"),
        ("require y rises with a\n", "", "- check removed: require y rises with a"),
    ],
)
def test_one_edit_is_one_change(before, after, line):
    assert list(change_lines(changes(LINEAR, edit(LINEAR, (before, after)))))[:-1] == [line]


def test_connectives_and_hedges_count():
    for pair in (("4) or a", "4) and a"), ("very low", "low"), ("not (town is north)", "town is north")):
        assert [kind for kind, _, _ in summary(LINEAR, edit(LINEAR, pair))] == ["rule"]


def test_a_renamed_input_changes_no_rule_and_shows_whether_its_column_moved():
    renamed = re.sub(r"\ba\b", "age", LINEAR)
    (change,) = changes(LINEAR, renamed)
    assert change.details == (("name", "a", "age"), ("column", "a", "age"))
    (change,) = changes(LINEAR, edit(renamed, ("(mean = 4)", '(mean = 5, column = "a")')))
    assert change.details == (("name", "a", "age"), ("mean", "4", "5"))


def test_an_input_that_is_renamed_along_with_its_terms_changes_no_rule():
    renamed = re.sub(r"\bb\b", "distance", LINEAR).replace("near", "close")
    assert summary(LINEAR, renamed) == [("input", "renamed", "distance"), ("term", "renamed", "distance is close")]


def test_rules_that_swap_names_are_renamed():
    swapped = edit(LINEAR, ("r1:", "r0:"), ("r3:", "r1:"), ("r0:", "r3:"))
    assert summary(LINEAR, swapped) == [("rule", "renamed", "r3"), ("rule", "renamed", "r1")]


def test_dropped_inputs():
    unread = edit(LINEAR, (" + 4 * (town is north)", ""), (" and not (town is north)", ""))
    assert changes(LINEAR, unread)[0].details == (("read by rules", "true", "false"),)
    assert summary(unread, re.sub("input town.*", "", unread)) == [("input", "dropped", "town")]


def test_rules_with_no_names(tipper):
    (change,) = changes(tipper, edit(tipper, ("then tip is average", "then tip is cheap")))
    assert change.details == (("then tip is", "average", "cheap"),) and "service is good" in change.text
    rule = "  if service is good then tip is average\n"
    assert summary(tipper, edit(tipper, (rule, rule * 2))) == [("rule", "added", "")]


def test_recipes():
    specs = {name: path.read_text(encoding="utf-8") for name, path in stock_specs().items()}
    for name, text in specs.items():
        assert changes(text, text) == []
        assert bool(list(change_lines(changes(specs["htsk"], text)))[:-1]) is (name != "htsk")
    recipe = "fuzzydsl 1\ninputs * from grid(3)\noutput *\nrules tsk from coco\nphase p {\n fit\n round\n}\n"
    assert changes(recipe, edit(recipe, ("fit", "fit(epochs = 100, optimizer = adam)"))) == []
    assert changes(recipe, edit(recipe, ("fit", "fit(epochs = 5)")))[0].details == (("fit, epochs", "100", "5"),)
    assert summary(recipe, edit(recipe, ("grid(3)", "grid(4)"))) == [("selection", "changed", "inputs *")]
    assert summary(recipe, edit(recipe, ("fit\n round", "round\n fit"))) == [("phase", "changed", "p")]


def wide(centres, coefficients, order):
    names, ones = ", ".join(f"x{number}" for number in order), [1] * len(order)
    rule = f"if v is gaussian({centres[order].tolist()}, {ones}) then y = {coefficients[order].tolist()} * v"
    return f"fuzzydsl 1\nview v = inputs [{names}]\noutput y\nrules tsk {{\n r1: {rule}\n}}\n"


def test_wide_models():
    centres, coefficients = np.random.default_rng(0).normal(size=(2, 500))
    order = np.arange(500)
    old = wide(centres, coefficients, order)
    (reordering,) = changes(old, wide(centres, coefficients, order[::-1]))
    assert [detail.what for detail in reordering.details] == ["order of inputs"]
    (change,) = changes(old, wide(centres + (order == 77), coefficients, order))
    assert [detail.what for detail in change.details] == ["if x77 is"]
    pruned = changes(old, wide(centres, coefficients + 1, order[:100]))
    short = list(change_lines(pruned))
    assert len(short) < 60 and "400 inputs dropped" in short[-1]
    assert len(list(change_lines(pruned, in_full=True))) > 1500


def test_details_that_are_not_listed_are_counted(run):
    numbers, order = np.arange(1.0, 21), np.arange(20)
    files = {"a.fz": wide(numbers, numbers, order), "b.fz": wide(numbers + 1, numbers * 2, order)}
    lines = run("diff", "a.fz", "b.fz", files=files).stdout.splitlines()
    assert (lines[1], lines[9]) == ("    if x0 is: gaussian(1, 1) -> gaussian(2, 1)", "    and 32 more")
    (change,) = json.loads(run("diff", "a.fz", "b.fz", "--json").stdout)["changes"]
    assert len(change["details"]) == 40
    assert change["details"][-1] == {"what": "y, coefficient of x19", "before": "20", "after": "40"}


def test_views():
    old = wide(np.zeros(2), np.ones(2), np.arange(2)).replace(" * v", " * v attention v = 2 * x0")
    assert summary(old, re.sub(r"\bv\b", "shape", old)) == [("view", "renamed", "shape")]
    assert changes(old, edit(old, ("x1]", "x1] (weight = 2)")))[0].details == (("weight", "1", "2"),)
    assert changes(old, edit(old, ("2 * x0", "3 * x0")))[0].details == (("attention v, coefficient of x0", "2", "3"),)


STEP = """fuzzydsl 1
input x in [0, 10] {
  high = triangle(0, 10, 20)
}
output c in {no, yes}
rules vote {
  r: if x is high then c is yes with 2
  otherwise c is no with 1
}
"""


def test_predictions_of_classes(run):
    # The boundary moves from 5 to 2.5.
    new = edit(STEP, ("with 2", "with 4"), ("{no, yes}", "{yes, no}"))
    files = {"a.fz": STEP, "b.fz": new, "d.csv": "x,c\n1,no\n3,yes\n4,yes\n4.5,no\n9,yes\n"}
    (found,) = json.loads(run("diff", "a.fz", "b.fz", "--data", "d.csv", "--json", files=files).stdout)["predictions"]
    assert found["moves"] == [{"before": "no", "after": "yes", "rows": 3}]
    assert (found["changed"], found["now_right"], found["now_wrong"]) == (3, 2, 1)
    assert (found["before"], found["after"]) == ({"accuracy": 0.6}, {"accuracy": 0.8})
    text = run("diff", "a.fz", "b.fz", "--data", "d.csv").stdout
    assert "3 of 5 predictions changed" in text and "no -> yes: 3" in text and "accuracy: 0.6 -> 0.8" in text


def test_predictions_of_numbers_need_no_labels(run):
    old = "fuzzydsl 1\ninput x\noutput y\nrules tsk {\n always y = 2 * x\n}\n"
    files = {"a.fz": old, "b.fz": edit(old, ("2 * x", "3 * x")), "d.csv": "x\n-1\n0\n2\n5\n"}
    (found,) = json.loads(run("diff", "a.fz", "b.fz", "--data", "d.csv", "--json", files=files).stdout)["predictions"]
    assert (found["changed"], found["rose"], found["fell"], found["after"]) == (3, 2, 1, {})
    assert [found[key] for key in ("mean_shift", "largest_shift", "largest_shift_row")] == pytest.approx([1.5, 5, 4])


def test_exit_status(run):
    files = {"a.fz": STEP, "b.fz": edit(STEP, ("with 2", "with 4")), "bad.fz": "fuzzydsl 1\nrules\n"}
    assert run("diff", "a.fz", "b.fz", files=files).exit_code == 0
    assert run("diff", "a.fz", "b.fz", "--exit-code").exit_code == 1
    assert run("diff", "a.fz", "a.fz", "--exit-code").stdout == "no change in meaning\n"
    assert run("diff", "a.fz", "bad.fz").exit_code == 1
    assert run("diff", "a.fz").exit_code == 2


def test_names_cannot_steer_the_terminal(run):
    files = {"a.fz": STEP, "b.fz": edit(STEP, ("r:", r'"\u001b]0;title\u0007":'))}
    assert "\x1b" not in run("diff", "a.fz", "b.fz", files=files).stdout
