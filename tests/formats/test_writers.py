import numpy as np
import pytest

from fuzzydsl.formats.names import FCL_WORDS, Names

TARGETS = [("fis", "matlab"), ("fis", "octave"), ("fcl", "jfuzzylogic"), ("fcl", "fuzzylite"), ("fll", "fuzzylite")]
ROWS = np.r_[np.random.default_rng(0).uniform(-2, 12, (30, 2)), [[0, 0], [10, 10]]]

MAMDANI = """fuzzydsl 1
# What it is for.
model demo
input a in [0, 10] {
  low = trapezoid(0, 0, 2, 6)
  high = points([3, 0], [5, 0.5], [7, 1], [9, 1])
}
input b in [0, 10] {
  low = gaussian(1, 3)
  high = triangle(4, 10, 10)
}
output y in [0, 4] (default = 2) {
  small = points([0, 1], [3, 0])
  large = bell(3, 1, 2)
}
rules mamdani {
  # The first rule.
  if a is low and b is not high then y is small with 0.5
  if a is high or (b is high and a is low) then y is large
  if not (a is low or b is low) then y is triangle(1, 2, 3)
}
"""
TSK = """fuzzydsl 1
input a in [0, 10] (mean = 4)
input b in [0, 10]
output y in [0, 9]
rules tsk(and = product) {
  r1: if a is gaussian(2, 3) and b is deformable(1, 2, offset = 0.5) then y = 1 + 2 * (a - mean) - 0.5 * (b + 3) with 3
  r2: if a is wide_gaussian(7, 2, 1) then y = 4
  always y = 2 * b with 0.1
}
"""
SINGLETONS = """fuzzydsl 1
input a in [0, 10] { low = gaussian(0, 3) }
input b in [0, 10] { low = gaussian(0, 4) }
output y in [0, 4] (default = 2) {
  small = singleton(0)
  large = singleton(4)
}
rules mamdani {
  if a is low then y is small
  if b is low then y is small
  if a is not low then y is large
}
"""
RAMPS = """fuzzydsl 1
input a in [0, 10] { low = ramp_down(2, 8) }
input b in [0, 10] { high = ramp_up(5, 5) }
output y in [0, 4] (default = 2) { small = ramp_down(1, 3) }
rules mamdani {
  if a is low then y is small
  if a is ramp_up(3, 7) or b is high then y is ramp_up(2, 3.5)
}
"""


@pytest.mark.parametrize(("kind", "dialect"), TARGETS)
@pytest.mark.parametrize(
    ("spec", "tolerance"),
    [
        (MAMDANI, 4e-3),
        (TSK, 1e-9),
        (TSK.replace("product", "geometric_mean"), 1e-9),
        (SINGLETONS, 1e-9),
        (RAMPS, 4e-3),
    ],
    ids=["mamdani", "tsk", "geometric_mean", "singletons", "ramps"],
)
def test_an_export_reads_back_as_the_same_function(text, spec, tolerance, kind, dialect):
    source = text("fz", spec)
    exported = source.to(kind, dialect=dialect)
    np.testing.assert_allclose(exported.predict(ROWS), source.predict(ROWS), rtol=0, atol=tolerance)


@pytest.mark.parametrize("kind", ["fis", "fll"])
def test_a_vote_is_a_weighted_sum(text, kind):
    vote = text("fz", TSK).edit("tsk", "vote").edit("with 3", "with -3")
    np.testing.assert_allclose(vote.to(kind).predict(ROWS), vote.predict(ROWS), atol=1e-9)


@pytest.mark.parametrize(("start", "kind", "dialect"), [("fcl", "fll", None), ("fll", "fcl", "fuzzylite")])
def test_between_formats(samples, start, kind, dialect):
    source = samples[start]
    rows = [(1.5, 2), (2.5, 5), (1.2, 9)]
    np.testing.assert_allclose(
        source.to(kind, dialect=dialect, drop=["clip"]).predict(rows), source.predict(rows), 2e-3
    )


def test_what_is_written(text):
    fis, fcl, fll = (text("fz", MAMDANI).to(kind).text for kind in ("fis", "fcl", "fll"))
    assert "MF1='low':'trapmf',[-1e-14 0 2 6]\nMF2='high':'trapmf',[3 7 1e30 2e30]\n" in fis
    assert "% The first rule.\n1 -2, 1 (0.5) : 1\n2 0, 2 (1) : 1\n1 2, 2 (1) : 1\n-1 -1, 3 (1) : 1\n" in fis
    assert "RULE 2 : IF a IS high OR (b IS high AND a IS low) THEN y IS large;" in fcl and "GBELL 1 2 3;" in fcl
    assert fll.startswith("# What it is for.\n") and "rule: if a is not low and b is not low then y is r3\n" in fll
    assert "trapezoid(0, 0, 2, 6)" in text("fis", fis).to("fz").text
    assert "MF1='r1':'linear',[2 -0.5 -8.5]" in text("fz", TSK).to("fis").text


