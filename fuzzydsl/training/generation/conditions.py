"""The conditions of generated rules."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fuzzydsl import limits
from fuzzydsl.arrays import Flags, Ints
from fuzzydsl.backend.probing import Probe
from fuzzydsl.errors import TrainingError
from fuzzydsl.graph.verify import check_size
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.model import Model
from fuzzydsl.model.terms import CATEGORY, DEGREES, Shaped, TermsBuilder
from fuzzydsl.training.category_effects import measure_category_support
from fuzzydsl.training.dataset import Dataset, balanced_sample, distinct_rows, scaled_inputs
from fuzzydsl.training.generation.empty_cells import add_missing_variants, impute_by_target, mark_empty_cells
from fuzzydsl.training.generation.placing import Partition, spread_of
from fuzzydsl.training.generation.terms import input_placer

_MOST_ROW_CONDITIONS = 1000
_SORT_KEY_ROW_COUNT = 1000
# A category with less than this share of full support gets no rule of its own. A first-order rule needs full support,
# since its coefficients would extrapolate from the few rows; an addend carries the category's effect instead.
_MIN_RULE_SUPPORT = 0.3
FEWER_RULES = "make rules from coco, as the stock spec 'htsk' does"


@dataclass(frozen=True)
class Job:
    model: Model
    generator: Choice
    data: Dataset
    rng: np.random.Generator
    # The inputs that conditions may use, and their newly generated terms.
    allowed: Flags
    partitions: list[Partition]
    # By input index, the id of the `is missing` term that conditions are to use.
    missing_terms: dict[int, int]
    # Whether the rules get first-order formulas.
    has_coefficients: bool


class Premises(NamedTuple):
    model: Model
    # Rules × conditions, of term ids.
    terms: Ints
    # The training row that each rule stands for, if it does.
    rows: Ints | None = None
    # Whether each rule's formula keeps to the inputs of its conditions.
    are_local: bool = False
    # The rule that each training row gave, if each gave one.
    rule_of_row: Ints | None = None


class Layout(NamedTuple):
    """For each input with terms, in order: how many it has, and a row that starts with their ids."""

    counts: Ints
    terms: Ints

    def pick(self, places: Ints) -> Ints:
        """Term ids from rules × inputs of places among each input's terms."""
        picked: Ints = self.terms[np.arange(len(self.counts)), places]
        return picked


def with_category_terms(model: Model, inputs: Flags) -> Model:
    """Gives each category of these inputs the term that a condition on it needs."""
    terms, builder = model.input_terms, TermsBuilder(model.input_terms)
    plain = np.flatnonzero(terms.have_shape(CATEGORY))
    present = set(zip(terms.variables[plain].tolist(), terms.values[terms.starts[plain]].tolist(), strict=True))
    for number in np.flatnonzero(inputs).tolist():
        for category in range(len(model.inputs[number].categories or ())):
            if (number, category) not in present:
                builder.add(number, Shaped(CATEGORY, [category]))
    return replace(model, input_terms=builder.build())


def _add_category_sets(model: Model, job: Job) -> Model:
    """Gives an input with rare categories and no terms a set for each other category, which holds the rare ones too.

    A rare category then has no rules of its own, and takes the average of the others'.
    """
    terms, builder = model.input_terms, TermsBuilder(model.input_terms)
    is_open = job.allowed & ~np.isin(np.arange(len(model.inputs)), terms.variables[terms.named | terms.generated])
    for index, support in measure_category_support(model, job.data).items():
        if is_open[index] and (is_rare := support.factors < (1 if job.has_coefficients else _MIN_RULE_SUPPORT)).any():
            degrees = (np.flatnonzero(~is_rare)[:, None] == np.arange(len(is_rare))) | is_rare
            builder.add_many(np.full(len(degrees), index), DEGREES, degrees * 1.0, generated=True)
    return replace(model, input_terms=builder.build())


