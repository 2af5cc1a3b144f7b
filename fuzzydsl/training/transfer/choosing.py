"""The `keep_if_better` step: transfer can hurt, so each stage has to earn its place on held-out rows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fuzzydsl.arrays import Floats
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.data.metrics import all_scores
from fuzzydsl.errors import TrainingError, listing
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.model import Model
from fuzzydsl.training.dataset import balanced_folds
from fuzzydsl.training.rerun import rerun_steps
from fuzzydsl.training.run import Run, Step


def _held_out_scores(run: Run, folds: int, steps: Mapping[str, Step]) -> Floats:
    """Stages × rows × scores: what each stage gives for a row when all steps were run without its label."""
    scores = np.zeros((len(run.trail), len(run.data), sum(output.width for output in run.recipe.outputs)))
    for fold, held_out in enumerate(balanced_folds(run.data, folds, run.rng)):
        test = run.data.take(held_out)
        models = rerun_steps(run, held_out, run.seed + fold, steps)
        for stage, model in enumerate(models):
            # An RMSE omits rows with no prediction, so they get the mean. No stage may gain by leaving them.
            outputs = (one._replace(default=one.mean) if one.default is None else one for one in model.outputs)
            predictor = Predictor(replace(model, outputs=tuple(outputs)))
            scores[stage, held_out] = predictor(test.for_model(model).rows, test.has_missing)
    return scores


def _merit(figures: Mapping[str, float]) -> float:
    """On few rows accuracy is mostly luck, so the ranking of the rows counts as much."""
    return float(np.nansum(list(figures.values())))


def _kept(stage: int, latest: Model, run: Run) -> Model:
    """The model of that stage, from which the later steps go on."""
    _, model = run.trail[stage]
    del run.trail[stage:]
    return replace(model, plan=latest.plan)


def _stage_names(model: Model, run: Run) -> list[str]:
    done = [step.name for step, _ in run.trail]
    first = "the source" if model.transferred else "the first model"
    return [first, *(f"the model after {', '.join(done[:count])}" for count in range(1, len(done)))]


def keep_if_better(model: Model, options: Choice, run: Run, steps: Mapping[str, Step]) -> Model:
    if options["folds"] == "none" or len(run.trail) < 2:
        return model
    if len(run.data) < 2:
        run.note("kept the source: one labelled row cannot show that anything is better")
        return _kept(0, model, run)
    folds = min(options["folds"], len(run.data))
    candidates = [given for _, given in run.trail]
    if not candidates[0].rules:
        raise TrainingError("keep_if_better compares with the model that training began from, and that had no rules")
    held_out = zip(candidates, _held_out_scores(run, folds, steps), strict=True)
    metrics = ("accuracy", "auc", "r2")
    figures = [all_scores(one, scores, run.data.targets, metrics, run.data.weights) for one, scores in held_out]
    is_adapted = np.cumsum([False, *(step.name == "adapt" for step, _ in run.trail[:-1])]) > 0
    # Rules that were edited for a few rows vary most, so they must win by the standard error of an accuracy.
    best = int(np.argmax([_merit(own) for own in figures] - is_adapted * 0.5 / np.sqrt(len(run.data))))
    names = _stage_names(model, run)
    shown = (listing(f"{metric} {value:.3f}" for metric, value in own.items()) for own in figures)
    stages = "; ".join(f"{name}: {scores}" for name, scores in zip(names, shown, strict=True))
    run.note(
        f"kept {names[best]}, the best by {folds}-fold cross-validation on {len(run.data)} labelled rows ({stages})"
    )
    return _kept(best, model, run)
