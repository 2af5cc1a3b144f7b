"""Random programs that the rewrites apply to, and their values and gradients."""

import random

import numpy as np
import torch

from fuzzydsl.backend.program import Program, tensor_of
from tests.backend.running import model_from


def values_and_gradients(node, rows, dtype=torch.float64):
    """The node's value, and the gradients of a fixed random sum of it by each parameter, by name."""
    program, parameters, leaves = Program([node]), {}, []
    for leaf in program.leaves:
        leaves.append(torch.tensor(rows.T) if leaf.op == "given" else tensor_of(leaf.array, dtype))
        if leaf.op == "parameter":
            parameters[leaf.attrs["name"]] = leaves[-1].requires_grad_()
    (value,) = program(leaves)
    (value.nan_to_num() * torch.tensor(np.random.default_rng(0).normal(size=value.shape))).sum().backward()
    return value.detach().numpy(), {name: tensor.grad.numpy() for name, tensor in parameters.items()}


def shared_rules(seed, kind="tsk", shapes=("gaussian",), rules=14, options="", is_coco=False):
    """Rules over three named terms on each input, some of which leave inputs out. With rows for them."""
    rng = random.Random(seed)
    count, lines, body = rng.randint(3, 5), [], []
    for number in range(count):
        shape = shapes[number % len(shapes)]
        extra = {"gaussian": "", "deformable": ", offset = 0.3"}.get(shape, ", 2")
        terms = (f"t{term} = {shape}({term * 5 + rng.random()}, {rng.uniform(2, 4)}{extra})" for term in range(3))
        lines += [f"input x{number} in [0, 10] {{", *terms, "}"]
    terms = (f"t{term} = triangle({term * 3}, {term * 3 + rng.uniform(1, 3)}, {term * 3 + 4})" for term in range(3))
    lines += ["output y in [0, 10] {", *terms, "}"]
    for rule in range(rules):
        inputs = range(count) if is_coco else sorted(rng.sample(range(count), rng.choice((count, count, 2))))
        condition = " and ".join(f"x{number} is t{rule if is_coco else rng.randrange(3)}" for number in inputs)
        formula = f"= {rng.uniform(0, 9)} + {rng.random()} * x0 - {rng.random()} * x{rng.randrange(1, count)}"
        conclusion = f"is t{rng.randrange(3)}" if kind == "mamdani" else formula
        body.append(f"if {condition} then y {conclusion} with {rng.uniform(0.2, 0.9)}")
    model = model_from(*lines, f"rules {kind}({options}) {{", *body, "}")
    return model, np.random.default_rng(seed).uniform(-1, 11, (9, count))
