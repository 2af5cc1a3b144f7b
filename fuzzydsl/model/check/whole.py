"""Checks that need the whole model: how blocks, outputs and views fit together."""

import math
from collections.abc import Iterator

import numpy as np

from fuzzydsl import limits
from fuzzydsl.model.model import Concluding, Model
from fuzzydsl.model.rules import AllOf, Block, IsTerm, joined_addends, terms_in
from fuzzydsl.model.terms import MISSING
from fuzzydsl.model.variables import Output
from fuzzydsl.syntax.diagnostics import Mistake
from fuzzydsl.syntax.tree import span_of

# Blocks that conclude on one output are pooled, so they must agree on what happens after firing.
_POOLED = ("imply", "aggregate", "defuzzify", "resolution", "normalise")


def _pooled_settings(block: Block) -> list[object]:
    return [block.kind, *(block.method[option] for option in _POOLED if block.method.takes(option))]


def _output_faults(model: Model, output: Output, concluding: list[Concluding]) -> Iterator[Mistake]:
    at, name = span_of(output.source), output.name
    if not concluding and not any(block.generator or not block.rules for block in model.blocks):
        yield Mistake(at, f"no rule concludes on '{name}'", "add a rule, or remove the output")
    if not concluding:
        return
    class_options = (isinstance(output.default, str), output.scores, output.positive)
    if not output.categories and any(class_options):
        message = f"the options of '{name}' are for classes, but its rules conclude numbers"
        yield Mistake(at, message, "remove them, or list its classes: in {a, b}")
    first = concluding[0].block
    for block in {id(c.block): c.block for c in concluding}.values():
        if _pooled_settings(block) != _pooled_settings(first):
            hint = f"give both the same kind and the same {', '.join(o for o in _POOLED if first.method.takes(o))}"
            yield Mistake(
                span_of(block.source),
                f"two blocks conclude on '{name}' in different ways",
                hint.removesuffix(" and the same "),
            )
    if first.concludes_sets and not output.categories:
        terms = [c.conclusion.term for c in concluding if isinstance(c.conclusion, IsTerm)]
        singletons = model.output_terms.have_shape("singleton")[terms]
        if singletons.any() and not singletons.all():
            yield Mistake(
                at,
                f"'{name}' mixes singletons with other shapes",
                "a singleton has no area: use a narrow triangle",
            )
        elif not singletons.all() and not output.generator and (not output.range or output.range[0] == output.range[1]):
            yield Mistake(at, f"'{name}' needs a range to defuzzify over", f"write: output {name} in [LOW, HIGH]")
    if first.concludes_sets and output.link != "identity":
        yield Mistake(at, "a link is for tsk and vote rules", "remove it")
    has_layer_norm = first.kind == "tsk" and first.method["normalise"].name == "layer_norm"
    if has_layer_norm and not output.categories and output.mean is None and not model.is_recipe:
        yield Mistake(at, f"under a layer norm, rules act about the mean of '{name}'", "give the output (mean = ...)")


def _full_grid_faults(model: Model) -> Iterator[Mistake]:
    """Inputs that are still to come from the data can only add to the count."""
    terms = model.input_terms
    counts = np.bincount(terms.variables[terms.named], minlength=len(model.inputs)).tolist()
    for block in model.blocks:
        if block.generator and block.generator.name == "full":
            over = set(block.method["over"] or (variable.name for variable in model.inputs))
            sizes = [count for variable, count in zip(model.inputs, counts, strict=True) if variable.name in over]
            digits = sum(math.log10(size) for size in sizes if size)
            if digits > math.log10(limits.RULES) + 1e-9:
                message = f"a full grid here has about 10^{digits:.0f} rules; {limits.RULES:,} is the limit"
                yield Mistake(span_of(block.source), message, "use 'from coco', or name fewer inputs with over = [...]")


def _skipping_faults(model: Model) -> Iterator[Mistake]:
    skips = np.array([v.missing == "skip" for v in model.inputs], bool) | model.unmatched_when_empty
    skips &= np.array([v.mean is None and not (v.range or v.categories) for v in model.inputs], bool)
    formulas = (formula for rule in model.rules for formula in rule.formulas()) if skips.any() else ()
    addends = joined_addends(list(formulas))
    for number in np.unique(addends.inputs[skips[addends.inputs] & addends.is_numeric]).tolist():
        variable = model.inputs[number]
        message = f"formulas have no value to hold '{variable.name}' at when it is skipped"
        yield Mistake(span_of(variable.source), message, "give it a mean or a range")


