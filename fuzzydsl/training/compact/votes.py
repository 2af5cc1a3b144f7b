"""The conclusions of vote rules as vectors of scores, and back."""

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import Condition, Equals, Formula, IsClass, Rule, terms_in


def votes_of(model: Model, rule: Rule) -> Floats | None:
    """What a rule adds to each score of its output when it holds fully. None unless that is one constant vector."""
    (conclusion, *others), weight = rule.conclusions, 1.0 if rule.weight is None else rule.weight
    if not others and isinstance(conclusion, IsClass):
        return np.where(np.arange(model.outputs[conclusion.output].width) == conclusion.label, weight, 0.0)
    if others or not isinstance(conclusion, Equals) or any(len(formula.inputs) for formula in rule.formulas()):
        return None
    return np.array([weight * formula.bias if formula else 0.0 for formula in conclusion.formulas])


def count_conditions(rule: Rule) -> int:
    """What a vote rule takes of a budget. A linear term counts as a condition."""
    return len(terms_in(rule.condition)) + rule.count_addends()


def voting(model: Model, rule: Rule, output: int, votes: Floats) -> Rule:
    """The rule with these votes, in the plainest form that gives the same probabilities."""
    if not model.outputs[output].categories:
        return rule._replace(conclusions=(Equals(output, (Formula(float(votes[0])),)),), weight=None)
    if len(votes) == 2 or not len(terms_in(rule.condition)):
        votes = votes - votes.min()
    if np.count_nonzero(votes) == 1 and votes.min() >= 0:
        return rule._replace(conclusions=(IsClass(output, int(votes.argmax())),), weight=float(votes.max()))
    # Where the classes are level, a rule `with 0` would count as one that never fires.
    formulas = tuple(Formula(vote) if vote or not votes.any() else None for vote in votes.tolist())
    return rule._replace(conclusions=(Equals(output, formulas),), weight=None)


def new_rule(model: Model, condition: Condition, output: int, votes: Floats) -> Rule:
    return voting(model, Rule(None, condition, ()), output, votes)


def base_of(model: Model, output: int) -> int | None:
    """The place in `model.rules` of an `otherwise` rule on this output that steps may change."""
    for number, block, rule, _ in model.concluding_on(output):
        is_base = block.kind == "vote" and not len(terms_in(rule.condition))
        if is_base and not rule.fixed and votes_of(model, rule) is not None:
            return number
    return None


def with_base_moved(model: Model, output: int, shift: Floats) -> Model:
    base = base_of(model, output)
    votes = None if base is None else votes_of(model, model.rules[base])
    if votes is None:
        return model
    return model.map_rules(lambda n, rule: voting(model, rule, output, votes + shift) if n == base else rule)


def votes_from(model: Model, output: int, scores: Floats, scale: float) -> Floats:
    """Scores as a loss takes them, in the output's own units and with one for each class."""
    return np.concatenate([[0.0], scores]) if model.outputs[output].width == 2 else scores * scale
