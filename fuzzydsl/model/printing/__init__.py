"""Model to text. Nothing is rounded here: every number is written so that it reads back the same."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from fuzzydsl.model.model import FORMAT_VERSION, Model
from fuzzydsl.model.plan import Plan
from fuzzydsl.model.printing.rules import RulePrinter
from fuzzydsl.model.printing.values import BLANK_ABOVE, value_of
from fuzzydsl.model.printing.variables import input_lines, named_terms, variable_line
from fuzzydsl.model.rules import Block
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.formatter import format_document
from fuzzydsl.syntax.literals import number

# A line, and the author's line that gives it its place and its comments.
type Placed = tuple[tree.Statement, tree.Statement | None]

_DECLARES_INPUTS = ("model", "input", "group", "view")


def _block_line(model: Model, printer: RulePrinter, block: Block) -> tree.Declaration:
    body: list[tree.Line] = []
    for rule in block.rules:
        line = printer.rule(rule, block)
        # Learned rules stand apart, since version control sees edits to adjacent lines as a conflict.
        is_learned = rule.source is None and model.document is not None
        body.append(replace(line, notes=BLANK_ABOVE) if is_learned else line)
    # Each override goes before the first rule that was written after it or learned.
    starts = [rule.source.span.start if rule.source else math.inf for rule in block.rules]
    for own_block, rule in reversed(model.resolved_overrides):
        if own_block.source is block.source:
            index = next(
                (at for at, start in enumerate(starts) if start > tree.span_of(rule.source).start), len(starts)
            )
            body.insert(index, printer.rule(rule, block, is_override=True))
    closing = block.source.closing if block.source else tree.Notes()
    return tree.Declaration("rules", None, value_of(block.method), body=body, closing=closing, notes=BLANK_ABOVE)


def _plan_lines(plan: Plan, written: Iterable[tree.Declaration]) -> Iterator[Placed]:
    """A model that has not been trained yet keeps what its training will need."""
    kept = {"phase": plan.phases, "ignore": plan.ignored}
    for line in written:
        if line.keyword == "param" and isinstance(line.name, tree.Word) and line.name.text in plan.params:
            yield replace(line, subject=plan.params[line.name.text]), line
        elif kept.get(line.keyword):
            yield replace(line), line


def _lines(model: Model) -> Iterator[Placed]:
    statements = model.document.statements if model.document else []
    written = [line for line in statements if isinstance(line, tree.Declaration)]
    own = {line.keyword: line for line in written}
    yield tree.Declaration("fuzzydsl", subject=number(FORMAT_VERSION)), own.get("fuzzydsl")
    if model.name is not None:
        yield tree.Declaration("model", tree.Word(model.name)), own.get("model")
    for position, (line, source) in enumerate(input_lines(model)):
        yield (line if position else replace(line, notes=BLANK_ABOVE)), source
    terms_of = named_terms(model.output_terms)
    for position, output in enumerate(model.outputs):
        line = variable_line(output, model.output_terms, terms_of.get(position, []))
        yield replace(line, notes=BLANK_ABOVE), output.source
    printer = RulePrinter(model)
    # A block that holds only overrides is not among the model's blocks.
    listed = {id(block.source) for block in model.blocks}
    unlisted = {id(block.source): block for block, _ in model.overrides if id(block.source) not in listed}
    for block in (*model.blocks, *unlisted.values()):
        yield _block_line(model, printer, block), block.source
    for position, check in enumerate(model.checks):
        yield replace(check, notes=tree.Notes() if position else BLANK_ABOVE), check if check.span.end else None
    if model.trained:
        yield replace(model.trained, notes=BLANK_ABOVE), model.trained if model.trained.span.end else None
    yield from _plan_lines(model.plan, written)


def _notes_of(source: tree.Statement) -> tree.Notes:
    """The author's comments. What a wildcard has grown into gets a blank line above it."""
    match source:
        case tree.Declaration("inputs" | "output" | "views", tree.Star() | None) if "" not in source.notes.above:
            return source.notes._replace(above=("", *source.notes.above))
    return source.notes


def to_document(model: Model) -> tree.Document:
    """Lines keep the author's order. A new input or group follows the one before it, and any other new line all."""
    placed: list[tuple[int, tree.Statement]] = []
    place, last_place, seen = 0, 0, set()
    for line, source in _lines(model):
        if source is not None:
            place = source.span.start
            if place not in seen:
                seen.add(place)
                line.notes = _notes_of(source)
        elif not (isinstance(line, tree.Declaration) and line.keyword in _DECLARES_INPUTS):
            place = last_place
        last_place = max(last_place, place)
        placed.append((place, line))
    placed.sort(key=lambda pair: pair[0])
    return tree.Document([line for _, line in placed], model.document.closing if model.document else tree.Notes())


def to_text(model: Model) -> str:
    """The text of a model that is complete. A recipe is its own text, which `fmt` lays out."""
    return format_document(to_document(model))
