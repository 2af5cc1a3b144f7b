"""The coverage that a training step must preserve."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from fuzzydsl.arrays import Flags, Ints
from fuzzydsl.graph.lowering.sums import can_be_silent
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import AllOf, IsTerm, terms_in
from fuzzydsl.model.terms import CATEGORY, DEGREES, MISSING
from fuzzydsl.training.coverage.literals import convert_to_literals
from fuzzydsl.training.coverage.search import POSITIVE_SHAPES, GapSearch, get_operator_names
from fuzzydsl.training.dataset import Dataset
from fuzzydsl.training.run import Run

# These give 0 wherever their operands are small enough.
_THRESHOLD_OPERATORS = frozenset({"bounded_difference", "drastic_product", "nilpotent_min"})


def get_negated_terms(model: Model) -> Ints:
    """The input terms that occur under an odd number of `not`."""
    conditions = [rule.condition for rule in model.rules if not isinstance(rule.condition, AllOf)]
    literals = np.concatenate([np.empty(0, np.intp), *(terms_in(convert_to_literals(one)) for one in conditions)])
    return np.unique(literals[literals % 2 == 1] // 2)


def get_bounded_output_sets(model: Model) -> list[IsTerm]:
    """The distinct conclusions whose output set can lose its area."""
    is_unbounded = model.output_terms.have_shape(*POSITIVE_SHAPES, "singleton")
    rules = (rule for block in model.blocks if block.concludes_sets for rule in block.rules)
    conclusions = (one for rule in rules for one in rule.conclusions if isinstance(one, IsTerm))
    return [one for one in dict.fromkeys(conclusions) if not is_unbounded[one.term]]


def can_reach_zero(model: Model, *, include_categories: bool) -> bool:
    """Whether a rule's firing can be 0."""
    terms, used = model.input_terms, model.condition_terms
    is_positive = terms.have_shape(*POSITIVE_SHAPES, DEGREES, *([] if include_categories else [CATEGORY, MISSING]))
    for family in terms.families(np.flatnonzero(terms.have_shape(DEGREES) & include_categories)):
        is_positive[family.ids] = terms.values[family.places].all(1)
    operators = {name for output in range(len(model.outputs)) for name in get_operator_names(model, output)}
    # A bounded Gaussian has a floor, which exists to keep Yager's operator above 0.
    has_threshold = bool(operators & _THRESHOLD_OPERATORS) or (
        "yager" in operators and not terms.have_shape("bounded_gaussian")[used].all()
    )
    return has_threshold or not is_positive[used].all() or bool(len(get_negated_terms(model)))


def can_lose_coverage(model: Model, *, include_categories: bool = True) -> bool:
    """Whether changing terms or conditions can open a gap. Changing only numbers never does so on a category."""
    if not all(model.concluding_on(output) for output in range(len(model.outputs))):
        return False
    return bool(get_bounded_output_sets(model)) or (
        can_reach_zero(model, include_categories=include_categories)
        and any(can_be_silent(model, model.concluding_on(output)) for output in range(len(model.outputs)))
    )


class CoverageBaseline:
    """What `model` covers: the whole input ranges for each output that has no gap, and the rows on which it fires."""

    def __init__(self, model: Model, *datasets: Dataset) -> None:
        self.model, self.search = model, GapSearch(model)
        self.datasets = [data.for_model(model) for data in datasets]

    @cached_property
    def is_gap_free(self) -> list[bool]:
        """For each output."""
        return [self.search.find_gap(output).gap is None for output in range(len(self.model.outputs))]

    @cached_property
    def fired_rows(self) -> list[Flags]:
        """For each dataset, rows × outputs."""
        return [~self.search.find_unfired(data.rows, data.has_missing) for data in self.datasets]

    def is_preserved_by(self, candidate: Model) -> bool:
        search = GapSearch(candidate)
        for data, has_fired in zip(self.datasets, self.fired_rows, strict=True):
            if (search.find_unfired(data.for_model(candidate).rows, data.has_missing) & has_fired).any():
                return False
        return all(search.find_gap(output).gap is None for output in np.flatnonzero(self.is_gap_free).tolist())


def filter_safe_edits[T](
    model: Model, datasets: Sequence[Dataset], edits: Sequence[T], apply_edits: Callable[[list[T]], Model]
) -> list[T]:
    """The `edits` of terms or conditions that together preserve the coverage of `model`, chosen greedily in order."""
    if not edits or not can_lose_coverage(model):
        return list(edits)
    baseline, pending = CoverageBaseline(model, *datasets), [list(edits)]
    accepted: list[T] = []
    while pending:
        group = pending.pop()
        if baseline.is_preserved_by(apply_edits(accepted + group)):
            accepted += group
        elif len(group) > 1:
            pending += [group[len(group) // 2 :], group[: len(group) // 2]]
    return accepted


def get_datasets(run: Run) -> list[Dataset]:
    """The training rows of a run, and its validation rows if it has any."""
    return [run.data] if run.validation is None else [run.data, run.validation]
