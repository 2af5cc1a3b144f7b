"""Validation rows through a Pipeline, and the state of an estimator after a failed fit."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from fuzzydsl import FuzzyClassifier, FuzzyError, FuzzyRegressor

ROWS = np.random.default_rng(0).normal([100, -40], [10, 3], (80, 2))
X, X_VAL = ROWS[:60], ROWS[60:]
Y, Y_VAL = (X[:, 0] > 100).astype(int), (X_VAL[:, 0] > 100).astype(int)
RECIPE = """fuzzydsl 1
inputs * from clusters(2, gaussian)
output *
rules tsk from coco
phase learn { fit(epochs = 3) }
"""
pytestmark = pytest.mark.parametrize("estimator_type", [FuzzyClassifier, FuzzyRegressor])


def get_validation_losses(estimator):
    return [row["validation_loss"] for row in estimator.history_.as_rows()]


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize("has_routing", [False, True])
def test_a_pipeline_transforms_the_validation_rows(estimator_type, output, has_routing):
    scaled, scaled_validation = ((rows - X.mean(0)) / X.std(0) for rows in (X, X_VAL))
    expected = estimator_type(RECIPE, random_state=0).fit(scaled, Y, validation=(scaled_validation, Y_VAL))
    with sklearn.config_context(enable_metadata_routing=has_routing, transform_output=output):
        estimator = estimator_type(RECIPE, random_state=0)
        pipeline = Pipeline([("scale", StandardScaler()), ("rules", estimator)])
        if has_routing:
            estimator.set_fit_request(X_val=True, y_val=True)
            pipeline.fit(X, Y, X_val=X_VAL, y_val=Y_VAL)
        else:
            pipeline.fit(X, Y, rules__X_val=X_VAL, rules__y_val=Y_VAL)
    assert get_validation_losses(estimator) == pytest.approx(get_validation_losses(expected), rel=1e-4)


def test_a_pipeline_cannot_pass_untransformed_validation(estimator_type):
    inner = Pipeline([("skip", "passthrough"), ("rules", estimator_type(RECIPE))])
    assert len(get_validation_losses(inner.fit(X, Y, rules__validation=(X_VAL, Y_VAL))[-1])) == 3
    with pytest.raises(FuzzyError, match="STEP__X_val"):
        Pipeline([("scale", StandardScaler()), ("inner", inner)]).fit(X, Y, inner__rules__validation=(X_VAL, Y_VAL))
    with pytest.raises(FuzzyError, match="STEP__X_val"):
        inner.set_params(skip=StandardScaler()).fit(X, Y, rules__validation=(X_VAL, Y_VAL))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X_val": X_VAL}, "both X_val and y_val"),
        ({"y_val": Y_VAL}, "both X_val and y_val"),
        ({"X_val": X_VAL, "y_val": Y_VAL, "validation": (X_VAL, Y_VAL)}, "or only validation"),
        ({"X_val": X_VAL[:, :1], "y_val": Y_VAL}, "expecting 2 features"),
    ],
)
def test_invalid_validation_arguments_are_refused(estimator_type, arguments, message):
    with pytest.raises(ValueError, match=message):
        estimator_type(RECIPE).fit(X, Y, **arguments)


@pytest.mark.parametrize("was_fitted", [False, True])
def test_a_failed_fit_leaves_the_estimator_unfitted(estimator_type, was_fitted):
    estimator = estimator_type(RECIPE).fit(X, Y) if was_fitted else estimator_type(RECIPE)
    with pytest.raises(FuzzyError):
        estimator.set_params(spec="no_such_spec").fit(pd.DataFrame(X, columns=["a", "b"]), Y)
    with pytest.raises(NotFittedError):
        check_is_fitted(estimator)
    with pytest.raises(NotFittedError):
        estimator.predict(X)
