"""A file means what the tool that wrote it means. Expected values are computed from each tool's formula."""

import numpy as np
import pytest
from click.testing import CliRunner

import fuzzydsl
from fuzzydsl.cli import main

LEVELS = np.array([0.25, 0.5, 0.9])
LOW, MIDDLE, HIGH = 1 - LEVELS, 1 - abs(2 * LEVELS - 1), LEVELS
TARGETS = [("fis", "matlab"), ("fis", "octave"), ("fcl", "jfuzzylogic"), ("fcl", "fuzzylite"), ("fll", "fuzzylite")]

FIS_HEAD = """[System]
Name='tank'
Type='{}'
Version=2.0
NumRules=2
AndMethod='min'
OrMethod='max'
ImpMethod='min'
AggMethod='{}'
DefuzzMethod='{}'
[Input1]
Name='level'
Range=[0 1]
MF1='low':'trimf',[-1 0 1]
MF2='high':'trimf',[0 1 2]
"""
MAMDANI_FIS = (
    FIS_HEAD.format("mamdani", "max", "centroid")
    + """[Output1]
Name='y'
Range=[-10 0]
MF1='strong':'trapmf',[-10 -8 -6 -4]
MF2='weak':'trapmf',[-6 -4 -2 0]
[Rules]
1, 1 (1) : 1
2, 2 (1) : 1
"""
)
SUGENO_FIS = (
    FIS_HEAD.format("sugeno", "sum", "wtaver")
    + """[Output1]
Name='y'
Range=[0 20]
MF1='small':'constant',[4]
MF2='large':'constant',[12]
MF3='twin':'constant',[4]
[Output2]
Name='z'
Range=[0 50]
MF1='zero':'constant',[40]
[Rules]
1, 1 1 (1) : 1
2, 2 1 (1) : 1
"""
)
FCL = """FUNCTION_BLOCK tank
VAR_INPUT level : REAL; END_VAR
VAR_OUTPUT y : REAL; END_VAR
FUZZIFY level
  TERM low := (0, 1) (1, 0);
  TERM middle := (0, 0) (0.5, 1) (1, 0);
  TERM high := (0, 0) (1, 1);
END_FUZZIFY
DEFUZZIFY y
  TERM small := 2;
  TERM twin := 3;
  TERM large := 8;
  METHOD : COGS;
  DEFAULT := 0;
END_DEFUZZIFY
RULEBLOCK main
  AND : MIN;
  ACCU : MAX;
  RULE 1 : IF level IS low THEN y IS small;
  RULE 2 : IF level IS middle THEN y IS twin;
  RULE 3 : IF level IS high THEN y IS large;
END_RULEBLOCK
END_FUNCTION_BLOCK
"""
SETS_FCL = (
    FCL.replace(":= 2;", ":= (0, 0) (2, 1) (4, 0);")
    .replace(":= 3;", ":= (1, 0) (3, 1) (5, 0);")
    .replace(":= 8;", ":= (2, 0) (4, 1) (10, 0);")
    .replace("COGS", "COG")
)
FLL = """Engine: tank
InputVariable: level
  range: 0 1
  term: low Ramp 1 0
  term: middle Triangle 0 0.5 1
  term: high Ramp 0 1
OutputVariable: y
  enabled: true
  range: 0 100
  lock-range: false
  aggregation: Maximum
  defuzzifier: WeightedAverage
  default: nan
  lock-previous: false
  term: small Constant 2
  term: large Constant 8
RuleBlock: main
  implication: none
  rule: if level is low then y is small
  rule: if level is middle then y is small
  rule: if level is high then y is large
"""
SETS_FLL = (
    FLL.replace("WeightedAverage", "Centroid")
    .replace("none", "Minimum")
    .replace("Constant 2", "Triangle 19.2 20 20.8")
    .replace("Constant 8", "Triangle 69.7 70.5 71.3")
)
SUMMED = (2 * (LOW + MIDDLE) + 8 * HIGH) / (LOW + MIDDLE + HIGH)
MAXIMIZED = (2 * np.maximum(LOW, MIDDLE) + 8 * HIGH) / (np.maximum(LOW, MIDDLE) + HIGH)
# The ends of the plateau of the aggregated set in MAMDANI_FIS.
LEFT_MAXIMA, RIGHT_MAXIMA = [-8.5, -9, -4.2], [-5.5, -1, -1.8]


