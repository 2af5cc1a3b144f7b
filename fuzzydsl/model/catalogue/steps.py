"""Training steps, and the choices that they are set up with."""

from fuzzydsl.model.catalogue import compact_steps
from fuzzydsl.model.catalogue.entries import (
    FLAG,
    FRACTION,
    NON_NEGATIVE,
    NUMBER,
    POSITIVE,
    SHARE,
    Entry,
    Parameter,
    by_label,
    category,
    choice,
    entry,
    list_of,
    one_of,
    whole,
)


def _rate(default: float) -> Parameter:
    return Parameter("rate", POSITIVE, default, "The learning rate, in scaled units.")


def _decay(default: float) -> Parameter:
    return Parameter("decay", NON_NEGATIVE, default, "Weight decay, on the coefficients of formulas only.")


_WIDE = Parameter(
    "wide",
    whole(1).otherwise("none"),
    "none",
    "Past this many inputs the rate falls with their square root, since Adam moves every coefficient at each step.",
)

OPTIMIZERS = category(
    "optimizer",
    "Optimizers",
    entry(
        "sgd",
        "Gradient descent.",
        _rate(0.05),
        _decay(0.0),
        Parameter("momentum", SHARE, 0.0, "The share of the last step that is kept."),
    ),
    entry("adam", "Adam.", _rate(0.01), _decay(0.0), _WIDE),
    entry("adamw", "Adam with decoupled weight decay.", _rate(0.01), _decay(0.01), _WIDE),
)

SCHEDULES = category(
    "schedule",
    "Learning-rate schedules",
    entry("constant", "The rate stays as it is."),
    entry("cosine", "The rate falls to 0 along half a cosine."),
    entry("cooldown", "The rate stays as it is, then falls to 0 along a line over the last fifth of the epochs."),
    entry("linear", "The rate falls to 0 along a line."),
    entry(
        "step",
        "The rate is multiplied by `factor` after each `every` epochs.",
        Parameter("every", whole(1)),
        Parameter("factor", POSITIVE, 0.1),
    ),
    entry("exponential", "The rate is multiplied by `factor` after each epoch.", Parameter("factor", POSITIVE)),
    entry(
        "backtrack",
        "An epoch that raises the loss is undone and the rate cut, to creep back. For `batch = all`.",
    ),
    entry(
        "plateau",
        "The rate is multiplied by `factor` when the watched loss has not improved for `patience` epochs.",
        Parameter("patience", whole(1), 10),
        Parameter("factor", POSITIVE, 0.1),
    ),
)

LOSSES = category(
    "loss",
    "Losses",
    entry("auto", "`cross_entropy` for logits, `poisson` under a log link, else `squared`."),
    entry(
        "squared",
        "Squared error on scaled numbers or one-hot classes: the sum over outputs, the mean over rows.",
    ),
    entry("cross_entropy", "The negative log-likelihood of the class, with scores as logits."),
    entry("poisson", "The Poisson negative log-likelihood, for an output with `link = log`."),
)

PARAMETER_KINDS = category(
    "kind of parameter",
    "Kinds of parameter",
    entry("terms", "All numbers of all terms."),
    entry("centres", "The positions of input terms."),
    entry("widths", "Their widths, slopes, powers and degrees."),
    entry("offsets", "The offsets of deformable terms."),
    entry("consequents", "Formulas and output terms."),
    entry("weights", "Rule weights, and the gains and biases of a layer norm."),
    entry("gates", "Gates on features and rules."),
    entry("attention", "Attention scores."),
    entry("views", "The weights of views."),
)


def _gate(name: str, meaning: str, start: float) -> Entry:
    return entry(name, meaning, Parameter("start", NUMBER, start, "Where u starts."))


GATE_FUNCTIONS = category(
    "gate function",
    "Gate functions",
    _gate("signed", "u·√(exp(1 − u²)), which opens quickly from 0.", 0.01),
    _gate("bump", "u²·exp(1 − u²).", 0.1),
    _gate("saturating", "1 − exp(−10u²).", 0.01),
)