def layout_of(job: Job, with_categories: bool = False) -> tuple[Model, Layout]:
    """An input's generated terms, else its named ones, else perhaps its categories."""
    model = with_category_terms(_add_category_sets(job.model, job), job.allowed) if with_categories else job.model
    terms, is_open = model.input_terms, job.allowed.copy()
    ids = [partition.terms[job.allowed[partition.variables]].ravel() for partition in job.partitions]
    for partition in job.partitions:
        is_open[partition.variables] = False
    for is_offered in (terms.named | terms.generated, terms.have_shape(CATEGORY) & with_categories):
        ids.append(np.flatnonzero(is_offered & is_open[terms.variables]))
        is_open[terms.variables[ids[-1]]] = False
    chosen = np.concatenate(ids)
    counts = np.bincount(terms.variables[chosen])
    counts = counts[counts > 0]
    table = np.zeros((len(counts), counts.max(initial=1)), np.intp)
    table[np.arange(table.shape[1]) < counts[:, None]] = chosen[np.argsort(terms.variables[chosen], kind="stable")]
    return model, Layout(counts, table)


def check_rule_count(count: int, inputs: int, what: str) -> None:
    if count > limits.RULES:
        size = f"{count:,}" if count < 1e15 else "more than 10^15"
        raise TrainingError(
            f"{what} on {inputs:,} inputs would be {size} rules, and the limit is {limits.RULES:,}; {FEWER_RULES}"
        )
    check_size(float(count) * inputs, f"{what} on {inputs:,} inputs", FEWER_RULES)


def _coco_places(layout: Layout) -> Ints:
    """An input with fewer terms than the others spreads them over the rules."""
    count = layout.terms.shape[1]
    return np.rint(np.arange(count)[:, None] * (layout.counts - 1) / max(count - 1, 1)).astype(np.intp)


def _with_missing_variants(job: Job, model: Model, terms: Ints) -> Premises:
    return Premises(model, add_missing_variants(model, terms, job.missing_terms))


def _coco(job: Job) -> Premises:
    model, layout = layout_of(job)
    if not len(layout.counts):
        model, layout = layout_of(job, with_categories=True)
    return _with_missing_variants(job, model, layout.pick(_coco_places(layout)))


def _en_frb(job: Job) -> Premises:
    model, layout = layout_of(job)
    bases, inputs = _coco_places(layout), len(layout.counts)
    check_rule_count(len(bases) * (2 * inputs + 1), inputs, "an enhanced rule base")
    moves = np.vstack([np.zeros((1, inputs), np.intp), np.kron(np.eye(inputs, dtype=np.intp), [[-1], [1]])])
    places = ((bases[:, None] + moves) % layout.counts).reshape(len(bases) * len(moves), inputs)
    return _with_missing_variants(job, model, layout.pick(places[np.sort(distinct_rows(places)[0])]))


