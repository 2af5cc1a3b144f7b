"""Rewrites. Each takes a node and gives a quicker one with the same values and gradients, or None."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fuzzydsl.arrays import Ints
from fuzzydsl.graph.nodes import Graph, Node, apply, column, concat, constant, reshape, take
from fuzzydsl.graph.operations import LOG_ZERO
from fuzzydsl.graph.verify import check_size, verify

type Rewrite = Callable[[Node], Node | None]


class Expansion(NamedTuple):
    """When a Gaussian may be expanded. Its log degree then errs by about sharpness² · the rounding unit."""

    sharpest: float
    # Whether the products are taken in float64, whatever the module's type.
    widened: bool = False


FOR_PREDICTION = Expansion(3e3)
FOR_TRAINING = Expansion(100.0)
# A user's loop may shrink a width a hundredfold, and the module must stay exact.
FOR_MODULES = Expansion(100.0, widened=True)

# A matrix product does about this many times more work in a second than a gather and a sum.
PRODUCT_ADVANTAGE = 16


def _log_sum_of(node: Node) -> tuple[Node, Ints, float] | None:
    """The table, rows and factor of a node that is factor · Σ table[rows]."""
    if node.op != "connect" or len(node.args) > 1 or node.args[0].op != "take" or not node.attrs["log"]:
        return None
    if node.attrs["operator"] not in ("product", "geometric_mean"):
        return None
    table, index = node.args[0].args
    if len(table.shape) != 2:
        return None
    return table, index.array, 1.0 if node.attrs["operator"] == "product" else 1 / index.shape[1]


def _scaled(node: Node, factor: float) -> Node:
    return node if factor == 1 else apply("multiply", node, column([factor]))


def _parts_of(table: Node) -> tuple[Node, ...]:
    return table.args if table.op == "concat" else (table,)


def _rest_of_sum(table: Node, rows: Ints, gaussian: Node, first: int) -> Node:
    """Σ table[rows], without computing the Gaussians that `rows` does not name."""
    inside = (rows >= first) & (rows < first + gaussian.shape[0])
    needed, renumbered = np.unique(rows[inside] - first, return_inverse=True)
    values, centres, precision = gaussian.args
    own_values = take(values.args[0], values.args[1].array[needed])
    fewer = [apply("gaussian", own_values, take(centres, needed), take(precision, needed))] if len(needed) else []
    parts = list(_parts_of(table))
    at = parts.index(gaussian)
    parts[at : at + 1] = fewer
    rows = np.where(rows >= first, rows - gaussian.shape[0] + len(needed), rows)
    rows[inside] = first + renumbered
    return apply("connect", take(concat(parts), rows), operator="product", connective="and", log=True)


def _expanded(gaussian: Node, terms: Ints, factor: float, expansion: Expansion) -> Node | None:
    """Σ over each row of `terms` as matrix products over the inputs."""
    values, centres, precision = gaussian.args
    read = values.args[1].array[terms]
    is_read = np.bincount(read.ravel()) > 0
    inputs, places = np.flatnonzero(is_read), (np.cumsum(is_read) - 1)[read]
    count = len(terms)
    if len(inputs) > PRODUCT_ADVANTAGE * 4 * terms.shape[1]:
        return None
    index = np.full((count, len(inputs)), -1)
    index[np.arange(count)[:, None], places] = terms
    is_used = index >= 0
    if is_used.sum() < terms.size:
        return None  # a rule has two conditions on one input
    source = values.args[0]
    rows = take(source.args[0] if source.op == "pack" else source, inputs)
    centres, weights = (take(reshape(node, node.shape[0]), index * is_used) for node in (centres, precision))
    weights = weights if is_used.all() else apply("multiply", weights, constant(is_used * 1.0))
    if expansion.widened:
        rows, centres, weights = (apply("widen", node) for node in (rows, centres, weights))
    node = apply("gaussian_sum", rows, apply("square", rows), centres, weights, factor=factor)
    return apply("narrow", node, precision) if expansion.widened else node


def gaussians_as_products(node: Node, expansion: Expansion) -> Node | None:
    """Σ −p(x − c)²/2 is linear in x and x², so it needs no array of rules × inputs × rows."""
    if (found := _log_sum_of(node)) is None:
        return None
    table, rows, factor = found
    parts = _parts_of(table)
    starts = np.cumsum([0, *(part.shape[0] for part in parts)]).tolist()
    for gaussian, first in sorted(zip(parts, starts, strict=False), key=lambda pair: -pair[0].size):
        if gaussian.sharpness is None or gaussian.args[0].op != "take":
            continue
        is_tame = np.zeros(starts[-1], bool)
        is_tame[first : first + gaussian.shape[0]] = gaussian.sharpness <= expansion.sharpest
        easy = is_tame[rows].all(axis=0)
        if easy.sum() > 1 and (expanded := _expanded(gaussian, rows[:, easy] - first, factor, expansion)):
            if easy.all():
                return expanded
            return apply("add", expanded, _scaled(_rest_of_sum(table, rows[:, ~easy], gaussian, first), factor))
    return None


def shared_terms_as_product(node: Node) -> Node | None:
    """Rules over shared terms sum their logarithms through a terms × rules matrix."""
    if (found := _log_sum_of(node)) is None:
        return None
    table, rows, factor = found
    count = table.shape[0]
    if count > PRODUCT_ADVANTAGE * rows.shape[1] or rows.size < 2 * count:
        return None
    incidence = np.zeros((count, len(rows)))
    np.add.at(incidence, (rows, np.arange(len(rows))[:, None]), factor)
    return apply("mix", constant(incidence), table)


def gaussians_on_a_grid(node: Node) -> Node | None:
    """Terms that run through the same inputs, rule after rule, need no copy of an input for each."""
    if node.op != "gaussian" or not node.by_row or node.args[0].op != "take":
        return None
    (source, index), *numbers = node.args[0].args, *node.args[1:]
    width = int(np.count_nonzero(np.bincount(index.array)))
    rules = index.size // width
    if rules == 1 or not np.array_equal(index.array, np.tile(index.array[:width], rules)):
        return None
    grid = apply("gaussian_grid", take(source, index.array[:width]), *(reshape(n, rules, width, 1) for n in numbers))
    return reshape(grid, *node.shape)


def blend_coefficients_first(node: Node) -> Node | None:
    """With fewer features than rules, it is less work to blend the formulas and evaluate the one that results."""
    if node.op != "blend" or node.args[0].op != "affine":
        return None
    (coefficients, biases, features), weights = node.args[0].args, node.args[1]
    rules, scores, width = coefficients.shape
    if 2 * width > rules:
        return None
    # The bias is the coefficient of a feature that is always 1.
    numbers = concat([apply("permute", n, axes=(2, 1, 0)) for n in (coefficients, reshape(biases, rules, scores, 1))])
    blended = apply("mix", apply("permute", reshape(numbers, (width + 1) * scores, rules), axes=(1, 0)), weights)
    with_ones = concat([features, apply("repeat", features, count=1, value=1.0)])
    return apply("blend", reshape(blended, width + 1, scores, weights.shape[-1]), with_ones)


def _strongest_per_term(firing: Node, terms: Ints, count: int, log: bool) -> Node:
    order, sizes = np.argsort(terms, kind="stable"), np.bincount(terms, minlength=count)
    rules = np.full((count, sizes.max()), len(terms))
    rules[terms[order], np.arange(len(terms)) - np.repeat(np.cumsum(sizes) - sizes, sizes)] = order
    padded = apply("concat", firing, apply("repeat", firing, count=1, value=LOG_ZERO if log else 0.0))
    return apply("connect", take(padded, rules), operator="max", connective="or", log=log)


def combine_rules_per_term(node: Node) -> Node | None:
    """Rules with the same output term join before the implication, where that distributes over the join."""
    log = node.op == "infer_logarithms"
    all_sets, other_args = (node.args[1:2], node.args[2:]) if log else (node.args[1:], ())
    if not (log or node.op == "infer") or any(sets.op != "take" for sets in all_sets):
        return None
    firing, tables, terms = node.args[0], [sets.args[0] for sets in all_sets], node.args[1].args[1].array
    count, points = tables[0].shape
    if (node.attrs["aggregate"], node.attrs["imply"]) == ("sum", "product"):
        if count > points:
            return apply("mix", node.args[1], firing)
        return apply("mix", tables[0], apply("mix", constant(np.eye(count)[terms]), firing))
    # Padding each term to the most rules that any has must not cost more than it saves.
    is_worth_it = count < len(terms) and count * np.bincount(terms).max() <= len(terms) * points
    if node.attrs["aggregate"] != "max" or not is_worth_it:
        return None
    return apply(node.op, _strongest_per_term(firing, terms, count, log), *tables, *other_args, **node.attrs)


def shares_without_logarithms(node: Node) -> Node | None:
    """For prediction only. LogTSK's shares are in proportion to 1 / |ln f|, which takes no exponential."""
    is_found = node.op == "softmax" and node.args[0].op == "inverse_log"
    return apply("inverse_log_shares", *node.args[0].args) if is_found else None


