"""Finds what depends only on the data and on frozen parameters, so that it is computed once and not at each step."""

from collections.abc import Sequence

from fuzzydsl.graph.nodes import Node, downstream, in_order

# What is hoisted however large the data is: it takes no more room than the data.
_ENCODING = frozenset({"given", "cycle", "standardise", "clip", "fill"})
# Beyond that, hoisted values may take this many numbers.
_BUDGET = 2**25


def is_drawn_each_step(node: Node) -> bool:
    return node.op == "given" and node.attrs["name"].startswith("kept")


def _frontier(nodes: Sequence[Node], results: Sequence[Node], late: set[Node]) -> list[Node]:
    wanted = [*results, *(arg for node in nodes if node in late for arg in node.args)]
    return list(dict.fromkeys(node for node in wanted if node.by_row and node not in late))


def _before_copies(node: Node) -> Node:
    """Copying or squaring a batch is quicker than fetching the copies or the squares."""
    while node.op in ("pack", "square", "take") and node.size >= node.args[0].size:
        node = node.args[0]
    return node


def hoisted(results: Sequence[Node], rows: int, in_batches: bool) -> list[Node]:
    """The last nodes on the way to `results` that can be computed for all rows beforehand."""
    nodes = in_order(results)

    def is_late(node: Node) -> bool:
        mixes_rows = not node.by_row and any(arg.by_row for arg in node.args)
        return node.op == "parameter" or is_drawn_each_step(node) or mixes_rows

    frontier = _frontier(nodes, results, downstream(nodes, is_late))
    frontier = list(dict.fromkeys(map(_before_copies, frontier))) if in_batches else frontier
    if rows * sum(node.size for node in frontier if node.op not in _ENCODING) <= _BUDGET:
        return frontier
    return _frontier(
        nodes,
        results,
        downstream(nodes, lambda node: is_late(node) or (node.by_row and node.op not in _ENCODING)),
    )
