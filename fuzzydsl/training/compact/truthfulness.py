"""What a learned rule must satisfy on the training rows, so that its text does not mislead."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Singles
from fuzzydsl.training.compact.draft import Premise, Task, list_reductions
from fuzzydsl.training.compact.vocabulary import Kind

# Some row must reach this degree of each rule, and of each term and its complement.
MIN_PEAK = 0.9
# The largest negative correlation between the contributions of two rules that read a common input.
_MAX_CANCELLATION = 0.8
# Past this variance inflation factor, a rule only repeats others.
_MAX_VARIANCE_INFLATION = 1000


class Rules(NamedTuple):
    premises: Sequence[Premise]
    # Each rule's truth on the rows, and its weight on every score.
    truth: Sequence[Singles] | Singles
    weights: Floats


def _flag_linear(task: Task, premises: Sequence[Premise]) -> Flags:
    return np.array([task.vocabulary.terms[premise[0] // 2].kind == Kind.LINEAR for premise in premises], bool)


def flag_supported(task: Task, premises: Sequence[Premise], truth: Singles, degrees: Mapping[int, Singles]) -> Flags:
    """The premises that hold fully on some row, and that enough rows meet and fail by each of their conditions."""
    min_support = task.vocabulary.min_support
    ones = np.ones(truth.shape[1], np.float32)
    supports = truth @ ones
    flags: Flags = (np.minimum(supports, len(ones) - supports) >= min_support) & (truth.max(1) >= MIN_PEAK)
    rests = [(rule, rest) for rest, rule in list_reductions(premises) if rest]
    distinct = list({rest for _, rest in rests})
    totals = dict(zip(distinct, (task.compute_truth(distinct, degrees) @ ones).tolist(), strict=True))
    flags[[rule for rule, rest in rests if totals[rest] - supports[rule] < min_support]] = False
    return flags | _flag_linear(task, premises)


def _compute_moments(rules: Rules, indices: set[int]) -> dict[int, tuple[float, float]]:
    """The mean and the deviation of the truth of the rules at `indices`."""
    moments = {}
    for index in indices:
        truth = rules.truth[index]
        mean = float(truth.sum()) / len(truth)
        moments[index] = mean, max(float(truth @ truth) / len(truth) - mean * mean, 1e-12) ** 0.5
    return moments


def flag_cancellations(task: Task, rules: Rules, others: Rules) -> Flags:
    """`rules` × `others`: whether the two read a common input, and one mostly undoes the other.

    No row would get the vote of either, but only the small difference between them.
    """
    terms, parts = task.vocabulary.terms, (rules, others)
    inputs, other_inputs = ([{terms[one // 2].column for one in own} for own in part.premises] for part in parts)
    norms = (np.linalg.norm(part.weights, axis=1) + 1e-12 for part in parts)
    cosines = rules.weights @ others.weights.T / np.outer(*norms)
    pairs = [
        (one, other)
        for one, other in np.argwhere(np.abs(cosines) > _MAX_CANCELLATION).tolist()
        if not inputs[one].isdisjoint(other_inputs[other]) and rules.premises[one] != others.premises[other]
    ]
    moments, other_moments = (_compute_moments(part, {pair[side] for pair in pairs}) for side, part in enumerate(parts))
    flags = np.zeros(cosines.shape, bool)
    for one, other in pairs:
        (mean, deviation), (other_mean, other_deviation) = moments[one], other_moments[other]
        covariance = float(rules.truth[one] @ others.truth[other]) / len(rules.truth[one]) - mean * other_mean
        flags[one, other] = cosines[one, other] * covariance < -_MAX_CANCELLATION * deviation * other_deviation
    return flags


def have_independent_support(task: Task, premises: Sequence[Premise], truth: Singles) -> bool:
    """Whether each rule's truth differs on enough rows from its regression on the truth of the other rules.

    Those rows alone decide its vote. Two sets that together hold for all rows but one would fit that row.
    """
    centred = truth - truth.mean(1, keepdims=True)
    gram = (centred @ centred.T).astype(float)
    gram += np.diag(1e-5 * gram.diagonal() + 1e-9)
    inverse = np.linalg.inv(gram)
    squares = np.square((inverse / inverse.diagonal()[:, None]).astype(np.float32) @ centred)
    effective_counts = np.square(squares.sum(1)) / (np.vecdot(squares, squares).astype(float) + 1e-30)
    has_rows = (effective_counts >= task.vocabulary.min_support / 2) | _flag_linear(task, premises)
    return bool((has_rows & (inverse.diagonal() * gram.diagonal() < _MAX_VARIANCE_INFLATION)).all())