PENALTIES = category(
    "penalty",
    "Penalties on gates",
    entry("none", "No penalty."),
    entry("l1", "`weight` times the sum of the gates' magnitudes.", Parameter("weight", NON_NEGATIVE, 0.001)),
    entry(
        "entropy",
        "`weight` times the sum of the gates' binary entropies.",
        Parameter("weight", NON_NEGATIVE, 0.001),
    ),
)

METRICS = category(
    "metric",
    "Metrics",
    entry("accuracy", "The share of rows whose class is right."),
    entry("balanced_accuracy", "The mean over classes of their recall."),
    entry("f1", "The mean over classes of their F1 score."),
    entry("auc", "The area under the ROC curve; the mean over classes where there are more than two."),
    entry("brier", "The mean squared error of the probabilities."),
    entry("log_loss", "The mean negative log-probability of the right class."),
    entry("rmse", "The root of the mean squared error, in the output's unit."),
    entry("mae", "The mean absolute error."),
    entry("r2", "The share of the variance that is explained."),
)

_FIT = entry(
    "fit",
    "Gradient descent on all numbers that are not fixed or frozen.",
    Parameter("epochs", whole(0), 100, "Passes over the training rows."),
    Parameter("optimizer", choice("optimizer"), "adam", "How steps are taken."),
    Parameter(
        "batch",
        POSITIVE.otherwise("auto", "all"),
        "auto",
        "Rows in a step; below 1, a share of the rows. `auto` is a tenth of them, from 32 to 512.",
    ),
    Parameter("loss", choice("loss"), "auto", "What is minimised."),
    Parameter("smoothing", SHARE, 0.0, "The share of each label that is spread evenly over the classes."),
    Parameter("freeze", list_of(choice("parameter_kind")), (), "Kinds of parameter to leave alone."),
    Parameter("schedule", choice("schedule"), "constant", "How the rate changes. It starts anew in each `fit`."),
    Parameter("validation", SHARE, 0.0, "The share of rows held out and watched, unless a validation file is given."),
    Parameter(
        "patience",
        whole(0).otherwise("none"),
        "none",
        "Stops after this many epochs with no better validation loss.",
    ),
    Parameter(
        "class_weights",
        by_label(NON_NEGATIVE).otherwise("none", "balanced"),
        "none",
        "How much each class counts.",
    ),
    Parameter("uniform", NON_NEGATIVE, 0.0, "The weight of Σ (mean share − target)², which keeps all rules in use."),
    Parameter("uniform_target", FRACTION.otherwise("auto"), "auto", "That target; `auto` is 1 / rules."),
    Parameter(
        "batch_norm",
        FLAG,
        False,
        "Normalises the inputs of formulas batch by batch. It is folded into them after.",
    ),
    Parameter("drop_rules", SHARE, 0.0, "DropRule: the chance that a firing is zeroed in a training step."),
    Parameter(
        "gate",
        one_of("none", "features", "rules", "both"),
        "none",
        "What gets gates, for a later step to prune by.",
    ),
    Parameter("gate_features_in", one_of("consequents", "conditions"), "consequents", "Where feature gates act."),
    Parameter("gate_function", choice("gate_function"), "signed", "How a gate opens."),
    Parameter("penalty", choice("penalty"), "none", "Pushes gates shut."),
    Parameter(
        "anchor",
        NON_NEGATIVE,
        0.0,
        "The weight of the squared distance from the starting values, in scaled units.",
    ),
    Parameter(
        "prior",
        NON_NEGATIVE,
        0.0,
        "Like `anchor`, but divided by the rows and the rules, so it is strong only on small data.",
    ),
    Parameter("metrics", list_of(choice("metric")), (), "Scores to record in the history."),
    Parameter("metrics_every", whole(1), 1, "Records them after each this many epochs."),
)

_RIDGE = Parameter(
    "ridge",
    NON_NEGATIVE.otherwise("auto"),
    "auto",
    "The penalty on scaled coefficients; `auto` cross-validates it.",
)


