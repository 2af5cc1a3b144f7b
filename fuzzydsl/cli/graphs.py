"""A compiled graph as lines of text."""

from collections.abc import Iterator
from typing import Any

from fuzzydsl.errors import listing
from fuzzydsl.inspect.wording import counted, printable


def sizes_text(report: dict[str, Any]) -> str:

    counts = {"input": len(report["inputs"]), "rule": report["rules"], "parameter": report["parameters"]}
    return ", ".join(counted(count, noun) for noun, count in counts.items())


def _shape(node: dict[str, Any]) -> str:
    return "×".join(map(str, node["shape"])) or "1"


def _call(node: dict[str, Any], names: dict[int, str]) -> str:
    if node["op"] in ("given", "parameter"):
        return "input" if node["op"] == "given" else "parameter"
    attributes = [
        f"{key}={value:g}" if type(value) is float else f"{key}={value}" for key, value in node["attributes"].items()
    ]
    return f"{node['op']}({', '.join([*(names[argument] for argument in node['arguments']), *attributes])})"


def _steps(report: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    """A row for each node but the constants, which stand as their shapes in the calls that take them."""
    names: dict[int, str] = {}
    count = 0
    for node in report["nodes"]:
        if node["op"] == "constant":
            names[node["id"]] = f"[{_shape(node)}]"
            continue
        count += "name" not in node["attributes"]
        name = "output" if node["id"] == report["results"]["output"] else node["attributes"].get("name", f"%{count}")
        names[node["id"]] = name
        parameters = f"{node['parameters']:,}" if node["parameters"] else ""
        yield str(node["line"] or ""), _shape(node), parameters, f"{name} = {_call(node, names)}"


def graph_lines(report: dict[str, Any]) -> Iterator[str]:

    rows = [("line", "shape", "parameters", "step"), *_steps(report)]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    for line, shape, parameters, step in rows:
        yield f"{line:>{widths[0]}}  {shape:<{widths[1]}}  {parameters:>{widths[2]}}  {step}"
    yield ""
    yield f"inputs:  {printable(listing(report['inputs']))}"
    yield f"outputs: {printable(listing(report['outputs']))}"
    yield sizes_text(report)
