import json
from pathlib import Path

import pytest

RECIPE = """fuzzydsl 1
param epochs = 1
inputs * from grid(2)
output *
rules tsk(order = 0) from coco
phase learn {
  fit(epochs = epochs, optimizer = adam(rate = 0.01))
}
"""
DATA = "a,kind,b,note\n" + "".join(f"{n * 7 % 11}.5,{'pq'[n % 2]},{n % 5}.25,{n % 3}.5\n" for n in range(12))


@pytest.fixture
def reasons(run):
    options = ["--target", "kind", "--ignore", "note", "--set", "epochs=2", "--seed", "3"]
    assert run("train", "r.fz", "d.csv", "-o", "m.fz", *options, files={"r.fz": RECIPE, "d.csv": DATA}).exit_code == 0

    def reasons(*options, recipe=RECIPE, data=DATA, model="m.fz"):
        result = run("stale", model, "r.fz", "d.csv", "--json", *options, files={"r.fz": recipe, "d.csv": data})
        found = json.loads(result.stdout)
        assert result.exit_code == found["stale"] == bool(found["reasons"])
        return [reason["part"] for reason in found["reasons"]]

    return reasons


def test_what_leaves_a_model_up_to_date(reasons):
    assert reasons() == reasons("--set", "epochs=2", "--seed", "3", "--target", "kind") == []
    assert reasons(recipe="# A note.\n" + RECIPE.replace("0.01", "1e-2").replace(" = ", "=")) == []
    assert reasons(data=DATA.replace(",", ";").replace(".25", ".250")) == []
    assert reasons(data=DATA.replace(",0.5\n", ",9.5\n")) == []


def test_what_makes_it_stale(reasons):
    for edit in (("0.01", "0.02"), ("grid(2)", "grid(3)"), ("epochs = 1", "epochs = 5")):
        assert reasons(recipe=RECIPE.replace(*edit)) == ["recipe"]
    for edit in (
        ("4.25", "4.26"),
        ("a,kind", "age,kind"),
        (",q,", ",r,"),
        ("note\n", "note\n1,p,1,1\n"),
        ("kind", "k"),
    ):
        assert reasons(data=DATA.replace(*edit)) == ["data"]
    assert reasons("--set", "epochs=3", "--seed", "0") == ["params", "seed"]
    Path("p.yaml").write_text("seed: 3\n")
    assert reasons("--params", "p.yaml") == ["params"]


def test_a_data_hash_from_an_earlier_release_still_matches(reasons):
    """The hash is that of version 0.1.0, which neither pooled categories nor had `unseen`."""
    labels = [*["tile", "slate", "None", ""] * 3, "thatch"]
    data = "a,roof,y\n" + "".join(f"{index}.5,{label},{index % 5}.25\n" for index, label in enumerate(labels))
    record = 'trained(recipe_hash = "sha256:1d3510ac6ea1e1d9", data = "sha256:6186ea42603c8010", rows = 13)'
    Path("old.fz").write_text(f"fuzzydsl 1\ninput a\noutput y\nrules tsk {{ always y = 2 * a }}\n{record}\n")
    assert reasons(data=data, model="old.fz") == []
    assert reasons(data=data.replace("thatch", "tile"), model="old.fz") == ["data"]


def test_the_source_of_a_transfer_counts(reasons, run):
    recipe = 'fuzzydsl 1\nparam source = ""\nrules from transfer(source)\nphase more {\n  fit(epochs = 1)\n}\n'
    assert run("train", "r.fz", "d.csv", "-o", "n.fz", "--set", "source=m.fz", files={"r.fz": recipe}).exit_code == 0
    assert reasons(recipe=recipe, model="n.fz") == []
    Path("m.fz").write_text(Path("m.fz").read_text().replace("r1:", "fixed r1:"))
    assert reasons(recipe=recipe, model="n.fz") == ["recipe"]


def test_a_model_that_was_never_trained(run, tipper):
    result = run("stale", "t.fz", "htsk", "d.csv", files={"t.fz": tipper, "d.csv": DATA})
    assert result.exit_code == 1 and "no record" in result.stderr
