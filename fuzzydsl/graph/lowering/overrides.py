"""Which `override` decides each row. This is apart from the scores, and has no parameters."""

import numpy as np

from fuzzydsl.graph.lowering.conditions import lower_conditions
from fuzzydsl.graph.lowering.context import Lowering, span_of
from fuzzydsl.graph.lowering.terms import InputTerms
from fuzzydsl.graph.nodes import Node, apply, column, concat, mark, take
from fuzzydsl.model.rules import IsClass, terms_in


def lower_overrides(context: Lowering) -> dict[str, Node]:
    """A row for each overridden output: the deciding override's index, and its class's index. -1 where none holds."""
    overrides = context.model.resolved_overrides
    term_ids = np.concatenate([terms_in(rule.condition) for _, rule in overrides])
    table = InputTerms(context, term_ids).table(log=False)
    # A rule whose inputs are all skipped holds fully, but an override must not decide a row on no evidence.
    degrees = concat(
        [
            mark(lower_conditions(table, [rule.condition], block.method, when_skipped=0.0), span_of(block))
            for block, rule in overrides
        ]
    )
    deciding, classes = [], []
    for output in context.model.overridden_outputs:
        conclusions = enumerate(rule.conclusion_on(output) for _, rule in overrides)
        labels = {index: conclusion.label for index, conclusion in conclusions if isinstance(conclusion, IsClass)}
        own_degrees = take(degrees, list(labels))
        deciding.append(apply("select_first_holding", own_degrees, column(list(labels))))
        classes.append(apply("select_first_holding", own_degrees, column(list(labels.values()))))
    return {"deciding overrides": concat(deciding), "override classes": concat(classes)}
