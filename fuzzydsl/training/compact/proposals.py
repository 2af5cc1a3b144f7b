"""The changes to a draft that are worth evaluating: additions, exchanges and removals of conditions."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from fuzzydsl.arrays import Floats, Ints
from fuzzydsl.training.compact.draft import Draft, Premise, Task, list_reductions, list_terms
from fuzzydsl.training.compact.moves import NEW, Change, apply_change
from fuzzydsl.training.compact.newton import Fit
from fuzzydsl.training.compact.scanning import Purpose, Scan, Scanner
from fuzzydsl.training.compact.vocabulary import Kind, Term

# How many terms of a scan are evaluated: alone, joined to a rule in use, and as the second of a new pair.
_SINGLE_COUNT, _EXTENSION_COUNT, _PAIR_COUNT = 32, 12, 6
# How many inputs are tried as the first half of a new pair.
_PAIR_INPUT_COUNT = 12


def is_negation(task: Task, literal: int) -> bool:
    """Whether the literal is written with `not`. The complement of a ramp, or of one of two categories, is a term."""
    term = task.vocabulary.terms[literal // 2]
    return bool(literal % 2) and term.kind != Kind.RAMP and task.vocabulary.find_complement(term) is None


def _do_sets_cross(first: Term, second: Term) -> bool:
    if not (first.kind == second.kind == Kind.CATEGORIES and first.column == second.column):
        return False
    one, other = set(first.members), set(second.members)
    return not (one.isdisjoint(other) or one < other or other < one)


def is_readable(task: Task, premises: list[Premise]) -> bool:
    """Whether the last premise may stand beside the others."""
    *others, premise = premises
    if premise in others or (task.may_flip(premise) and (premise[0] ^ 1,) in others):
        return False
    terms = task.vocabulary.terms
    kinds = [terms[literal // 2].kind for literal in premise]
    if sum(is_negation(task, literal) for literal in premise) > 1:
        return False
    used, own = list_terms(premises), list_terms([premise])
    if Kind.CATEGORIES in kinds and any(a != b and _do_sets_cross(terms[a], terms[b]) for a in own for b in used):
        return False
    # A band on top of a slope only imitates a ramp, and its vote would say nothing about the rows in it.
    linear, bands = ({terms[i].column for i in used if terms[i].kind == kind} for kind in (Kind.LINEAR, Kind.BAND))
    if any(terms[index].column in linear & bands for index in own):
        return False
    # A ramp that conjunctions use in both directions is written as two terms.
    literals = {literal for other in premises if other[1:] for literal in other}
    columns = {terms[index].column for index in own}
    counts = Counter(
        terms[index].column
        for index in [*used, *(literal // 2 for literal in literals if literal % 2 and literal - 1 in literals)]
        if terms[index].corners and terms[index].column in columns
    )
    return max(counts.values(), default=0) <= task.terms


def _filter_readable(task: Task, draft: Draft, changes: Iterable[Change]) -> list[Change]:
    return [
        change
        for change in dict.fromkeys(changes)
        if change.premise not in draft.premises and is_readable(task, apply_change(draft.premises, change))
    ]


def filter_additions(task: Task, draft: Draft, changes: Iterable[Change], room: int) -> list[Change]:
    sizes = [*map(len, draft.premises), 0]
    return _filter_readable(task, draft, (one for one in changes if len(one.premise) - sizes[one.rule] <= room))


def _rank_by_column(columns: Ints, gains: Floats, count_per_column: int) -> Ints:
    """Candidates in descending order of gain, with at most `count_per_column` on a column."""
    order = np.lexsort((-gains, columns))
    ranks = np.arange(len(order)) - np.searchsorted(columns[order], columns[order])
    kept = order[(ranks < count_per_column) & np.isfinite(gains[order])]
    return kept[np.argsort(-gains[kept], kind="stable")]


def _list_parents(task: Task, draft: Draft, first_terms: list[int], room: int) -> list[Change]:
    """Premises that may get one more condition, each with the rule that the longer one would replace."""
    is_linear = {index: task.vocabulary.terms[index].kind == Kind.LINEAR for index in draft.terms}
    parents = []
    for rule, premise in enumerate(draft.premises):
        if len(premise) < task.length and not is_linear[premise[0] // 2]:
            parents += [Change(premise, rule), *[Change((premise[0] ^ 1,), rule)] * (len(premise) == 1)]
    if room >= 2 and task.length >= 2:
        terms = dict.fromkeys([*(index for index in draft.terms if not is_linear[index]), *first_terms])
        known = {parent.premise for parent in parents}
        parents += [Change((one,), NEW) for term in terms for one in (2 * term, 2 * term + 1) if (one,) not in known]
    return parents


def _find_best_terms(task: Task, scan: Scan, premises: list[Premise]) -> tuple[Ints, Floats]:
    """For each probe's premise, the best candidate on an input that it does not read yet, and its gain."""
    is_read = np.zeros((len(task.vocabulary.columns.inputs), len(premises)), bool)
    for probe, premise in enumerate(premises):
        is_read[[task.vocabulary.terms[literal // 2].column for literal in premise], probe] = True
    gains = np.where(is_read[scan.columns], -np.inf, scan.gains)
    return gains.argmax(0), gains.max(0)


def _get_main_score(draft: Draft, rule: int) -> int:
    return int(draft.scores[rule, np.abs(draft.weights[rule]).argmax()])


def _propose_conjunctions(
    task: Task, scanner: Scanner, fit: Fit, parents: list[Change], noise: float
) -> Iterator[Change]:
    derivatives, premises = fit.quadratic.derivatives, [parent.premise for parent in parents]
    truth = task.compute_truth(premises, fit.evaluation.degrees)
    scores: Ints | slice = slice(None)
    if len(derivatives.gradient) > 1:
        # Each parent is probed on one score: its rule's largest, else the one that is fitted worst where it holds.
        worst = (truth @ np.square(derivatives.gradient).T).argmax(1)
        scores = np.array(
            [w if r == NEW else _get_main_score(fit.draft, r) for w, (_, r) in zip(worst, parents, strict=True)]
        )
    statistics = np.empty((2, *truth.shape), np.float32)
    np.multiply(truth, derivatives.gradient[scores], out=statistics[0])
    np.multiply(np.square(truth, out=truth), derivatives.diagonal[scores], out=statistics[1])
    scan = scanner.scan(task, fit, statistics, noise, Purpose.CONJUNCTION)
    candidates, gains = _find_best_terms(task, scan, premises)
    order = [probe for probe in np.argsort(-gains, kind="stable").tolist() if np.isfinite(gains[probe])]
    extensions, pairs = ([p for p in order if (parents[p].rule == NEW) == is_new] for is_new in (False, True))
    for probe in extensions[:_EXTENSION_COUNT] + pairs[:_PAIR_COUNT]:
        term = scan.get_term(int(candidates[probe]), probe)
        for literal in (2 * term, 2 * term + 1):
            longer = tuple(sorted((*premises[probe], literal)))
            yield from (Change(longer, NEW), Change(longer, parents[probe].rule))


def propose_additions(task: Task, scanner: Scanner, fit: Fit, noise: float, room: int) -> list[Change]:
    """Changes that add at most `room` conditions."""
    draft, derivatives, terms = fit.draft, fit.quadratic.derivatives, task.vocabulary.terms
    scan = scanner.scan(task, fit, np.array([derivatives.gradient, derivatives.diagonal]), noise, Purpose.NEW_RULE)
    # A term's cost is paid once, however many scores it changes. Its least gain is about minus that cost.
    ordered = np.sort(scan.gains)
    finite = np.nan_to_num(ordered, neginf=0)
    gains = ordered[:, -1] + (finite[:, -task.width : -1] - finite[:, :1]).sum(1)
    per_column = max(_SINGLE_COUNT // len(task.vocabulary.columns.inputs), 3)
    ranked = _rank_by_column(scan.columns, gains, per_column)[:_SINGLE_COUNT].tolist()
    singles = [scan.get_term(candidate, int(scan.gains[candidate].argmax())) for candidate in ranked]
    changes = [Change((2 * term,), NEW) for term in singles]
    changes += [Change((2 * term + 1,), NEW) for term in singles if not task.may_flip((2 * term,))]
    first_terms: dict[int, int] = {}
    for term in singles:
        first_terms.setdefault(terms[term].column, term)
    if parents := _list_parents(task, draft, list(first_terms.values())[:_PAIR_INPUT_COUNT], room):
        changes += _propose_conjunctions(task, scanner, fit, parents, noise)
    return filter_additions(task, draft, changes, room)


def propose_exchanges(task: Task, scanner: Scanner, fit: Fit, noise: float) -> list[Change]:
    """For each condition, the term that would do best in its stead. A lone condition may also become linear."""
    draft, derivatives, vocabulary = fit.draft, fit.quadratic.derivatives, task.vocabulary
    rests = list_reductions(draft.premises)
    if not rests:
        return []
    statistics = np.empty((2, len(rests), derivatives.gradient.shape[1]), np.float32)
    for probe, (rest, rule) in enumerate(rests):
        score, truth = _get_main_score(draft, rule), fit.evaluation.truth[rule]
        rest_truth = task.compute_truth([rest], fit.evaluation.degrees)[0] if rest else np.float32(1)
        # The gradient as it would be without the rule.
        gradient = (
            derivatives.gradient[score] - float(draft.to_dense()[rule, score]) * truth * derivatives.diagonal[score]
        )
        statistics[:, probe] = rest_truth * gradient, np.square(rest_truth) * derivatives.diagonal[score]
    scan = scanner.scan(task, fit, statistics, noise, Purpose.EXCHANGE)
    changes = []
    for probe, (rest, rule) in enumerate(rests):
        (removed,) = set(draft.premises[rule]) - set(rest)
        is_read = np.isin(scan.columns, [vocabulary.terms[literal // 2].column for literal in rest])
        gains = np.where(is_read, -np.inf, scan.gains[:, probe])
        ranked = _rank_by_column(scan.columns, gains, 2)[:4].tolist()
        terms = [scan.get_term(candidate, probe) for candidate in ranked]
        if not rest and (linear := scanner.find_linear_term(vocabulary.terms[removed // 2].column)) is not None:
            terms.append(linear)
        for literal in (2 * term + sign for term in terms for sign in range(2 - task.may_flip((*rest, 2 * term)))):
            if literal // 2 != removed // 2:
                changes.append(Change(tuple(sorted((*rest, literal))), rule))
    return _filter_readable(task, draft, changes)


def propose_removals(task: Task, draft: Draft) -> list[Change]:
    """Changes that remove a rule or one of its conditions."""
    shorter = (Change(rest, rule) for rest, rule in list_reductions(draft.premises) if rest)
    return [Change((), rule) for rule in range(len(draft.premises))] + _filter_readable(task, draft, shorter)
