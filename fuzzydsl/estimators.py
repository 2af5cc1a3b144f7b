"""scikit-learn estimators over `fuzzydsl.train`."""

import math
import traceback
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, assert_all_finite, check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fuzzydsl.api.training import Spec, train
from fuzzydsl.arrays import Floats
from fuzzydsl.data.decoding import OutputDecoder
from fuzzydsl.data.table import Table, as_table
from fuzzydsl.errors import DataError, FuzzyError
from fuzzydsl.inspect.sensitivity import input_importances
from fuzzydsl.model.record import positional_names
from fuzzydsl.model.variables import column_of

_NESTED = "params__"


def _checked_rows(X: Any, least_rows: int) -> Any:
    """Refuses what scikit-learn refuses, in its words. Frames stay whole, for the sake of their columns' types."""
    if hasattr(X, "columns"):
        return X
    # NumPy would turn the numbers in a list of mixed rows into text.
    dtype = object if isinstance(X, list | tuple) else None
    array = check_array(X, dtype=dtype, ensure_all_finite=False, ensure_min_samples=least_rows, input_name="X")
    for kind in set(map(type, array.flat)) if array.dtype == object else ():
        if issubclass(kind, Collection) and not issubclass(kind, str | bytes):
            raise TypeError(f"each cell of the X argument must be a string or a number, not a {kind.__name__}")
    return array


def _named_like(targets: NDArray[Any], y: Any) -> Table:
    """The targets as a table, under the names that they have in `y`, if any."""
    table = as_table(targets)
    if hasattr(y, "name") or hasattr(y, "columns"):
        given = as_table(y)
        return table.renamed(given.names) if given.named else table
    return table


