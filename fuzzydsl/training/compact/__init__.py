"""The steps that grow and simplify small rule bases."""

from importlib import import_module

from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.model import Model
from fuzzydsl.training.run import Run, Step
from fuzzydsl.training.threads import one_blas_thread

_HOMES = {
    "grow": "growing",
    "refit": "refitting",
    "prune_conditions": "pruning",
    "merge_terms": "merging",
    "merge_rules": "merging",
}


def _run(model: Model, options: Choice, run: Run) -> Model:
    # They import SciPy's optimizers, which other recipes need not wait for.
    step: Step = getattr(import_module(f"{__name__}.{_HOMES[options.name]}"), options.name)
    with one_blas_thread():
        return step(model, options, run)


STEPS: dict[str, Step] = dict.fromkeys(_HOMES, _run)
