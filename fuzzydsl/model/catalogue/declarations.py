"""The options of variables, groups and rules, and the generators that fill them from data."""

from fuzzydsl import limits
from fuzzydsl.model.catalogue.entries import (
    FLAG,
    FRACTION,
    LABEL,
    NUMBER,
    NUMBERS,
    POSITIVE,
    TEXT,
    Parameter,
    Type,
    category,
    entry,
    one_of,
    template,
    whole,
)

_DESCRIPTIVE = (
    Parameter("column", TEXT, None, "The column of the data, where that is not the variable's name."),
    Parameter("unit", TEXT, None, "A note for readers."),
    Parameter("mean", NUMBER, None, "The mean of the training rows."),
    Parameter("deviation", POSITIVE, None, "Their standard deviation."),
)
_SCALE = Parameter(
    "scale",
    one_of("standard", "minmax", "none"),
    "standard",
    "The units that training and generators work in.",
)
_CLIP = Parameter("clip", FLAG, False, "Holds values inside the range.")
_MEMBERS = (
    Parameter("min", NUMBERS, None, "Where each member's range starts."),
    Parameter("max", NUMBERS, None, "Where it ends."),
    Parameter("mean", NUMBERS, None, "Each member's mean."),
    Parameter("deviation", NUMBERS._replace(low=0, open_low=True), None, "Each member's standard deviation."),
    Parameter("missing", NUMBERS.otherwise("skip", "mean"), None, "What an empty cell means."),
    _SCALE,
    _CLIP,
)

DECLARATIONS = category(
    "declaration",
    "Options of declarations",
    entry(
        "input",
        "One input.",
        *_DESCRIPTIVE,
        Parameter(
            "missing",
            LABEL.otherwise("skip", "mean"),
            None,
            "What an empty cell means: a value, the mean, or no condition.",
        ),
        Parameter("periodic", FLAG, False, "The ends of the range are the same point, so distances wrap."),
        _CLIP,
        _SCALE,
        Parameter("unseen", LABEL, None, "The category that every unlisted label is read as."),
    ),
    entry(
        "output",
        "One output.",
        *_DESCRIPTIVE,
        Parameter("default", LABEL, None, "The result where no rule fires."),
        _CLIP,
        Parameter(
            "link",
            one_of("identity", "log"),
            "identity",
            "With `log` the rules give the logarithm, as suits counts.",
        ),
        Parameter(
            "scores",
            one_of("logits", "shares"),
            None,
            "How class scores become probabilities; the loss sets it.",
        ),
        Parameter("positive", LABEL, None, "The class of interest."),
        Parameter("threshold", FRACTION, None, "Predicts the positive class from this probability up."),
        Parameter(
            "labels",
            one_of("auto", "text"),
            "auto",
            "`text` returns classes such as `1` to Python as strings.",
        ),
    ),
    entry(
        "inputs",
        "Inputs taken from the data's columns; `views by` takes the same options.",
        Parameter("missing", NUMBER.otherwise("skip", "mean"), None, "What an empty cell means."),
        _SCALE,
        _CLIP,
    ),
    entry("group", "A name for several inputs, over which terms and coefficients are vectors.", *_MEMBERS),
    entry(
        "view",
        "A group whose conditions fire on their own before the views are fused.",
        Parameter("weight", POSITIVE, None, "How much the view counts; by default 1."),
        Parameter("slopes", NUMBERS, None, "With `fuse = attention`, how each member moves the view's score."),
        *_MEMBERS,
    ),
    entry(
        "rule",
        "After `with`, in a block with `normalise = layer_norm`.",
        Parameter("gain", NUMBER, 1.0, "Multiplies the rule's normalised share."),
        Parameter("bias", NUMBER, 0.0, "Is added to it."),
    ),
)


def _generated_terms(count: Type) -> tuple[Parameter, ...]:
    return (
        Parameter("count", count, meaning="Terms for each input."),
        Parameter("shape", template("shape"), "gaussian", "Their shape."),
        Parameter(
            "width",
            POSITIVE.otherwise("auto"),
            "auto",
            "Their width in scaled units; `auto` follows the data.",
        ),
        Parameter("spread", POSITIVE.otherwise("root"), 1.0, "Multiplies the width; `root` is √(number of inputs)."),
    )


_COUNT = whole(1, limits.TERMS_PER_INPUT)

TERM_GENERATORS = category(
    "generator of terms",
    "Generators of terms",
    entry("grid", "Terms evenly spaced over the range.", *_generated_terms(_COUNT)),
    entry("quantiles", "Terms at evenly spaced quantiles of the data.", *_generated_terms(_COUNT)),
    entry(
        "clusters",
        "One term on each input for each cluster of the rows.",
        *_generated_terms(_COUNT),
        Parameter("method", one_of("kmeans", "fuzzy_cmeans"), "kmeans", "How rows are clustered."),
    ),
)

_MOST = whole(1, limits.RULES)

RULE_GENERATORS = category(
    "generator of rules",
    "Generators of rules",
    entry("coco", "Rule s takes term s of every input."),
    entry("full", "One rule for each combination of terms."),
    entry("en_frb", "Each `coco` rule, and each rule that is one term up or down from it in one input."),
    entry(
        "points",
        "One rule for each training row, with terms centred on the row.",
        Parameter("most", _MOST, 300, "Past this many rows, a sample is taken, class by class."),
        Parameter("shape", template("shape"), "gaussian", "The shape of the terms."),
        Parameter("width", POSITIVE, 1.0, "Their width in scaled units."),
        Parameter("spread", POSITIVE.otherwise("root"), 1.0, "Multiplies the width; `root` is √(number of inputs)."),
    ),
    entry(
        "wang_mendel",
        "Each training row gives the rule of its strongest terms and its label, and duplicates merge.",
        Parameter("weights", one_of("none", "support"), "none", "`support` weights each rule by the rows behind it."),
    ),
    entry(
        "transfer",
        "The variables, terms and rules of another file.",
        Parameter("source", TEXT, meaning="Its path, relative to this spec."),
    ),
    entry(
        "heads",
        "Small rule bases, each from fuzzy c-means on a random subset of the inputs, which its formulas keep to.",
        Parameter("count", _MOST.otherwise("auto"), "auto", "The number of heads; `auto` covers most inputs."),
        Parameter("size", whole(1).otherwise("auto"), "auto", "Inputs in each head."),
        Parameter("rules", _COUNT, 3, "Rules in each head."),
        Parameter("width", POSITIVE.otherwise("auto"), "auto", "The terms' width in scaled units."),
    ),
)