def _classes_and_codes(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    # Sorting all rows' strings, as both `unique` and the check would, can take longer than the fit.
    is_text = labels.dtype == object and pd.api.types.infer_dtype(labels, skipna=False) == "string"
    if not is_text:
        check_classification_targets(labels)
        return np.unique(labels, return_inverse=True)
    codes, classes = pd.factorize(labels, sort=True)
    check_classification_targets(codes)
    return classes, codes


def _quoted(labels: NDArray[Any]) -> NDArray[Any]:
    return np.array([repr(str(label)) for label in labels], object)


def _spellings(classes: NDArray[Any]) -> NDArray[Any]:
    """The classes as a model can hold them. They are quoted if two would read as one, or one as an empty cell."""
    if len(as_table(classes).labels(0).names) == len(classes):
        return classes
    return _quoted(classes)


def _is_fitted_after_transformer(estimator: Any) -> bool:
    """Whether the caller is a `Pipeline` that transforms `X` for `estimator`. Only the call stack shows this."""
    for frame, _ in traceback.walk_stack(None):
        caller = frame.f_locals.get("self")
        if isinstance(caller, Pipeline) and caller.steps[-1][1] is estimator:
            if any(step not in (None, "passthrough") for _, step in caller.steps[:-1]):
                return True
            estimator = caller
    return False


class _FuzzyEstimator(BaseEstimator):  # type: ignore[misc]
    # The shape of a row, once the estimator is fitted, if its inputs are all numbers found by position.
    _plain_row: tuple[int] | None = None

    def __init__(
        self,
        spec: Spec = "compact",
        params: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = None,
        device: str = "cpu",
    ) -> None:
        self.spec = spec
        self.params = params
        self.random_state = random_state
        self.device = device

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        nested = self.params if deep and isinstance(self.params, Mapping) else {}
        return {**super().get_params(deep), **{f"{_NESTED}{name}": value for name, value in nested.items()}}

    def set_params(self, **settings: Any) -> Self:
        """Also takes one param of the spec at a time, as in `params__rules=5`."""
        nested = {name.removeprefix(_NESTED): value for name, value in settings.items() if name.startswith(_NESTED)}
        super().set_params(**{name: value for name, value in settings.items() if not name.startswith(_NESTED)})
        if nested:
            self.params = {**(self.params or {}), **nested}
        return self

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        validation: tuple[Any, Any] | None = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """`X_val` and `y_val` are rows that are scored in `history_`, and that early stopping watches.

        `validation=(X_val, y_val)` is the same, except that a `Pipeline` cannot transform it.
        """
        with self._reset_on_failure():
            rows = self._training_rows(X, y)
            self._fit_rows(rows, y, sample_weight, self._resolve_validation(rows, validation, X_val, y_val))
        return self

    def _fit_rows(self, rows: Table, y: Any, sample_weight: Any, validation: Any) -> None:
        raise NotImplementedError

    @contextmanager
    def _reset_on_failure(self) -> Iterator[None]:
        """A `fit` that raises leaves the estimator unfitted, with no mix of old and new attributes."""
        try:
            yield
        except BaseException:
            for name in [name for name in vars(self) if name.endswith("_")]:
                delattr(self, name)
            self._plain_row = None
            raise

    def _resolve_validation(self, rows: Table, validation: Any, X_val: Any, y_val: Any) -> Any:
        """The `validation` argument of `train`, from either way of giving it to `fit`."""
        if X_val is None and y_val is None:
            if validation is not None and _is_fitted_after_transformer(self):
                raise FuzzyError(
                    "a Pipeline transforms X but not validation=(X, y); pass STEP__X_val and STEP__y_val instead"
                )
            return validation
        if X_val is None or y_val is None or validation is not None:
            raise FuzzyError("pass both X_val and y_val, or only validation")
        X_val = _checked_rows(X_val, least_rows=1)
        validate_data(self, X_val, reset=False, skip_check_array=True)
        return as_table(X_val).renamed(rows.names) if rows.named else X_val, y_val

    def _training_rows(self, X: Any, y: Any) -> Table:
        X = _checked_rows(X, least_rows=2)
        validate_data(self, X, y, skip_check_array=True)
        return as_table(X)

    def _train(self, rows: Table, targets: Table, task: str, weights: Any, validation: Any) -> None:
        self.model_ = train(
            self.spec,
            rows,
            targets,
            seed=self._seed(),
            params=self.params,
            task=task,
            weights=weights,
            validation=validation,
            device=self.device,
        )
        self.history_ = self.model_.history
        self._columns = rows.names if rows.named else tuple(positional_names(self.model_.model) or ())
        # Where the model's inputs are among those columns.
        self._places = rows.renamed(self._columns).locate([column_of(v) for v in self.model_.model.inputs])
        self._takes_all = np.array_equal(self._places, np.arange(rows.width))
        is_plain = not rows.named and not any(variable.categories for variable in self.model_.model.inputs)
        self._plain_row = (rows.width,) if is_plain else None

    @property
    def feature_importances_(self) -> Floats:
        """For each column of `X`, its share of the change in the scores when it alone varies. Unused ones have 0."""
        check_is_fitted(self, "model_")
        shares = np.zeros(self.n_features_in_)
        np.add.at(shares, self._places, input_importances(self.model_.model, self.model_.predictor))
        return shares

    def _plain_scores(self, X: Any) -> Floats | None:
        """The scores of an array in which there is nothing to encode or refuse, at the least cost."""
        if type(X) is not np.ndarray or X.dtype != np.float64 or X.shape[1:] != self._plain_row or not len(X):
            return None
        predictor, rows = self.model_.predictor, X if self._takes_all else X[:, self._places]
        if not predictor.is_ordinary(rows):
            return None
        scores, unfired = predictor.predict_with_overrides(rows, False)
        if not math.isfinite(scores.sum()):
            return None
        self.model_.warn_if_unfired(unfired)
        return scores

    def _scores(self, X: Any) -> Floats:
        if (scores := self._plain_scores(X)) is not None:
            return scores
        check_is_fitted(self, "model_")
        X = _checked_rows(X, least_rows=1)
        validate_data(self, X, reset=False, skip_check_array=True)
        return self.model_.answered_scores(as_table(X).renamed(self._columns))


class FuzzyClassifier(ClassifierMixin, _FuzzyEstimator):  # type: ignore[misc]
    """Learns rules that tell classes apart.

    `spec` is a stock spec's name, a path, a spec's text or a model, and `params` sets its `param` lines.
    After `fit`, `model_` is the trained `FuzzyModel` and `history_` says what happened in each epoch.
    """

    def _fit_rows(self, rows: Table, y: Any, sample_weight: Any, validation: Any) -> None:
        labels = column_or_1d(y, warn=True)
        assert_all_finite(labels, input_name="y")
        classes, codes = _classes_and_codes(labels)
        spellings = _spellings(classes)
        if validation is not None and spellings is not classes:
            validation = validation[0], _quoted(column_or_1d(validation[1]))
        self._train(rows, _named_like(spellings[codes], y), "class", sample_weight, validation)
        self._keep_classes(classes, spellings)

    def _keep_classes(self, classes: NDArray[Any], spellings: NDArray[Any]) -> None:
        """A spec may declare its classes in any order, and declare some that `y` lacks."""
        model = self.model_.model
        if len(model.outputs) > 1:
            raise DataError(f"a FuzzyClassifier has one output, but the spec has {len(model.outputs)}")
        self._decoder = OutputDecoder(model, 0)
        places = as_table(spellings).match(0, model.outputs[0].categories or ())
        labels = self._decoder.classes.astype(classes.dtype if len(classes) == model.outputs[0].width else object)
        labels[places] = classes
        self._decoder.classes = labels
        self._order = np.argsort(labels)
        self.classes_ = labels[self._order]

    def predict(self, X: Any) -> NDArray[Any]:
        scores = self._scores(X)
        return self._decoder.values(scores)

    def predict_proba(self, X: Any) -> Floats:
        """Rows × classes, in the order of `classes_`."""
        scores = self._scores(X)
        return self._decoder.probabilities(scores)[:, self._order]


class FuzzyRegressor(RegressorMixin, _FuzzyEstimator):  # type: ignore[misc]
    """Learns rules that give one number, or one for each column of `y`.

    `spec` is a stock spec's name, a path, a spec's text or a model, and `params` sets its `param` lines.
    After `fit`, `model_` is the trained `FuzzyModel` and `history_` says what happened in each epoch.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _fit_rows(self, rows: Table, y: Any, sample_weight: Any, validation: Any) -> None:
        targets = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        self._train(rows, _named_like(targets, y), "number", sample_weight, validation)

    def predict(self, X: Any) -> Floats:
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores
