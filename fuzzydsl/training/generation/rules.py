"""Fills a recipe in: its terms, then the rules of each block that has a generator."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from fuzzydsl.arrays import Flags
from fuzzydsl.errors import TrainingError
from fuzzydsl.graph.verify import check_size
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.finishing import free_names, remove_unused_missing_terms, share_equal_terms
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import ALWAYS, AllOf, Block, Formula, Rule, terms_in
from fuzzydsl.training.dataset import Dataset
from fuzzydsl.training.generation.conclusions import BlankFormulas, flat_conclusions, rules_of_sets
from fuzzydsl.training.generation.conditions import FEWER_RULES, GENERATORS, Job, Premises, check_rule_count
from fuzzydsl.training.generation.empty_cells import add_missing_terms
from fuzzydsl.training.generation.terms import generate_terms
from fuzzydsl.training.term_names import mark_learned_terms

_DEFAULT_OUTPUT_TERMS = Choice("term_generator", "grid", {"count": 7, "shape": Choice("shape", "triangle")})


def allowed_inputs(model: Model, method: Choice, option: str) -> Flags:
    """The inputs that `over` or `using` names; by default all."""
    names = method[option] if method.takes(option) else None
    wanted = None if names is None else set(names)
    allowed = np.array([wanted is None or variable.name in wanted for variable in model.inputs])
    return allowed & (model.view_of >= 0) if option == "over" and model.views else allowed


def _concluded(blocks: Iterable[Block]) -> set[int]:
    return {conclusion.output for block in blocks for rule in block.rules for conclusion in rule.conclusions}


def learned_outputs(model: Model, block: Block) -> list[int]:
    """The outputs that a block's new rules conclude on: all but those that only other blocks' rules do."""
    own = _concluded([block])
    others = _concluded(other for other in model.blocks if other is not block)
    alike = _concluded(other for other in model.blocks if other.kind == block.kind)
    return [number for number in range(len(model.outputs)) if number in own or number not in others] or sorted(alike)


def _with_power(method: Choice, model: Model, premises: Premises) -> Choice:
    """Sets an adaptive λ, so that the firing of D least degrees ε stays clear of 0."""
    operator, terms = method["and"], model.input_terms
    if operator.given.get("power") != "auto":
        return method
    bounded = premises.terms[terms.have_shape("bounded_gaussian")[premises.terms]]
    if not len(bounded) and premises.terms.shape[1] > 1 and not terms.have_shape("degrees")[premises.terms].all():
        raise TrainingError("power = auto needs bounded_gaussian terms, whose least degree it is set from")
    least = math.exp(-terms.values[terms.starts[bounded] + 2].max(initial=0.0) or -1.0)
    log_count = math.log(max(premises.terms.shape[1], 1))
    divisor = math.log((10 - least) / (1 - least)) if operator.name == "dombi" else -math.log1p(-least)
    return method.with_options({"and": operator.with_options({"power": log_count / divisor if log_count else 1.0})})


def _rules_of_formulas(block: Block, premises: Premises, outputs: list[int], data: Dataset) -> list[Rule]:
    model, method = premises.model, block.method
    blanks, is_tsk = BlankFormulas(model, data), block.kind == "tsk"
    using = allowed_inputs(model, method, "using") & (is_tsk and method["order"] == 1)
    formula = blanks.over(using)
    width = premises.terms.shape[1] if premises.are_local else len(formula.inputs)
    check_size(
        float(len(premises.terms)) * (width + 1) * sum(model.outputs[n].width for n in outputs),
        "these rules' formulas",
        FEWER_RULES,
    )
    attention: tuple[Formula, ...] = ()
    if is_tsk and method["attention"].name != "none":
        attention = tuple(blanks.over(model.view_of == view) for view in range(len(model.views)) or [-1])
    shared = flat_conclusions(model, outputs, formula, at_mean=is_tsk)
    rules = []
    for number, terms in enumerate(premises.terms):
        conclusions = shared
        if premises.are_local:
            is_own = np.zeros(len(using), bool)
            is_own[model.input_terms.variables[terms]] = True
            conclusions = flat_conclusions(model, outputs, blanks.over(using & is_own), is_tsk)
        elif premises.rows is not None and is_tsk:
            conclusions = flat_conclusions(model, outputs, formula, row=data.take(premises.rows[[number]]))
        rules.append(Rule(None, AllOf(terms), conclusions, attention=attention))
    if not is_tsk and all(len(terms_in(rule.condition)) for rule in block.rules):
        rules.append(Rule(None, ALWAYS, flat_conclusions(model, outputs, formula)))
    return rules


def _new_rules(block: Block, premises: Premises, job: Job, outputs: list[int]) -> list[Rule]:
    if block.concludes_sets:
        rules = rules_of_sets(premises, block, job.generator, outputs, job.data)
    else:
        rules = _rules_of_formulas(block, premises, outputs, job.data)
    if not (rules or block.rules):
        raise TrainingError(f"'{job.generator.name}' made no rules: none fires on any row; widen the terms")
    check_rule_count(len(block.rules) + len(rules), premises.terms.shape[1], "this block")
    names = free_names("r", job.model.rule_names)
    return [rule._replace(name=next(names)) if len(terms_in(rule.condition)) else rule for rule in rules]


def _fill_block(number: int, job: Job) -> Model:
    block, name = job.model.blocks[number], job.generator.name
    outputs = learned_outputs(job.model, block)
    if not outputs:
        raise TrainingError(f"'{name}' made no rules: no output is left for them")
    if name in ("points", "heads") and not job.allowed.any():
        raise TrainingError(f"'{name}' made no rules: no input is left for their conditions; name some in 'over'")
    premises = GENERATORS[name](job)
    block = block._replace(method=_with_power(block.method, premises.model, premises), generator=None)
    blocks = list(job.model.blocks)
    blocks[number] = block._replace(rules=(*block.rules, *_new_rules(block, premises, job, outputs)))
    return replace(premises.model, blocks=tuple(blocks))


def _with_output_generators(model: Model) -> Model:
    """Generated Mamdani rules need named output terms to choose from."""
    outputs, terms = list(model.outputs), model.output_terms
    for block in model.blocks:
        for number in learned_outputs(model, block) if block.generator and block.concludes_sets else ():
            if not outputs[number].categories and number not in terms.variables[terms.named]:
                outputs[number] = outputs[number]._replace(generator=outputs[number].generator or _DEFAULT_OUTPUT_TERMS)
    return replace(model, outputs=tuple(outputs))


def _needs_missing_conditions(model: Model, block: Block) -> bool:
    """Whether the block's rules will never have formulas in which an `is missing` addend could stand."""
    if block.kind != "tsk":
        return block.concludes_sets
    orders = [step["order"] for phase in model.plan.phases for step in phase.steps if step.name == "rebuild"]
    return block.method["order"] == 0 and 1 not in orders and not model.views


def generate(model: Model, data: Dataset, rng: np.random.Generator) -> Model:
    if model.trained:
        model = mark_learned_terms(share_equal_terms(model))
    model, partitions = generate_terms(_with_output_generators(model), data, rng)
    for number, block in enumerate(model.blocks):
        if block.generator:
            allowed = allowed_inputs(model, block.method, "over")
            missing_terms: dict[int, int] = {}
            if _needs_missing_conditions(model, block):
                model, missing_terms = add_missing_terms(model, data, allowed)
            has_coefficients = block.kind == "tsk" and block.method["order"] == 1
            job = Job(model, block.generator, data, rng, allowed, partitions, missing_terms, has_coefficients)
            model = _fill_block(number, job)
    return remove_unused_missing_terms(model)
