"""Closed-form gradients of the operations on the hot path.

A small training step is bound by the cost of calling torch, and autograd triples that. Each function here
returns an operation's value and a function from the value's gradient to those of its arguments.
`needs` says which of them are wanted.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from fuzzydsl.backend.kernels import inference, norms, plumbing, shapes, training
from fuzzydsl.graph.nodes import Node
from fuzzydsl.graph.rewrites import PRODUCT_ADVANTAGE

Gradients = Sequence[Tensor | None]
type Pulled = tuple[Tensor, Callable[[Tensor], Gradients]]
type Needs = tuple[bool, ...]


def _unbroadcast(gradient: Tensor, like: Tensor) -> Tensor:
    return gradient if gradient.shape == like.shape else gradient.sum_to_size(like.shape)


def _add(needs: Needs, a: Tensor, b: Tensor) -> Pulled:
    return a + b, lambda g: (
        _unbroadcast(g, a) if needs[0] else None,
        _unbroadcast(g, b) if needs[1] else None,
    )


def _multiply(needs: Needs, a: Tensor, b: Tensor) -> Pulled:
    return a * b, lambda g: (
        _unbroadcast(g * b, a) if needs[0] else None,
        _unbroadcast(g * a, b) if needs[1] else None,
    )


def _exp(needs: Needs, values: Tensor) -> Pulled:
    result = values.exp()
    return result, lambda g: (g * result,)


def _through_log(gradient: Tensor, values: Tensor) -> Tensor:
    return torch.where(values > torch.finfo(values.dtype).tiny ** 0.9, gradient / values, 0.0)


def _log(needs: Needs, values: Tensor) -> Pulled:
    return plumbing.log(values), lambda g: (_through_log(g, values),)


def _at_most(needs: Needs, values: Tensor, *, limit: float) -> Pulled:
    return plumbing.at_most(values, limit=limit), lambda g: (torch.where(values <= limit, g, 0.0),)


def _square(needs: Needs, values: Tensor) -> Pulled:
    return plumbing.square(values), lambda g: (g * values * 2,)


def _reshape(needs: Needs, values: Tensor, *, shape: tuple[int, ...]) -> Pulled:
    return values.reshape(shape), lambda g: (g.reshape(values.shape),)


def _permute(needs: Needs, values: Tensor, *, axes: tuple[int, ...]) -> Pulled:
    return values.permute(axes), lambda g: (g.permute([axes.index(axis) for axis in range(len(axes))]),)


def _take(needs: Needs, table: Tensor, index: Tensor) -> Pulled:
    def pull(g: Tensor) -> Gradients:
        places, parts = index.flatten(), g.flatten(0, index.dim() - 1)
        if table.dim() == 2 and len(table) <= PRODUCT_ADVANTAGE:
            return ((torch.arange(len(table), device=g.device)[:, None] == places).to(g.dtype) @ parts,)
        return (table.new_zeros(table.shape).index_add_(0, places, parts),)

    return plumbing.take(table, index), pull


def _scatter(needs: Needs, base: Tensor, index: Tensor, values: Tensor) -> Pulled:
    return plumbing.scatter(base, index, values), lambda g: (None, None, g.flatten().index_select(0, index))


def _concat(needs: Needs, *parts: Tensor) -> Pulled:
    return torch.cat(parts), lambda g: g.split_with_sizes([len(part) for part in parts])


def _mix(needs: Needs, matrix: Tensor, weights: Tensor) -> Pulled:
    return plumbing.mix(matrix, weights), lambda g: (
        weights @ g.T if needs[0] else None,
        matrix @ g if needs[1] else None,
    )


def _precision(needs: Needs, log_widths: Tensor, floors: Tensor | None = None) -> Pulled:
    result = shapes.precision(log_widths, floors)
    if floors is None:
        return result, lambda g: ((g * result).mul_(-2),)
    return result, lambda g: (-g * result * result * (log_widths * 2).exp(),)


def _gaussian(needs: Needs, values: Tensor, centres: Tensor, precisions: Tensor) -> Pulled:
    distances = values - centres

    def pull(g: Tensor) -> Gradients:
        weighted = g * distances
        by_value = _unbroadcast(-weighted * precisions, values) if needs[0] else None
        by_centre = weighted.sum(-1, keepdim=True).mul_(precisions) if needs[1] else None
        by_precision = weighted.mul_(distances).sum(-1, keepdim=True).mul_(-0.5) if needs[2] else None
        return by_value, by_centre, by_precision

    return shapes.gaussian_at(distances, precisions), pull


def _gaussian_sum(
    needs: Needs, values: Tensor, squares: Tensor, centres: Tensor, precisions: Tensor, *, factor: float
) -> Pulled:
    def pull(g: Tensor) -> Gradients:
        # With Σ over rows: first = Σ g·x, and moved = Σ g·(x − c).
        first = g @ values.T
        moved = torch.addcmul(first, centres, g.sum(1, keepdim=True), value=-1)
        by_precision = first.add_(moved).mul_(centres).sub_(g @ squares.T).mul_(factor / 2) if needs[3] else None
        by_centre = moved.mul_(precisions if factor == 1 else precisions * factor) if needs[2] else None
        return None, None, by_centre, by_precision

    return shapes.gaussian_sum(values, squares, centres, precisions, factor=factor), pull


def _bound(needs: Needs, log_gaussians: Tensor, k: Tensor, **attrs: Any) -> Pulled:
    result = shapes.bound(log_gaussians, k, **attrs)
    return result, lambda g: ((result + k).mul_(g),)


def _lookup(needs: Needs, values: Tensor, degrees: Tensor) -> Pulled:
    index, is_known = shapes.category_places(values, degrees.shape[1])
    return degrees.gather(1, index) * is_known, lambda g: (
        None,
        torch.zeros_like(degrees).scatter_add_(1, index, g * is_known),
    )


def _dombi_or_yager(operands: Tensor, operator: str, power: float, is_complemented: bool) -> Pulled:
    result, log_norm, complements, terms, sums = norms.dombi_or_yager(operands, operator, power, is_complemented)

    def pull(g: Tensor) -> Gradients:
        # d ln x / d ln μ is −1 / (1 − μ) for Dombi and −μ / (1 − μ) for Yager.
        by_operand = terms.div_(complements)
        if operator == "dombi":
            outer = log_norm.sigmoid()
        else:
            by_operand.addcmul_(by_operand, complements, value=-1)
            outer = torch.where(log_norm < 0, 1 / (-log_norm).expm1(), 0.0)
        return (by_operand.mul_((g * outer / sums).unsqueeze(1)),)

    return result, pull


def _ale_softmin(operands: Tensor) -> Pulled:
    degrees = plumbing.quick_exp(operands)
    firings, terms, sums = norms.ale_softmin(degrees, None)
    result = plumbing.log(firings.clamp(max=1))
    return result, lambda g: (terms.mul_(degrees).mul_(_through_log(g, firings)[:, None] / sums),)


def _connect(needs: Needs, operands: Tensor, **attrs: Any) -> Pulled:
    operator = attrs["operator"]
    if operator in ("product", "geometric_mean"):
        factor = 1 if operator == "product" else 1 / operands.shape[1]
        return norms.connect(operands, **attrs), lambda g: ((g * factor).unsqueeze(1).expand(operands.shape),)
    if operator == "ale_softmin":
        return _ale_softmin(operands)
    if operator in ("dombi", "yager"):
        form = operator, attrs["power"], attrs["is_complemented"]
        if not norms.is_dombi_of_power_one(*form):
            return _dombi_or_yager(operands, *form)
    is_dombi = operator == "dombi"
    result, terms, sums = norms.dombi_of_power_one(operands) if is_dombi else norms.power_mean(operands, None, operator)
    return result, lambda g: (terms.mul_(g.unsqueeze(1) / sums),)


def _inverse_log(needs: Needs, log_firings: Tensor) -> Pulled:
    def pull(g: Tensor) -> Gradients:
        return (torch.where(log_firings.abs() > inference.NEAREST_TO_FULL, g / -log_firings, 0.0),)

    return inference.inverse_log(log_firings), pull


def _softmax(needs: Needs, logits: Tensor) -> Pulled:
    result = inference.softmax(logits)

    def pull(g: Tensor) -> Gradients:
        weighted = g * result
        return (weighted.addcmul_(result, weighted.sum(0), value=-1),)

    return result, pull


def _log_softmax(needs: Needs, logits: Tensor, **attrs: Any) -> Pulled:
    result = inference.log_softmax(logits, **attrs)
    return result, lambda g: (torch.addcmul(g, result.exp(), g.sum(0), value=-1),)


def _log_sum(needs: Needs, logarithms: Tensor) -> Pulled:
    return inference.log_sum(logarithms), lambda g: (logarithms.softmax(0).mul_(g),)


def _affine(needs: Needs, coefficients: Tensor, biases: Tensor, features: Tensor) -> Pulled:
    def pull(g: Tensor) -> Gradients:
        by_coefficient = (g.flatten(0, 1) @ features.T).view(coefficients.shape) if needs[0] else None
        return by_coefficient, g.sum(2) if needs[1] else None

    return inference.affine(coefficients, biases, features), pull


def _sparse_affine(needs: Needs, coefficients: Tensor, biases: Tensor, features: Tensor) -> Pulled:
    return inference.sparse_affine(coefficients, biases, features), lambda g: (g @ features.mT, g.sum(2))


def _blend(needs: Needs, values: Tensor, weights: Tensor) -> Pulled:
    def pull(g: Tensor) -> Gradients:
        return weights.unsqueeze(1) * g if needs[0] else None, (values * g).sum(1) if needs[1] else None

    return inference.blend(values, weights), pull


def _gate(needs: Needs, parameters: Tensor, *, function: str) -> Pulled:
    def pull(g: Tensor) -> Gradients:
        rest = 1 - parameters * parameters
        if function == "signed":
            return (g * rest * (rest * 0.5).exp(),)
        if function == "bump":
            return (g * parameters * rest * rest.exp() * 2,)
        return (g * parameters * (parameters * parameters * -10).exp() * 20,)

    return training.gate(parameters, function=function), pull


def _squared_loss(needs: Needs, scores: Tensor, targets: Tensor, weights: Tensor | None = None) -> Pulled:
    errors = scores - targets
    weighted = errors if weights is None else errors * weights
    return training.mean_over_rows(weighted * errors, None), lambda g: (weighted * (g * (2 / scores.shape[1])),)


def _cross_entropy(needs: Needs, scores: Tensor, targets: Tensor, weights: Tensor | None = None) -> Pulled:
    logarithms = scores.log_softmax(0)
    loss = training.mean_over_rows(logarithms * targets, weights, sign=-1)
    return loss, lambda g: (
        logarithms.exp_().sub_(targets).mul_((g if weights is None else g * weights) / scores.shape[1]),
    )


def _uniformity(needs: Needs, shares: Tensor, *, weight: float, target: float) -> Pulled:
    def pull(g: Tensor) -> Gradients:
        return (((shares.mean(1, keepdim=True) - target) * (g * (2 * weight / shares.shape[1]))).expand(shares.shape),)

    return training.uniformity(shares, weight=weight, target=target), pull


def _distance(needs: Needs, values: Tensor, anchors: Tensor, *, weight: float) -> Pulled:
    return training.distance(values, anchors, weight=weight), lambda g: ((values - anchors) * (g * (2 * weight)),)


PULLBACKS: dict[str, Callable[..., Pulled]] = {
    pullback.__name__.removeprefix("_"): pullback
    for pullback in (
        *(_add, _multiply, _exp, _log, _at_most, _square, _reshape, _permute, _take, _scatter, _concat, _mix),
        *(
            _precision,
            _gaussian,
            _gaussian_sum,
            _bound,
            _lookup,
            _connect,
            _inverse_log,
            _softmax,
            _log_softmax,
            _log_sum,
        ),
        *(_affine, _sparse_affine, _blend, _gate, _squared_loss, _cross_entropy, _uniformity, _distance),
    )
} | {"gaussian_grid": _gaussian}
# The arguments that a pullback gives no gradient for.
_WITHOUT_GRADIENT = {
    "gaussian_sum": (0, 1),
    "lookup": (0,),
    "affine": (2,),
    "sparse_affine": (2,),
    "squared_loss": (2,),
    "cross_entropy": (2,),
}


def has_pullback(node: Node, needs: Needs) -> bool:
    if node.op == "connect":
        is_plain = node.attrs["log"] and len(node.args) == 1
        return bool(is_plain) and node.attrs["operator"] in (
            "product",
            "geometric_mean",
            "ada_softmin",
            "adp_softmin",
            "ale_softmin",
            "dombi",
            "yager",
        )
    return node.op in PULLBACKS and not any(
        needs[place] for place in _WITHOUT_GRADIENT.get(node.op, ()) if place < len(needs)
    )
