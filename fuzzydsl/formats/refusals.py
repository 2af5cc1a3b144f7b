"""The parts of a model that none of the three formats can hold."""

import numpy as np

from fuzzydsl.errors import listing
from fuzzydsl.formats.report import Report
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import Block
from fuzzydsl.syntax.diagnostics import NOWHERE
from fuzzydsl.syntax.tree import span_of


def _refuse_block(block: Block, report: Report, title: str) -> None:
    span = span_of(block.source)
    if block.kind == "complex_mamdani":
        report.refuse(span, f"{title} cannot hold complex_mamdani rules")
    if block.kind == "tsk" and (normaliser := block.method["normalise"].name) not in ("sum", "none"):
        report.refuse(span, f"{title} cannot hold 'normalise = {normaliser}'", "it has weighted means and sums")
    if attended := [rule for rule in block.rules if rule.attention]:
        report.refuse(span_of(attended[0].source), f"{title} cannot hold attention")


def refuse_beyond_formats(model: Model, report: Report, title: str) -> None:
    """`title` names the format."""
    if model.is_recipe or model.transferred:
        hint = "convert the model that it names, or train it first" if model.transferred else "train it first"
        report.refuse(NOWHERE, f"{title} cannot hold a recipe", hint)
        report.finish()
    for variable in model.inputs:
        span = span_of(variable.source)
        if variable.categories:
            report.refuse(span, f"{title} cannot hold the categorical input '{variable.name}'", "code it as numbers")
        if variable.periodic:
            report.refuse(span, f"{title} cannot hold the periodic input '{variable.name}'", "split terms that wrap")
    if policed := [variable for variable in model.inputs if variable.missing is not None]:
        names = listing(f"'{variable.name}'" for variable in policed)
        message = f"{title} has no empty inputs, so it cannot hold the 'missing' of {names}"
        report.lose("missing", span_of(policed[0].source), message)
    for index in np.flatnonzero(model.tested_for_missing).tolist():
        variable = model.inputs[index]
        report.refuse(
            span_of(variable.source), f"{title} has no empty inputs, so it cannot hold '{variable.name} is missing'"
        )
    for _, rule in model.overrides:
        report.refuse(span_of(rule.source), f"{title} cannot hold the override '{rule.name}'")
    for output in model.outputs:
        span = span_of(output.source)
        if output.categories:
            report.refuse(span, f"{title} cannot hold the classes of '{output.name}'", "its outputs are numbers")
        if output.link != "identity":
            report.refuse(span, f"{title} cannot hold the 'link = {output.link}' of '{output.name}'")
    for view in model.views:
        report.refuse(span_of(view.source), f"{title} cannot hold the view '{view.name}'")
    for block in model.blocks:
        _refuse_block(block, report, title)
    # The writers, which find the rest, take real numbers only.
    has_labels = any(each.categories for each in model.outputs) or any(each.categories for each in model.inputs)
    if has_labels or model.tested_for_missing.any() or any(block.kind == "complex_mamdani" for block in model.blocks):
        report.finish()
