"""The terms that `grow` adds. Like all generated terms, they get their words when training ends."""

import numpy as np

from fuzzydsl.arrays import Flags
from fuzzydsl.model.editing import keep_input_terms
from fuzzydsl.model.model import Model
from fuzzydsl.model.terms import Terms


def flag_grown_terms(terms: Terms) -> Flags:
    return terms.generated & terms.have_shape("ramp_up", "ramp_down", "trapezoid")


def flag_used_terms(model: Model) -> Flags:
    """The input terms that a rule or an override uses."""
    return np.isin(np.arange(len(model.input_terms)), model.condition_terms) | (model.input_terms.override_keys >= 0)


def remove_unused_grown_terms(model: Model) -> Model:
    return keep_input_terms(model, np.flatnonzero(flag_used_terms(model) | ~flag_grown_terms(model.input_terms)))