def _pruning(zeta: float, least: str) -> tuple[Parameter, ...]:
    return (
        Parameter("zeta", FRACTION, zeta, "Keeps gates above max − ζ·(max − min)."),
        Parameter("keep", whole(1), None, "Keeps this many instead."),
        Parameter("most", whole(1), None, "Keeps at most this many, unless coverage requires more."),
        Parameter("least", whole(1), None, f"Never keeps fewer; by default {least}."),
    )


_ZETAS = (0.0, 0.25, 0.5, 0.75, 1.0)

STEPS = category(
    "step",
    "Steps",
    _FIT,
    *compact_steps.ENTRIES,
    entry("least_squares", "Solves the formulas of TSK rules for the terms as they are.", _RIDGE),
    entry(
        "round",
        "Rounds every number that is not fixed, relative to its variable's spread.",
        Parameter("digits", whole(1, 15), 4, "Significant digits of that spread."),
    ),
    entry(
        "rebuild",
        "Replaces the terms and rules that are not fixed with new ones, on the inputs that are left.",
        Parameter("terms", choice("term_generator"), None, "The new terms; by default they stay."),
        Parameter(
            "rules", choice("rule_generator"), None, "The new rules; by default `coco` on new terms, else the same."
        ),
        Parameter("order", whole(0, 1), None, "The order of the new formulas; by default the block's."),
    ),
    entry(
        "prune_features",
        "Removes inputs whose gates stayed shut, or without gates those that the loss needs least.",
        *_pruning(0.5, "1"),
    ),
    entry(
        "prune_rules",
        "Removes rules whose gates stayed shut, or without gates those that the loss needs least.",
        *_pruning(0.3, "the number of classes"),
    ),
    entry(
        "search_pruning",
        "Tries each pair of ζ, and prunes by the one that does best on the rows that the gated `fit` held out.",
        Parameter("features", list_of(FRACTION), _ZETAS, "The values of ζ to try on features."),
        Parameter("rules", list_of(FRACTION), _ZETAS, "Those to try on rules."),
        Parameter("refit", FLAG, True, "Solves each candidate's formulas by least squares before it is scored."),
        Parameter("least_features", whole(1), None, "No candidate keeps fewer features."),
        Parameter("most_features", whole(1), None, "No candidate keeps more features."),
        Parameter("most_rules", whole(1), None, "No candidate keeps more rules."),
    ),
    entry(
        "align",
        "Moves and stretches a transferred model's terms and formulas from the source's inputs to this data's.",
        Parameter("by", one_of("range", "moments"), "moments", "Matches the ranges, or the means and deviations."),
    ),
    entry(
        "adapt",
        "Edits and adds class rules until enough of them fire on each row.",
        Parameter(
            "share",
            POSITIVE._replace(high=1),
            1.0,
            "The share of rows used. One over it is how many rules must fire on each.",
        ),
        Parameter("subset", whole(1), 20, "Rows in each subset, which starts again from the source's rules."),
        Parameter("epsilon", FRACTION, 0.8, "The amplitude from which a condition is met."),
        Parameter("alpha", FRACTION, 0.75, "The share of a rule's conditions that must be met for it to be edited."),
        Parameter("beta", NON_NEGATIVE, 0.05, "The least phase of its other conditions."),
    ),
    entry(
        "rebalance",
        "Weights Mamdani rules by their class, so that each class is predicted about as often as the labels have it.",
        Parameter("when", FLAG, True, "`false` skips the step."),
    ),
    entry(
        "keep_if_better",
        "Cross-validates the source and each step since, and keeps the model that does best.",
        Parameter("folds", whole(2, 100).otherwise("none"), 5, "`none` keeps the latest model unchecked."),
    ),
    entry(
        "shrink",
        "Cross-validates the earlier steps, and moves an overfitted model towards the mean or the class frequencies.",
        Parameter("folds", whole(2, 100).otherwise("none"), 5, "`none` skips the step."),
    ),
    entry(
        "select_rules",
        "Keeps the rules with the highest peak share, and those whose share best separates the classes.",
        Parameter("peak", FRACTION, 0.1, "The share of rules kept for their peak."),
        Parameter("separation", FRACTION, 0.1, "The share kept by a Mann–Whitney test between classes."),
    ),
)
