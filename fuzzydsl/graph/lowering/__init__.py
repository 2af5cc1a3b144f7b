"""Model to graph.

The graph is given `rows` (inputs × rows, in the data's units). Among its results are `output` (all outputs'
numbers and class scores × rows), `truth` (rules × rows), and for each output `weights N`: what multiplies
the conclusion of each rule that concludes on it.
"""

import numpy as np

from fuzzydsl.graph.lowering.context import Lowering, Settings, span_of, split_for_float32
from fuzzydsl.graph.lowering.firing import Firings
from fuzzydsl.graph.lowering.mamdani import lower_mamdani
from fuzzydsl.graph.lowering.objective import lower_objective
from fuzzydsl.graph.lowering.overrides import lower_overrides
from fuzzydsl.graph.lowering.scores import Scores
from fuzzydsl.graph.lowering.sums import lower_tsk, lower_vote
from fuzzydsl.graph.nodes import Graph, Node, apply, column, concat, mark, take
from fuzzydsl.model.frames import Frames
from fuzzydsl.model.model import Model


def _in_data_units(context: Lowering, output: int, scores: Scores) -> Node:
    variable, node = context.model.outputs[output], scores.node
    default = np.full(variable.width, np.nan)
    if variable.categories:
        if variable.default is not None:
            default = np.eye(variable.width)[int(variable.default)]
    else:
        origin, scale = (values[[output]] for values in context.output_frames)
        node = apply("unstandardise", node, *split_for_float32(origin), column(scale), context.rows)
        node = apply("exp", node) if variable.link == "log" else node
        if variable.clip and variable.range:
            node = apply("clip", node, *(column([end]) for end in variable.range))
        default[:] = np.nan if variable.default is None else variable.default
    if scores.silent:
        context.results[f"silent {output}"] = scores.silent
        node = apply("where", scores.silent, node, column(default), negated=True)
    return node


def _scores(context: Lowering, firings: Firings, output: int) -> Scores:
    concluding = context.model.concluding_on(output)
    rules, block = np.array([one.number for one in concluding]), concluding[0].block
    firing = firings.of(rules, block.kind, output)
    if block.concludes_sets:
        phases = firings.phases_of(rules) if block.kind == "complex_mamdani" else None
        scores = lower_mamdani(context, output, concluding, firing, phases)
    else:
        scores = (lower_tsk if block.kind == "tsk" else lower_vote)(context, output, concluding, firing.values)
    mark(scores.node, span_of(block))
    return scores


def lower(model: Model, settings: Settings) -> tuple[Graph, Frames]:
    """The graph, and the frames in which it scores numeric outputs."""
    context = Lowering(model, settings)
    firings = Firings(context)
    all_scores = [_scores(context, firings, number) for number in range(len(model.outputs))]
    outputs = [
        mark(_in_data_units(context, number, scores), span_of(model.outputs[number]))
        for number, scores in enumerate(all_scores)
    ]
    answers = {"output": concat(outputs)} | (lower_overrides(context) if settings.overrides and model.overrides else {})
    if settings.missing and len(without_policy := np.flatnonzero(~model.accepts_empty)):
        # Else a NaN could vanish in a comparison, and give a plausible number.
        required = take(context.rows, without_policy)
        answers = {name: apply("spoil", node, required) for name, node in answers.items()}
    mark(answers["output"], span_of(model.outputs[0]))
    if settings.fit:
        lower_objective(context, all_scores, settings.fit)
    return Graph(answers | context.results, tuple(context.slots)), context.output_frames