def assert_reading(source, expected, dialect=None, note=None, output_index=0, atol=1e-12):
    """Asserts the predictions at LEVELS, and that there is no note unless `note` gives part of one."""
    spec = source.to("fz", source_dialect=dialect)
    np.testing.assert_allclose(spec.predict(LEVELS[:, None])[:, output_index], expected, rtol=0, atol=atol)
    assert note in spec.notes if note else not spec.notes


def compute_centroid(aggregate, firings, triangles, high, resolution):
    y = (np.arange(resolution) + 0.5) * high / resolution
    pairs = zip(firings, triangles, strict=True)
    degrees = aggregate(np.array([np.minimum(f[:, None], np.interp(y, corners, [0, 1, 0])) for f, corners in pairs]))
    return degrees @ y / degrees.sum(1)


@pytest.mark.parametrize(
    ("method", "by_magnitude", "by_value"), [("som", RIGHT_MAXIMA, LEFT_MAXIMA), ("lom", LEFT_MAXIMA, RIGHT_MAXIMA)]
)
def test_matlab_orders_maxima_by_magnitude(text, method, by_magnitude, by_value):
    fis = text("fis", MAMDANI_FIS).edit("centroid", method)
    assert_reading(fis, by_magnitude, note="--source-dialect matlab or octave", atol=0.01)
    assert_reading(fis, by_magnitude, "matlab", atol=0.01)
    assert_reading(fis, by_value, "octave", atol=0.01)
    assert_reading(fis.edit("[-10 0]", "[-10 10]"), by_magnitude, "matlab", atol=0.02)
    for version in ("1.0", "6.0"):
        assert_reading(fis.edit("2.0", version), by_value, atol=0.01)


def test_maxima_of_both_signs_are_refused_for_matlab_only(text):
    fis = text("fis", MAMDANI_FIS).edit("centroid", "som").edit("[-10 0]", "[-10 10]").edit("-2 0]", "2 4]")
    (refusal,) = fis.refusals()
    assert "--source-dialect octave" in refusal.hint
    spec = fis.to("fz", source_dialect="octave")
    assert "both signs" in spec.refusals("fis")[0].message
    assert "DefuzzMethod='som'" in spec.to("fis", dialect="octave").text
    assert not fis.edit("[-10 10]", "[0 10]").to("fz").notes


@pytest.mark.parametrize(("kind", "dialect"), TARGETS)
def test_negative_maxima_survive_an_export(text, kind, dialect):
    spec = text("fis", MAMDANI_FIS).edit("centroid", "som").to("fz", source_dialect="octave")
    exported = spec.to(kind, dialect=dialect)
    assert ("'lom'\n" in exported.text) == (dialect == "matlab")
    np.testing.assert_allclose(exported.predict(LEVELS[:, None])[:, 0], LEFT_MAXIMA, atol=0.01)


def test_output_index_zero(text):
    fis = text("fis", SUGENO_FIS).edit("2, 2 1", "2, 2 0")
    assert_reading(fis, 40 * LOW, note="--source-dialect matlab or octave", output_index=1)
    assert_reading(fis, 4 * LOW + 12 * HIGH, "matlab")
    assert_reading(fis, [40] * 3, "fuzzylite", output_index=1)
    assert_reading(fis.edit("2, 2 0", "2, 0 0"), 4 * LOW, "matlab")
    assert_reading(fis.edit("wtaver", "wtsum"), 40 * LOW, output_index=1)
    assert fis.edit("wtaver", "wtsum").predict([[1]])[0, 1] == 0
    assert "has no term 2" in fis.edit("1, 1 1", "1, 1 0").edit("2, 2 0", "2, 2 2").refusals()[0].message


