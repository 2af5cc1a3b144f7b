"""The scores that `fuzzydsl train` prints. Each function returns its entries for `--json` and `--metrics`."""

from typing import Any

import click

from fuzzydsl.api.model import FuzzyModel
from fuzzydsl.api.training import Job
from fuzzydsl.cli.progress import HeldOutDisplay, describe_unfired_rows, figures_text
from fuzzydsl.data.metrics import UNFIRED_COUNTS
from fuzzydsl.errors import FuzzyError
from fuzzydsl.inspect.wording import counted, printable
from fuzzydsl.model.record import is_score_key, record_of
from fuzzydsl.training import holdout
from fuzzydsl.training.scoring import round_score


def _echo(*lines: str) -> None:
    for line in lines:
        click.echo(printable(line), err=True)


def report_training_scores(model: FuzzyModel, job: Job, output: str) -> dict[str, Any]:
    record, sizes = record_of(model.model), model.stats()
    scores = {name: value for name, value in record.items() if is_score_key(name)}
    counts: dict[str, int] = {}
    count_lines: list[str] = []
    for kind, data in (("training", job.bound.data), ("validation", job.run.validation)):
        if data is not None:
            own = {name: scores.pop(f"{kind}_{name}", 0) for name in UNFIRED_COUNTS}
            counts |= {f"{kind}_{name}": count for name, count in own.items()}
            count_lines += describe_unfired_rows(own, len(data), kind)
    summary = (counted(sizes["features"], "input"), counted(sizes["rules"], "rule"), figures_text(scores))
    _echo(f"wrote {'the model' if output == '-' else output}: {', '.join(filter(None, summary))}", *count_lines)
    return scores | counts | sizes


def _compute_held_out_scores(model: FuzzyModel, job: Job) -> holdout.HeldOutScores:
    data, run = job.bound.data, job.run
    if run.validation is not None:
        return holdout.score_on_validation(model.model, data, run)
    holdout.check_not_trained_on(run.recipe, data)
    training, test = holdout.split_held_out(data, run.seed)
    other_count = len(data) - len(test)
    sample = f"a sample of {len(training):,} of " if len(training) < other_count else ""
    _echo(
        f"holding out {len(test):,} rows, and running the recipe again on {sample}the other {other_count:,} "
        "(--no-held-out skips this)"
    )
    return holdout.score_on_split(training, test, run, HeldOutDisplay())


def report_held_out_scores(model: FuzzyModel, job: Job) -> dict[str, Any]:
    """If there can be no held-out score, it prints the cause and returns no entries."""
    try:
        scores, baseline, row_count, training_row_count = _compute_held_out_scores(model, job)
    except (FuzzyError, MemoryError) as error:
        _echo(f"no held-out score: {str(error) or 'there is not enough memory'}")
        return {}
    is_validation = job.run.validation is not None
    rows = counted(row_count, "validation row" if is_validation else "row")
    for name, trivial in baseline.items():
        is_accuracy = name.startswith("accuracy")
        prediction = "the most frequent class" if is_accuracy else "the mean"
        _echo(f"held-out {name} {scores[name]:.4g} on {rows}; always predicting {prediction} gives {trivial:.4g}")
        if scores[name] < trivial if is_accuracy else scores[name] > trivial:
            _echo(f"warning: the held-out {name} is worse than that of the trivial baseline")
    if not is_validation:
        _echo(*describe_unfired_rows(scores, row_count, "held-out"))
    if job.run.recipe.trained:
        _echo("the starting model was trained before, and any of these rows that it saw then are not held out")
    entries = scores | {f"baseline_{name}": value for name, value in baseline.items()}
    entries |= {"rows": row_count, "training_rows": training_row_count}
    return {f"held_out_{name}": round_score(value) for name, value in entries.items()}
