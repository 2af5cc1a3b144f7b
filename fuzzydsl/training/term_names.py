"""Checks the names of learned terms. A named term must nearly hold on some rows, and nearly fail on others."""

from dataclasses import replace

import numpy as np

from fuzzydsl.arrays import Flags, Floats
from fuzzydsl.backend.probing import Probe
from fuzzydsl.errors import listing
from fuzzydsl.model.model import Model
from fuzzydsl.model.term_words import find_false_words, find_nameable_terms, group_by_input, is_generated_word
from fuzzydsl.model.terms import DEGREES
from fuzzydsl.training.dataset import Dataset
from fuzzydsl.training.measuring import has_written_missing_option
from fuzzydsl.training.run import Run

_LOW_DEGREE, _HIGH_DEGREE = 0.1, 0.9


def _select_extreme_values(model: Model, index: int, centres: Floats, data: Dataset | None) -> Floats:
    """The values of one input that are nearest to and farthest from the `centres`, in `data` or else in its range."""
    variable = model.inputs[index]
    low, high = variable.range or (-np.inf, np.inf)
    if variable.periodic:
        centres = low + (np.concatenate([centres, centres + variable.period / 2]) - low) % variable.period
    if data is None:
        return np.nan_to_num(np.append(centres.clip(low, high), [low, high]), posinf=1e30, neginf=-1e30)
    values = data.rows[:, index]
    values = np.sort(low + (values - low) % variable.period if variable.periodic else values)
    values = values[: np.searchsorted(values, np.inf)]
    above = np.searchsorted(values, centres)
    return values.take(np.concatenate([[0, len(values)], above - 1, above]), mode="clip") if len(values) else values


def find_indistinct_terms(model: Model, is_selected: Flags, data: Dataset | None) -> Flags:
    """The selected numeric input terms whose degree stays above 0.1, or below 0.9, on `data` or else on the ranges."""
    terms, ids = model.input_terms, np.flatnonzero(is_selected)
    is_indistinct = np.zeros(len(terms), bool)
    if not len(ids):
        return is_indistinct
    data = None if data is None else data.for_model(model)
    columns = {
        index: _select_extreme_values(model, index, terms.centres[own], data)
        for index, own in group_by_input(terms, is_selected)
    }
    rows = np.zeros((max(1, *map(len, columns.values())), len(model.inputs)))
    for index, values in columns.items():
        rows[:, index] = np.resize(values, len(rows))
    degrees = Probe.of_terms(model, ids).degrees(rows)
    is_indistinct[ids] = (degrees.min(0) > _LOW_DEGREE) | (degrees.max(0) < _HIGH_DEGREE)
    return is_indistinct


def verify_term_names(model: Model, data: Dataset | None = None) -> Model:
    """Takes the word, or the right to one, from each generated term that is indistinct. Rules hold those in place."""
    terms = model.input_terms
    if not terms.generated.any():
        return model
    is_nameable = find_nameable_terms(model)
    is_indistinct = find_indistinct_terms(model, is_nameable, data)
    names = np.where(is_indistinct, np.array(None), terms.names)
    return replace(model, input_terms=replace(terms, names=names, generated=is_nameable & ~is_indistinct))


def mark_learned_terms(model: Model) -> Model:
    """Marks as generated the terms of a trained file whose names training could have given, so that they stay true."""
    terms = model.input_terms
    if model.trained is None or not terms.named.any():
        return model
    # Training provides for empty cells on every input that a selection found, and a selection has no written terms.
    is_selected = model.unmatched_when_empty | [*map(has_written_missing_option, model.inputs)]
    is_learned = terms.named & is_selected[terms.variables] & ~model.held_terms() & ~terms.have_shape(DEGREES)
    is_learned[is_learned] = [*map(is_generated_word, terms.names[is_learned])]
    # One name that training would not have given shows that an author wrote the terms of that input.
    is_false = find_false_words(model, is_learned) | find_indistinct_terms(model, is_learned, None)
    is_learned &= ~np.isin(terms.variables, terms.variables[is_false])
    return replace(model, input_terms=replace(terms, generated=terms.generated | is_learned))


def _get_written_names(model: Model) -> dict[tuple[str, str], int]:
    """The ids of the numeric input terms that are named and not generated, by their input's name and their own."""
    terms = model.input_terms
    ids = np.flatnonzero(terms.named & ~terms.generated & ~terms.have_shape(DEGREES)).tolist()
    return {(model.inputs[terms.variables[term]].name, terms.names[term]): term for term in ids}


def _filter_indistinct(model: Model, names: set[tuple[str, str]], data: Dataset) -> set[tuple[str, str]]:
    terms = model.input_terms
    ids = {name: term for name, term in _get_written_names(model).items() if name in names}
    is_selected = np.isin(np.arange(len(terms)), list(ids.values())) & np.isfinite(terms.centres)
    is_indistinct = find_indistinct_terms(model, is_selected, data)
    return {name for name, term in ids.items() if is_indistinct[term]}


def note_indistinct_names(model: Model, run: Run) -> None:
    """Reports the terms that the spec names, and that training has made indistinct."""
    names = _filter_indistinct(model, set(_get_written_names(run.recipe)), run.data)
    if names := names - _filter_indistinct(run.recipe, names, run.data):
        conditions = listing(f"'{variable} is {name}'" for variable, name in sorted(names))
        run.note(
            f"after training, the degree of {conditions} does not reach both {_LOW_DEGREE} and {_HIGH_DEGREE} on the "
            "training rows, so the name may mislead; write 'fixed' before a term to keep it as it was written"
        )
