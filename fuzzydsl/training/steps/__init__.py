"""The steps. Each maps a model to a model, so they compose in any order that makes sense."""

from fuzzydsl.training import compact
from fuzzydsl.training.run import Step
from fuzzydsl.training.steps import fit, least_squares, pruning, rebuild, rounding, shrinkage
from fuzzydsl.training.transfer import adaptation, alignment, balancing, choosing

STEPS: dict[str, Step] = {
    **compact.STEPS,
    "fit": fit.fit,
    "least_squares": least_squares.least_squares,
    "round": rounding.round_step,
    "rebuild": rebuild.rebuild,
    "prune_features": pruning.prune_features,
    "prune_rules": pruning.prune_rules,
    "search_pruning": pruning.search_pruning,
    "select_rules": pruning.select_rules,
    "align": alignment.align,
    "rebalance": balancing.rebalance,
    "adapt": adaptation.adapt,
    # These run the earlier steps again, fold by fold.
    "shrink": lambda model, options, run: shrinkage.shrink_model(model, options, run, STEPS),
    "keep_if_better": lambda model, options, run: choosing.keep_if_better(model, options, run, STEPS),
}