@pytest.mark.parametrize(
    ("kind", "spec", "old", "new", "message"),
    [
        ("fll", TSK, "input b in [0, 10]", "input c in {red, blue}\ninput b", "categorical input 'c'"),
        ("fll", TSK, "input b in [0, 10]", "input c in [0, 24] (periodic)\ninput b", "periodic input 'c'"),
        ("fll", TSK, "mean = 4", "mean = 4, missing = skip", "the 'missing' of 'a'"),
        ("fll", TSK, "[0, 9]", "[0, 9] (link = log)", "link = log"),
        ("fll", TSK, "and = product", "and = ada_softmin", "and = ada_softmin"),
        ("fll", TSK, "and = product", "normalise = inverse_log", "normalise = inverse_log"),
        ("fll", TSK, "y = 4", "y = 4 attention y = 2 * a", "attention"),
        ("fll", TSK, "wide_gaussian(7, 2, 1)", "bounded_gaussian(7, 2)", "bounded_gaussian"),
        ("fll", MAMDANI, "rules mamdani", "rules complex_mamdani", "complex_mamdani"),
        ("fll", MAMDANI, "y is small", "y is very small", "'very' on a concluded term"),
        ("fll", SINGLETONS, "b is low then y is small", "b is low then y is small with 0.5", "aggregate = max"),
        ("fll", SINGLETONS, "b is low then y is small", "b is low then y is not small", "'not' on a concluded term"),
        ("fis", MAMDANI, "default = 2", "default = 0", "the 'default' of 'y'"),
        ("fis", MAMDANI, "input b in [0, 10]", "input b in [0, 10] (clip)", "the 'clip' of 'b'"),
        ("fis", MAMDANI, "b is not high", "b is very high", "the hedge 'very'"),
        ("fis", MAMDANI, "b is not high", "a is high", "names an input twice"),
        ("fis", MAMDANI, "[5, 0.5]", "[5, 0.9]", "the shape 'points'"),
        ("fis", MAMDANI, "rules mamdani", "rules mamdani(imply = einstein_product)", "imply = einstein_product"),
        ("fcl", MAMDANI, "rules mamdani", "rules mamdani(and = product)", "'or = max' beside 'and = product'"),
        ("fcl", MAMDANI, "b is not high", "b is very high", "the hedge 'very'"),
        ("fcl", MAMDANI, "bell(3, 1, 2)", "s_shape(1, 3)", "the shape 's_shape'"),
        ("fcl", TSK, "output y in [0, 9]", "output y in [0, 9] (clip)", "the 'clip' of 'y'"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals_name_the_construct_and_its_line(text, kind, spec, old, new, message):
    (refusal,) = text("fz", spec).edit(old, new).refusals(kind)
    assert message in refusal.message and refusal.line == spec.partition(old)[0].count("\n") + 1


def test_classes_views_and_recipes_are_refused(text):
    classes = "fuzzydsl 1\nview v = inputs [a, b]\noutput y in {p, q}\nrules tsk { if a is gaussian(0, 1) then y is p }"
    assert [fault.message for fault in text("fz", classes).refusals("fll")] == [
        "FLL cannot hold the view 'v'",
        "FLL cannot hold the classes of 'y'",
    ]
    recipe = "fuzzydsl 1\ninputs * from grid(3)\noutput *\nrules tsk from coco"
    assert text("fz", recipe).refusals("fis")[0].hint == "train it first"


def test_a_refusal_points_into_the_foreign_file(samples):
    (refusal,) = samples["fis"].refusals("fll")
    assert refusal.source_line == "2 1, -1 (0.25) : 1"


def test_what_is_dropped_is_said_twice(text):
    exported = text("fz", TSK).edit("mean = 4", "mean = 4, missing = 4").to("fis", drop=["missing"])
    assert "in:2: note: dropped" in exported.notes and "% Note: dropped" in exported.text


@pytest.mark.parametrize(("kind", "dialect"), TARGETS)
def test_names_stay_inert(text, kind, dialect):
    spec = TSK.replace("r1", '"r; END_RULEBLOCK"')
    for old, new in (("a", r'''"x'\nrule: if *) (*"'''), ("b", '"MAX"'), ("y", '"温度"')):
        spec = spec.replace(f" {old} ", f" {new} ").replace(f"({old} ", f"({new} ")
    exported = text("fz", spec).to(kind, dialect=dialect)
    code = "".join(line for line in exported.text.splitlines() if line.lstrip()[:1] not in "#%/")
    assert code.isascii() and "x_rule_if" in code and "MAX_" in code and "*)" not in code
    np.testing.assert_allclose(exported.predict(ROWS), text("fz", TSK).predict(ROWS), atol=1e-9)


def test_a_changed_name_never_takes_a_good_one():
    wanted = ["a b", "a_b", "A_B", "é", "1", "term", "term_"]
    names = Names(FCL_WORDS, wanted)
    assert [names.claim(name, "x") for name in wanted] == ["a_b_2", "a_b", "A_B_3", "e", "x_1", "term_2", "term_"]
