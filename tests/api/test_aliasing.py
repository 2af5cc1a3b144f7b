"""No result of the API shares mutable state with the model."""

import numpy as np
import pytest

import fuzzydsl

SPEC = """fuzzydsl 1
trained(centres = [1, 2], params = {sizes: [3, 4]})
input x in [0, 10] {
  low = gaussian(0, 3)
  high = gaussian(10, 3)
}
output answer in {yes, no}
output size
rules vote {
  if x is low then answer is yes and size = 1
  if x is high then answer is no and size = 2
}
"""
ROWS = {"x": [1.0, 9.0], "answer": ["yes", "no"], "size": [1.0, 2.0]}


def overwrite_in_place(value):
    if isinstance(value, np.ndarray):
        value[...] = 0
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            overwrite_in_place(item)
        if not isinstance(value, tuple):
            value.clear()


def collect_results(model):
    properties = [model.classes, model.input_names, model.output_names, model.trained, model.stats(), model.to_text()]
    methods = (model.predict, model.predict_proba, model.scores, model.is_outside, model.evaluate, model.show)
    return [*properties, *(method(ROWS) for method in methods), model.show(), model.explain({"x": 1})]


def test_sorting_the_classes_keeps_the_predictions():
    model = fuzzydsl.loads(SPEC)
    model.classes.sort()
    assert model.predict(ROWS)[:, 0].tolist() == model.classes.tolist() == ["yes", "no"]


def test_overwriting_every_result_keeps_the_model():
    model = fuzzydsl.loads(SPEC)
    expected = repr(collect_results(model))
    overwrite_in_place(collect_results(model))
    assert repr(collect_results(model)) == expected


@pytest.mark.parametrize("attribute", ["classes_", "feature_importances_"])
def test_overwriting_an_attribute_keeps_the_estimators_predictions(attribute):
    X, y = np.arange(20.0)[:, None], ["yes"] * 10 + ["no"] * 10
    estimator = fuzzydsl.FuzzyClassifier(random_state=0).fit(X, y)
    overwrite_in_place([getattr(estimator, attribute), estimator.model_.classes, estimator.predict(X)])
    assert estimator.predict(X).tolist() == estimator.model_.predict(X).tolist() == y
