"""`diff` pairs rules by what they say, and retraining keeps the names of those that survive."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fuzzydsl
from fuzzydsl.review.diff.report import change_lines
from fuzzydsl.review.rule_names import choose_rule_names
from tests.review.test_diff import changes

LABELS = "p, q, r, s, t"


def create_spec(*rules, terms="", labels=LABELS, seed=0):
    """The rules are named by their order, and `seed` makes the record that of another training run."""
    lines = [f"r{number}: {rule}" for number, rule in enumerate(rules, 1)]
    inputs = [f"input a in [0, 100] {{\n{terms}\n}}", "input b in [0, 100]", "input d in [0, 100]"]
    inputs.append(f"input c in {{{labels}}}")
    return "\n".join(["fuzzydsl 1", *inputs, "output y", "rules vote {", *lines, "}", f"trained(seed = {seed})"])


def get_pairs(old, new):
    """The old name of each changed rule by its new name, or None for a rule that was added."""
    return {
        change.name: None if change.action == "added" else dict(d[:2] for d in change.details).get("name", change.name)
        for change in changes(old, new)
        if change.kind == "rule" and change.action != "removed"
    }


def test_rules_that_swap_ranks_are_paired_by_condition():
    rule = "if {} is sigmoid({}, 0.2) then y = {}".format
    old = create_spec(rule("a", 50, 10.03), rule("b", 50, 8.06))
    new = create_spec(rule("b", 51, 9.93), rule("a", 49, 7.93), seed=1)
    assert list(change_lines(changes(old, new)))[4:8] == [
        "~ rule r2 changed: if a is sigmoid(49, 0.2) then y = 7.93",
        "    name: r1 -> r2",
        "    if a is: sigmoid(50, 0.2) -> sigmoid(49, 0.2)",
        "    y, constant: 10.03 -> 7.93",
    ]


@pytest.mark.parametrize(
    ("before", "after", "is_same_rule"),
    [
        ("a is sigmoid(40, 0.3)", "a is s_shape(70, 95)", True),
        ("a is not sigmoid(40, 0.3)", "a is z_shape(30, 52)", True),
        ("a is triangle(0, 0, 60)", "a is very z_shape(10, 40)", True),
        ("a is gaussian(50, 10)", "a is pi_shape(35, 45, 60, 70)", True),
        ("a is s_shape(30, 50) and a is z_shape(60, 70)", "a is pi_shape(35, 45, 60, 70)", True),
        ("a is s_shape(1, 9) and b is z_shape(5, 9)", "b is z_shape(6, 8) and a is s_shape(2, 9)", True),
        ("a is s_shape(1, 9) and b is missing", "b is missing and c is p and a is s_shape(2, 9)", True),
        ("c is {p, q}", "c is {q, p, t}", True),
        ("c is p", "c is {p, s}", True),
        ("c is not {p, q}", "c is {r, s, t}", True),
        ("a is s_shape(10, 30)", "a is z_shape(70, 90)", False),
        ("a is s_shape(10, 30)", "b is s_shape(10, 30)", False),
        ("a is gaussian(30, 5)", "a is gaussian(60, 5)", False),
        ("a is gaussian(30, 5)", "a is not gaussian(30, 5)", False),
        ("a is s_shape(1, 9) and b is z_shape(5, 9)", "a is s_shape(1, 9) and b is s_shape(5, 9)", False),
        ("a is s_shape(1, 9) and b is z_shape(5, 9)", "a is s_shape(1, 9) or b is z_shape(5, 9)", False),
        ("a is missing", "a is not missing", False),
        ("a is missing", "a is z_shape(1, 2)", False),
        ("c is {p, q}", "c is {r, s}", False),
    ],
)
def test_what_counts_as_the_same_condition(before, after, is_same_rule):
    other = "if d is s_shape(1, 2) then y = 1"
    old = create_spec(f"if {before} then y = 5", other)
    new = create_spec(other, f"if {after} then y = 6", labels="t, new, s, r, q, p", seed=1)
    assert get_pairs(old, new) == {"r1": "r2", "r2": "r1" if is_same_rule else None}


def test_a_term_name_that_moves_to_another_threshold_does_not_mislead():
    old = create_spec("if a is high then y = 5", terms="high = sigmoid(70, 0.3)")
    terms = "high = s_shape(40, 50)\nvery_high = s_shape(65, 77)"
    new = create_spec("if a is high then y = 2", "if a is very_high then y = 4", terms=terms, seed=1)
    assert get_pairs(old, new) == {"r1": None, "r2": "r1"}


def test_linear_rules_are_paired_by_their_inputs():
    old = create_spec("always y = 2 * a", "always y = 3 * (b - 5)", "otherwise y = 1", "always y = 2 * (c is missing)")
    new = create_spec("otherwise y = 2", "always y = -1 * a", "always y = 4 * b", "always y = 1 * d", seed=1)
    assert get_pairs(old, new) == {"r1": "r3", "r2": "r1", "r3": "r2", "r4": None}


def test_an_equal_name_alone_pairs_only_an_edit():
    old, unrelated = create_spec("if a is s_shape(1, 9) then y = 5"), "if c is p then y = 6"
    assert get_pairs(old, create_spec(unrelated)) == {"r1": "r1"}
    assert get_pairs(old, create_spec(unrelated, seed=1)) == {"r1": None}
    assert get_pairs(old, create_spec("if c is p then y = 5", seed=1)) == {"r1": "r1"}


@pytest.mark.parametrize(("rule_count", "input_count"), [(6, 3), (5, 400), (700, 6)])
def test_cluster_rules_are_paired_by_nearness(rule_count, input_count):
    rng = np.random.default_rng(0)
    centres, order = rng.normal(size=(rule_count, input_count)), rng.permutation(rule_count)

    def create_clusters(centres):
        group = f"group g = inputs [{', '.join(f'x{index}' for index in range(input_count))}] (min = -4, max = 4)"
        rules = (f"r{n}: if g is gaussian({centre}, 1) then y = {n}" for n, centre in enumerate(centres.tolist()))
        return "\n".join(["fuzzydsl 1", group, "output y", "rules tsk {", *rules, "}"])

    moved = centres[order] + rng.normal(0, 0.03, centres.shape)
    expected = {f"r{new}": f"r{old}" for new, old in enumerate(order)}
    assert get_pairs(create_clusters(centres), create_clusters(moved)) == expected


def test_a_large_set_shows_the_members_that_changed():
    labels = [f"z{index}" for index in range(1200)]

    def create_zip_spec(members, declared):
        return create_spec(f"if c is {{{', '.join(members)}}} then y = 1", labels=", ".join(declared))

    old = create_zip_spec(labels[:600], labels[:-1])
    assert list(change_lines(changes(old, create_zip_spec(labels[1:602], labels))))[:2] == [
        "~ input c changed: categories: 1,199 labels -> 1,200 labels; gains z1199",
        "~ rule r1 changed: if c is: 600 labels -> 601 labels; loses z0; gains z600, z601",
    ]
    assert [change.kind for change in changes(old, create_zip_spec(labels[:600], labels))] == ["input"]


# `wang_mendel` makes a rule for each category that the rows hold, so the data decides their ranks.
RECIPE = """fuzzydsl 1
input size in [0, 10] {
  small = triangle(0, 0, 5)
  medium = triangle(0, 5, 10)
  large = triangle(5, 10, 10)
}
output y
rules tsk(order = 0) from wang_mendel
phase learn {
  least_squares()
  round(digits = 3)
}
"""


def create_table(*sizes):
    return pd.DataFrame({"size": np.repeat(sizes, 4) * 1.0, "y": np.repeat(sizes, 4) * 2.5 + 0.25})


def get_names(model):
    return {rule["text"].split()[3]: rule["rule"] for rule in model.show()["rules"]}


@pytest.fixture
def retrain(run):
    def retrain(*sizes, options=(), recipe=RECIPE):
        files = {"recipe.fz": recipe, "d.csv": create_table(*sizes).to_csv(index=False)}
        result = run("train", "recipe.fz", "d.csv", "-o", "m.fz", "--no-held-out", *options, files=files)
        assert result.exit_code == 0, result.output
        return get_names(fuzzydsl.load("m.fz"))

    return retrain


def test_retraining_keeps_the_names_of_surviving_rules(retrain, run):
    assert retrain(0, 5) == {"small": "r1", "medium": "r2"}
    Path("first.fz").write_text(Path("m.fz").read_text())
    assert retrain(5, 10) == {"medium": "r2", "large": "r3"}
    content = Path("m.fz").read_bytes()
    retrain(5, 10)
    assert Path("m.fz").read_bytes() == content
    found = json.loads(run("diff", "first.fz", "m.fz", "--json").stdout)["changes"]
    assert {(c["name"], c["action"]) for c in found if c["kind"] == "rule" and c["name"] != "r2"} == {
        ("r1", "removed"),
        ("r3", "added"),
    }
    assert retrain(0, 10) == {"small": "r4", "large": "r3"}
    assert retrain(0, 10, options=["--previous", "first.fz"]) == {"small": "r1", "large": "r3"}
    assert retrain(5, 10, options=["--no-previous"]) == {"medium": "r1", "large": "r2"}
    trained = fuzzydsl.train(RECIPE, create_table(5, 10), previous="first.fz")
    assert get_names(trained) == {"medium": "r2", "large": "r3"} and "edited" not in trained.trained


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\xff\x00\x81",
        b"fuzzydsl 2\n",
        RECIPE.encode(),
        create_spec("always y = 1").replace("y =", "z =").replace("output y", "output z").encode(),
    ],
)
def test_an_unrelated_output_file_is_ignored(retrain, content):
    Path("m.fz").write_bytes(content)
    assert retrain(0, 5) == {"small": "r1", "medium": "r2"}


def test_an_explicit_previous_model_must_be_usable(retrain, run):
    retrain(0, 5)
    for options, status, message in (
        (["--previous", "absent.fz"], 1, "no file absent.fz"),
        (["--previous", "recipe.fz"], 1, "is a recipe"),
        (["--previous", "m.fz", "--no-previous"], 2, "not both"),
    ):
        result = run("train", "recipe.fz", "d.csv", "-o", "n.fz", *options)
        assert result.exit_code == status and message in result.stderr and not Path("n.fz").exists()


def test_a_written_name_is_neither_changed_nor_inherited(retrain):
    retrain(0, 5)
    recipe = RECIPE.replace("wang_mendel", "wang_mendel {\n r2: if size is gaussian(9,1) then y = 3\n}")
    assert retrain(0, 5, recipe=recipe) == {"gaussian(9,": "r2", "small": "r1", "medium": "r3"}


def test_fires_most_refers_to_the_kept_name(retrain):
    retrain(0, 5)
    retrain(5, 10)
    recipe = f"{RECIPE}expect size = 10 gives r3 fires most\nexpect size = 5 gives r2 fires most\n"
    assert retrain(5, 10, recipe=recipe) == {"medium": "r2", "large": "r3"}
    # No rule inherits r1, so it is the first generated rule, as without a previous model.
    assert retrain(0, 10, recipe=f"{RECIPE}expect size = 0 gives r1 fires most\n") == {"small": "r1", "large": "r3"}


def test_a_learned_rule_does_not_inherit_the_name_of_a_fixed_one():
    trained = fuzzydsl.train(RECIPE, create_table(0, 5))
    previous = fuzzydsl.loads(trained.to_text().replace("r1:", "fixed policy:").replace("r2:", "typical:"))
    assert choose_rule_names(previous.model, trained.model) == {"r1": "r1", "r2": "typical"}


def test_the_history_follows_the_renamed_rules():
    recipe = RECIPE.replace("least_squares()", "fit(epochs = 1, gate = rules)")
    previous = fuzzydsl.train(recipe, create_table(0, 5))
    trained = fuzzydsl.train(recipe, create_table(5, 10), previous=previous)
    assert list(trained.history.fits[0].rule_gates) == ["r2", "r3"]


def test_both_sides_of_a_merge_may_add_a_linear_rule(run):
    base = create_spec("otherwise y = 1")
    ours, theirs = (base.replace("y = 1", f"y = 1\nalways y = 2 * {name}") for name in "ab")
    result = run("merge", "base.fz", "a.fz", "b.fz", files={"base.fz": base, "a.fz": ours, "b.fz": theirs})
    assert fuzzydsl.loads(result.stdout).predict({"a": 1, "b": 10, "d": 0, "c": "p"}) == [23]
