"""The `rebuild` step."""

from dataclasses import replace

import numpy as np

from fuzzydsl.errors import TrainingError
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.editing import keep_input_terms, keep_rules
from fuzzydsl.model.finishing import remove_unused_missing_terms
from fuzzydsl.model.frames import resting_values
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import Block, Formula
from fuzzydsl.training.coverage.baseline import CoverageBaseline, can_lose_coverage
from fuzzydsl.training.dataset import Dataset
from fuzzydsl.training.generation.conclusions import BlankFormulas
from fuzzydsl.training.generation.rules import allowed_inputs, generate
from fuzzydsl.training.run import Run
from fuzzydsl.training.steps.rounding import about_means


def _at_order(model: Model, block: Block, order: int, data: Dataset) -> Block:
    """The same rules. Order 1 gives constants a 0 for each input, and order 0 holds numeric inputs at their means."""
    blank = BlankFormulas(model, data).over(allowed_inputs(model, block.method, "using") & bool(order))
    means = resting_values(model)

    def change(formula: Formula, output: int | None) -> Formula:
        if output is None or (order and len(formula.inputs)):
            return formula
        return blank._replace(bias=about_means(formula, means).bias)

    rules = tuple(rule if rule.fixed else rule.map_formulas(change) for rule in block.rules)
    is_linear = any(len(formula.inputs) for rule in rules for formula in rule._replace(attention=()).formulas())
    return block._replace(method=block.method.with_options({"order": 1 if is_linear else order}), rules=rules)


def _with_open_power(block: Block, recipe: Model) -> Block:
    """An adaptive λ follows the number of conditions, so new rules need it set again."""
    operator = recipe.blocks[0].method["and"]
    if operator.given.get("power") != "auto":
        return block
    return block._replace(method=block.method.with_options({"and": operator}))


def rebuild(model: Model, options: Choice, run: Run) -> Model:
    terms, rules, order = options["terms"], options["rules"], options["order"]
    if order is not None:
        data = run.data.for_model(model)
        blocks = (_at_order(model, block, order, data) if block.kind == "tsk" else block for block in model.blocks)
        model = replace(model, blocks=tuple(blocks))
    if terms is None and rules is None:
        return model
    if len(model.blocks) > 1:
        raise TrainingError("rebuild replaces the rules of a model with one block, and this has several")
    original = model
    model = replace(keep_rules(model, np.array([rule.fixed for rule in model.rules], bool)), gates=None)
    model = remove_unused_missing_terms(model)
    if terms:
        model = keep_input_terms(model, np.flatnonzero(model.held_terms()))
        model = replace(model, inputs=tuple(variable._replace(generator=terms) for variable in model.inputs))
    block = _with_open_power(model.blocks[0], run.recipe)._replace(generator=rules or Choice("rule_generator", "coco"))
    model = generate(replace(model, blocks=(block,)), run.data.for_model(model), run.rng)
    run.note(f"made {len(model.rules)} rules on {len(model.inputs)} inputs")
    if can_lose_coverage(model) and original.rules and not CoverageBaseline(original).is_preserved_by(model):
        run.note("unlike the rules that they replace, the new rules leave inputs on which none fires")
    return model