def take_all_as_reshape(node: Node) -> Node | None:
    """Taking every row in order copies nothing."""
    if node.op != "take":
        return None
    table, index = node.args
    is_all = index.size == table.shape[0] and np.array_equal(index.array.ravel(), np.arange(index.size))
    return reshape(table, *node.shape) if is_all else None


def merge_reshapes(node: Node) -> Node | None:
    return reshape(node.args[0].args[0], *node.shape) if node.op == "reshape" and node.args[0].op == "reshape" else None


def rewrites_for(expansion: Expansion) -> dict[str, Rewrite]:
    return {
        "gaussians_as_products": partial(gaussians_as_products, expansion=expansion),
        "shared_terms_as_product": shared_terms_as_product,
        "gaussians_on_a_grid": gaussians_on_a_grid,
        "blend_coefficients_first": blend_coefficients_first,
        "combine_rules_per_term": combine_rules_per_term,
        "take_all_as_reshape": take_all_as_reshape,
        "merge_reshapes": merge_reshapes,
    }


def optimise(graph: Graph, expansion: Expansion) -> Graph:
    for rewrite in rewrites_for(expansion).values():
        graph = graph.rewritten(rewrite)
    verify(graph)
    check_size(max(node.size for node in graph.nodes), "one step of this model")
    return graph
