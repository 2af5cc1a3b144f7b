"""The `adapt` step: each subset of rows edits its own copy of the rules, and the copies are merged."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from fuzzydsl import limits
from fuzzydsl.arrays import Floats, Ints
from fuzzydsl.backend.probing import Probe
from fuzzydsl.errors import TrainingError
from fuzzydsl.graph.verify import check_size
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.editing import new_numbers
from fuzzydsl.model.finishing import free_names
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import AllOf, IsClass, Rule, terms_in
from fuzzydsl.model.terms import CATEGORY
from fuzzydsl.syntax import tree
from fuzzydsl.training.coverage.baseline import CoverageBaseline, can_lose_coverage, get_datasets
from fuzzydsl.training.coverage.required_rules import RequiredRules
from fuzzydsl.training.dataset import Dataset, balanced_sample, distinct_rows
from fuzzydsl.training.generation.conditions import with_category_terms
from fuzzydsl.training.run import Run
from fuzzydsl.training.transfer.editing import Adapted, Rows, Rules, adapt_subsets, rows_of

_PIECE_NUMBERS = 2**18
# In rows of mean weight. It keeps rounding errors from deciding a tie between classes.
_MIN_SUPPORT = 1e-9
_REMARKS = ("kept", "added", "edited from ")


@dataclass(frozen=True)
class Encoded:
    """A rule base as arrays."""

    model: Model
    # The ids of the terms in play, and for each input with conditions the numbers of its terms among those.
    ids: Ints
    layout: Ints
    rules: Rules

    def rows(self, data: Dataset, probe: Probe, size: int, options: Choice) -> Rows:
        """The rows in subsets of `size`."""
        is_real = ~self.model.input_terms.are_complex[self.ids]
        # A real term has no phase to judge by, so it never bars an edit.
        phases = np.where(is_real, np.pi, probe.phases(data.rows))
        met, flat, strongest = rows_of(
            probe.degrees(data.rows), phases, self.layout, options["epsilon"], options["beta"]
        )
        padded = np.arange(math.ceil(len(data) / size) * size).reshape(-1, size)
        labels = np.append(data.targets[:, 0].astype(np.intp), -1)[padded.clip(max=len(data))]
        rows = padded.clip(max=len(data) - 1)
        return Rows(
            labels, met[rows], flat[rows], strongest[rows], None if data.weights is None else data.weights[rows]
        )


def encoded(model: Model) -> Encoded:
    is_plain = all(isinstance(rule.condition, AllOf) for rule in model.rules)
    is_single = len(model.blocks) == len(model.outputs) == 1
    if not (is_single and is_plain and model.blocks[0].concludes_sets and model.outputs[0].categories):
        raise TrainingError(
            "adapt needs one Mamdani block whose rules join plain conditions by 'and' and conclude a class, "
            "as 'mcfis' makes; transfer other models with the stock spec 'fine_tune'"
        )
    model = with_category_terms(model, model.used_inputs)
    terms = model.input_terms
    ids = np.union1d(model.condition_terms, np.flatnonzero(terms.named | terms.have_shape(CATEGORY)))
    inputs, places = np.unique(terms.variables[ids], return_inverse=True)
    counts = np.bincount(places)
    layout = np.full((len(inputs), counts.max(initial=1)), -1)
    layout[np.arange(layout.shape[1]) < counts[:, None]] = np.argsort(places, kind="stable")
    numbers, table = new_numbers(ids, len(terms)), np.full((len(model.rules), len(inputs)), len(ids))
    for row, rule in zip(table, model.rules, strict=True):
        own = numbers[terms_in(rule.condition)]
        row[places[own]] = own
        if (row != len(ids)).sum() < len(own):
            raise TrainingError(f"adapt takes one condition on each input, and the rule '{rule.name}' has more")
    labels = np.array([c.label for rule in model.rules for c in rule.conclusions if isinstance(c, IsClass)])
    return Encoded(model, ids, layout, Rules(table, labels, np.array([rule.fixed for rule in model.rules])))


class Merger:
    """Gathers the subsets' rules, and for each set of conditions the classes of the rows that meet it."""

    def __init__(self, source: Rules, classes: int) -> None:
        self._source, self._classes = source, classes
        self._is_kept = np.zeros(len(source.labels), bool)
        self._source_tallies = np.zeros((len(source.labels), classes))
        self._terms: list[Ints] = []
        self._about: list[Ints] = []
        self._tallies: list[Floats] = []

    def add(self, adapted: Adapted, rows: Rows) -> None:
        self._is_kept |= adapted.untouched.any(0)
        self._source_tallies += adapted.tallies
        subsets, slots = np.nonzero(adapted.labels >= 0)
        terms = adapted.terms[subsets, slots]
        # Rules × rows of the rule's subset × inputs.
        by_input = rows.met[subsets[:, None, None], np.arange(rows.met.shape[1])[:, None], terms[:, None]]
        tallies = (by_input.all(2, keepdims=True) * rows.get_class_weights(self._classes)[subsets]).sum(1)
        # A subset's rows count once for a set of conditions, however many of its rules have it.
        is_first = np.zeros(len(terms), bool)
        is_first[distinct_rows(np.column_stack([subsets, terms]))[0]] = True
        self._terms.append(terms)
        self._about.append(np.column_stack([adapted.labels[subsets, slots], adapted.origins[subsets, slots]]))
        self._tallies.append(tallies * is_first[:, None].astype(float))

    def merged(self, source_support: Floats) -> tuple[Ints, Ints, Ints, Floats]:
        """The distinct rules with support: their terms, labels, origins and support.

        An origin is the source rule that was kept, -1 for an added rule, or -2 - r for an edit of source rule r.
        """
        count, about = len(self._source.labels), np.vstack(self._about)
        terms = np.vstack([self._source.terms, *self._terms])
        labels = np.concatenate([self._source.labels, about[:, 0]])
        origins = np.concatenate([np.arange(count), np.where(about[:, 1] < 0, -1, -2 - about[:, 1])])
        firsts, patterns = distinct_rows(terms)
        tallies = np.zeros((len(firsts), self._classes))
        np.add.at(tallies, patterns[count:], np.vstack(self._tallies))
        tallies[patterns[:count]] = self._source_tallies
        is_present = np.concatenate([self._is_kept, np.ones(len(about), bool)])
        firsts, same = distinct_rows(np.column_stack([patterns, labels]))
        support = np.bincount(same[:count], source_support * self._is_kept, len(firsts)).astype(float)[same]
        support += 2 * tallies[patterns, labels] - tallies[patterns].sum(1)
        is_wanted = np.zeros(len(terms), bool)
        is_wanted[firsts] = np.bincount(same, is_present) > 0
        is_wanted &= support > _MIN_SUPPORT
        is_wanted[:count] |= self._source.fixed
        return terms[is_wanted], labels[is_wanted], origins[is_wanted], support[is_wanted]


