"""The model: what a spec means. It is immutable, and every training step maps one to another."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.plan import Plan
from fuzzydsl.model.rules import (
    NO_INDICES,
    Block,
    Conclusion,
    IsClass,
    IsTerm,
    Override,
    Rule,
    renumbered,
    terms_in,
)
from fuzzydsl.model.terms import CATEGORY, MISSING, Terms, TermsBuilder
from fuzzydsl.model.variables import WILDCARD, Group, Input, Output
from fuzzydsl.syntax import tree

FORMAT_VERSION = 1


class Gates(NamedTuple):
    """What a gated `fit` leaves for pruning. The gates' effect is already in the terms and formulas."""

    function: Choice
    features_in: str
    # The gates' parameters, and how far each is open: by input, and by rule through all blocks.
    features: Floats | None = None
    rules: Floats | None = None
    features_open: Floats | None = None
    rules_open: Floats | None = None


class Transferred(NamedTuple):
    """The file that `transfer` named, as it was."""

    path: Path
    digest: str
    model: Model


class Concluding(NamedTuple):
    """A rule's conclusion on one output."""

    # The rule's place in `Model.rules`.
    number: int
    block: Block
    rule: Rule
    conclusion: Conclusion


def _no_terms() -> Terms:
    return TermsBuilder().build()


