"""Interpolation between a model and the trivial baseline: the mean, or the class frequencies."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.model.finishing import free_names
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import ALWAYS, Conclusion, Equals, Formula, IsClass, IsTerm, Rule
from fuzzydsl.model.terms import Shaped, TermsBuilder
from fuzzydsl.training.compact.votes import base_of, new_rule, votes_of, voting, with_base_moved
from fuzzydsl.training.dataset import Dataset, encode_targets

# The factors that are tried, from the unchanged model to the baseline.
SHRINK_FACTORS = (1.0, 0.8, 0.6, 0.4, 0.2, 0.1, 0.0)
# The weight of Mamdani baseline rules at each factor. Products of degrees span many orders of magnitude.
_BASELINE_RULE_WEIGHTS = dict(zip(SHRINK_FACTORS[1:], (1e-6, 1e-4, 1e-2, 0.1, 1.0, 1.0), strict=True))


def compute_baseline(model: Model, output: int, data: Dataset) -> Floats:
    """The weighted class frequencies, or the weighted mean as an array of length 1."""
    targets = encode_targets(model, output, data)
    weights = ~np.isnan(targets[:, 0]) * (1.0 if data.weights is None else data.weights)
    baseline: Floats = weights @ np.nan_to_num(targets) / (weights.sum() or 1.0)
    return baseline


def _compute_baseline_scores(model: Model, output: int, data: Dataset) -> Floats:
    """The conclusion of a TSK or vote rule that predicts the baseline."""
    variable, baseline = model.outputs[output], compute_baseline(model, output, data)
    if variable.categories and model.scores_of(output) == "logits":
        logits: Floats = np.log(baseline.clip(0.5 / len(data)))
        return logits - logits.mean()
    return np.log(baseline.clip(1e-300)) if variable.link == "log" else baseline


def _get_formulas(model: Model, conclusion: Conclusion) -> list[Formula]:
    """A TSK or vote conclusion as one formula for each score."""
    match conclusion:
        case Equals(_, formulas):
            return [formula or Formula(0.0) for formula in formulas]
        case IsClass(output, label):
            return [Formula(float(index == label)) for index in range(model.outputs[output].width)]
        case IsTerm(_, term):
            return [Formula(float(model.output_terms.centres[term]))]


def _scale_conclusion(model: Model, rule: Rule, output: int, factor: float, offsets: Floats) -> Rule:
    """`rule` with factor · formula + offset for each score of `output`."""

    def scale(conclusion: Conclusion) -> Equals:
        formulas = (
            formula._replace(bias=factor * formula.bias + offset, coefficients=factor * formula.coefficients)
            for formula, offset in zip(_get_formulas(model, conclusion), offsets.tolist(), strict=True)
        )
        return Equals(output, tuple(formulas))

    return rule._replace(conclusions=tuple(scale(one) if one.output == output else one for one in rule.conclusions))


def _map_free_rules(model: Model, output: int, change: Callable[[Rule], Rule | None]) -> Model:
    return model.map_rules(lambda _, rule: rule if rule.fixed or not rule.conclusion_on(output) else change(rule))


def _remove_conclusion(rule: Rule, output: int) -> Rule | None:
    others = tuple(one for one in rule.conclusions if one.output != output)
    return rule._replace(conclusions=others) if others else None


def _append_rules(model: Model, block_index: int, rules: list[Rule]) -> Model:
    """Also removes the blocks that have no rules."""
    blocks = list(model.blocks)
    blocks[block_index] = blocks[block_index]._replace(rules=(*blocks[block_index].rules, *rules))
    return replace(model, blocks=tuple(block for block in blocks if block.rules))


def _shrink_tsk(model: Model, output: int, data: Dataset, factor: float, block_index: int) -> Model:
    offsets = (1 - factor) * _compute_baseline_scores(model, output, data)
    # Under a layer norm the weights do not sum to 1, and class scores have no mean to make up the difference.
    has_layer_norm = model.blocks[block_index].method["normalise"].name == "layer_norm"
    resets_norm = factor == 0 and has_layer_norm and model.outputs[output].categories
    uniform_norm = (0.0, 1 / len(model.concluding_on(output)))

    def shrink_rule(rule: Rule) -> Rule:
        norm = uniform_norm if resets_norm and len(rule.conclusions) == 1 else rule.norm
        return _scale_conclusion(model, rule, output, factor, offsets)._replace(norm=norm)

    return _map_free_rules(model, output, shrink_rule)


def _shrink_votes(model: Model, output: int, data: Dataset, factor: float, block_index: int) -> Model:
    offsets = (1 - factor) * _compute_baseline_scores(model, output, data)

    def shrink_rule(rule: Rule) -> Rule | None:
        if factor == 0:
            return _remove_conclusion(rule, output)
        if (votes := votes_of(model, rule)) is None:
            return _scale_conclusion(model, rule, output, factor, np.zeros_like(offsets))
        return voting(model, rule, output, factor * votes)

    shrunk = _map_free_rules(model, output, shrink_rule)
    if base_of(shrunk, output) is not None:
        return with_base_moved(shrunk, output, offsets)
    return _append_rules(shrunk, block_index, [new_rule(model, ALWAYS, output, offsets)])


def _add_mean_term(model: Model, output: int, mean: float) -> tuple[Model, int]:
    """Adds an output term whose centroid is `mean`, and returns its id."""
    terms, variable = model.output_terms, model.outputs[output]
    is_own = terms.variables == output
    concluded = [one.conclusion.term for one in model.concluding_on(output) if isinstance(one.conclusion, IsTerm)]
    if terms.have_shape("singleton")[concluded].any() or not variable.range:
        shape = Shaped("singleton", [mean])
    elif model.concludes_points(output):
        # One term with an area would leave those of zero width no weight.
        shape = Shaped("triangle", [mean] * 3)
    else:
        low, high = variable.range
        radius = max(min(mean - low, high - mean, (high - low) / 6), (high - low) / 1000)
        shape = Shaped("triangle", [mean - radius, mean, mean + radius])
    name = "average" if "average" not in terms.names[is_own] else next(free_names("average_", terms.names[is_own], 2))
    builder = TermsBuilder(terms)
    term = builder.add(output, shape, name)
    return replace(model, output_terms=builder.build()), term


def _shrink_mamdani(model: Model, output: int, data: Dataset, factor: float, block_index: int) -> Model:
    """Adds `always` rules that conclude the baseline, and that outweigh the rules which fire weakly."""
    weight, baseline = _BASELINE_RULE_WEIGHTS[factor], compute_baseline(model, output, data).tolist()
    if model.outputs[output].categories:
        shares = ((label, share) for label, share in enumerate(baseline) if share)
        rules = [Rule(None, ALWAYS, (IsClass(output, label),), weight * share) for label, share in shares]
    else:
        model, term = _add_mean_term(model, output, baseline[0])
        rules = [Rule(None, ALWAYS, (IsTerm(output, term),), weight)]
    if factor == 0:
        model = _map_free_rules(model, output, lambda rule: _remove_conclusion(rule, output))
    return _append_rules(model, block_index, rules)


def shrink_output(model: Model, output: int, data: Dataset, factor: float) -> Model:
    """The model with `output` at one of `SHRINK_FACTORS`. Fixed rules and the other outputs are unchanged."""
    if factor == 1:
        return model
    block = model.concluding_on(output)[-1].block
    block_index = next(index for index, other in enumerate(model.blocks) if other is block)
    shrink = _shrink_mamdani if block.concludes_sets else _shrink_votes if block.kind == "vote" else _shrink_tsk
    if block.kind == "tsk" and model.outputs[output].categories:
        # The default kind of class scores depends on the form of the conclusions, which may change.
        outputs = list(model.outputs)
        outputs[output] = outputs[output]._replace(scores=model.scores_of(output))
        model = replace(model, outputs=tuple(outputs))
    return shrink(model, output, data, factor, block_index)
