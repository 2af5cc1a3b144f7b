"""The firing strength of each rule, with its weight."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Ints
from fuzzydsl.graph.lowering.conditions import lower_conditions
from fuzzydsl.graph.lowering.context import Lowering, span_of
from fuzzydsl.graph.lowering.sums import can_be_silent, lower_log_maxima
from fuzzydsl.graph.lowering.terms import DegreeTable, InputTerms
from fuzzydsl.graph.lowering.views import attended_firing
from fuzzydsl.graph.nodes import Node, apply, column, concat, given, mark, take
from fuzzydsl.graph.operations import LOG_ZERO
from fuzzydsl.graph.slots import RuleSlot
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import Block, terms_in

# A product of up to this many degrees of terms with corners stays inside the range of float32.
_MAX_SAFE_CONDITIONS = 4
# Above the logarithm of any condition's degree, even under `or = sum`, and far below overflow.
_MAX_LOG_DEGREE = 20.0


class Firing(NamedTuple):
    """The firings of the rules that conclude on one output: rules × rows."""

    # Logarithms for TSK rules. For the others, degrees, rescaled on each row where all would underflow.
    values: Node
    # Where degrees are rescaled: their logarithms before that, and each row's greatest.
    logarithms: Node | None = None
    log_maxima: Node | None = None


def _can_underflow(model: Model, block: Block) -> bool:
    """Whether the block has a condition that may hold to a degree too small for a floating-point number."""
    conditions = [terms_in(rule.condition) for rule in block.rules]
    is_long = block.method["and"].name != "min" and max(map(len, conditions), default=0) > _MAX_SAFE_CONDITIONS
    return is_long or any(model.input_terms.have_tails[terms].any() for terms in conditions)


def _get_underflowing_kinds(model: Model) -> set[str]:
    """The kinds of block, other than TSK, whose result may depend on firings that underflow."""
    # A vote with an unconditional rule is a sum, to which a firing that underflows adds nothing.
    conclusions = (model.concluding_on(output) for output in range(len(model.outputs)))
    votes_need_ratios = any(own[0].block.kind == "vote" and can_be_silent(model, own) for own in conclusions)
    blocks = [block for block in model.blocks if block.kind != "tsk" and (block.kind != "vote" or votes_need_ratios)]
    return {block.kind for block in blocks if _can_underflow(model, block)}


def _lower_weights(context: Lowering, block: Block, numbers: Ints, log: bool) -> Node | None:
    """The rules' weights, or with `log` their logarithms. None if no rule states one."""
    if all(rule.weight is None for rule in block.rules):
        return None
    weights = np.array([[1.0 if rule.weight is None else rule.weight] for rule in block.rules])
    free = np.array([[rule.weight is not None and not rule.fixed] for rule in block.rules])
    if block.kind == "vote":
        node = context.learnable("weights", weights, {"weights"}, free)
    else:
        logarithms = np.where(weights > 0, np.log(weights.clip(1e-300)), LOG_ZERO)
        log_node = context.learnable("log_weights", logarithms, {"weights"}, free & (weights > 0))
        # A Mamdani firing is a degree, so its weight stays within 1.
        log_node = apply("at_most", log_node, limit=0.0) if block.kind == "mamdani" else log_node
        node = apply("exp", log_node)
    context.slots.append(RuleSlot((context.publish("weights", node),), "weight", numbers))
    return log_node if log else node


def _truth(context: Lowering, table: DegreeTable, block: Block) -> Node:
    if context.model.views or any(rule.attention for rule in block.rules):
        return attended_firing(context, table, block)
    return lower_conditions(table, [rule.condition for rule in block.rules], block.method)


class Firings:
    """Computed in logarithms for TSK blocks, and for other blocks where degrees could underflow."""

    def __init__(self, context: Lowering) -> None:
        self._context, self._terms = context, InputTerms(context, context.model.condition_terms)
        self._starts = np.cumsum([0, *(len(block.rules) for block in context.model.blocks)])
        self._truths: list[Node] = []
        self._blocks: dict[int, Node] = {}
        self._phases: dict[int, Node] = {}
        self._underflowing_kinds = _get_underflowing_kinds(context.model)
        self._logarithmic_kinds = {"tsk", *(self._underflowing_kinds if context.settings.rescales else ())}
        # A vote's weight may be negative, so it applies after the logarithms.
        self._vote_weights: dict[int, Node] = {}
        for number, block in enumerate(context.model.blocks):
            if block.rules:
                self._blocks[number] = mark(self._lower(number, block), span_of(block))
        # How far each rule's condition holds, before its weight.
        context.results["truth"] = concat(self._truths)

    def _lower(self, number: int, block: Block) -> Node:
        context, in_logarithms = self._context, block.kind in self._logarithmic_kinds
        firing = _truth(context, self._terms.table(in_logarithms), block)
        self._truths.append(apply("exp", firing) if in_logarithms else firing)
        if block.kind == "complex_mamdani":
            table, conditions = self._terms.table(False, of_phases=True), [rule.condition for rule in block.rules]
            self._phases[number] = lower_conditions(table, conditions, block.method)
            context.results[f"phases {number}"] = self._phases[number]
        if block.kind == "tsk" and block.method["normalise"].name == "inverse_log":
            firing = apply("inverse_log", firing)
        numbers, product = np.arange(*self._starts[number : number + 2]), "add" if in_logarithms else "multiply"
        weights = _lower_weights(context, block, numbers, log=in_logarithms and block.kind != "vote")
        if in_logarithms and block.kind == "vote":
            self._vote_weights[number] = weights or column(np.ones(len(numbers)))
        elif weights:
            firing = apply(product, firing, weights)
        if context.fit_option("drop_rules"):
            # The mask is in logarithms for TSK blocks only.
            operation = "add_logarithm" if in_logarithms and block.kind != "tsk" else product
            firing = apply(operation, firing, given(f"kept {number}", len(block.rules)))
        return firing

    def _select(self, by_block: Mapping[int, Node], numbers: Ints) -> Node:
        bounds = pairwise(np.searchsorted(numbers, self._starts))
        parts = ((block, numbers[first:last] - self._starts[block]) for block, (first, last) in enumerate(bounds))
        return concat([take(by_block[block], rules) for block, rules in parts if len(rules)])

    def of(self, numbers: Ints, kind: str, output: int) -> Firing:
        """The firings of the rules that conclude on `output`, given by their indices in the model in rising order."""
        firing = self._select(self._blocks, numbers)
        if kind not in self._underflowing_kinds:
            return Firing(firing)
        if not self._context.settings.rescales:
            self._context.results[f"weak {output}"] = apply("flag_weak_rows", firing, is_signed=kind == "vote")
            return Firing(firing)
        has_zero_weight = np.array([self._context.model.rules[number].weight == 0 for number in numbers.tolist()])
        is_masked = kind == "vote" and has_zero_weight.any()
        candidates = apply("add", firing, column(has_zero_weight * LOG_ZERO)) if is_masked else firing
        log_maxima = lower_log_maxima(candidates)
        rescaled = apply("rescale_logarithms", firing, log_maxima)
        degrees = apply("exp", apply("at_most", rescaled, limit=_MAX_LOG_DEGREE) if is_masked else rescaled)
        if kind == "vote":
            return Firing(apply("multiply", degrees, self._select(self._vote_weights, numbers)))
        return Firing(degrees, firing, log_maxima)

    def phases_of(self, numbers: Ints) -> Node:
        return self._select(self._phases, numbers)