def _remarked(rule: Rule, remark: str) -> Rule:
    """The rule with a comment that says where it came from, after any of its author's."""
    source = rule.source or tree.Rule(None, "always", [])
    own = [part for part in source.notes.beside.split("  # ") if not part.removeprefix("# ").startswith(_REMARKS)]
    beside = "  # ".join([*own, remark]) if any(own) else f"# {remark}"
    return rule._replace(source=replace(source, notes=source.notes._replace(beside=beside)))


def _merged_rules(base: Encoded, merger: Merger) -> tuple[tuple[Rule, ...], Counter[str]]:
    old = base.model.rules
    weights = np.array([1.0 if rule.weight is None else rule.weight for rule in old])
    # A new rule weighs what the source's rules for its class typically do.
    typical = {
        label: float(np.median(weights[base.rules.labels == label])) for label in set(base.rules.labels.tolist())
    }
    names, rules, kinds = free_names("r", base.model.rule_names), [], Counter[str]()
    for terms, label, origin, _ in zip(*merger.merged(weights.clip(1)), strict=True):
        if origin >= 0:
            rule, remark = old[origin], "kept"
        else:
            condition, weight = AllOf(base.ids[terms[terms < len(base.ids)]]), typical.get(label, 1.0)
            rule = Rule(next(names), condition, (IsClass(0, int(label)),), None if weight == 1 else weight)
            remark = "added" if origin == -1 else f"edited from {old[-2 - origin].name or f'rule {-1 - origin}'}"
        kinds[remark.split()[0]] += 1
        rules.append(rule if rule.fixed else _remarked(rule, "".join(filter(str.isprintable, remark))))
    return tuple(rules), kinds


def _restore_required_rules(model: Model, adapted: tuple[Rule, ...], run: Run) -> tuple[Rule, ...]:
    """The rules of `model` that must stay beside `adapted` so that its coverage is preserved."""

    def replace_rules(rules: tuple[Rule, ...]) -> Model:
        return replace(model, blocks=(model.blocks[0]._replace(rules=rules),))

    datasets = get_datasets(run)
    if not can_lose_coverage(model) or CoverageBaseline(model, *datasets).is_preserved_by(replace_rules(adapted)):
        return ()
    is_adapted = np.arange(len(adapted) + len(model.rules)) < len(adapted)
    required = RequiredRules(replace_rules(adapted + model.rules), *datasets)
    is_kept = required.add_required(is_adapted, np.zeros(len(is_adapted)))
    return tuple(_remarked(rule, "kept") for rule in compress(model.rules, is_kept[len(adapted) :]))


def adapt(model: Model, options: Choice, run: Run) -> Model:
    base = encoded(model)
    if not len(base.layout):
        raise TrainingError("adapt edits conditions, and these rules have none; use another source")
    data, classes = run.data.for_model(model), model.outputs[0].width
    used = max(round(options["share"] * len(data)), 1)
    maxfire, size = round(len(data) / used), min(options["subset"], used)
    data = data.take(run.rng.permutation(balanced_sample(data, used, run.rng)))
    per_subset = len(model.rules) + size * maxfire * len(base.layout)
    check_size(float(per_subset) * size, "adapting one subset", "use smaller subsets or a larger share")
    probe, merger = Probe.of_terms(base.model, base.ids), Merger(base.rules, classes)
    step = size * max(_PIECE_NUMBERS // per_subset, 1)
    for start in range(0, used, step):
        rows = base.rows(data.take(np.arange(start, min(start + step, used))), probe, size, options)
        merger.add(adapt_subsets(base.rules, rows, maxfire, options["alpha"], classes), rows)
    rules, kinds = _merged_rules(base, merger)
    if len(rules) > limits.RULES:
        raise TrainingError(
            f"adapt made {len(rules):,} rules, and the limit is {limits.RULES:,}; use fewer rows or fewer terms"
        )
    if not rules:
        run.note("no adapted rule has net support, so the rules stay as they were")
        return model
    if restored := _restore_required_rules(base.model, rules, run):
        run.note(f"kept {len(restored)} rules that lack support, since without them no rule would fire on some inputs")
        rules, kinds["kept"] = rules + restored, kinds["kept"] + len(restored)
    run.note(
        f"adapted {len(model.rules)} rules on {used} rows, with {maxfire} to fire on each: "
        f"{kinds['kept']} kept, {kinds['edited']} edited, {kinds['added']} added"
    )
    return replace(base.model, blocks=(model.blocks[0]._replace(rules=rules),))