def _full(job: Job) -> Premises:
    model, layout = layout_of(job, with_categories=True)
    count = math.prod(layout.counts.tolist())
    check_rule_count(count, len(layout.counts), "a full grid")
    strides = count // np.cumprod(layout.counts)
    return _with_missing_variants(job, model, layout.pick(np.arange(count)[:, None] // strides % layout.counts))


def _wang_mendel(job: Job) -> Premises:
    model, layout = layout_of(job, with_categories=True)
    if not len(layout.counts):
        raise TrainingError("wang_mendel needs terms to choose among; write some, or add 'from grid(3)' to the inputs")
    if len(layout.counts) > _MOST_ROW_CONDITIONS:
        raise TrainingError(
            f"a rule with {len(layout.counts):,} conditions would fire on no row but its own, and wang_mendel takes "
            f"at most {_MOST_ROW_CONDITIONS:,} inputs; {FEWER_RULES}"
        )
    is_term = np.arange(layout.terms.shape[1]) < layout.counts[:, None]
    probe, rows = Probe.of_terms(model, layout.terms[is_term]), impute_by_target(model, job.data, job.rng).rows
    strongest = []
    for piece in probe.pieces(len(rows)):
        degrees = np.full((len(rows[piece]), *is_term.shape), -1.0)
        degrees[:, is_term] = probe.degrees(rows[piece])
        terms = mark_empty_cells(model, layout.pick(degrees.argmax(2)), job.data.rows[piece], job.missing_terms)
        strongest.append(terms.astype(np.min_scalar_type(len(model.input_terms))))
    terms = np.vstack(strongest)
    firsts, rule_of_row = distinct_rows(terms)
    check_rule_count(len(firsts), len(layout.counts), "the rows' own rules")
    return Premises(model, terms[firsts].astype(np.intp), firsts, rule_of_row=rule_of_row)


def _side_by_side(partitions: list[Partition]) -> Ints:
    """Rules × inputs, from partitions whose columns are the rules."""
    order = np.argsort(np.concatenate([partition.variables for partition in partitions]))
    return np.vstack([partition.terms for partition in partitions])[order].T


def _sample_rule_rows(data: Dataset, count: int, rng: np.random.Generator) -> Ints:
    """At most `count` distinct row indices, drawn in proportion to the rows' weights."""
    if data.weights is None or count >= len(data):
        return balanced_sample(data, min(count, len(data)), rng)
    indices = data.resample_indices()
    return np.unique(indices[balanced_sample(data.take(indices), count, rng)])


def _points(job: Job) -> Premises:
    generator, numbers = job.generator, np.flatnonzero(job.allowed)
    chosen = _sample_rule_rows(job.data, generator["most"], job.rng)
    check_rule_count(len(chosen), len(numbers), "a rule for each row")
    placer = input_placer(job.model, job.data, job.rng)
    rows = scaled_inputs(job.model, impute_by_target(job.model, job.data, job.rng).rows[chosen])
    numeric = numbers[~placer.is_categorical[numbers]]
    partitions = [
        placer.add_degrees(n, placer.one_hot(n, rows)) for n in numbers[placer.is_categorical[numbers]].tolist()
    ]
    centres = rows[:, numeric].T
    widths = np.full_like(centres, generator["width"] * spread_of(generator, len(numeric)))
    centres = placer.round_centres(numeric, centres, widths)
    partitions.append(placer.add_bumps(generator["shape"], numeric, centres, widths))
    model = replace(job.model, input_terms=placer.builder.build())
    return Premises(
        model, mark_empty_cells(model, _side_by_side(partitions), job.data.rows[chosen], job.missing_terms), chosen
    )


def _heads(job: Job) -> Premises:
    placer, generator, numbers = input_placer(job.model, job.data, job.rng), job.generator, np.flatnonzero(job.allowed)
    # A product over a few dozen inputs is still soft. Each input is then in about two heads, up to 200 heads.
    size = max(3, math.ceil(len(numbers) / 50)) if generator["size"] == "auto" else generator["size"]
    if size >= len(numbers):
        size, count = len(numbers), 1
    else:
        count = min(max(2 * len(numbers) // size, 10), 200) if generator["count"] == "auto" else generator["count"]
    check_rule_count(count * generator["rules"], size, "these heads")
    terms = Choice("term_generator", "clusters", {"width": generator["width"]})
    # Subsets are drawn from the inputs in an order that depends on their values, not on the order of the columns.
    sample = np.nan_to_num(placer.values[:_SORT_KEY_ROW_COUNT, numbers])
    numbers = numbers[np.argsort((sample * np.sin(np.arange(1, len(sample) + 1))[:, None]).sum(0), kind="stable")]
    heads = []
    for _ in range(count):
        subset = np.sort(job.rng.choice(numbers, size, replace=False))
        clusters, rows = placer.find_clusters(subset, generator["rules"], True, job.rng)
        heads.append(_side_by_side(placer.from_clusters(terms, subset, clusters, rows)))
    model = replace(job.model, input_terms=placer.builder.build())
    return _with_missing_variants(job, model, np.vstack(heads))._replace(are_local=True)


GENERATORS: dict[str, Callable[[Job], Premises]] = {
    "coco": _coco,
    "en_frb": _en_frb,
    "full": _full,
    "points": _points,
    "wang_mendel": _wang_mendel,
    "heads": _heads,
}
