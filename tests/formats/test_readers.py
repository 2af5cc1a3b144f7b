import numpy as np
import pytest

from fuzzydsl import limits


def gauss(x, centre, width):
    return np.exp(-((x - centre) ** 2) / (2 * width**2))


def logistic(x, centre, slope):
    return 1 / (1 + np.exp(-slope * (x - centre)))


def bell(x, centre, width, power):
    return 1 / (1 + abs((x - centre) / width) ** (2 * power))


def rise(x, a, b):
    t = np.interp(x, [a, b], [0, 1])
    return np.where(t < 0.5, 2 * t**2, 1 - 2 * (1 - t) ** 2)


def middles(high, count):
    return (np.arange(count) + 0.5) * high / count


def test_fis_sample_means_what_matlab_documents(samples):
    y = middles(8, 8000)
    slow, fast = np.interp(y, [0, 1, 4], [0, 1, 0]), bell(y, 7, 1.5, 2)
    rows, expected = [(12, 30), (22, 50), (35, 10)], []
    for heat, wet in rows:
        cool, warm, dry = np.interp(heat, [18, 26.5], [1, 0]), gauss(heat, 32, 4), 1 - rise(wet, 20, 60)
        cuts = [cool * dry, 0.8 * max(warm, logistic(wet, 55, 0.2)), 0.5 * (1 - cool), 0.25 * warm * dry]
        joined = np.minimum(np.c_[cuts], [slow, fast, fast, 1 - slow]).max(0)
        expected.append(joined @ y / joined.sum())
    np.testing.assert_allclose(samples["fis"].predict(rows)[:, 0], expected, atol=8e-3)


def test_fcl_sample_means_what_iec_documents(samples):
    y = middles(100, 10000)
    sets = np.array([np.interp(y, *p) for p in (([0, 40], [1, 0]), ([20, 50, 80], [0, 1, 0]), ([60, 90], [0, 1]))])
    for level, inflow in [(1.5, 2), (2.5, 5), (1.2, 9)]:
        low, high, strong = (
            np.interp(level, [0.5, 2], [1, 0]),
            np.interp(level, [2, 3.5], [0, 1]),
            logistic(inflow, 6, 0.9),
        )
        second = min(np.interp(level, [1, 2, 3], [0, 1, 0]), 1 - max(strong, high))
        third = 0.9 * max(high, min(1 - low, strong))
        joined = (np.c_[[low, second, third]] * sets).max(0)
        opening, alarm = samples["fcl"].predict([(level, inflow)])[0]
        assert opening == pytest.approx(joined @ y / joined.sum(), abs=0.1)
        assert alarm == pytest.approx(third / (third + max(low, second)), abs=1e-12)


def test_fll_sample_means_what_fuzzylite_documents(samples):
    y = middles(1, 200)
    quiet = np.interp(y, [0, 0.3, 0.6], [1, 0.6, 0])
    loud = (1 + np.cos(2 * np.pi * (y - 0.75) / 0.5)) / 2 * (y > 0.5)
    for given, closing in [(10, 5), (25, -1), (-4, 7)]:
        gap = max(given, 0)
        first = 1 - (1 - bell(gap, 50, 20, 2)) * (1 - gauss(closing, -2, 4) ** 2)
        second = 0.8 * np.interp(gap, [5, 30], [1, 0]) * rise(closing, -4, 8)
        joined = 1 - (1 - np.minimum(first, quiet)) * (1 - np.minimum(second**2, loud))
        force = (0.5 * (first + 0.1) + second * (6 - 0.1 * gap + 0.4 * closing)) / (first + second + 0.1)
        np.testing.assert_allclose(samples["fll"].predict([(given, closing)])[0], [force, joined @ y / joined.sum()])


def test_names_and_comments_come_along(samples):
    fis, fcl, fll = (samples[kind].to("fz").text for kind in ("fis", "fcl", "fll"))
    assert 'input "humidity (%)" in [0, 100]' in fis
    assert "  # Above half, the air feels heavy.\n  damp = " in fis
    assert fcl.startswith("# A valve that holds\n# the level in a tank.\n")
    assert "# near the brim" in fcl and "  # Never drain an empty tank.\n  r1: if" in fcl and "flood: if" in fcl
    assert "# in metres\ninput gap" in fll and "firm: if gap is near" in fll and "always force is coast" in fll