def _view_faults(model: Model) -> Iterator[Mistake]:
    has_views = model.views or any(wildcard.source.keyword != "inputs" for wildcard in model.plan.wildcards)
    if not has_views and not any(rule.attention for rule in model.rules):
        return
    for number, block in enumerate(model.blocks):
        if number or block.kind != "tsk":
            yield Mistake(
                span_of(block.source),
                "views and attention need a single tsk block",
                "for vectors alone, use 'group'",
            )
    for rule in model.rules if model.views else ():
        if not isinstance(rule.condition, AllOf):
            yield Mistake(
                span_of(rule.source),
                "with views, a rule joins plain conditions by 'and'",
                "remove 'or', 'not' and hedges",
            )
            continue
        inputs = model.input_terms.variables[rule.condition.terms]
        if (outside := inputs[model.view_of[inputs] < 0]).size:
            message = f"'{model.inputs[outside[0]].name}' is in a condition but in no view"
            yield Mistake(span_of(rule.source), message, "add it to a view")
    for view in model.views:
        if view.slopes is not None:
            sloped = [model.inputs[member] for member in view.members[view.slopes != 0].tolist()]
            if any(variable.mean is None or not variable.is_plain for variable in sloped):
                yield Mistake(
                    span_of(view.source),
                    "slopes act on plain numbers about their mean",
                    "give each member a mean",
                )


def _complex_faults(model: Model) -> Iterator[Mistake]:
    hint = "make the block 'rules complex_mamdani', or use real shapes"
    is_complex, is_complex_output = model.input_terms.are_complex, model.output_terms.are_complex
    generators = [v.generator for v in (*model.inputs, *(w.template for w in model.plan.wildcards)) if v.generator]
    may_generate = is_complex.any() or any(generator["shape"].name == "complex_gaussian" for generator in generators)
    for block in model.blocks if may_generate or is_complex_output.any() else ():
        if block.kind != "complex_mamdani":
            if block.generator and may_generate:
                yield Mistake(span_of(block.source), f"{block.kind} rules cannot use complex terms", hint)
            for rule in block.rules:
                concluded = [c.term for c in rule.conclusions if isinstance(c, IsTerm)]
                if is_complex[terms_in(rule.condition)].any() or is_complex_output[concluded].any():
                    yield Mistake(span_of(rule.source), f"a {block.kind} rule cannot use a complex term", hint)


def faults_of(model: Model) -> Iterator[Mistake]:
    if model.is_transfer:
        transfer = next(block for block in model.blocks if block.generator and block.generator.name == "transfer")
        others = [block.source for block in model.blocks if block is not transfer]
        variables = [part.source for parts in (model.inputs, model.outputs, model.plan.wildcards) for part in parts]
        for source in (*variables, *others, *(rule.source for _, rule in model.overrides)):
            yield Mistake(
                span_of(source), "a transfer brings all variables and rules", "make this change in the source"
            )
        return
    yield from _complex_faults(model)
    for number, output in enumerate(model.outputs):
        yield from _output_faults(model, output, model.concluding_on(number))
    yield from _view_faults(model)
    yield from _full_grid_faults(model)
    grows_rules = any(step.name == "grow" for phase in model.plan.phases for step in phase.steps)
    for block in model.blocks:
        if not block.rules and not block.generator and not grows_rules:
            yield Mistake(span_of(block.source), "this block has no rules", "write some in braces, or add 'from coco'")
    if any(block.generator and block.generator.name in ("coco", "full", "en_frb") for block in model.blocks):
        sources = (*model.inputs, *(wildcard.template for wildcard in model.plan.wildcards))
        has_terms = not model.input_terms.have_shape(MISSING).all()
        if not has_terms and not any(variable.generator or variable.categories for variable in sources):
            hint = "write terms, or generate them: inputs * from clusters(5, gaussian)"
            yield Mistake(span_of(model.blocks[0].source), "no input has terms to make rules from", hint)
    if not model.is_recipe and not model.plan.phases:
        for variable in model.inputs:
            if variable.missing == "mean" and variable.mean is None:
                yield Mistake(
                    span_of(variable.source), f"'{variable.name}' has no recorded mean", "write missing = NUMBER"
                )
        yield from _skipping_faults(model)
    if len(model.rules) * max((output.width for output in model.outputs), default=1) > limits.NUMBERS:
        message = f"the rules times the classes come to more than {limits.NUMBERS:,}, which is the limit"
        yield Mistake(span_of(model.blocks[0].source), message, "use fewer rules or classes")
