"""The gradient by the rows at corners of terms and at ties of `min` and `max`.

Autograd resolves each such kink on its own, and the choices need not agree: at the peak of one triangle, the feet of
its neighbours pass no gradient. A small step along one input resolves all kinks to the same side, so the gradient
there is the one-sided partial derivative by that input.
"""

from collections.abc import Callable

import torch
from torch import Tensor


def correct_input_gradient(
    output: Tensor, columns: Tensor, compute: Callable[[Tensor], Tensor], masks: Tensor, frames: Tensor
) -> Tensor:
    """`output`, with one-sided partial derivatives by `columns` (inputs × rows). Its value does not change.

    `compute` maps columns to outputs with detached parameters. Each column of `masks` (inputs × groups) flags inputs
    that take their step together. `frames` holds each input's origin and scale.
    """
    fixed, origins, scales = columns.detach(), frames[:, :1], frames[:, 1:]
    epsilon = max(torch.finfo(columns.dtype).eps, torch.finfo(frames.dtype).eps)
    sizes = epsilon**0.75 * (scales + (fixed - origins).abs()) + 2 * torch.finfo(columns.dtype).eps * fixed.abs()
    # Towards the origin, so that a step from an end of the range stays inside it.
    steps = torch.where(fixed > origins, -sizes, sizes).to(columns.dtype).nan_to_num()
    unshifted = torch.where(masks[:, :, None], columns[:, None], fixed[:, None])
    shifted = unshifted + masks[:, :, None] * steps[:, None]
    group_count, row_count = masks.shape[1], columns.shape[1]
    copies = torch.unflatten(compute(torch.cat([shifted, unshifted], 1).flatten(1)), 1, (2 * group_count, row_count))
    zeros = torch.where(copies.isfinite(), copies - copies.detach(), 0.0)
    # The unshifted copies cancel the first derivatives of `output`. Where it is smooth, both halves cancel each other,
    # which leaves its second derivatives intact.
    return output + (zeros[:, :group_count] - zeros[:, group_count:]).sum(1)