# Each gives the degree of one term as its output.
PROBES = {
    "fis": """[System]\nType='sugeno'\nAndMethod='prod'\nOrMethod='max'\nAggMethod='max'\nDefuzzMethod='wtsum'
[Input1]\nName='x'\nRange=[0 9]\nMF1='t':SHAPE\n[Output1]\nName='y'\nRange=[-1 1]\nMF1='one':'constant',[1]
[Rules]\n1, 1 (1) : 1""",
    "fll": """InputVariable: x\nterm: t SHAPE\nOutputVariable: y\ndefuzzifier: WeightedSum\ndefault: 0
term: one Constant 1\nRuleBlock:\nrule: if x is t then y is one""",
    "fcl": """FUNCTION_BLOCK VAR_INPUT x : REAL; END_VAR VAR_OUTPUT y : REAL; END_VAR
FUZZIFY x TERM t := SHAPE; END_FUZZIFY DEFUZZIFY y TERM one := 1; TERM zero := 0; METHOD : COGS; END_DEFUZZIFY
RULEBLOCK r ACCU : SUM; RULE 1 : IF x IS t THEN y IS one; RULE 2 : IF x IS NOT t THEN y IS zero; END_RULEBLOCK
END_FUNCTION_BLOCK""",
}
X = np.linspace(-1, 9, 21)
COSINE = (1 + np.cos(np.pi * (X - 4) / 3)) / 2 * (abs(X - 4) < 3)
SHAPES = [
    ({"fis": "'gaussmf',[-2 4]", "fll": "Gaussian 4 2", "fcl": "GAUSS 4 2"}, gauss(X, 4, 2)),
    (
        {"fis": "'gauss2mf',[1 3 2 5]", "fll": "GaussianProduct 3 1 5 2", "fcl": "gauss2 3 1 5 2"},
        gauss(X.clip(max=3), 3, 1) * gauss(X.clip(5), 5, 2),
    ),
    ({"fis": "'gbellmf',[2 3 5]", "fll": "Bell 5 2 3", "fcl": "GBELL 2 3 5"}, bell(X, 5, 2, 3)),
    (
        {"fis": "'dsigmf',[3 2 1 6]", "fll": "SigmoidDifference 2 3 1 6", "fcl": "DSIGM 3 2 1 6"},
        abs(logistic(X, 2, 3) - logistic(X, 6, 1)),
    ),
    ({"fis": "'psigmf',[3 2 -1 6]", "fll": "SigmoidProduct 2 3 -1 6"}, logistic(X, 2, 3) * logistic(X, 6, -1)),
    ({"fis": "'pimf',[0 2 5 8]", "fll": "PiShape 0 2 5 8"}, rise(X, 0, 2) * (1 - rise(X, 5, 8))),
    ({"fis": "'cosinemf',[4 6]", "fll": "Cosine 4 6", "fcl": "COSINE 3 4"}, COSINE),
    ({"fis": "'linzmf',[2 6]", "fll": "Trapezoid -inf -inf 2 6", "fcl": "Ramp 6 2"}, np.interp(X, [2, 6], [1, 0])),
    ({"fis": "'trapmf',[2 6 Inf Inf]", "fll": "Triangle 2 6 inf"}, np.interp(X, [2, 6], [0, 1])),
    ({"fis": "'trapmf',[0 6 2 8]"}, np.minimum(X / 6, (8 - X) / 6).clip(0)),
    ({"fis": "'trimf',[1 2 4 0]", "fcl": "(1 0), (2 1), (4 0)"}, np.interp(X, [1, 2, 4], [0, 1, 0])),
    ({"fis": "'smf',[5 2.5]", "fll": "Binary 3.75 inf"}, X > 3.75),
    ({"fll": "Triangle 1 2 4 0.5"}, np.interp(X, [1, 2, 4], [0, 0.5, 0])),
    ({"fll": "Rectangle 2 5", "fcl": "(2, 0) (2, 1) (5, 1) (5, 0)"}, (X >= 2) & (X <= 5)),
    ({"fll": "Constant 0.3", "fcl": "(5, 0.3)"}, X * 0 + 0.3),
    ({"fcl": "SINGLETONS (1, 0.5) (3, 1)"}, (X == 1) * 0.5 + (X == 3)),
]


