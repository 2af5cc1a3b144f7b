"""Cross-validation, of one spec or of a grid of its params. Folds run on joblib, so on any of its backends."""

import math
from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import Any

import torch

from fuzzydsl.api.training import Spec, bound_to, checked_device, checked_seed, source_of
from fuzzydsl.errors import FuzzyError
from fuzzydsl.training.account import give_account
from fuzzydsl.training.crossval import cross_validate, splits
from fuzzydsl.training.holdout import check_not_trained_on
from fuzzydsl.training.measuring import add_missing_policies
from fuzzydsl.training.run import Watcher


def _combinations(grid: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    for name, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise FuzzyError(f"the grid takes a list of values for '{name}', as in [{values!r}]")
    combinations = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    if not combinations:
        raise FuzzyError("a param of the grid has no values to try")
    return combinations


def _score(result: Mapping[str, Any]) -> tuple[int, float]:
    """A sort key from the first output's score, such that greater is better."""
    if "accuracy" in result:
        return 0, result["accuracy"]
    # An RMSE omits the rows with no prediction, so it only ranks candidates that omit equally many.
    rmse = result.get("rmse", math.nan)
    return -result["no_prediction"], -math.inf if math.isnan(rmse) else -rmse


def _is_unbeaten(result: Mapping[str, Any], results: Iterable[Mapping[str, Any]]) -> bool:
    return not any(other["numbers"] <= result["numbers"] and _score(other) > _score(result) for other in results)


def sweep(
    spec: Spec,
    X: Any,
    y: Any = None,
    *,
    grid: Mapping[str, Iterable[Any]],
    params: Mapping[str, Any] | None = None,
    folds: int = 5,
    repeats: int = 1,
    split: str = "random",
    jobs: int | None = None,
    seed: int = 0,
    device: str | torch.device = "cpu",
    watcher: Watcher | None = None,
    on_fold: Callable[[dict[str, float]], None] = lambda scores: None,
    **options: Any,
) -> list[dict[str, Any]]:
    """`crossval` for each combination of the values in `grid`, on the same folds.

    Each result also has its `params`, and `unbeaten`: whether every other with as few numbers scores worse or the same.
    For a numeric target, a result with a greater `no_prediction` is worse whatever its RMSE.
    """
    source, seed = source_of(spec), checked_seed(seed)
    combinations = _combinations(grid)
    bound = [bound_to(source, X, y, params={**(params or {}), **own}, **options) for own in combinations]
    if watcher:
        give_account(bound[0], watcher)
    for index, candidate in enumerate(bound):
        check_not_trained_on(candidate.model, candidate.data)
        # A test fold may hold the only empty cells of a column, so the policies come from the whole table.
        note = (watcher if watcher and index == 0 else Watcher()).note
        bound[index] = candidate._replace(model=add_missing_policies(candidate.model, [candidate.data], note))
    rows = splits(bound[0].model, bound[0].data, folds, repeats, split, seed)
    results = cross_validate(bound, rows, seed, jobs, checked_device(device), on_fold)
    return [
        {"params": own, **result, "unbeaten": _is_unbeaten(result, results)}
        for own, result in zip(combinations, results, strict=True)
    ]


def crossval(spec: Spec, X: Any, y: Any = None, **options: Any) -> dict[str, Any]:
    """The means over folds of the score, `features`, `rules` and `conditions`, their `_deviation`s, and the `folds`.

    `test_rows`, `no_prediction` and `default_used` are totals over the folds: the rows scored, those left with no
    prediction, and those given the output's default. It takes `folds=5`, `repeats=1`, `split="random"` or `"time"`,
    `jobs`, and the options of `train` but for `validation` and `distributed`.
    """
    (result,) = sweep(spec, X, y, grid={}, **options)
    return {name: value for name, value in result.items() if name not in ("params", "unbeaten")}
