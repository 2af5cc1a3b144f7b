"""`predict` and `evaluate` count empty cells and unlisted labels."""

from pathlib import Path

import pandas as pd
import pytest

import fuzzydsl
from fuzzydsl.data.substitutions import SubstitutionCounter

SPEC = """fuzzydsl 1
input area in [50, 250] (missing = 150) {
  large = sigmoid(150, 0.05)
}
input roof in {tile, slate, metal} (missing = metal, unseen = tile)
output price
rules vote {
  if area is large then price = 300
  if roof is slate then price = 25
  otherwise price = 150
}
"""


def write_files(rows, spec=SPEC):
    Path("m.fz").write_text(spec)
    Path("d.csv").write_text("\n".join(["area,roof,price", *(f"{row},1" for row in rows), ""]))


def test_an_unlisted_label_is_read_as_the_unseen_category(run):
    write_files(["150,tile", "150,glass", "150,SLATE"])
    result = run("predict m.fz d.csv")
    assert list(map(float, result.stdout.split()[1:])) == [300, 300, 325]
    assert result.stderr == (
        "note: 'roof' has an unlisted label in 1 of 3 rows, read as 'tile': 'glass', first in row 2 of d.csv\n"
    )


def test_without_the_option_an_unlisted_label_is_refused(run):
    write_files(["150,tile", "150,glass"], SPEC.replace(", unseen = tile", ""))
    message = run("predict m.fz d.csv", 1).stderr
    assert "no category 'glass'" in message and "(unseen = CATEGORY)" in message


@pytest.mark.parametrize(("policy", "expected"), [("150", "and was filled with 150"), ("skip", "and was skipped")])
def test_a_column_that_is_empty_throughout_gets_a_warning(run, policy, expected):
    write_files([",tile", ",slate", ",metal"], SPEC.replace("missing = 150", f"missing = {policy}"))
    assert run("predict m.fz d.csv").stderr == f"warning: 'area' is empty in all 3 rows, {expected}\n"


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_counts_cover_all_chunks(run, monkeypatch, command):
    monkeypatch.setattr("fuzzydsl.cli.tables.Reader.chunks", iterate_pairs_of_rows)
    write_files(["60,tile", ",tile", "60,", "60,a", "60,a", ",b", "60,c", "60,d"])
    assert run(f"{command} m.fz d.csv").stderr.splitlines() == [
        "note: 'area' is empty in 2 of 8 rows, and was filled with 150",
        "note: 'roof' is empty in 1 of 8 rows, and was filled with 'metal'",
        "note: 'roof' has an unlisted label in 5 of 8 rows, read as 'tile': 'a', 'b', 'c' and others, "
        "first in row 4 of d.csv",
    ]


def iterate_pairs_of_rows(reader, data, _):
    table = reader.data(data)
    return (table.take([row, row + 1]) for row in range(0, len(table), 2))


def test_a_wide_table_takes_a_few_lines():
    names = [f"x{index}" for index in range(100)]
    inputs = "".join(f"input {name} (missing = 0)\n" for name in names)
    model = fuzzydsl.loads(f"fuzzydsl 1\n{inputs}output y\nrules tsk {{\nalways y = 2 * x0\n}}\n")
    table = model.table_of(pd.DataFrame([[None] * 100] * 2 + [[1] * 50 + [None] * 50], columns=names, dtype=float))
    counter = SubstitutionCounter(model.model, model.encoder)
    counter.add(table, model.encoder.inputs(table))
    assert counter.get_counts() == {"empty": dict(zip(names, [2] * 50 + [3] * 50, strict=True)), "unseen": {}}
    for messages in (list(counter.format_notes()), list(counter.format_warnings())):
        assert len(messages) == 4 and messages[-1].endswith("and 27 more")


def test_a_model_counts_substitutions():
    model = fuzzydsl.loads(SPEC)
    frame = pd.DataFrame({"area": [None, 90, None, 70], "roof": ["glass", None, "SLATE", "glass"]})
    assert model.count_substitutions(frame) == {"empty": {"area": 2, "roof": 1}, "unseen": {"roof": 2}}
    assert model.count_substitutions({"area": 90, "roof": "tile"}) == {"empty": {}, "unseen": {}}


@pytest.mark.filterwarnings("error")
def test_predict_warns_only_of_a_column_that_is_empty_in_all_of_three_rows():
    model = fuzzydsl.loads(SPEC)
    frame = pd.DataFrame({"area": [None, None, None, 150], "roof": ["tile", "slate", "glass", None]})
    assert model.predict(frame).tolist() == [300, 325, 300, 300]
    assert model.predict(frame[:2]).tolist() == [300, 325]
    with pytest.warns(UserWarning, match="'area' is empty in all 3 rows, and was filled with 150") as caught:
        assert model.predict(frame[:3]).tolist() == [300, 325, 300]
    assert [warning.filename for warning in caught] == [__file__]
