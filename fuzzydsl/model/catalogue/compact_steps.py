"""The steps that grow and simplify small rule bases."""

from fuzzydsl.model.catalogue.entries import (
    FLAG,
    FRACTION,
    NON_NEGATIVE,
    POSITIVE,
    Entry,
    Parameter,
    choice,
    entry,
    list_of,
    whole,
)

# The search solves a dense system with about five numbers for each condition.
MOST_CONDITIONS = 500
_BUDGET = whole(1, MOST_CONDITIONS).otherwise("auto")
_RIDGE = Parameter(
    "ridge",
    POSITIVE.otherwise("auto"),
    "auto",
    "Pulls learned votes towards 0; `auto` is 0.07 for classes and under a log link, else 1.5.",
)
_WITHIN = Parameter("within", FRACTION, 0.1, "The most by which the two differ on any row, as a share of their peak.")


def _rows(most: int) -> Parameter:
    return Parameter("rows", whole(10), most, "Past this many rows, it works on a sample.")


ENTRIES: tuple[Entry, ...] = (
    entry(
        "grow",
        "Adds short rules, and the terms that they need, to a vote block for as long as they pay.",
        Parameter(
            "conditions",
            _BUDGET,
            "auto",
            "The most conditions in the whole model; `auto` is 3 for each class, and at least 12.",
        ),
        Parameter("length", whole(1, 8), 3, "The most conditions in a new rule."),
        Parameter(
            "terms",
            whole(1).otherwise("auto"),
            "auto",
            "The most new terms on an input; `auto` is half the classes, and at least 4.",
        ),
        Parameter("classes", whole(1), 3, "The most classes that a new rule scores."),
        Parameter(
            "linear", FLAG, True, "Writes an effect that is linear as a linear term, which counts as a condition."
        ),
        Parameter("cost", NON_NEGATIVE, 1.0, "What a condition must gain to be added, in log-likelihood."),
        Parameter(
            "soften",
            FRACTION,
            1.0,
            "On up to 2,000 rows, the share of each class label that a smooth model's probabilities replace.",
        ),
        _RIDGE,
        Parameter("pull", POSITIVE, 12.0, "Pulls terms towards where they started."),
        Parameter(
            "rows",
            whole(10).otherwise("auto"),
            "auto",
            "Past this many rows, it works on a sample; `auto` is 500,000, divided among three or more classes.",
        ),
    ),
    entry(
        "refit",
        "Tunes all numbers that are not fixed or frozen at once, by L-BFGS. Named terms keep their order.",
        Parameter("iterations", whole(1), 60, "It stops after this many, if not before."),
        _RIDGE,
        Parameter("pull", POSITIVE, 20.0, "Pulls terms towards where they are."),
        Parameter("freeze", list_of(choice("parameter_kind")), (), "Kinds of parameter to leave alone."),
        _rows(50_000),
    ),
    entry(
        "prune_conditions",
        "Drops the conditions that the loss hardly misses. A vote rule that loses its last joins `otherwise`.",
        Parameter(
            "most", _BUDGET, None, "Goes on until the model has no more than this many; `auto` is as for `grow`."
        ),
        Parameter("cost", NON_NEGATIVE, 1.0, "What a condition must gain to stay, in log-likelihood."),
        _rows(50_000),
    ),
    entry("merge_terms", "Makes one term of alike terms on an input.", _WITHIN),
    entry("merge_rules", "Makes one rule of rules in a block that fire alike.", _WITHIN),
)
