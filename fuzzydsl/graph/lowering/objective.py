"""What a `fit` step minimises."""

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.graph.lowering.context import Lowering
from fuzzydsl.graph.lowering.scores import Scores
from fuzzydsl.graph.nodes import Node, apply, column, constant, given, in_order, reshape, total
from fuzzydsl.graph.slots import RuleSlot
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.model import Model

_OPERATIONS = {"squared": "squared_loss", "cross_entropy": "cross_entropy", "poisson": "poisson_loss"}
# A fallback of 0 has no logarithm, so the Poisson loss takes at least this share of the mean.
_MIN_RATE = 1e-6


def loss_of(model: Model, output: int, loss: Choice) -> str:
    """The loss that applies to an output. One that does not suit it gives way to its own."""
    if model.outputs[output].categories:
        if loss.name in ("squared", "cross_entropy"):
            return loss.name
        return "cross_entropy" if model.scores_of(output) == "logits" else "squared"
    return "poisson" if model.outputs[output].link == "log" and loss.name != "squared" else "squared"


def _get_fallback_scores(context: Lowering, output: int, loss: str) -> Floats:
    """The scores that `loss` takes where no rule fires: the default, else the mean or equal class probabilities."""
    variable = context.model.outputs[output]
    if variable.categories:
        if variable.default is None:
            return np.full(variable.width, 1 / variable.width)
        return np.eye(variable.width)[int(variable.default)]
    origin, scale = (values[output] for values in context.output_frames)
    value = np.array([variable.mean or 0.0 if variable.default is None else variable.default], float)
    if variable.link != "log":
        scaled: Floats = (value - origin) / scale
        return scaled
    relative: Floats = value / np.exp(origin)
    return relative if loss == "squared" else np.log(relative.clip(_MIN_RATE))


def _data_loss(context: Lowering, output: int, scores: Scores, fit: Choice) -> Node:
    variable, loss = context.model.outputs[output], loss_of(context.model, output, fit["loss"])
    target = given(f"target {output}", variable.width)
    node = apply("exp", scores.node) if variable.link == "log" and loss == "squared" else scores.node
    weights = given(f"weight {output}", 1) if context.settings.weighted else None
    if not scores.silent:
        return apply(_OPERATIONS[loss], node, target, *filter(None, [weights]))
    # A row on which no rule fires has no gradient, but it counts, in a separate term that has none.
    weights = weights or apply("repeat", target, count=1, value=1.0)
    zeros = apply("repeat", target, count=variable.width, value=0.0)
    fallback = apply("add", zeros, column(_get_fallback_scores(context, output, loss)))
    fired = apply(_OPERATIONS[loss], node, target, apply("unless", scores.silent, weights))
    unfired = apply(_OPERATIONS[loss], fallback, target, apply("where", scores.silent, weights, column([0.0])))
    return total([fired, unfired])


def has_weight_gates(model: Model, fit: Choice) -> bool:
    """Whether the rules' weights are their gates. Mamdani rules have no formula for a gate to scale."""
    return fit["gate"] in ("rules", "both") and all(block.concludes_sets for block in model.blocks)


def _get_gate_values(context: Lowering, fit: Choice) -> list[Node]:
    if not has_weight_gates(context.model, fit):
        return [gate.openness for gate in (context.feature_gate, context.rule_gate) if gate]
    weights = [context.results[slot.keys[0]] for slot in context.slots if isinstance(slot, RuleSlot)]
    return [*(gate.openness for gate in [context.feature_gate] if gate), *(reshape(one, one.size) for one in weights)]


def lower_objective(context: Lowering, all_scores: list[Scores], fit: Choice) -> None:
    """Adds the results `loss`, on the data alone, and `objective`, with the penalties."""
    loss = context.results["loss"] = total(
        [_data_loss(context, output, scores, fit) for output, scores in enumerate(all_scores)]
    )
    parts = [loss]
    for scores in all_scores if fit["uniform"] else ():
        if scores.shares:
            target = 1 / scores.shares.shape[0] if fit["uniform_target"] == "auto" else fit["uniform_target"]
            parts.append(apply("uniformity", scores.shares, weight=fit["uniform"], target=target))
    penalty = fit["penalty"]
    for openness in _get_gate_values(context, fit) if penalty.name != "none" else ():
        parts.append(apply("gate_penalty", openness, penalty=penalty.name, weight=penalty["weight"]))
    for node in in_order([loss]) if fit["anchor"] else ():
        if node.op == "parameter":
            parts.append(apply("distance", node, constant(node.array), weight=fit["anchor"]))
    context.results["objective"] = total(parts)