@pytest.mark.parametrize(("kind", "shape", "degrees"), [(*pair, y) for forms, y in SHAPES for pair in forms.items()])
def test_shapes_take_their_numbers_in_the_formats_order(text, kind, shape, degrees):
    probe = text(kind, PROBES[kind]).edit("SHAPE", shape)
    # A FIS with one of fuzzylite's shapes has fuzzylite's default, which is NaN.
    expected = np.where(degrees > 0, degrees, np.nan) if "cosinemf" in shape else degrees
    np.testing.assert_allclose(probe.predict(X[:, None])[:, 0], expected, atol=1e-12)


def test_each_format_keeps_its_meaning_where_no_rule_fires(text, samples):
    fis = text("fis", PROBES["fis"]).edit("SHAPE", "'trimf',[0 1 2]").edit("[-1 1]", "[0.1 0.2]")
    assert "(default = 0.15)" in fis.to("fz").text and fis.predict([[5]]) == 0.15
    assert np.isnan(text("fll", PROBES["fll"]).edit("SHAPE", "Ramp 0 1").edit("default: 0", "").predict([[-1]]))
    remembering = samples["fcl"].edit("DEFAULT := 0;", "DEFAULT := NC;")
    assert "dropped: 'NC'" in remembering.to("fz", drop=["default"]).notes


@pytest.mark.parametrize(
    ("kind", "old", "new", "expected", "note"),
    [
        ("fcl", "AND : MIN", "and : prod", "and = product, or = probabilistic_sum", ""),
        ("fcl", "AND : MIN", "OR : BSUM", "and = bounded_difference, or = bounded_sum", ""),
        ("fcl", "ACCU : MAX;", "", "aggregate = sum", ""),
        ("fcl", "ACCU : MAX", "ACCU : SUM", "rules tsk(order = 0", ""),
        ("fcl", "ACCU : MAX;", "", "rules tsk(order = 0", ""),
        (
            "fcl",
            "(level IS NOT low AND inflow IS strong)",
            "LEVEL IS Low AND inflow IS weak",
            "or level is low) and inflow is weak",
            "",
        ),
        ("fcl", "IS shut,", "IS shut WITH 0.5,", "is shut with 0.5\n  r1_2: if level is low then alarm is off\n", ""),
        ("fcl", "on := 1", "on := FUNCTION 2*(level-1)+inflow/4-3", "alarm = -5 + 2 * level + 0.25 * inflow", ""),
        ("fis", "NumRules=4", "NumRules=9", "# Note: NumRules is 9", "in:8: note"),
        ("fis", "'warm'", "'cool'", "cool_2 = gaussian", "to tell it apart"),
        ("fis", "1 1, 1 (1)", "1.2 -1.05, 1 (1)", 'is very cool and "humidity (%)" is not somewhat dry', ""),
        ("fis", "1 1, 1 (1)", "0 0, 1 (1)", "always speed is slow", ""),
        ("fis", "1 1, 1 (1)", "1 1, 0 (1)", "# No effect: 1 1, 0", "left out"),
        ("fis", "[0 1 4]", "[0, 1, 4]  % slowly", "triangle(0, 1, 4)  # slowly", ""),
        ("fll", "  implication: Minimum\n  activation: General", "activation: AlgebraicProduct", "imply = product", ""),
        ("fll", "term: loud", "term: quiet Ramp 0 1\nterm: loud", "quiet = points([0, 1], [0.3", "the first is used"),
        (
            "fll",
            "firm and warning is very",
            "very firm and warning is",
            "quickly) then warning is loud with 0.64",
            "",
        ),
    ],
)
def test_choices(samples, kind, old, new, expected, note):
    source = samples[kind].edit(old, new)
    if "FUNCTION 2" in new:
        source = source.edit("ACCU : MAX", "ACCU : SUM")
    spec = source.to("fz")
    assert expected in spec.text and note in spec.notes


