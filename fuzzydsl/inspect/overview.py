"""A model at a glance: its rules, most important first, and the terms that they use."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from fuzzydsl.arrays import Ints
from fuzzydsl.errors import listing
from fuzzydsl.inspect.digest import Digest, format_shape
from fuzzydsl.inspect.findings import Findings
from fuzzydsl.inspect.page import Code, Grid, Heading, Note, Page
from fuzzydsl.inspect.wording import counted, figure, percent, rule_names
from fuzzydsl.model.model import Model
from fuzzydsl.model.printing.values import shape_of, value_of
from fuzzydsl.model.printing.variables import named_terms
from fuzzydsl.model.record import EDITED_MESSAGE, is_edited
from fuzzydsl.model.rules import NO_INDICES, terms_in
from fuzzydsl.model.terms import CATEGORY, Terms
from fuzzydsl.model.variables import Input, Output
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.formatter import value_text

if TYPE_CHECKING:
    from fuzzydsl.inspect.usage import Usage

_MOST_VARIABLES = 20
_MOST_TERMS = 9
_FIGURES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "importance": ("importance", percent),
    "coverage": ("coverage", percent),
    "fires_on": ("fires on", "{:,}".format),
    "decides": ("decides", "{:,}".format),
    "changes": ("changes", "{:,}".format),
    "precision": ("precision", percent),
    "mean": ("true mean", figure),
}


def _variable_entries(
    variables: tuple[Input, ...] | tuple[Output, ...], terms: Terms, wanted: Ints, full: bool
) -> list[Any]:
    by_variable, entries = named_terms(terms), []
    for number in wanted.tolist():
        variable = variables[number]
        ids = [term for term in by_variable.get(number, []) if terms.shape_of(term) != CATEGORY]
        if shapes := {terms.names[term]: format_shape(shape_of(terms, term, variable), full) for term in ids}:
            entries.append({"variable": variable.name, "unit": variable.unit, "terms": shapes})
    return entries


def _term_entries(model: Model, shown: Ints, full: bool) -> list[Any]:
    """The named terms of the outputs, and of the inputs of the overrides and the shown rules, in order of first use."""
    rules = [*(rule for _, rule in model.resolved_overrides), *(model.rules[number] for number in shown)]
    used = np.concatenate([NO_INDICES, *(terms_in(rule.condition) for rule in rules)])
    inputs = np.array(list(dict.fromkeys(model.input_terms.variables[used].tolist())), np.intp)
    of_outputs = _variable_entries(model.outputs, model.output_terms, np.arange(len(model.outputs)), full)
    return of_outputs + _variable_entries(model.inputs, model.input_terms, inputs, full)


def overview(model: Model, usage: Usage | None, top: int | None, full: bool) -> Overview:
    digest, names = Digest(model, full), rule_names(model)
    importance = usage.compute_importances() if usage else digest.importance.of_rules
    figures = usage.figures() if usage else [{}] * len(names)
    order = np.argsort(-importance, kind="stable")
    # A fixed rule is policy, so it is shown however little it does.
    is_shown = np.array([model.rules[number].fixed for number in order])
    is_shown[np.flatnonzero(is_shown)[top:]] = False
    is_shown[:top] = True
    rules = [
        {"rule": names[n], "text": digest.text(n), "importance": float(importance[n]), **figures[n]}
        for n in order[is_shown].tolist()
    ]
    override_figures = usage.overrides.get_figures() if usage else [{}] * len(model.overrides)
    overrides = [
        {"rule": rule.name, "text": digest.format_rule(rule, block), **entries}
        for (block, rule), entries in zip(model.resolved_overrides, override_figures, strict=True)
    ]
    left_out = importance[order[~is_shown]].sum() / (importance.sum() or 1)
    return Overview(
        name=model.name,
        outputs=[output.name for output in model.outputs],
        size=model.stats(),
        edited=is_edited(model),
        methods=[value_text(value_of(block.method)) for block in model.blocks],
        rows=usage.rows if usage else None,
        overrides=overrides,
        rules=rules,
        left_out={"rules": int((~is_shown).sum()), "importance": float(left_out)},
        never_fire=[name for name, of in zip(names, figures, strict=True) if not of["fires_on"]] if usage else None,
        terms=_term_entries(model, order[is_shown], full),
        full=full,
    )


class Overview(Findings):
    def summary(self) -> str:
        size = self["size"]
        counts = [counted(size[f"{noun}s"], noun) for noun in ("rule", "condition", "number")]
        counts[1:1] = [counted(len(self["overrides"]), "override")] * bool(self["overrides"])
        counts[-1:-1] = [counted(size["linear_terms"], "linear term")] if size.get("linear_terms") else []
        summary = (
            f"Predicts {listing(self['outputs'])} from {counted(size['features'], 'input')}, "
            f"by {', '.join(counts[:-1])} and {counts[-1]}: {listing(dict.fromkeys(self['methods']))}."
        )
        return summary + f" {EDITED_MESSAGE.capitalize()}, so no recorded score applies to it." * bool(self["edited"])

    def _create_grid(self, title: str, rules: list[dict[str, Any]]) -> Grid:
        keys = [key for key in _FIGURES if self["rows"] and any(rule.get(key) is not None for rule in rules)]
        rows: list[list[str | Code]] = []
        for rule in rules:
            figures = ("–" if rule.get(key) is None else _FIGURES[key][1](rule[key]) for key in keys)
            rows.append([rule["rule"], *figures, Code(rule["text"])])
        return Grid([title, *(_FIGURES[key][0] for key in keys), ""], rows, text_columns=(0, len(keys) + 1))

    def _legend(self) -> str:
        legend = "Importance is a rule's share of how far the rules move the output from its average"
        has_tsk = any(method.startswith("tsk") for method in self["methods"])
        return f"{legend}, and coverage is its mean degree{', or in a TSK block its mean share' * has_tsk}."

    def _notes(self) -> Iterator[str]:
        if self["left_out"]["rules"]:
            count, share = counted(self["left_out"]["rules"], "more rule"), percent(self["left_out"]["importance"])
            yield f"Not shown: {count}, with {share} of the importance."
        if self["rows"] is None:
            yield "With no data, the order is estimated from the model's text."
            return
        yield f"On {counted(self['rows'], 'row')}. {self._legend()}"
        if idle := self["never_fire"]:
            yield f"Never {'fires' if len(idle) == 1 else 'fire'} on these rows: {listing(idle, 20)}."

    def rules_page(self) -> Page:
        page: Page = [self._create_grid("rule", self["rules"]), *map(Note, self._notes())]
        if not self["overrides"]:
            return page
        note = "The first override that holds to 0.5 or more decides the class. It changes no probability."
        return [self._create_grid("override", self["overrides"]), Note(note), *page]

    def terms_page(self) -> Page:
        entries = self["terms"] if self["full"] else self["terms"][:_MOST_VARIABLES]
        rows: list[list[str | Code]] = []
        for entry in entries:
            texts = [f"{value_text(tree.Word(name))} = {shape}" for name, shape in entry["terms"].items()]
            if len(texts) > _MOST_TERMS and not self["full"]:
                texts[_MOST_TERMS:] = [f"‹leaves out {counted(len(texts) - _MOST_TERMS, 'term')}›"]
            rows.append([entry["variable"] + (f" ({entry['unit']})" if entry["unit"] else ""), Code(", ".join(texts))])
        page: Page = [Grid(["variable", "terms"], rows, text_columns=(0, 1))] if rows else []
        if left_out := len(self["terms"]) - len(entries):
            page.append(Note(f"Not shown: the terms of {counted(left_out, 'more input')}."))
        return page

    def page(self) -> Page:
        return [Heading(self["name"] or "Rules"), Note(self.summary()), *self.rules_page(), *self.terms_page()]
