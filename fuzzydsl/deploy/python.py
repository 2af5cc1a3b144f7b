"""A model as a Python file that needs only torch.

A spec's names reach the file only through `repr`, as strings in two lists. Every identifier in it is made from the
name of a kernel or of a kernel's argument.
"""

import inspect
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzydsl import __version__
from fuzzydsl.backend.corners import get_step_constants
from fuzzydsl.backend.kernels import KERNELS
from fuzzydsl.backend.kernels.corners import correct_input_gradient
from fuzzydsl.deploy.excerpt import Excerpt
from fuzzydsl.deploy.frozen import columns_of, frozen_output
from fuzzydsl.graph.nodes import LEAVES, Node, in_order
from fuzzydsl.model.model import Model
from fuzzydsl.syntax.wrapping import wrapped

_WIDTH = 120
_TYPES = {"f": "float64", "i": "int64", "b": "bool"}

_FILE = '''"""A fuzzy rule base, written by fuzzydsl {version}. To change it, change its spec and export it again."""

{imports}

{inputs}
{outputs}


class Model(torch.nn.Module):
    """Takes rows × INPUTS, with categories as their indices and NaN for missing.

    A label that an input does not list takes the index of its `unseen` category, if it has one.

    Gives a row for each: the OUTPUTS' numbers and class scores, or NaN where there is no answer. If an output has
    an `override_column`, that column holds the index of the class that an override decides, or -1 for none.
    """

    def __init__(self) -> None:
        super().__init__()
        for name, values in numbers().items():
            self.register_buffer(name, values)

    def forward(self, rows: Tensor) -> Tensor:
        if rows.dim() != 2 or rows.shape[1] != len(INPUTS):
            raise ValueError(f"expected rows of {{len(INPUTS)}} inputs, not the shape {{tuple(rows.shape)}}")
        # From here on, rows lie along the last axis.
        columns = rows.T
        output = self.compute_output(columns){correction}
        return output.T.contiguous()

    def compute_output(self, columns: Tensor) -> Tensor:
{steps}
        return {output}


{definitions}


def numbers() -> dict[str, Tensor]:
    return {{
{numbers}
    }}
'''
_CORRECTION = """
        if rows.requires_grad and torch.is_grad_enabled():
            output = correct_input_gradient(output, columns, self.compute_output, self.step_masks, self.step_frames)"""


def _argument_names(op: str) -> Iterator[str]:
    kernel = KERNELS[op]
    parameters = inspect.signature(kernel).parameters.values() if inspect.isfunction(kernel) else ()
    names = [parameter.name for parameter in parameters if parameter.kind != parameter.KEYWORD_ONLY]
    return chain(names, repeat(names[-1] if names else "values"))


def _names(nodes: Sequence[Node]) -> dict[Node, str]:
    """A step is numbered, and a constant is named for its first use."""
    names = {node: "columns" for node in nodes if node.op == "given"}
    uses: Counter[str] = Counter()
    for number, step in enumerate((node for node in nodes if node.op not in LEAVES), 1):
        names[step] = f"v{number}"
        for argument, role in zip(step.args, _argument_names(step.op), strict=False):
            if argument not in names:
                uses[name := f"{step.op}_{role}"] += 1
                names[argument] = f"self.{name}" if uses[name] == 1 else f"self.{name}_{uses[name]}"
    return names


def _wrapped(opening: str, items: Sequence[str], closing: str, indent: int) -> str:
    """One line if it fits, else the items on as few lines as hold them."""
    margin = " " * indent
    if len(line := f"{margin}{opening}{', '.join(items)}{closing}") <= _WIDTH:
        return line
    inner = f"{margin}    "
    lines = wrapped(inner, [f"{item}," for item in items], inner, _WIDTH)
    return "\n".join([margin + opening, *lines, margin + closing])


def _step(node: Node, function: str, names: dict[Node, str]) -> str:
    attributes = [f"{key}={np.array(value).tolist()!r}" for key, value in node.attrs.items()]
    arguments = [*(names[argument] for argument in node.args), *attributes]
    return _wrapped(f"{names[node]} = {function}(", arguments, ")", 8)


def _tensor(name: str, array: NDArray[Any]) -> str:
    shape = f".reshape{array.shape}" if array.ndim > 1 else ""
    closing = f"], dtype=torch.{_TYPES[array.dtype.kind]}){shape},"
    return _wrapped(
        f'"{name.removeprefix("self.")}": torch.tensor([', list(map(repr, array.ravel().tolist())), closing, 8
    )


def source_of(model: Model) -> str:
    output = frozen_output(model)
    nodes = in_order([output])
    steps, constants = [n for n in nodes if n.op not in LEAVES], [n for n in nodes if n.op == "constant"]
    names, columns, step_constants = _names(nodes), columns_of(model), get_step_constants(model)
    excerpt = Excerpt(steps, [correct_input_gradient] if step_constants else [])
    arrays = {names[node]: node.array for node in constants} | step_constants
    imports = excerpt.imports | {"from torch import Tensor"}
    if not all(np.isfinite(node.array).all() for node in constants):
        imports.add("from math import inf, nan")
    return _FILE.format(
        version=__version__,
        imports="\n".join(sorted(imports, key=lambda line: ("torch" in line, line.startswith("from"), line))),
        inputs=_wrapped("INPUTS = [", list(map(repr, columns["inputs"])), "]", 0),
        outputs=_wrapped("OUTPUTS = [", list(map(repr, columns["outputs"])), "]", 0),
        steps="\n".join(_step(node, excerpt.name_of(node.op), names) for node in steps),
        output=names[output],
        correction=_CORRECTION if step_constants else "",
        definitions="\n\n\n".join(excerpt.definitions()),
        numbers="\n".join(_tensor(name, array) for name, array in arrays.items()),
    )


def content_of(model: Model) -> bytes:
    return source_of(model).encode()