def test_a_rule_that_omits_an_output_is_not_exported_to_matlab(text):
    spec = text("fis", SUGENO_FIS).edit("2, 2 1", "2, 2 0").to("fz", source_dialect="octave")
    (refusal,) = spec.refusals("fis")
    assert "no conclusion on 'z'" in refusal.message and "--dialect octave" in refusal.hint
    assert_reading(spec.to("fis", dialect="octave"), [40] * 3, output_index=1)


def test_rules_that_an_import_splits_are_joined_for_matlab(text):
    spec = text("fis", SUGENO_FIS).edit("'constant',[40]", "'linear',[10 40]").to("fz")
    assert spec.text.count("rules tsk") == 2
    assert spec.to("fis").text.endswith("[Rules]\n% zero\n1, 1 1 (1) : 1\n% zero\n2, 2 1 (1) : 1\n")


@pytest.mark.parametrize("term_index", [1, 3])
def test_octave_aggregates_equal_sugeno_values(text, term_index):
    fis = text("fis", SUGENO_FIS + f"2, {term_index} 1 (0.5) : 1").edit("=2\n", "=3\n").edit("'sum'", "'max'")
    summed, maximized = LOW + HIGH / 2, np.maximum(LOW, HIGH / 2)
    assert_reading(fis, (4 * summed + 12 * HIGH) / (summed + HIGH), note="--source-dialect matlab or octave")
    assert_reading(fis, (4 * maximized + 12 * HIGH) / (maximized + HIGH), "octave")


def test_only_matlab_has_a_default(text):
    fis = text("fis", MAMDANI_FIS)
    assert fis.predict([[5]]) == -5 and np.isnan(fis.edit("2.0", "1.0").predict([[5]]))
    assert "Octave has no result" in fis.to("fis", dialect="octave").notes
    assert "--drop default" in fis.to("fz").edit("= -5", "= -1").refusals("fis", dialect="octave")[0].hint


def test_octave_reads_the_stated_number_of_rules(text):
    fis = text("fis", SUGENO_FIS).edit("NumRules=2", "NumRules=1")
    assert_reading(fis, 4 * LOW + 12 * HIGH, note="--source-dialect matlab or octave")
    assert_reading(fis, [4] * 3, "octave", note="the first 1 are used")


def test_a_negated_conclusion_has_a_note_only_if_fuzzylite_is_possible(text):
    fis = text("fis", MAMDANI_FIS).edit("2, 2", "2, -2")
    assert not fis.to("fz").notes
    assert "--source-dialect matlab or fuzzylite" in fis.edit("Version=2.0\n", "").to("fz").notes
    assert "if level is not high then y is weak" in fis.to("fz", source_dialect="fuzzylite").text
    assert "hedge on a constant" in text("fis", SUGENO_FIS).edit("2, 2", "2, -2").refusals()[0].message


def test_crossing_sigmoids(text):
    fis = text("fis", MAMDANI_FIS).edit("'trimf',[0 1 2]", "'dsigmf',[20 0.4 2 0.8]")
    assert "--source-dialect matlab" in fis.to("fz").notes
    spec = fis.to("fz", source_dialect="matlab")
    assert not spec.notes and not spec.to("fis").notes
    assert "cross" in fis.refusals(source_dialect="octave")[0].message
    assert "cross" in spec.refusals("fcl")[0].message


def test_a_term_that_the_tool_undersamples_has_a_note(text):
    fis = text("fis", MAMDANI_FIS).edit("[-6 -4 -2 0]", "[-2.1 -2 -2 -1.9]")
    assert "steps of 0.1" in fis.to("fz").notes
    assert not text("fz", fis.to("fz").text).to("fll").notes


