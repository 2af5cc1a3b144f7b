"""Fixed vote rules on a class. Learned rules do not try to undo them, and the author hears if they can."""

from collections.abc import Iterator

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.backend.probing import Probe
from fuzzydsl.model.model import Concluding, Model
from fuzzydsl.model.rules import terms_in
from fuzzydsl.training.compact.votes import votes_of
from fuzzydsl.training.dataset import Dataset

# Between these leads in log-odds, the fixed rules go from advising on a row to deciding it, and its label fades.
# From the last, it is learned with their class as its label, which keeps other rules from outvoting them.
_ADVISING, _DECIDING, _DICTATING = 2.0, 4.0, 6.0
_LEAST_SHARE = 1e-6


def _policies(model: Model, output: int) -> Iterator[tuple[Concluding, Floats]]:
    for one in model.concluding_on(output) if model.outputs[output].categories else ():
        is_policy = one.rule.fixed and one.block.kind == "vote" and len(terms_in(one.rule.condition))
        if is_policy and (votes := votes_of(model, one.rule)) is not None:
            yield one, votes


def overruled(model: Model, data: Dataset) -> tuple[Floats, Floats]:
    """The targets as the fixed rules would have them, and how much each row still counts."""
    targets, shares = data.targets.copy(), np.ones(len(data))
    for output in range(len(model.outputs)):
        parts = [
            Probe(model, [one.rule.condition], one.block.method).degrees(data.rows) * votes
            for one, votes in _policies(model, output)
        ]
        if parts:
            scores = np.sum(parts, axis=0)
            leads = np.diff(np.sort(scores))[:, -1]
            is_dictated = leads >= _DICTATING
            targets[is_dictated, output] = scores.argmax(1)[is_dictated]
            shares *= np.where(is_dictated, 1, np.interp(leads, [_ADVISING, _DECIDING], [1, _LEAST_SHARE]))
    return targets, shares


def _most_against(model: Model, policy: Concluding, label: int) -> float:
    """The greatest lead over the policy's class that all other rules could give another. A formula has no bound."""
    leads = np.zeros(model.outputs[policy.conclusion.output].width)
    for one in model.concluding_on(policy.conclusion.output):
        if (votes := votes_of(model, one.rule)) is None:
            return np.inf
        if one.number != policy.number:
            lead = votes - votes[label]
            leads += lead.clip(0) if len(terms_in(one.rule.condition)) else lead
    return float(np.delete(leads, label).max())


def standings(model: Model) -> Iterator[str]:
    """For each policy, whether it wins wherever it holds fully."""
    for number, output in enumerate(model.outputs):
        for policy, votes in _policies(model, number):
            label, lead = int(votes.argmax()), float(np.diff(np.sort(votes))[-1])
            if lead > 0 and output.categories:
                against = _most_against(model, policy, label)
                outcome = "outvotes all others wherever it holds fully" if lead > against else "may be outvoted"
                limit = f"at most {max(against, 0):.3g}" if np.isfinite(against) else "any amount, through a formula,"
                yield (
                    f"the fixed rule {policy.rule.name or f'#{policy.number + 1}'} {outcome}: it gives "
                    f"{output.categories[label]} {lead:g}, and they give {limit} against it"
                )
