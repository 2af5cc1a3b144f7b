import pytest

from fuzzydsl import limits
from fuzzydsl.errors import FuzzyError
from fuzzydsl.model.check import check
from fuzzydsl.model.printing import to_text
from fuzzydsl.syntax.diagnostics import Source, SpecError
from fuzzydsl.syntax.formatting import formatted
from fuzzydsl.syntax.sources import read_source

HOLDS = "x is gaussian(0, 1)"


def with_condition(condition):
    return Source(f"fuzzydsl 1\ninput x\noutput y\nrules tsk {{\n  if {condition} then y = 1\n}}\n")


def refusal(source):
    with pytest.raises(SpecError) as caught:
        check(source)
    (diagnostic,) = caught.value.diagnostics
    return diagnostic.message


@pytest.mark.parametrize(
    "condition",
    [
        "(" * 10_000 + HOLDS + ")" * 10_000,
        "not " * 10_000 + HOLDS,
        "not " * limits.NESTING + HOLDS,
        "x is " + "f(" * 10_000 + ")" * 10_000,
        "(" * 40 + HOLDS + f" and {HOLDS} or {HOLDS})" * 40,
        "(" * 100 + HOLDS + ")" * 100,
        "(" * 64 + HOLDS + ")" * 64,
    ],
    ids=["brackets", "nots", "one too many", "calls", "junctions", "100 parentheses", "64 parentheses and a call"],
)
def test_deep_nesting_is_refused(condition):
    assert "nested too deeply" in refusal(with_condition(condition))


def test_the_deepest_rule_still_checks_once_fmt_has_added_brackets():
    text = formatted(with_condition("not " * (limits.NESTING - 1) + HOLDS))
    assert text.count("not (") == limits.NESTING - 1 and len(check(Source(text)).rules) == 1


def test_64_levels_of_parentheses_are_accepted():
    assert len(check(with_condition("(" * 63 + HOLDS + ")" * 63)).rules) == 1
    assert len(check(with_condition(" and ".join([f"({HOLDS})"] * 100))).rules) == 1


def test_a_term_takes_64_hedges_and_no_more():
    model = check(with_condition("x is " + "very " * 64 + "gaussian(0, 1)"))
    assert to_text(check(Source(to_text(model)))).count("very") == 64
    assert "at most 64 hedges" in refusal(with_condition("x is " + "very " * 65 + "gaussian(0, 1)"))


def test_a_full_grid_on_thirty_inputs_is_refused():
    inputs = "".join(f"input x{n} from grid(3)\n" for n in range(30))
    assert "about 10^14 rules" in refusal(Source(f"fuzzydsl 1\n{inputs}output y\nrules tsk from full"))
    check(Source(f"fuzzydsl 1\n{inputs}output y\nrules tsk(over = [x1, x2]) from full"))


def test_a_short_text_cannot_stand_for_too_many_numbers(monkeypatch):
    monkeypatch.setattr(limits, "NUMBERS", 10_000)
    members = ", ".join(f"x{n}" for n in range(100))
    rules = "if g is gaussian(0, 1) then y = 1\n" * 100
    text = f"fuzzydsl 1\ngroup g = inputs [{members}]\noutput y\nrules tsk {{\n{rules}}}"
    assert "more than 10,000 numbers" in refusal(Source(text))


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "big.fz").open("wb") as file:
        file.truncate(limits.SPEC_BYTES + 1)
    with pytest.raises(FuzzyError, match="larger than the limit"):
        read_source(tmp_path / "big.fz")


def test_errors_stop_at_the_limit():
    with pytest.raises(SpecError) as caught:
        check(Source("fuzzydsl 1\n" + "?\n" * 1000))
    assert len(caught.value.diagnostics) == limits.ERRORS


def test_a_param_that_holds_itself_is_refused():
    text = "fuzzydsl 1\nparam p = gaussian(width = p)\ninputs * from grid(3, p)\noutput *\nrules tsk from coco"
    assert "defined by itself" in refusal(Source(text))
