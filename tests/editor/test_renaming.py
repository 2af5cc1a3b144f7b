import re

import pytest

from fuzzydsl.editor.renaming import applied, rename
from fuzzydsl.editor.symbols import Symbols
from fuzzydsl.errors import FuzzyError
from fuzzydsl.model.check import check
from fuzzydsl.syntax.diagnostics import Source
from fuzzydsl.syntax.parser import parse_leniently

SPEC = """fuzzydsl 1
param gain = 2
input aa in [0, 10] (mean = 4) {
  low = gaussian(2, 3)
}
input bb {
  low = gaussian(1, 2)
}
input town in {north, south}
view vv = inputs [aa, bb, cc, town]
group gg = inputs [aa, bb]
output yy in [0, 40]
rules tsk(over = [aa], using = [aa, bb]) {
  rr: if aa is low and bb is low then yy = gain * aa + 2 * (bb - 1) + 3 * (town is north) + 1 * cc
      attention vv = [0.1, 0.2] * gg
}
expect aa = 1, bb = 2, cc = 0, town = north gives yy > 3 and rr fires most
require yy rises with aa
"""
TRAINED = SPEC + "trained(rows = 3)\n"


def renamed(text, at, name):
    source = Source(text)
    symbols = Symbols(parse_leniently(source))
    result = applied(text, rename(source, symbols, symbols.at(text.index(at)).symbol, name))
    check(Source(result))
    return result


@pytest.mark.parametrize("name", ["aa", "bb", "cc", "town", "vv", "gg", "yy", "rr"])
def test_every_use_is_renamed(name):
    assert renamed(SPEC, name, "new") == re.sub(rf"\b{name}\b", "new", SPEC)


def test_a_term_belongs_to_its_variable():
    expected = SPEC.replace("low = gaussian(1", "small = gaussian(1").replace("bb is low", "bb is small")
    assert renamed(SPEC, "low then", "small") == expected


@pytest.mark.parametrize(
    ("typed", "written"), [("if", '"if"'), ("a b", '"a b"'), ('"a b"', '"a b"'), ('a"#', r'"a\"#"')]
)
def test_names_are_quoted_as_needed(typed, written):
    assert renamed(SPEC, "aa", typed) == SPEC.replace("aa", written)


def test_a_trained_model_keeps_its_columns():
    text = renamed(renamed(renamed(TRAINED, "aa", "first"), "bb", "second"), "first", "third")
    assert [(one.name, one.column) for one in check(Source(text)).inputs[:2]] == [("third", "aa"), ("second", "bb")]


@pytest.mark.parametrize(
    ("text", "at", "name", "message"),
    [
        (SPEC, "aa", "gain", "already a param"),
        (SPEC, "aa", " ", "empty"),
        (SPEC, "north", "up", "value in the data"),
        (SPEC, "gain", "other", "param keeps"),
        (TRAINED, "cc", "other", "names a column"),
        (SPEC + "expect aa\n", "aa", "other", "syntax errors"),
    ],
)
def test_refusals(text, at, name, message):
    with pytest.raises(FuzzyError, match=message):
        renamed(text, at, name)


def test_an_input_that_an_option_names_without_brackets_is_renamed():
    spec = SPEC.replace("over = [aa]", "OVER = aa")
    assert renamed(spec, "aa", "new") == re.sub(r"\baa\b", "new", spec)


POLICY = """fuzzydsl 1
input aa in [0, 1] {
  low = z_shape(0, 1)
}
output yy in {good, bad}
rules vote {
  override policy: if aa is low or aa is missing then yy is bad
  otherwise yy is good
}
"""


@pytest.mark.parametrize("name", ["aa", "low", "yy", "policy"])
def test_names_in_an_override_are_renamed(name):
    assert renamed(POLICY, name, "new") == re.sub(rf"\b{name}\b", "new", POLICY)


def test_a_term_cannot_take_the_name_of_a_missing_test():
    with pytest.raises(FuzzyError, match="would change the meaning of 'aa is missing'"):
        renamed(POLICY, "low", "missing")
