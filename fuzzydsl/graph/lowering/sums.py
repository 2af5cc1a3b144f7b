"""Outputs that are weighted sums of the rules' conclusions: TSK and vote."""

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.graph.lowering.context import Lowering
from fuzzydsl.graph.lowering.formulas import lower_formulas
from fuzzydsl.graph.lowering.scores import Scores
from fuzzydsl.graph.lowering.terms import LoweredFamily, first_uses
from fuzzydsl.graph.nodes import Node, apply, constant, reshape, take, total
from fuzzydsl.graph.slots import RuleSlot
from fuzzydsl.model.catalogue.shapes import POSITIVE_EVERYWHERE
from fuzzydsl.model.model import Concluding, Model
from fuzzydsl.model.rules import AllOf, Equals, IsClass, IsTerm, terms_in
from fuzzydsl.model.terms import DEGREES

# These give a degree above 0 whenever all their operands do.
_NEVER_ZERO = frozenset({"min", "product", "geometric_mean", "ada_softmin", "adp_softmin", "dombi"})


def can_be_silent(model: Model, concluding: list[Concluding]) -> bool:
    """Whether there may be an input on which none of these rules fires."""
    terms = model.input_terms
    is_positive = terms.have_shape(*POSITIVE_EVERYWHERE)
    for family in terms.families(np.flatnonzero(terms.have_shape(DEGREES))):
        is_positive[family.ids] = terms.values[family.places].all(1)
    is_positive &= ~model.unmatched_when_empty[terms.variables]
    for _, block, rule, _ in concluding:
        if isinstance(rule.condition, AllOf) and rule.weight != 0:
            # Only in a TSK block does every degree above 0 give an answer.
            never_zero = block.kind == "tsk" and block.method["and"].name in _NEVER_ZERO
            if not len(rule.condition.terms) or (never_zero and is_positive[rule.condition.terms].all()):
                return False
    return True


def lower_log_maxima(log_firing: Node) -> Node:
    """Each row's greatest logarithm: 1 × rows."""
    operands = reshape(log_firing, 1, *log_firing.shape)
    return apply("connect", operands, operator="max", connective="or", log=True)


def _weighted_sum(context: Lowering, output: int, concluding: list[Concluding], weights: Node, origins: Floats) -> Node:
    """Σ weight · (conclusion − origin) / scale, with an origin for each rule."""
    model, scale = context.model, float(context.output_frames.scales[output])
    width = model.outputs[output].width
    parts = []
    rows = [c.conclusion.formulas if isinstance(c.conclusion, Equals) else (None,) * width for c in concluding]
    is_formula = np.array([isinstance(c.conclusion, Equals) for c in concluding])
    if is_formula.any():
        numbers = np.array([c.number for c in concluding])
        free = is_formula & np.array([not c.rule.fixed for c in concluding])
        formulas = lower_formulas(context, numbers, rows, free, origins * is_formula, scale, output)
        parts.append(formulas.weighted_by(weights))
    named = np.flatnonzero(~is_formula)
    conclusions = [concluding[row].conclusion for row in named]
    if labels := [conclusion.label for conclusion in conclusions if isinstance(conclusion, IsClass)]:
        parts.append(apply("mix", constant(np.eye(width)[labels]), take(weights, named)))
    if terms := [conclusion.term for conclusion in conclusions if isinstance(conclusion, IsTerm)]:
        (family,) = model.output_terms.families(first_uses(np.array(terms)))
        row_of = {term: row for row, term in enumerate(family.ids.tolist())}
        values = take(LoweredFamily(context, family, of_outputs=True).positions, [row_of[term] for term in terms])
        shifts = (context.output_frames.origins[output] - origins[named, None]) / scale
        values = apply("add", values, constant(shifts)) if shifts.any() else values
        parts.append(apply("mix", values, take(weights, named)))
    return total(parts)


def _layer_norm(context: Lowering, shares: Node, concluding: list[Concluding], relu: bool) -> Node:
    norms = np.array([c.rule.norm or (1.0, 0.0) for c in concluding])
    # A rule has one gain and one bias, which cannot be learned apart for each of several outputs.
    free = np.array([[not c.rule.fixed and len(c.rule.conclusions) == 1] for c in concluding])
    nodes = [
        context.learnable(name, norms[:, [at]], {"weights"}, free)
        for at, name in enumerate(("share_gains", "share_biases"))
    ]
    keys = tuple(context.publish("norm", node) for node in nodes)
    context.slots.append(RuleSlot(keys, "norm", np.array([c.number for c in concluding])))
    return apply("layer_norm", shares, *nodes, relu=relu)


def lower_tsk(context: Lowering, output: int, concluding: list[Concluding], log_firing: Node) -> Scores:
    normaliser = concluding[0].block.method["normalise"]
    shares = context.results[f"shares {output}"] = apply("softmax", log_firing)
    weights = shares
    if normaliser.name == "layer_norm":
        weights = _layer_norm(context, shares, concluding, normaliser["relu"])
    elif normaliser.name == "none":
        # A class is decided by the ratios of the firings, even where all of them underflow.
        is_rescaled = context.model.outputs[output].categories is not None
        rescaled = apply("rescale_logarithms", log_firing, lower_log_maxima(log_firing)) if is_rescaled else log_firing
        weights = apply("exp", rescaled)
        context.output_frames.origins[output] = 0.0
    context.results[f"weights {output}"] = weights
    origins = np.full(len(concluding), context.output_frames.origins[output])
    silent = apply("silent", log_firing, log=True) if can_be_silent(context.model, concluding) else None
    return Scores(_weighted_sum(context, output, concluding, weights, origins), silent, shares)


def lower_vote(context: Lowering, output: int, concluding: list[Concluding], firing: Node) -> Scores:
    # The frame's origin goes with the base rule. With no base, the sum starts from 0.
    origins = np.zeros(len(concluding))
    bases = [row for row, c in enumerate(concluding) if not len(terms_in(c.rule.condition)) and c.rule.weight is None]
    if bases and not context.fit_option("drop_rules"):
        origins[bases[0]] = context.output_frames.origins[output]
    else:
        context.output_frames.origins[output] = 0.0
    context.results[f"weights {output}"] = firing
    silent = apply("silent", firing, log=False) if can_be_silent(context.model, concluding) else None
    return Scores(_weighted_sum(context, output, concluding, firing, origins), silent)