@pytest.mark.parametrize("shape", ["'trimf',[{0} {0} {0}]", "'trapmf',[{0} {0} {0} {0}]", "'pimf',[{0} {0} {0} {0}]"])
def test_zero_width_terms_become_singletons(text, shape):
    fis = text("fis", MAMDANI_FIS).edit("'trapmf',[-10 -8 -6 -4]", shape.format(-9))
    assert "have no area" in fis.to("fz").notes
    fis = fis.edit("'trapmf',[-6 -4 -2 0]", shape.format(-2))
    assert "zero width" in fis.edit("2, 2", "2, -2").refusals()[0].message
    assert "singleton(-9)" in fis.to("fz").text
    assert_reading(fis, -9 * LOW - 2 * HIGH, note="singletons")
    assert_reading(fis.edit("centroid", "lom"), [-9, -9, -2], "matlab", note="singletons")


@pytest.mark.parametrize(("kind", "dialect"), TARGETS)
def test_zero_width_terms_are_exported_as_singletons(text, kind, dialect):
    spec = text("fis", MAMDANI_FIS).to("fz")
    spec = spec.edit("(-10, -8, -6, -4)", "(-9, -9, -9, -9)").edit("(-6, -4, -2, 0)", "(-2, -2, -2, -2)")
    assert_reading(spec.to(kind, dialect=dialect), -9 * LOW - 2 * HIGH)


def test_a_type_2_system_is_one_error(text):
    fis = text("fis", MAMDANI_FIS).edit("[-1 0 1]", "[-1 0 1],[1],[0 0.2]").edit("[0 1 2]", "[0 1 2],[1],[0.2 0]")
    for source in (fis, fis.edit("[Input1]", "TypeReductionMethod='karnikmendel'\n[Input1]")):
        (refusal,) = source.refusals()
        assert "type-2" in refusal.message


def test_hyphenated_names(text):
    source = FCL.replace("tank", "rain-tank").replace("main", "rules-2").replace("level", "level-1")
    fcl = text("fcl", source.replace("small", "very-small").replace("RULE 1", "RULE first-rule"))
    assert_reading(fcl, (2 * LOW + 3 * MIDDLE + 8 * HIGH) / (LOW + MIDDLE + HIGH))
    assert all(name in fcl.to("fz").text for name in ('model "rain-tank"', '"level-1"', '"very-small"', "# rules-2"))
    assert 'model "rain tank"' in text("fcl", FCL).edit("tank", "rain tank").to("fz").text


def test_the_hint_for_a_weight_above_one_suits_a_relative_weight(text):
    (refusal,) = (
        text("fcl", SETS_FCL).edit("IS small", "IS small WITH 2").edit("IS large", "IS large WITH 3").refusals()
    )
    assert "divide every rule's weight by 3" in refusal.hint and refusal.line == 21


def test_singleton_accumulation(text):
    shared, equal = text("fcl", FCL).edit("IS twin", "IS small"), text("fcl", FCL).edit(":= 3", ":= 2")
    assert_reading(shared, MAXIMIZED)
    assert_reading(shared.edit("  ACCU : MAX;\n", "").edit("COGS;", "COGS; ACCU : MAX;"), SUMMED)
    assert_reading(equal, SUMMED, note="--source-dialect iec or jfuzzylogic")
    assert_reading(equal, MAXIMIZED, "jfuzzylogic")
    assert_reading(equal.edit("(0, 0) (0.5, 1) (1, 0)", "TRIAN 0 0.5 1"), MAXIMIZED)


@pytest.mark.parametrize(("kind", "dialect"), TARGETS)
def test_equal_singletons_stay_separate_in_an_export(text, kind, dialect):
    # Rules 1 and 2 share a term, and rule 4 concludes another term with the same value.
    fcl = text("fcl", FCL).edit(":= 3", ":= 2").edit("IS twin", "IS small").edit("DEFAULT := 0", "DEFAULT := 5")
    spec = fcl.edit("END_RULEBLOCK", "RULE 4 : IF level IS high THEN y IS twin; END_RULEBLOCK")
    if kind == "fis":
        spec = spec.edit("RULE 2 : IF level IS middle THEN y IS small;", "")
    firing = (LOW if kind == "fis" else np.maximum(LOW, MIDDLE)) + HIGH
    exported = spec.to(kind, dialect=dialect, source_dialect="iec")
    assert_reading(exported, (2 * firing + 8 * HIGH) / (firing + HIGH))


