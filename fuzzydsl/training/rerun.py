"""Repeats the steps of a run without some of its rows, for steps that cross-validate their predecessors."""

from collections.abc import Mapping

import numpy as np

from fuzzydsl.arrays import Ints
from fuzzydsl.model.model import Model
from fuzzydsl.training.run import Run, Step
from fuzzydsl.training.scheduling import iterate_models


def rerun_steps(run: Run, held_out: Ints, seed: int, steps: Mapping[str, Step]) -> list[Model]:
    """The initial model and the result of each step before the current one, trained without the `held_out` labels."""
    test_rows = run.data.rows[held_out]
    unlabelled = test_rows if run.unlabelled is None else np.vstack([run.unlabelled, test_rows])
    training_data = run.data.take(np.delete(np.arange(len(run.data)), held_out))
    fold_run = Run(training_data, seed, run.validation, run.device, phase=run.phase, unlabelled=unlabelled)
    return list(iterate_models(run.recipe, [step for step, _ in run.trail[:-1]], fold_run, steps))
