import pytest
from pygls.workspace import PositionCodec

from fuzzydsl.editor.assistance import completions, hover
from fuzzydsl.editor.buffers import Buffer
from fuzzydsl.model.catalogue import CATALOGUE

HEAD = """fuzzydsl 1
param rules = 3
input "horse power" in [0, 10] {
  # Up to a small car's.
  low = gaussian(0, 1)
}
input town in {north, south}
output risk in {good, bad}
"""
INPUTS = {'"horse power"', "town"}


def at_cursor(text):
    text = HEAD + text
    return Buffer(text.replace("|", ""), "a.fz", PositionCodec()), text.index("|")


def entries(*categories):
    return {name for category in categories for name in CATALOGUE[category].entries}


def options(category, name):
    return {parameter.name for parameter in CATALOGUE[category].entries[name].parameters}


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("rules |", entries("block")),
        ("rules tsk(order = 1, and = pro|", entries("conjunction") | {"rules"}),
        ("rules mamdani(and = min,\n  |)", options("block", "mamdani")),
        ("rules tsk(order = 1) from |", entries("rule_generator")),
        ("inputs * from |", entries("term_generator")),
        ("inputs * from grid(3, |", entries("shape") | options("term_generator", "grid") | {"rules"}),
        ("input z in [0, 1] (|", options("declaration", "input")),
        ("input z (scale = |", {"standard", "minmax", "none", "rules"}),
        ("input z {\n  a = |\n}", entries("shape")),
        ("phase p {\n  round\n  |\n}", entries("step")),
        ("phase p {\n  fit(optimizer = adam(|", options("optimizer", "adam") | {"rules"}),
        ("phase p {\n  fit(optimizer = adam(rate = 1), freeze = [widths, |", entries("parameter_kind") | {"rules"}),
        ("rules vote {\n  r: if |", INPUTS),
        ("rules vote {\n  if town is north and (|", INPUTS),
        ('rules vote {\n  if "horse power" is not very |', {"low", "missing"} | entries("hedge", "shape")),
        ("rules vote {\n  if town is not {north, |", {"north", "south"}),
        ("rules vote {\n  |", {"if", "fixed", "override", "and", "or", "then", "with", "attention"}),
        ("rules vote {\n  override policy: if |", INPUTS),
        ("rules vote {\n  if town is north\n    then |", {"risk"}),
        ("rules vote {\n  if town is north then risk is |", {"good", "bad"} | entries("hedge", "shape")),
        ("rules tsk {\n  always risk = {good: 2 * |", INPUTS),
        ("expect |", INPUTS | entries("metric")),
        ("expect town = |", {"north", "south"}),
        ("rules vote {\n  r: always risk is bad\n}\nexpect town = north gives |", {"risk", "r"}),
        ("require risk is bad rises with |", INPUTS),
        ("# rules |", set()),
    ],
)
def test_completion(text, wanted):
    assert {item.label for item in completions(*at_cursor(text))} == wanted


def test_a_new_line_offers_statements():
    assert {"input", "expect"} <= {item.label for item in completions(*at_cursor("rules vote {\n}\n|"))}


@pytest.mark.parametrize(
    ("text", "piece"),
    [
        ("rules tsk(and = m|in)", CATALOGUE["conjunction"].entries["min"].meaning),
        ("rules mamdani(imply = m|in)", CATALOGUE["implication"].entries["min"].meaning),
        ("phase p {\n  fit(ep|ochs = 1)\n}", "Passes over the training rows"),
        ("inputs * from clusters(ru|les)", "param rules = 3"),
        ("input z (peri|odic)", "distances wrap"),
        ('rules vote {\n  if "horse power" is l|ow then risk is bad\n}', "small car's.\nlow = gaussian(0, 1)"),
    ],
)
def test_hover(text, piece):
    assert piece in hover(*at_cursor(text)).contents.value


def test_any_half_typed_text_is_answered():
    text = HEAD + 'rules tsk(and = min) {\n r: if (town is north) then risk = {good: [1] * x}\n}\n)]} (((= "\nexpect = '
    for end in range(len(text) + 1):
        for buffer in (Buffer(text[:end], "a.fz", PositionCodec()), Buffer(text[end:], "a.fz", PositionCodec())):
            offset = len(buffer.text)
            assert all(item.text_edit.range.end == buffer.position(offset) for item in completions(buffer, offset))
            found = hover(buffer, offset)
            assert found is None or found.contents.value
