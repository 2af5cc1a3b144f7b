"""Nodes and graphs."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fuzzydsl.arrays import Floats
from fuzzydsl.graph.operations import ROWS, Shape, Type, result_type
from fuzzydsl.syntax.diagnostics import Span

if TYPE_CHECKING:
    from fuzzydsl.graph.slots import Slot

LEAVES = ("given", "constant", "parameter")


@dataclass(slots=True, eq=False, repr=False)
class Node:
    op: str
    type: Type
    args: tuple[Node, ...] = ()
    attrs: Mapping[str, Any] = field(default_factory=dict)
    # A constant's value, or a parameter's starting value.
    value: NDArray[Any] | None = None
    span: Span | None = None
    # On a Gaussian: each term's distance from the origin in widths, which bounds the error of expanding it.
    sharpness: Floats | None = None

    @property
    def shape(self) -> Shape:
        return self.type.shape

    @property
    def by_row(self) -> bool:
        return self.type.shape[-1:] == (ROWS,)

    @property
    def size(self) -> int:
        """How many numbers it holds, for one row if it has rows."""
        return abs(math.prod(self.type.shape))

    @property
    def array(self) -> NDArray[Any]:
        assert self.value is not None
        return self.value

    def with_args(self, args: tuple[Node, ...]) -> Node:
        return Node(self.op, self.type, args, self.attrs, self.value, self.span, self.sharpness)

    def __repr__(self) -> str:
        return f"<{self.op} {self.shape}>"


def apply(op: str, *args: Node, **attrs: Any) -> Node:
    return Node(op, result_type(op, [arg.type for arg in args], attrs), args, attrs)


def given(name: str, width: int) -> Node:
    """Something supplied with each batch of rows."""
    return Node("given", Type((width, ROWS)), attrs={"name": name})


def constant(values: ArrayLike) -> Node:
    array = np.asarray(values)
    return Node("constant", Type(array.shape, {"i": "index", "b": "flag", "f": "real"}[array.dtype.kind]), value=array)


def column(values: ArrayLike) -> Node:
    return constant(np.asarray(values, float).reshape(-1, 1))


def parameter(name: str, values: Floats, decays: bool = False) -> Node:
    return Node("parameter", Type(values.shape), attrs={"name": name, "decays": decays}, value=values)


def take(table: Node, index: ArrayLike) -> Node:
    return apply("take", table, constant(np.asarray(index, np.intp)))


def reshape(node: Node, *shape: int) -> Node:
    return node if shape == node.shape else apply("reshape", node, shape=shape)


def concat(nodes: Sequence[Node]) -> Node:
    return nodes[0] if len(nodes) == 1 else apply("concat", *nodes)


def total(nodes: Sequence[Node]) -> Node:
    return reduce(partial(apply, "add"), nodes)


def in_order(roots: Iterable[Node], is_leaf: Callable[[Node], bool] | None = None) -> list[Node]:
    """The nodes that the roots need, each after its arguments."""
    order: list[Node] = []
    seen: set[Node] = set()
    pending = [(root, False) for root in roots][::-1]
    while pending:
        node, is_ready = pending.pop()
        if is_ready:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            pending.append((node, True))
            if not (is_leaf and is_leaf(node)):
                pending += [(arg, False) for arg in reversed(node.args)]
    return order


def downstream(nodes: Iterable[Node], is_source: Callable[[Node], bool]) -> set[Node]:
    """Of nodes in order, the sources and all that depend on one."""
    reached: set[Node] = set()
    for node in nodes:
        if is_source(node) or not reached.isdisjoint(node.args):
            reached.add(node)
    return reached


@dataclass(frozen=True)
class Graph:
    results: Mapping[str, Node]
    # How values go back into the model. Each names the results that it reads.
    slots: tuple[Slot, ...] = ()

    @cached_property
    def nodes(self) -> list[Node]:
        return in_order(self.results.values())

    @property
    def parameters(self) -> list[Node]:
        return [node for node in self.nodes if node.op == "parameter"]

    def only(self, *names: str) -> Graph:
        return Graph({name: self.results[name] for name in names})

    def rewritten(self, change: Callable[[Node], Node | None]) -> Graph:
        """Offers each node to `change` after its arguments. None leaves it as it is."""
        new: dict[Node, Node] = {}
        for old in self.nodes:
            args = tuple([new[arg] for arg in old.args])
            node = old if args == old.args else old.with_args(args)
            new[old] = change(node) or node
            if new[old] is not node:
                mark(new[old], old.span)
        results = {name: new[node] for name, node in self.results.items()}
        return self if results == self.results else replace(self, results=results)


def mark(root: Node, span: Span | None) -> Node:
    """Gives a source span to the nodes under `root` that have none yet."""
    for node in in_order([root], lambda node: node.span is not None) if span else ():
        node.span = node.span or span
    return root