def test_equal_singletons_stay_separate_in_an_import_by_term(text):
    fcl = text("fcl", FCL).edit(":= 3", ":= 2").edit("IS twin", "IS small")
    fcl = fcl.edit("END_RULEBLOCK", "RULE 4 : IF level IS high THEN y IS twin; END_RULEBLOCK")
    firing = np.maximum(LOW, MIDDLE) + HIGH
    assert_reading(fcl, (2 * firing + 8 * HIGH) / (firing + HIGH), "iec")
    (refusal,) = fcl.edit("IS small;", "IS small WITH 0.5;").refusals(source_dialect="iec")
    assert "'small' and 'twin' of 'y' have equal values" in refusal.message


@pytest.mark.parametrize(("kind", "dialect"), TARGETS)
def test_equal_singletons_of_a_mamdani_block_are_one_point_in_an_export(text, kind, dialect):
    spec = text(
        "fz",
        """fuzzydsl 1
        input a in [0, 1] { high = triangle(0, 1, 2) }
        input b in [0, 1] { high = triangle(0, 1, 2) }
        output y in [0, 10] (default = 5) {
          small = singleton(2)
          twin = singleton(2)
          large = singleton(8)
        }
        rules mamdani {
          if a is high then y is small
          if b is high then y is twin
          if a is not high then y is large
        }""",
    )
    expected = (2 * 0.6 + 8 * 0.7) / (0.6 + 0.7)
    for source in (spec, spec.to(kind, dialect=dialect)):
        assert source.predict([[0.3, 0.6]]).item() == pytest.approx(expected)


def test_jfuzzylogic_keeps_its_previous_output_without_a_default(text):
    fcl = text("fcl", FCL).edit("DEFAULT := 0;", "")
    assert "previous value" in fcl.to("fz").notes and not fcl.to("fz", source_dialect="iec").notes
    assert "previous value" in fcl.to("fcl", source_dialect="iec").notes


def test_jfuzzylogic_has_no_maxima_of_singletons(text):
    assert "over singletons" in text("fcl", FCL).edit("COGS", "MM").refusals("fcl")[0].message


@pytest.mark.parametrize(
    ("operators", "condition", "standard", "jfuzzylogic"),
    [
        (
            "AND : MIN;",
            "{} OR {} AND {}",
            np.maximum(LOW, np.minimum(MIDDLE, HIGH)),
            np.minimum(np.maximum(LOW, MIDDLE), HIGH),
        ),
        ("AND : PROD; OR : MAX;", "{} AND {}", LOW * MIDDLE, np.minimum(LOW, MIDDLE)),
        ("OR : MAX; AND : PROD;", "{} OR {}", np.maximum(LOW, MIDDLE), LOW + MIDDLE - LOW * MIDDLE),
    ],
)
def test_connectives(text, operators, condition, standard, jfuzzylogic):
    fcl = text("fcl", FCL).edit("AND : MIN;", operators)
    assert not fcl.to("fz").notes
    fcl = fcl.edit("level IS low", condition.format("level IS low", "level IS middle", "level IS high"))
    expected = [(2 * firing + 3 * MIDDLE + 8 * HIGH) / (firing + MIDDLE + HIGH) for firing in (standard, jfuzzylogic)]
    assert_reading(fcl, expected[0], note="--source-dialect iec or jfuzzylogic")
    assert_reading(fcl, expected[1], "jfuzzylogic")


def test_left_to_right_grouping_respects_the_nesting_limit(text):
    fcl = text("fcl", FCL).edit("level IS low", "level IS low" + " OR level IS low AND level IS high" * 2000)
    assert "nested too deeply" in fcl.refusals(source_dialect="jfuzzylogic")[0].message