@pytest.mark.parametrize(
    ("kind", "old", "new", "message"),
    [
        ("fis", "'mamdani'", "'tsukamoto'", "'tsukamoto' is not supported"),
        ("fis", "'prod'", "'my_and'", "'my_and' is not supported"),
        ("fis", "'zmf'", "'custmf1'", "'custmf1' is not supported"),
        ("fis", "Version=2.0", "TypeReductionMethod='ekm'", "type-2"),
        ("fis", "[4 32]", "[0 32]", "width"),
        ("fis", "[4 32]", "[4,5 32]", "too many numbers"),
        ("fis", "[0 1 4]", "[0 5 4]", "must not decrease"),
        ("fis", "[0 1 4]", "[0 NaN 4]", "finite"),
        ("fis", "MF2='warm'", "MF3='warm'", "expected MF2"),
        ("fis", "2 2, 2 (0.8)", "2 3, 2 (0.8)", "has no term 3"),
        ("fis", "2 2, 2 (0.8)", "2, 2 (0.8)", "needs 3 indices"),
        ("fis", "2 2, 2 (0.8)", "2.3 2, 2 (0.8)", "a power of 3"),
        ("fis", "(0.8)", "(1.8)", "weight"),
        ("fcl", "IF level IS low", "IF level IS lo", "has no term 'lo'"),
        ("fcl", "IF level IS low", "IF alarm IS off", "is read in a condition"),
        ("fcl", "IF level IS low", "IF " + "(" * 5000, "nested too deeply"),
        ("fcl", "IF level IS low", "IF " + "NOT " * 5000, "nested too deeply"),
        ("fcl", "DEFAULT := 0;", "DEFAULT := NC;", "'NC' is not supported"),
        ("fcl", "TRIAN 1 2 3", "TRIAN 1 2 inflow", "moves with 'inflow'"),
        ("fcl", "on := 1", "on := FUNCTION level * inflow", "not linear"),
        ("fcl", "on := 1", "on := FUNCTION 1 / 0", "no finite value"),
        ("fcl", "FUZZIFY inflow", "FUZZIFY inflo", "not declared"),
        ("fcl", "END_FUNCTION_BLOCK", "END_FUNCTION_BLOCK FUNCTION_BLOCK two", "several FUNCTION_BLOCKs"),
        ("fcl", "END_FUNCTION_BLOCK", "(* END_FUNCTION_BLOCK", "never closed"),
        ("fll", "lock-previous: false", "lock-previous: true", "'lock-previous' is not supported"),
        ("fll", "General", "Highest 2", "'Highest 2' is not supported"),
        ("fll", "Constant 0.500", "Function sin(gap)", "not linear"),
        ("fll", "Gaussian -2.000 4.000", "Gaussian -2 4 0.5", "height of 0.5"),
        ("fll", "Linear -0.100 0.400 6.000", "Linear 1", "takes 3"),
        ("fll", "Centroid 200", "Centroid 2000000", "resolution"),
        ("fll", "very loud with", "not loud with", "with a weight"),
        ("fll", "enabled: true", "enabled: false", "'enabled: false' is not supported"),
        ("fll", "Ramp 30.000", "Ramp 30,000", "expected a number"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals_name_the_construct_and_its_line(samples, kind, old, new, message):
    first = samples[kind].edit(old, new).refusals()[0]
    assert message in first.message
    assert first.line == samples[kind].text.partition(old)[0].count("\n") + 1


def test_tsukamoto_is_refused(samples):
    assert "Tsukamoto" in samples["fll"].edit("Constant 0.500", "Ramp 0 1").refusals()[0].message


def test_all_faults_come_at_once_up_to_the_limit(samples):
    faulty = samples["fcl"].edit("GAUSS", "GAUS").edit("METHOD : COG", "METHOD COG").edit("IF level", "level")
    assert len(faulty.refusals()) == 3
    assert len(samples["fll"].edit("Engine", "?\n" * 10_000).refusals()) == limits.ERRORS


@pytest.mark.parametrize("kind", ["fis", "fcl", "fll"])
@pytest.mark.parametrize("limit", ["RULES", "TERMS_PER_INPUT"])
def test_limits(samples, monkeypatch, kind, limit):
    monkeypatch.setattr(limits, limit, 1)
    assert "at most 1 " in samples[kind].refusals()[0].message


@pytest.mark.parametrize("kind", ["fis", "fcl", "fll"])
def test_a_file_that_is_cut_short_never_crashes(text, samples, kind):
    for end in range(0, len(samples[kind].text) // 2, 7):
        assert text(kind, samples[kind].text[:end]).refusals()


@pytest.mark.parametrize("kind", ["fis", "fcl", "fll"])
def test_an_empty_file_is_one_error(text, kind):
    (refusal,) = text(kind, "").refusals()
    assert "spec" not in refusal.message


def test_a_long_run_of_spaces_in_a_header_is_no_trouble(samples):
    """The pattern for headers once took quadratic time here: hours at this length."""
    assert samples["fis"].edit("[Input2]", "[Input" + " " * 2_000_000 + "x").refusals()[0].line == 22
