"""Finds a good draft within a budget: forward selection past the budget, backward elimination, and exchanges."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, dropwhile

import numpy as np

from fuzzydsl.training.compact.draft import Draft, Premise, Task
from fuzzydsl.training.compact.moves import NEW, Change, Move, apply_change, compute_complexity, evaluate_changes
from fuzzydsl.training.compact.newton import Fit
from fuzzydsl.training.compact.proposals import (
    filter_additions,
    is_readable,
    propose_additions,
    propose_exchanges,
    propose_removals,
)
from fuzzydsl.training.compact.scanning import Scanner
from fuzzydsl.training.compact.truthfulness import have_independent_support
from fuzzydsl.training.compact.vocabulary import Kind

# Newton steps after a move, and where the result must be converged.
_NEWTON_STEPS, _MAX_STEPS = 3, 20
# A Newton step is the last if it gains less than any of these: in units of the noise, the same for each row, and as a
# share of the move's expected gain.
_TOLERANCE, _TOLERANCE_PER_ROW, _RELATIVE_TOLERANCE = 0.1, 2e-4, 0.1
# Each round overshoots the budget by this share. Every round but the first starts by removing a different part of the
# rules, to leave a local optimum.
_OVERSHOOT, _PART_COUNT = 1 / 3, 3
# A larger budget than this is spent several moves at a time, so that the number of fits stays constant.
_MAX_FIT_COUNT = 16
# A scan of many rows serves several moves: one more for each so many rows. Its best changes are evaluated again.
_ROWS_PER_REUSE, _MAX_REUSE_COUNT, _REUSED_CHANGE_COUNT = 2**14, 2, 16
# How many exchanges, or removals, are fitted at most for each evaluation of them.
_MAX_TRIAL_COUNT = 4
# An effect that correlates this well with its input is tried as a linear term, which may cost so many tolerances.
_MIN_LINEAR_CORRELATION, _LINEAR_ALLOWANCE = 0.98, 3
# What a rule's vote on a further class must gain to be written, in log-likelihood.
_VOTE_COST = 0.5


def _apply_moves(fit: Fit, moves: list[Move]) -> Draft:
    """The bases make up for the change in the mean scores."""
    draft, dense = fit.draft, fit.draft.to_dense()
    new, base = draft.remove_rules([move.rule for move in moves if move.rule != NEW]), draft.base.copy()
    for move in moves:
        keeps_weights = move.rule != NEW and set(draft.premises[move.rule]) <= set(move.premise)
        if move.premise:
            weights = dense[move.rule, move.scores] if keeps_weights else np.zeros(len(move.scores))
            new = new.add_rule(move.premise, move.scores, weights)
        if move.rule != NEW and not keeps_weights:
            base += dense[move.rule] * fit.evaluation.truth[move.rule].mean()
    return replace(new, base=base)


def _renumber(move: Move, old: Draft, new: Draft) -> Change | None:
    """A change to `old` as a change to `new`, if the rule that it replaces is still there."""
    if move.rule == NEW:
        return Change(move.premise, NEW)
    replaced = old.premises[move.rule]
    return Change(move.premise, new.premises.index(replaced)) if replaced in new.premises else None


class Search:
    def __init__(self, task: Task, scanner: Scanner, budget: int, min_noise: float = 0.0) -> None:
        self._task, self._scanner, self._budget, self._min_noise = task, scanner, budget, min_noise
        self._batch_size = math.ceil(budget / _MAX_FIT_COUNT)
        self._reuse_count = min(len(task.loss.weights) // _ROWS_PER_REUSE, _MAX_REUSE_COUNT)
        self._noise = 1.0
        # For a premise and what would be left of it: the measured loss increase per condition, where it was underrated.
        self._removal_costs: dict[tuple[Premise, Premise], float] = {}

    @property
    def _strength(self) -> float:
        """Penalties are weighed against a log-likelihood, and that of a number depends on the noise."""
        return 1.0 if self._task.loss.is_for_classes else self._noise

    @property
    def _tolerance(self) -> float:
        return self._noise * max(_TOLERANCE, _TOLERANCE_PER_ROW * len(self._task.loss.weights))

    def _update_noise(self, fit: Fit) -> None:
        self._noise = max(fit.quadratic.derivatives.noise, self._min_noise)

    def _converge(self, fit: Fit) -> Fit:
        """The last move may have removed most of the noise, against which the penalties are weighed."""
        self._update_noise(fit)
        return self._fit(fit.draft, _MAX_STEPS)

    def _compute_value(self, fit: Fit) -> float:
        complexity = compute_complexity(self._task, fit.draft.premises)
        return fit.evaluation.loss + self._strength * fit.evaluation.penalty + self._noise * complexity

    def _fit(self, draft: Draft, max_steps: int, gain: float = 0.0, rival: Fit | None = None) -> Fit:
        """A fit that is expected to `gain` much needs less precision, and one that cannot beat its `rival` stops."""
        fit, target = Fit.create(self._task, draft, self._strength), np.inf
        if rival:
            target = fit.value + self._compute_value(rival) - self._compute_value(fit)
        return fit.optimise(max_steps, max(self._tolerance, _RELATIVE_TOLERANCE * gain), target)

    def _is_better(self, trial: Fit, fit: Fit, allowance: float = 0.0) -> bool:
        is_lower = self._compute_value(trial) < self._compute_value(fit) + allowance
        return is_lower and (trial.is_truthful or not fit.is_truthful)

    def _lacks_independent_support(self, fit: Fit, move: Move) -> bool:
        premises = apply_change(fit.draft.premises, Change(move.premise, move.rule))
        return not have_independent_support(
            self._task, premises, self._task.compute_truth(premises, fit.evaluation.degrees)
        )

    def _select_independent(self, fit: Fit, moves: list[Move], room: int) -> list[Move]:
        """The first few moves that share no rule and no input, and so hardly change each other's gain."""
        selected: list[Move] = []
        taken: set[tuple[str, int]] = set()
        premises = list(fit.draft.premises)
        for move in moves:
            literals = set(move.premise) ^ set(() if move.rule == NEW else fit.draft.premises[move.rule])
            claims = {("column", self._task.vocabulary.terms[literal // 2].column) for literal in literals}
            claims |= set() if move.rule == NEW else {("rule", move.rule)}
            if claims & taken or abs(move.added_conditions) > room or len(selected) == self._batch_size:
                continue
            if not (selected and move.premise) or is_readable(self._task, [*premises, move.premise]):
                selected.append(move)
                premises += [move.premise] if move.premise else []
                taken, room = taken | claims, room - abs(move.added_conditions)
        return selected

    def _fit_first_moves(self, fit: Fit, moves: list[Move], room: int) -> Fit:
        """The result of the first move, or of the first few where the budget is large."""
        selected = self._select_independent(fit, moves, room) if self._batch_size > 1 else []
        return self._fit(_apply_moves(fit, selected or moves[:1]), _NEWTON_STEPS, moves[0].gain)

    def _fit_each_move(self, fit: Fit, moves: list[Move]) -> Iterator[Fit]:
        """A second try, with more steps, for the first moves that were expected to gain."""
        return (
            self._fit(_apply_moves(fit, [move]), 3 * _NEWTON_STEPS, rival=fit) for move in moves[:3] if move.gain > 0
        )

    def _grow(self, fit: Fit, size: int) -> Fit:
        # Changes from an earlier scan, and how many more moves may be taken from them.
        changes: list[Change] = []
        reuse_count = 0
        while (room := size - fit.draft.condition_count) > 0:
            self._update_noise(fit)
            changes = filter_additions(self._task, fit.draft, changes, room)
            if not (is_reused := bool(reuse_count and changes)):
                changes = propose_additions(self._task, self._scanner, fit, self._noise, room)
            reuse_count = reuse_count - 1 if is_reused else self._reuse_count
            moves = evaluate_changes(self._task, fit, changes, self._noise)
            moves.sort(key=lambda move: -move.gain / move.added_conditions)
            moves = list(dropwhile(partial(self._lacks_independent_support, fit), moves))
            # The quadratic model does not foresee what tuning a new term gains, so a scan's first move is always tried.
            moves = [move for rank, move in enumerate(moves) if move.gain > 0 or not (rank or is_reused)]
            trials = chain([self._fit_first_moves(fit, moves, room)], self._fit_each_move(fit, moves)) if moves else ()
            if larger := next((one for one in trials if self._is_better(one, fit)), None):
                changes = [
                    c for move in moves[:_REUSED_CHANGE_COUNT] if (c := _renumber(move, fit.draft, larger.draft))
                ]
                fit = larger
            elif is_reused:
                reuse_count = 0
            else:
                break
        return fit

    def _remove_conditions(self, fit: Fit, moves: list[Move], room: int) -> Fit:
        """The result of the first removal that is no worse than the estimate of the next.

        The quadratic model underrates a large vote for a class, whose rows have no curvature left.
        """
        value, trials = self._compute_value(fit), []
        for rank, move in enumerate(moves[:_MAX_TRIAL_COUNT]):
            trial = self._fit_first_moves(fit, moves[rank:], room)
            rate = (self._compute_value(trial) - value) / (fit.draft.condition_count - trial.draft.condition_count)
            trials.append((rate, trial))
            following = moves[min(rank + self._batch_size, len(moves) - 1)]
            estimate = following.gain / following.added_conditions
            if min(rate for rate, _ in trials) <= estimate + abs(estimate) / 2 + self._noise:
                break
            self._removal_costs[fit.draft.premises[move.rule], move.premise] = rate
        return min(trials, key=lambda pair: pair[0])[1]

    def _eliminate(self, fit: Fit) -> Fit:
        while premises := fit.draft.premises:
            excess = fit.draft.condition_count - self._budget
            moves = evaluate_changes(self._task, fit, propose_removals(self._task, fit.draft), self._noise)
            measured = (self._removal_costs.get((premises[move.rule], move.premise), -np.inf) for move in moves)
            moves = [
                m._replace(gain=min(m.gain, cost * m.added_conditions)) for m, cost in zip(moves, measured, strict=True)
            ]
            moves.sort(key=lambda move: move.gain / move.added_conditions)
            if not (moves := moves if excess > 0 else [move for move in moves if move.gain > 0]):
                break
            smaller = self._remove_conditions(fit, moves, max(excess, 1))
            if excess <= 0 and self._compute_value(smaller) >= self._compute_value(fit):
                break
            fit = smaller
        return fit

    def _exchange(self, fit: Fit) -> Fit:
        """Replaces single conditions. Each move is estimated once, and tried on the draft as it is by then."""
        changes = propose_exchanges(self._task, self._scanner, fit, self._noise)
        moves = sorted(evaluate_changes(self._task, fit, changes, self._noise), key=lambda move: -move.gain)
        draft = fit.draft
        best_moves = {move.rule: move for move in reversed(moves) if move.gain > self._tolerance}
        for move in sorted(best_moves.values(), key=lambda move: -move.gain)[:_MAX_TRIAL_COUNT]:
            current = move._replace(rule=fit.draft.premises.index(draft.premises[move.rule]))
            if is_readable(self._task, apply_change(fit.draft.premises, Change(*current[:2]))):
                trial = self._fit(_apply_moves(fit, [current]), 2 * _NEWTON_STEPS, rival=fit)
                fit = trial if self._is_better(trial, fit) else fit
        return fit

    def _linearise(self, fit: Fit, allowance: float) -> Fit:
        """Replaces the lone conditions on an input by a linear term, where they add up to a straight line."""
        vocabulary = self._task.vocabulary
        for column in sorted({vocabulary.terms[index].column for index in fit.draft.corners}):
            if (linear := self._scanner.find_linear_term(column)) is None:
                continue
            draft, terms = fit.draft, [vocabulary.terms[premise[0] // 2] for premise in fit.draft.premises]
            rules = [
                rule
                for rule, (premise, term) in enumerate(zip(draft.premises, terms, strict=True))
                if not premise[1:] and term.column == column and (term.corners or term.kind == Kind.LINEAR)
            ]
            weights = draft.to_dense()[rules]
            effect = weights[:, np.abs(weights).sum(0).argmax()].astype(np.float32) @ fit.evaluation.truth[rules]
            values = vocabulary.columns.values[column].clip(*vocabulary.limits[column])
            if np.ptp(effect) and abs(np.corrcoef(effect, values)[0, 1]) >= _MIN_LINEAR_CORRELATION:
                moves = [
                    Move(() if rule != rules[0] else (2 * linear,), rule, draft.scores[rule], 0, 0) for rule in rules
                ]
                trial = self._fit(_apply_moves(fit, moves), _MAX_STEPS)
                # A ramp that levels off before a long tail extrapolates more safely, so there the line must be better.
                is_straight = (
                    abs(np.corrcoef(effect, vocabulary.columns.values[column])[0, 1]) >= _MIN_LINEAR_CORRELATION
                )
                fit = trial if self._is_better(trial, fit, allowance * is_straight) else fit
        return fit

    def _reassign_scores(self, fit: Fit) -> Fit:
        """Points rules at other classes."""
        draft = fit.draft
        if self._task.width == len(draft.base):
            return fit
        changes = [Change(premise, rule) for rule, premise in enumerate(draft.premises)]
        moves = evaluate_changes(self._task, fit, changes, self._noise)
        if not (moves := [m for m in moves if m.gain > 0 and set(m.scores) != set(draft.scores[m.rule])]):
            return fit
        return min(fit, self._fit(_apply_moves(fit, moves), _NEWTON_STEPS), key=self._compute_value)

    def _sparsify(self, fit: Fit) -> Draft:
        """Sets to 0 each weight on a further class that gains less than it costs."""
        is_zero = np.zeros(fit.draft.weights.shape, bool)
        while self._task.width > 1 and len(is_zero):
            variances = fit.covariance.diagonal()[fit.objective.weights].reshape(is_zero.shape)
            losses = np.where(is_zero, np.inf, np.square(fit.draft.weights) / (2 * variances + 1e-12))
            losses[(~is_zero).sum(1) == 1] = np.inf
            if not len(weak := np.flatnonzero(losses.min(1) < _VOTE_COST)):
                break
            is_zero[weak, losses[weak].argmin(1)] = True
            base = fit.draft.base + fit.evaluation.truth.mean(1) @ fit.draft.to_dense(fit.draft.weights * is_zero)
            draft = replace(fit.draft, base=base)
            fit = Fit.create(self._task, draft, fit.strength, is_zero).optimise(_MAX_STEPS, self._tolerance)
        return fit.draft

    def run(self, round_count: int = 1 + _PART_COUNT) -> Draft:
        best = self._converge(self._grow(self._fit(Draft.create_empty(self._task), _MAX_STEPS), self._budget))
        # On very many rows, one round must do.
        for index in range(min(round_count, 1) if self._reuse_count == _MAX_REUSE_COUNT else round_count):
            best = start = self._linearise(best, 0)
            noise = self._noise
            if index:
                rules = range(index - 1, len(best.draft.premises), _PART_COUNT)
                removals = [Move((), rule, best.draft.scores[rule], 0, 0) for rule in rules]
                start = self._fit(_apply_moves(best, removals), _NEWTON_STEPS)
            larger = self._grow(self._reassign_scores(start), math.ceil(self._budget * (1 + _OVERSHOOT)))
            self._noise = noise
            other = self._exchange(self._reassign_scores(self._eliminate(larger)))
            if self._compute_value(other) < self._compute_value(best) - self._tolerance:
                best = other
            elif not index and larger.draft.condition_count <= self._budget:
                # The budget does not bind, so every rule that gains is there.
                break
        best = self._converge(best)
        # A linear term is simpler to read, so it need not be quite as good.
        allowance = max(self._noise * math.log(len(self._task.loss.weights)), _LINEAR_ALLOWANCE * self._tolerance)
        return self._sparsify(self._eliminate(self._linearise(best, allowance)))
