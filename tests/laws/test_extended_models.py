"""The laws and the reference interpreter on generated models with `is missing`, sets, `unseen` and overrides."""

import numpy as np
import pytest
import torch

import fuzzydsl
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.model.printing import to_text
from fuzzydsl.syntax.formatting import formatted
from fuzzydsl.syntax.sources import source_of_text
from tests.backend.reference import Row, interpret
from tests.backend.running import assert_close, predict, run_module
from tests.laws.laws import assert_all_laws, assert_export_follows_the_module, assert_text_is_stable
from tests.laws.specs import ExtendedSpec, model_of


@pytest.mark.parametrize("seed", range(36))
def test_predictor_and_module_match_the_reference(seed):
    spec = ExtendedSpec(7000 + seed)
    rows = spec.rows(12)
    expected = interpret(spec.model, rows)
    assert_close(predict(spec.model, rows), expected, spec.spans, 1e-7)
    assert_close(run_module(spec.model, rows, torch.float64), expected, spec.spans, 1e-7)


def test_overrides_match_the_reference_before_and_after_export():
    decided_counts = []
    for spec in (spec for seed in range(40) if (spec := ExtendedSpec(7300 + seed)).model.overrides):
        rows, outputs = spec.rows(20), range(len(spec.model.outputs))
        expected = np.array([[Row(spec.model, row).find_deciding_override(at) for at in outputs] for row in rows])
        for model in (spec.model, model_of(to_text(spec.model))):
            np.testing.assert_array_equal(Predictor(model).find_deciding_overrides(rows, True), expected)
        decided_counts.append((expected >= 0).sum())
    assert np.count_nonzero(decided_counts) > 5


@pytest.mark.parametrize("seed", range(18))
def test_formatting_and_exporting(seed):
    spec = ExtendedSpec(7100 + seed)
    rows = spec.rows(12)
    formatted_text = formatted(source_of_text(spec.text))
    assert formatted(source_of_text(formatted_text)) == formatted_text
    text = to_text(spec.model)
    assert_text_is_stable(text)
    for rewritten in (formatted_text, text):
        np.testing.assert_array_equal(predict(model_of(rewritten), rows), predict(spec.model, rows))
    assert_export_follows_the_module(fuzzydsl.loads(spec.text), spec.table(12), torch.float64)


# The targets are random, so the `expect` lines need not hold.
@pytest.mark.filterwarnings("ignore:.*failed. expect")
@pytest.mark.parametrize("seed", range(12))
def test_training(seed):
    spec = ExtendedSpec(7200 + seed)
    option = ("", ", batch_norm = true", ", drop_rules = 0.2")[seed % 5 % 3]
    phase = f"phase learn {{\nfit(epochs = 3, optimizer = adam(rate = 0.2){option})\nround(digits = 4)\n}}"
    recipe, table = fuzzydsl.loads(spec.text + phase), spec.table(30)
    assert_all_laws(lambda: fuzzydsl.train(recipe, table, seed=seed), table)
