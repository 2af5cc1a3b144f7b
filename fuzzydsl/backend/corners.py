"""Which inputs of a model need `correct_input_gradient`, and which of them can share one evaluation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzydsl.arrays import Flags
from fuzzydsl.model.catalogue.shapes import ORDERED, POSITION
from fuzzydsl.model.frames import input_frames
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import AllOf, Block
from fuzzydsl.model.terms import DISCRETE_SHAPES

# Each input with a step of its own costs two evaluations of the model.
_MAX_SEPARATE_INPUTS = 8
_SMOOTH_CONJUNCTIONS = frozenset(
    {"product", "geometric_mean", "einstein_product", "hamacher_product", "dombi"}
    | {"ada_softmin", "adp_softmin", "ale_softmin"}
)


def _flag_inputs(model: Model, term_flags: Flags) -> Flags:
    """The inputs that have a condition on one of the flagged terms."""
    used = model.condition_terms
    flags: Flags = np.bincount(model.input_terms.variables[used[term_flags[used]]], minlength=len(model.inputs)) > 0
    return flags


def _flag_discontinuous_terms(model: Model) -> Flags:
    """Singletons, and terms with a vertical side strictly inside their input's range."""
    terms = model.input_terms
    flags = terms.have_shape("singleton")
    ranges = np.array([variable.range or (-np.inf, np.inf) for variable in model.inputs])
    for family in terms.families(np.flatnonzero(terms.have_shape(*ORDERED, "concave"))):
        positions, ends = terms.values[family.places_of(POSITION)], ranges[terms.variables[family.ids]]
        is_inside = (positions > ends[:, :1]) & (positions < ends[:, 1:])
        flags[family.ids] = ((np.diff(positions) == 0) & is_inside[:, 1:]).any(1)
    return flags


def _joins_plain_conditions(block: Block) -> bool:
    return not block.concludes_sets and all(isinstance(rule.condition, AllOf) for rule in block.rules)


def _is_smooth_in_degrees(block: Block) -> bool:
    """Whether the block is differentiable in its degrees, 0 and 1 included."""
    has_inverse_log = block.kind == "tsk" and block.method["normalise"].name == "inverse_log"
    return _joins_plain_conditions(block) and block.method["and"].name == "product" and not has_inverse_log


def _can_tie(block: Block) -> bool:
    """Whether the block may have a kink at degrees strictly between 0 and 1."""
    return not (_joins_plain_conditions(block) and block.method["and"].name in _SMOOTH_CONJUNCTIONS)


def _get_step_masks(model: Model) -> Flags:
    """Inputs × groups: the inputs that take their step together."""
    terms = model.input_terms
    is_numeric = ~terms.have_shape(*DISCRETE_SHAPES)
    has_corners = _flag_inputs(model, is_numeric & ~terms.have_tails)
    has_jumps = _flag_inputs(model, _flag_discontinuous_terms(model))
    has_kinks = _flag_inputs(model, is_numeric) if any(map(_can_tie, model.blocks)) else has_corners
    is_separable = all(map(_is_smooth_in_degrees, model.blocks)) and not has_jumps.any()
    if is_separable or has_kinks.sum() > _MAX_SEPARATE_INPUTS:
        # A step over a jump would change the derivatives by the other inputs of the group.
        return (has_corners & ~has_jumps)[:, None]
    masks: Flags = np.arange(len(model.inputs))[:, None] == np.flatnonzero(has_kinks)
    return masks


def get_step_constants(model: Model) -> dict[str, NDArray[Any]]:
    """The `masks` and `frames` of `correct_input_gradient`, by buffer name. Empty for a model with no kinks."""
    masks = _get_step_masks(model)
    return {"step_masks": masks, "step_frames": np.column_stack(input_frames(model))} if masks.any() else {}
