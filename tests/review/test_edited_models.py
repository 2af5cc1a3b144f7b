"""The record's `model_hash`, and what each command says of a model that no longer matches it."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch

import fuzzydsl
from fuzzydsl.model.model_hash import compute_model_hash
from fuzzydsl.model.printing import to_text
from tests.laws.specs import ExtendedSpec, RandomSpec
from tests.review.test_diff import LINEAR, edit

RECIPE = """fuzzydsl 1
inputs * from grid(2)
output *
rules tsk(order = 0) from coco
phase learn {
  least_squares()
  round(digits = 3)
}
"""
DATA = "x,y\n" + "".join(f"{index}.5,{3 * index + index % 3}.25\n" for index in range(20))


def hash_text(text):
    return compute_model_hash(fuzzydsl.loads(text).model)


def test_the_hash_of_a_saved_file_never_changes(tipper):
    assert (hash_text(LINEAR), hash_text(tipper)) == ("sha256:0dac0141f9b4bbf9", "sha256:9306a52a44807d5e")


@pytest.mark.parametrize(
    "replacements",
    [
        [("r1:", "# A comment.\nfixed policy:"), ("require y rises with a", "expect r2 >= 0.5")],
        [
            ("near", "close"),
            ("input town", "input city"),
            ("(town", "(city"),
            ("(missing", '(column = "town", missing'),
        ],
        [("a is low and b is near", "b is gaussian(1.0, 2) and (a is low)"), ("2 * a + 3 * b", "3 * b + 2 * a")],
        [("tsk(and = product)", "tsk(order = 1)"), ("y = 7", "y = 7 + 0 * a with 1"), ("(clip)", '(clip, unit = "m")')],
        [("  r2:", "}\nrules tsk {\n  r2:"), ("not (town is north)", "town is not {north: 1}")],
    ],
)
def test_the_hash_ignores_what_predictions_do_not_depend_on(replacements):
    assert hash_text(edit(LINEAR, *replacements)) == hash_text(LINEAR)


def test_the_hash_changes_with_every_number_and_operator():
    numbers = list(re.finditer(r"(?<![\w.])\d+(\.\d+)?", LINEAR.partition("expect")[0]))[1:]
    texts = [f"{LINEAR[: match.start()]}{float(match[0]) + 1e-9}{LINEAR[match.end() :]}" for match in numbers]
    replacements = [
        ("and = product", "and = min"),
        ("4) or a", "4) and a"),
        ("very low", "low"),
        ("not (town is north)", "town is north"),
        ("missing = south", "missing = north"),
        ("missing = south", "missing = south, unseen = north"),
        ("4 * (town is north)", "4 * (town is south)"),
        ("(clip)", '(clip, column = "c")'),
        ("gaussian(1, 2)", "cosine(1, 2)"),
        ("y = 7\n", "y = 7\n always y = 0\n"),
    ]
    texts += [LINEAR, *(edit(LINEAR, replacement) for replacement in replacements)]
    assert len(set(map(hash_text, texts))) == len(texts) > 35


def test_the_hash_ignores_the_order_of_views():
    def create_spec(views, attended):
        lines = ["fuzzydsl 1", "input a", "input b", *(f"view {name}s = inputs [{name}]" for name in views), "output y"]
        return "\n".join([*lines, f"rules tsk {{ if a is gaussian(0, 1) then y = 1 attention {attended}s = 2 }}"])

    assert hash_text(create_spec("ab", "a")) == hash_text(create_spec("ba", "a")) != hash_text(create_spec("ba", "b"))


@pytest.mark.parametrize("seed", range(30))
def test_the_hash_survives_printing(seed):
    model = fuzzydsl.loads(RandomSpec(seed).text).model
    assert hash_text(to_text(model)) == compute_model_hash(model)


@pytest.mark.filterwarnings("ignore::fuzzydsl.ExpectationWarning")
@pytest.mark.parametrize("seed", range(7200, 7206))
def test_a_trained_model_matches_its_hash_after_saving(seed):
    spec = ExtendedSpec(seed)
    trained = fuzzydsl.train(spec.text + "phase learn {\nfit(epochs = 1)\nround(digits = 4)\n}", spec.table(30))
    assert hash_text(trained.to_text()) == trained.trained["model_hash"]


@pytest.fixture
def trained_text(run):
    """The text of trained.fz. edited.fz has another conclusion, and unhashed.fz also lacks `model_hash`."""
    run("train", "r.fz", "d.csv", "-o", "trained.fz", "--no-held-out", files={"r.fz": RECIPE, "d.csv": DATA})
    text = Path("trained.fz").read_text()
    edited_text = re.sub(r"then y = .*", "then y = 1000", text, count=1)
    Path("edited.fz").write_text(edited_text)
    Path("unhashed.fz").write_text(re.sub(r'model_hash = "[^"]*",', "", edited_text))
    return text


@pytest.mark.parametrize(("file", "is_edited"), [("trained.fz", False), ("edited.fz", True), ("unhashed.fz", False)])
def test_commands_report_an_edit(run, trained_text, file, is_edited):
    assert run("fmt", file).exit_code == run("check", file).exit_code == run("predict", file, "d.csv").exit_code == 0
    assert run("check", file, "--strict").exit_code == is_edited
    assert json.loads(run("check", file, "--json").stdout)["files"][0]["edited"] is is_edited
    stale = json.loads(run("stale", file, "r.fz", "d.csv", "--json").stdout)
    assert [reason["part"] for reason in stale["reasons"]] == ["model"] * is_edited
    assert json.loads(run("diff", "trained.fz", file, "--json").stdout)["edited"] == {"old": False, "new": is_edited}
    for arguments in (["show", file], ["diff", "trained.fz", file]):
        assert ("edited after training" in run(*arguments).stdout) is is_edited
    assert ("training rmse before the edit" in run("report", file, "-o", "-").stdout) is is_edited
    assert ("not the one that was trained" in run("merge", "trained.fz", "trained.fz", file).stderr) is is_edited
    record = fuzzydsl.load(file).trained
    assert ("training_rmse" not in record) is record.get("edited", False) is is_edited


def test_the_scores_of_an_edited_model_are_set_apart(run, trained_text):
    score = fuzzydsl.load("trained.fz").trained["training_rmse"]
    assert fuzzydsl.load("edited.fz").trained["scores_before_edit"] == {"training_rmse": score}
    run("train", "edited.fz", "d.csv", "-o", "further.fz", "--no-held-out")
    assert "edited" not in fuzzydsl.load("further.fz").trained
    changes = json.loads(run("diff", "edited.fz", "further.fz", "--json").stdout)["changes"]
    assert [detail["before"] for detail in changes[-1]["details"] if detail["what"] == "training_rmse"] == [None]


def test_deleting_the_scores_removes_the_warning(run, trained_text):
    text = re.sub(r"training_rmse = [\d.]+,?", "", Path("edited.fz").read_text())
    result = run("check", "edited.fz", "--strict", files={"edited.fz": text})
    assert (result.exit_code, result.stdout) == (0, "edited.fz: ok; edited after training\n")


@pytest.mark.parametrize("file", ["trained.fz", "unhashed.fz"])
def test_export_drops_the_scores_once_parameters_change(run, trained_text, file):
    module = fuzzydsl.compile(file)
    assert fuzzydsl.loads(fuzzydsl.export(module)).trained == fuzzydsl.load(file).trained
    module(torch.tensor(np.ones((1, 1)))).sum().backward()
    torch.optim.SGD(module.parameters(), lr=0.001).step()
    record = fuzzydsl.loads(fuzzydsl.export(module)).trained
    assert record["edited"] and record["scores_before_edit"] == {} and record["rows"] == 20