@dataclass(frozen=True, eq=False)
class Model:
    name: str | None = None
    inputs: tuple[Input, ...] = ()
    outputs: tuple[Output, ...] = ()
    input_terms: Terms = field(default_factory=_no_terms)
    output_terms: Terms = field(default_factory=_no_terms)
    groups: tuple[Group, ...] = ()
    blocks: tuple[Block, ...] = ()
    # In the order written. Their conditions hold `Terms.override_keys`, so read them through `resolved_overrides`.
    overrides: tuple[Override, ...] = ()
    # `expect` and `require` lines, with params filled in.
    checks: tuple[tree.Expect | tree.Require, ...] = ()
    trained: tree.Declaration | None = None
    plan: Plan = field(default_factory=Plan)
    gates: Gates | None = None
    transferred: Transferred | None = None
    # The text that it came from, for its comments and order.
    document: tree.Document | None = None

    @cached_property
    def is_recipe(self) -> bool:
        """Whether parts of it must come from data before it can predict."""
        parts: tuple[Input | Output | Block, ...] = (*self.inputs, *self.outputs, *self.blocks)
        return (
            bool(self.plan.wildcards)
            or any(part.generator for part in parts)
            or any(output.name == WILDCARD for output in self.outputs)
            or not self.rules
        )

    @property
    def is_transfer(self) -> bool:
        """Whether it is still to take its variables and rules from another file."""
        return any(block.generator and block.generator.name == "transfer" for block in self.blocks)

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(rule for block in self.blocks for rule in block.rules)

    @cached_property
    def resolved_overrides(self) -> tuple[Override, ...]:
        """`overrides` with conditions on the indices of `input_terms`, and with their blocks as they are now."""
        keys = self.input_terms.override_keys
        term_by_key = np.full(keys.max(initial=0) + 1, -1)
        term_by_key[keys[keys >= 0]] = np.flatnonzero(keys >= 0)
        resolved = []
        for block, rule in self.overrides:
            assert np.isin(terms_in(rule.condition), keys).all(), f"a term of the override '{rule.name}' was removed"
            current_block = next((one for one in self.blocks if one.source is block.source), block)
            resolved.append(Override(current_block, rule._replace(condition=renumbered(rule.condition, term_by_key))))
        return tuple(resolved)

    @cached_property
    def overridden_outputs(self) -> list[int]:
        """The indices of the outputs on which an override concludes, in rising order."""
        return sorted({conclusion.output for _, rule in self.overrides for conclusion in rule.conclusions})

    @cached_property
    def score_count(self) -> int:
        """The number of columns that a module gives: one for each numeric output and each class."""
        return sum(output.width for output in self.outputs)

    @cached_property
    def rule_names(self) -> set[str]:
        """The names that rules and overrides have taken."""
        return {rule.name for rule in (*self.rules, *(override.rule for override in self.overrides)) if rule.name}

    @cached_property
    def views(self) -> tuple[Group, ...]:
        return tuple(group for group in self.groups if group.is_view)

    @cached_property
    def view_of(self) -> Ints:
        """Each input's view, or -1."""
        views = np.full(len(self.inputs), -1)
        for number, view in enumerate(self.views):
            views[view.members] = number
        return views

    @cached_property
    def condition_terms(self) -> Ints:
        """The term of every condition of every rule."""
        return np.concatenate([NO_INDICES, *(terms_in(rule.condition) for rule in self.rules)])

    @cached_property
    def used_inputs(self) -> Flags:
        used = np.zeros(len(self.inputs), bool)
        used[self.input_terms.variables[self.condition_terms]] = True
        used[self.input_terms.variables[self.input_terms.override_keys >= 0]] = True
        for rule in self.rules:
            for formula in rule.formulas():
                used[formula.inputs] = True
        for view in self.views:
            if view.slopes is not None:
                used[view.members[view.slopes != 0]] = True
        return used

    @cached_property
    def tested_for_missing(self) -> Flags:
        """The inputs that have an `is missing` term or addend."""
        is_tested = np.zeros(len(self.inputs), bool)
        is_tested[self.input_terms.variables[self.input_terms.have_shape(MISSING)]] = True
        for formula in (formula for rule in self.rules for formula in rule.formulas() if len(formula.inputs)):
            is_tested[formula.inputs[formula.tests_missing]] = True
        return is_tested

    @cached_property
    def unmatched_when_empty(self) -> Flags:
        """The inputs that have no `missing` option and are tested by `is missing`.

        On an empty cell of such an input every other term has degree 0, and formulas read it as under `skip`.
        """
        return self.tested_for_missing & np.array([variable.missing is None for variable in self.inputs], bool)

    @cached_property
    def accepts_empty(self) -> Flags:
        """The inputs whose cells may be empty. An empty cell of any other is an error, and NaN from a module."""
        return self.unmatched_when_empty | np.array([variable.missing is not None for variable in self.inputs], bool)

    def held_terms(self, of_outputs: bool = False) -> Flags:
        """The terms that no step may change: fixed ones, and those of fixed rules and overrides."""
        held = (self.output_terms if of_outputs else self.input_terms).are_protected.copy()
        for rule in self.rules:
            if rule.fixed and of_outputs:
                held[[c.term for c in rule.conclusions if isinstance(c, IsTerm)]] = True
            elif rule.fixed:
                held[terms_in(rule.condition)] = True
        return held

    @cached_property
    def _concluding(self) -> dict[int, list[Concluding]]:
        by_output: dict[int, list[Concluding]] = {}
        for number, (block, rule) in enumerate(self.rules_with_blocks()):
            for conclusion in rule.conclusions:
                by_output.setdefault(conclusion.output, []).append(Concluding(number, block, rule, conclusion))
        return by_output

    def concluding_on(self, output: int) -> list[Concluding]:
        return list(self._concluding.get(output, ()))

    def concludes_points(self, output: int) -> bool:
        """Whether rules conclude terms on the output and all have zero width, so that they count as singletons."""
        terms = [c.conclusion.term for c in self.concluding_on(output) if isinstance(c.conclusion, IsTerm)]
        return bool(terms) and bool(self.output_terms.have_zero_width[terms].all())

    def rules_with_blocks(self) -> Iterator[tuple[Block, Rule]]:
        return ((block, rule) for block in self.blocks for rule in block.rules)

    def scores_of(self, output: int) -> str:
        """How a class output's scores become probabilities."""
        if stated := self.outputs[output].scores:
            return stated
        concluding = self.concluding_on(output)
        by_degree = all(isinstance(c.conclusion, IsClass) and c.block.kind != "vote" for c in concluding)
        return "shares" if concluding and by_degree else "logits"

    def map_rules(self, change: Callable[[int, Rule], Rule | None]) -> Model:
        """Applies `change` to each rule and its place in `rules`. A rule that becomes None is removed."""
        blocks, first = [], 0
        for block in self.blocks:
            changed = (change(number, rule) for number, rule in enumerate(block.rules, first))
            blocks.append(block._replace(rules=tuple(filter(None, changed))))
            first += len(block.rules)
        return replace(self, blocks=tuple(blocks))

    def stats(self) -> dict[str, int]:
        """The model's size.

        `numbers` counts those that a prediction depends on. A model with vote rules also has `linear_terms`, the
        number of addends on inputs in those rules.
        """
        terms = self.input_terms
        used = np.zeros(len(terms), bool)
        used[self.condition_terms] = True
        concluded = {c.term for rule in self.rules for c in rule.conclusions if isinstance(c, IsTerm)}
        numbers = terms.sizes[used & ~terms.have_shape(CATEGORY, MISSING) & ~terms.are_sets].sum()
        numbers += self.output_terms.sizes[list(concluded)].sum()
        for rule in self.rules:
            numbers += (rule.weight is not None) + len(rule.norm or ())
            numbers += sum(1 + len(formula.inputs) for formula in rule.formulas())
        for view in self.views:
            numbers += (view.weight is not None) + (0 if view.slopes is None else len(view.slopes))
        sizes = {
            "features": int(self.used_inputs.sum()),
            "rules": len(self.rules),
            "conditions": len(self.condition_terms),
            "numbers": int(numbers),
        }
        votes = [rule for block, rule in self.rules_with_blocks() if block.kind == "vote"]
        return sizes | ({"linear_terms": sum(rule.count_addends() for rule in votes)} if votes else {})
