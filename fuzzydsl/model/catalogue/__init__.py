"""Every name that a spec can use, stated once. The checker, the reference and the editor derive from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fuzzydsl.model.catalogue import declarations, operators, shapes, steps
from fuzzydsl.model.catalogue.entries import Category, Entry

CATALOGUE: Mapping[str, Category] = {
    "declaration": declarations.DECLARATIONS,
    "shape": shapes.SHAPES,
    "hedge": shapes.HEDGES,
    "block": operators.BLOCKS,
    "conjunction": operators.CONJUNCTIONS,
    "disjunction": operators.DISJUNCTIONS,
    "implication": operators.IMPLICATIONS,
    "defuzzifier": operators.DEFUZZIFIERS,
    "normaliser": operators.NORMALISERS,
    "attention": operators.ATTENTIONS,
    "fusion": operators.FUSIONS,
    "term_generator": declarations.TERM_GENERATORS,
    "rule_generator": declarations.RULE_GENERATORS,
    "step": steps.STEPS,
    "optimizer": steps.OPTIMIZERS,
    "schedule": steps.SCHEDULES,
    "loss": steps.LOSSES,
    "parameter_kind": steps.PARAMETER_KINDS,
    "gate_function": steps.GATE_FUNCTIONS,
    "penalty": steps.PENALTIES,
    "metric": steps.METRICS,
}


@dataclass(frozen=True)
class Choice:
    """A catalogue entry with the options that were given. Indexing falls back on the entry's defaults."""

    category: str
    name: str
    given: Mapping[str, Any] = field(default_factory=dict)

    @property
    def entry(self) -> Entry:
        return CATALOGUE[self.category].entries[self.name]

    def __getitem__(self, key: str) -> Any:
        if key in self.given:
            return self.given[key]
        for parameter in self.entry.parameters:
            if parameter.name == key:
                is_entry = parameter.type.category and isinstance(parameter.default, str)
                return Choice(parameter.type.category, parameter.default) if is_entry else parameter.default
        raise KeyError(key)

    def takes(self, key: str) -> bool:
        return any(parameter.name == key for parameter in self.entry.parameters)

    def with_options(self, options: Mapping[str, Any]) -> Choice:
        return Choice(self.category, self.name, {**self.given, **options})

    def without(self, *keys: str) -> Choice:
        return Choice(self.category, self.name, {k: v for k, v in self.given.items() if k not in keys})
