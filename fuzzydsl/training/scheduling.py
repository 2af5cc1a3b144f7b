"""Runs steps in order, and hides from each the rows that a later step holds out."""

from collections.abc import Iterator, Mapping, Sequence

from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.model import Model
from fuzzydsl.training.preparation import prepare
from fuzzydsl.training.run import Run, Step

# The shares that early stopping and `search_pruning` hold out if the spec gives none.
_EARLY_STOPPING_SHARE, _SEARCH_SHARE = 0.1, 0.2


def _get_held_out_shares(steps: Sequence[Choice]) -> list[float]:
    """The share of the rows that each step holds out. `search_pruning` uses that of the latest `fit`.

    All steps that hold rows out use the largest share, so that none is validated on rows that another learned from.
    """
    shares, fit_share = [], 0.0
    for step in steps:
        if step.name == "fit":
            fit_share = step["validation"] or _EARLY_STOPPING_SHARE * (step["patience"] != "none")
        shares.append({"fit": fit_share, "search_pruning": fit_share or _SEARCH_SHARE}.get(step.name, 0.0))
    return [share and max(shares) for share in shares]


def iterate_models(recipe: Model, steps: Sequence[Choice], run: Run, functions: Mapping[str, Step]) -> Iterator[Model]:
    """Yields the initial model, then the result of each step."""
    shares, data = _get_held_out_shares(steps), run.data

    def get_next_share(start: int) -> float:
        return next(filter(None, shares[start:]), 0.0)

    yield (model := prepare(recipe, run, get_next_share(0), pools_categories=True))
    for index, (step, share) in enumerate(zip(steps, shares, strict=True)):
        run.held_out_share = share
        run.trail.append((step, model))
        run.data = data if share else run.split(get_next_share(index))[0]
        try:
            model = functions[step.name](model, step, run)
        finally:
            run.data = data
        yield model