@pytest.mark.parametrize(
    ("accumulation", "dialect", "aggregate", "note"),
    [
        ("", None, lambda sets: sets.max(0), "--source-dialect jfuzzylogic"),
        ("", "jfuzzylogic", lambda sets: sets.sum(0), None),
        ("ACCU : NSUM;", None, lambda sets: sets.sum(0).clip(max=1), "--source-dialect jfuzzylogic or iec"),
        ("ACCU : NSUM;", "iec", lambda sets: sets.sum(0) / sets.sum(0).max(1, keepdims=True).clip(1), None),
    ],
)
def test_set_accumulation(text, accumulation, dialect, aggregate, note):
    expected = compute_centroid(aggregate, (LOW, MIDDLE, HIGH), ([0, 2, 4], [1, 3, 5], [2, 4, 10]), 10, 10000)
    assert_reading(text("fcl", SETS_FCL).edit("ACCU : MAX;", accumulation), expected, dialect, note, atol=0.01)


def test_an_omitted_resolution(text):
    firings, triangles = (np.maximum(LOW, MIDDLE), HIGH), ([19.2, 20, 20.8], [69.7, 70.5, 71.3])
    coarse, fine = (compute_centroid(lambda sets: sets.max(0), firings, triangles, 100, n) for n in (100, 1000))
    exported = text("fll", SETS_FLL)
    assert_reading(exported, fine)
    assert_reading(exported, coarse, "fuzzylite")
    assert_reading(exported.edit("  lock-range: false\n", ""), coarse, note="--source-dialect fuzzylite or pyfuzzylite")


def test_weighted_aggregation(text):
    fll = text("fll", FLL)
    assert_reading(fll, MAXIMIZED)
    assert_reading(fll.edit("Average", "Average Automatic"), SUMMED)
    assert_reading(fll.edit("Maximum", "none"), SUMMED)
    ambiguous = fll.edit("Average", "Average TakagiSugeno")
    assert_reading(ambiguous, SUMMED, note="--source-dialect fuzzylite or pyfuzzylite")
    assert_reading(ambiguous, MAXIMIZED, "pyfuzzylite")
    assert not ambiguous.edit("  rule: if level is middle then y is small\n", "").to("fz").notes


def test_weighted_aggregation_of_formulas_and_sums(text):
    fll = text("fll", FLL).edit("Constant 2", "Linear 3 2").edit("WeightedAverage", "WeightedSum")
    assert_reading(fll, np.maximum(LOW, MIDDLE) * (3 * LEVELS + 2) + 8 * HIGH)
    assert "aggregation: none" in fll.edit("is small", "is small with 0.5").refusals()[0].hint


def test_tied_peaks_have_a_note_only_if_fuzzylite_6_is_possible(text):
    fll = text("fll", SETS_FLL).edit("Centroid", "MeanOfMaximum")
    assert not fll.to("fz").notes
    assert "--source-dialect pyfuzzylite" in fll.edit("OfMaximum", "OfMaximum 500").to("fz").notes


def test_a_signature_does_not_outlive_its_file(text):
    signed = text("fis", "#Code automatically generated with fuzzylite 6.0.\n" + MAMDANI_FIS.replace("Version=2.0", ""))
    signed = signed.edit("centroid", "som")
    assert_reading(signed, LEFT_MAXIMA, atol=0.01)
    exported = signed.to("fll").to("fz").to("fis")
    assert exported.text.count("In the dialect of") == 1
    assert_reading(exported, LEFT_MAXIMA, atol=0.01)


def test_the_option_and_the_parameter(tmp_path):
    source, target = tmp_path / "tank.fll", tmp_path / "tank.fz"
    source.write_text(FLL, encoding="utf-8")
    command = ["convert", str(source), str(target)]
    for option, message in (("--dialect", "--source-dialect"), ("--source-dialect", "pyfuzzylite")):
        result = CliRunner().invoke(main, [*command, option, "matlab"])
        assert result.exit_code == 2 and message in result.stderr
    assert CliRunner().invoke(main, [*command, "--source-dialect", "fuzzylite"]).exit_code == 0
    np.testing.assert_allclose(np.ravel(fuzzydsl.load(target).predict(LEVELS[:, None])), SUMMED)
    fuzzydsl.convert(source, tmp_path / "other.fz", source_dialect="fuzzylite")
    assert (tmp_path / "other.fz").read_bytes() == target.read_bytes()
