"""The `grow` step."""

from dataclasses import replace

import numpy as np

from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.errors import TrainingError
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.catalogue.compact_steps import MOST_CONDITIONS
from fuzzydsl.model.frames import output_frames
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import ALWAYS, terms_in
from fuzzydsl.training.compact.choosing import find_best_draft
from fuzzydsl.training.compact.columns import Columns
from fuzzydsl.training.compact.draft import Task
from fuzzydsl.training.compact.evidence import evidence, loss_on, ridge_of, scores_in
from fuzzydsl.training.compact.fill_values import choose_fill_values
from fuzzydsl.training.compact.scanning import Scanner
from fuzzydsl.training.compact.vocabulary import Vocabulary
from fuzzydsl.training.compact.votes import base_of, count_conditions, new_rule
from fuzzydsl.training.compact.writing import write_draft
from fuzzydsl.training.dataset import Dataset
from fuzzydsl.training.generation.rules import allowed_inputs, learned_outputs
from fuzzydsl.training.run import Run

_LEAST_BUDGET = 12
_CONDITIONS_PER_CLASS = 3
_MAX_SCORE_COUNT, _MIN_SAMPLE_SIZE = 500_000, 10_000
_SORT_KEY_FREQUENCY = 977
_MIN_TERM_LIMIT = 4
_MIN_SUPPORT, _MIN_RARE_CLASS_SUPPORT = 10, 3


def budget_of(model: Model, conditions: int | str) -> int:
    """The most conditions that the whole model may have."""
    if isinstance(conditions, str):
        budget = sum(max(_LEAST_BUDGET, _CONDITIONS_PER_CLASS * output.width) for output in model.outputs)
    else:
        budget = conditions
    if budget > MOST_CONDITIONS:
        raise TrainingError(
            f"so many classes or outputs would get {budget:,} conditions, and the limit is {MOST_CONDITIONS}; "
            "set conditions to a number"
        )
    fixed_rules = ((block.kind == "vote", rule) for block, rule in model.rules_with_blocks() if rule.fixed)
    fixed = sum(count_conditions(rule) if is_vote else len(terms_in(rule.condition)) for is_vote, rule in fixed_rules)
    if fixed > budget:
        raise TrainingError(f"the fixed rules have {fixed} conditions, and the budget is {budget}; raise the budget")
    return budget


def _count_model_conditions(model: Model) -> int:
    sizes = model.stats()
    return sizes["conditions"] + sizes.get("linear_terms", 0)


def _block_to_grow(model: Model) -> int:
    """The last vote block, or the first that is empty."""
    votes = [number for number, block in enumerate(model.blocks) if block.kind == "vote"]
    if not votes:
        raise TrainingError("grow adds rules to a vote block, and this spec has none; write 'rules vote'")
    number = next((number for number in votes if not model.blocks[number].rules), votes[-1])
    if (conjunction := model.blocks[number].method["and"].name) != "product":
        raise TrainingError(f"grow joins conditions by their product, not by '{conjunction}'; write and = product")
    return number


def with_bases(model: Model, block: int, outputs: list[int], data: Dataset) -> Model:
    """Gives each output that has none an `otherwise` rule, which predicts the mean or the classes' shares."""
    rules = model.blocks[block].rules
    for output in outputs:
        if all(count_conditions(one.rule) for one in model.concluding_on(output)):
            votes = output_frames(model).origins[[output]]
            if model.outputs[output].categories:
                is_class = data.targets[:, output] == np.arange(model.outputs[output].width)[:, None]
                votes = np.log(is_class @ (np.ones(len(data)) if data.weights is None else data.weights) + 0.5)
            rules = (*rules, new_rule(model, ALWAYS, output, votes))
    blocks = (*model.blocks[:block], model.blocks[block]._replace(rules=rules), *model.blocks[block + 1 :])
    return replace(model, blocks=blocks)


def _get_max_row_count(model: Model, rows: int | str) -> int:
    """Time and memory grow with the rows times the scores, of which two classes have one."""
    score_count = max(output.width if output.width > 2 else 1 for output in model.outputs)
    return max(_MAX_SCORE_COUNT // score_count, _MIN_SAMPLE_SIZE) if isinstance(rows, str) else rows


def _sort_rows(data: Dataset) -> Dataset:
    """The rows in an order that depends on their values alone. Sums in float32, and so the search, depend on it."""
    values = np.nan_to_num(np.hstack([data.rows, data.targets]), copy=False, nan=-0.3)
    values -= values.min(0)
    values *= _SORT_KEY_FREQUENCY / values.max(0).clip(1e-300)
    return data.take(np.argsort(np.sin(values.astype(np.float32)).sum(1, dtype=float), kind="stable"))


def _get_min_support(model: Model, output: int, data: Dataset) -> float:
    """How many rows a rule must hold on, and fail on. It is lower on tiny data, and where a class is that rare."""
    support = min(_MIN_SUPPORT, len(data) / 10)
    if model.outputs[output].categories:
        counts = np.unique(data.targets[~np.isnan(data.targets[:, output]), output], return_counts=True)[1]
        support = min(support, max(counts.min(initial=len(data)) / 2, _MIN_RARE_CLASS_SUPPORT))
    return support


def create_task(model: Model, block: int, output: int, data: Dataset, options: Choice) -> Task:
    unclipped = replace(model, outputs=tuple(one._replace(clip=False) for one in model.outputs))
    offsets = scores_in(model, output, Predictor(unclipped)(data.rows, data.has_missing))
    loss = loss_on(model, output, data)
    allowed = np.flatnonzero(allowed_inputs(model, model.blocks[block].method, "over"))
    columns = Columns(model, data, allowed, loss.derivatives(offsets), _get_min_support(model, output, data))
    return Task(
        Vocabulary(model, output, data, columns),
        loss,
        offsets,
        has_free_base=base_of(model, output) is not None,
        length=options["length"],
        terms=max(_MIN_TERM_LIMIT, len(offsets) // 2) if options["terms"] == "auto" else options["terms"],
        width=min(options["classes"], len(offsets)),
        ridge=ridge_of(model, output, options["ridge"]),
        pull=options["pull"],
        cost=options["cost"],
    )


def grow(model: Model, options: Choice, run: Run) -> Model:
    block, budget = _block_to_grow(model), budget_of(model, options["conditions"])
    outputs = [
        output
        for output in learned_outputs(model, model.blocks[block])
        if all(one.block.kind == "vote" for one in model.concluding_on(output))
    ]
    if not outputs:
        raise TrainingError("grow has no output to learn: blocks of another kind conclude on all of them")
    data = _sort_rows(evidence(model, run, _get_max_row_count(model, options["rows"])))
    before = _count_model_conditions(model)
    logits = (o._replace(scores="logits") if o.categories and n in outputs else o for n, o in enumerate(model.outputs))
    model = with_bases(replace(model, outputs=tuple(logits)), block, outputs, data)
    for done, output in enumerate(outputs):
        if (room := (budget - _count_model_conditions(model)) // (len(outputs) - done)) > 0:
            task = create_task(model, block, output, data, options)
            scanner = Scanner(model, task.vocabulary, options["linear"])
            model, draft = choose_fill_values(model, task, find_best_draft(task, scanner, room, options["soften"]))
            model = write_draft(model, block, output, task, draft)
    now = _count_model_conditions(model)
    run.note(f"grew {now - before} conditions, so that {now} of the {budget} allowed are in use")
    return model
