"""From a recipe that is bound to data, to the model that its first phase starts from."""

import numpy as np

from fuzzydsl.model.check.late import check_late_names
from fuzzydsl.model.editing import keep_inputs
from fuzzydsl.model.model import Model
from fuzzydsl.model.variables import Input
from fuzzydsl.training.coverage.baseline import get_datasets
from fuzzydsl.training.dataset import Dataset
from fuzzydsl.training.generation.rules import generate
from fuzzydsl.training.measuring import add_missing_policies, measure
from fuzzydsl.training.pooling import keep_all_categories, pool_categories
from fuzzydsl.training.run import Run
from fuzzydsl.training.transfer.alignment import report_similarity


def _is_from_wildcard(variable: Input) -> bool:
    """Whether it is a number of which the spec says nothing but that a selection holds it."""
    is_declared = variable.source is None or variable.source.keyword == "input"
    return not (is_declared or variable.range or variable.categories)


def _without_empty_inputs(recipe: Model, data: Dataset) -> Model:
    """A wildcard passes over empty columns, and a sparse one may be empty in just the rows of one fold."""
    if not data.has_missing:
        return recipe
    is_kept = ~np.isnan(data.rows).all(0) | recipe.used_inputs
    is_kept |= [not _is_from_wildcard(variable) for variable in recipe.inputs]
    return keep_inputs(recipe, np.flatnonzero(is_kept)) if is_kept.any() else recipe


def prepare(recipe: Model, run: Run, held_out_share: float = 0.0, pools_categories: bool = False) -> Model:
    """Generators do not see the `held_out_share` of the rows, on which a step is to be validated.

    Without `pools_categories`, each input lists all of its column's labels, for a caller that encodes rows itself.
    """
    check_late_names(recipe)
    # Steps that rerun `run.recipe` on folds need the policy even if a fold's training rows have no empty cell.
    run.recipe = recipe = add_missing_policies(recipe, get_datasets(run), run.note)
    if recipe.transferred:
        report_similarity(recipe, run)
    training_data, held_out = run.split(held_out_share)
    model = _without_empty_inputs(recipe, training_data)
    model = pool_categories(model, training_data, run.note) if pools_categories else keep_all_categories(model)
    data = run.data.for_model(model)
    return generate(measure(model, data), data if held_out is None else training_data.for_model(model), run.rng)
