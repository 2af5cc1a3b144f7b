"""The parts of a rule's condition, and its tests for empty cells."""

from dataclasses import replace

import numpy as np

from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import AllOf, Condition, Joined
from fuzzydsl.model.terms import MISSING, TermsBuilder

# For estimates without data: a model does not record how often a cell is empty.
ASSUMED_MISSING_SHARE = 0.1


def add_missing_terms(model: Model) -> Model:
    """`model` with a `MISSING` term for each input that it tests, also where only a formula does.

    A model that is derived from its inputs and terms then reads empty cells as it does.
    """
    builder, inputs = TermsBuilder(model.input_terms), np.flatnonzero(model.unmatched_when_empty)
    builder.add_many(inputs, MISSING, np.zeros((len(inputs), 1)))
    return replace(model, input_terms=builder.build()) if len(inputs) else model


def is_compound(condition: Condition) -> bool:
    return isinstance(condition, Joined) or (isinstance(condition, AllOf) and len(condition.terms) > 1)


def conjuncts(condition: Condition) -> list[Condition]:
    """All that `and` joins, however it is nested."""
    if isinstance(condition, AllOf):
        return [*map(AllOf, condition.terms[:, None])]
    if isinstance(condition, Joined) and condition.connective == "and":
        return [conjunct for part in condition.parts for conjunct in conjuncts(part)]
    return [condition]
