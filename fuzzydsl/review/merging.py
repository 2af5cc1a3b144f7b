"""A three-way merge of specs, statement by statement, so that edits to neighbouring rules do not collide."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from fuzzydsl.review.diff.changes import pair_up
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.formatter import format_document, one_line, value_text

# A line, or one of the three marks of a conflict.
type _Item = tree.Line | str
type _Keyed = dict[Hashable, tree.Line]

_OURS, _BETWEEN, _THEIRS = "<<<<<<< ours", "=======", ">>>>>>> theirs"
_MARK = re.compile(f"^ *({_OURS}|{_BETWEEN}|{_THEIRS})$", re.MULTILINE)


class Merged(NamedTuple):
    text: str
    conflicts: int


class _Conflict(Exception):
    """Both sides changed one thing, in different ways."""


def _chosen[Value](base: Value, ours: Value, theirs: Value) -> Value:
    if ours == base:
        return theirs
    if theirs in (base, ours):
        return ours
    raise _Conflict


def _kind(line: tree.Line) -> str:
    return line.keyword if isinstance(line, tree.Declaration) else type(line).__name__


def _name(line: tree.Line) -> Hashable:
    """What no other line among its neighbours can have."""
    if _kind(line) in ("fuzzydsl", "model", "trained"):
        return _kind(line)
    name = getattr(line, "name", None)
    return name and (_kind(line), value_text(name))


def _iterate_formula_inputs(rule: tree.Rule) -> Iterator[str]:
    for right in (conclusion.right for conclusion in rule.conclusions if isinstance(conclusion, tree.Equation)):
        for formula in [right] if isinstance(right, tree.Formula) else (formula for _, formula in right):
            for factor in (factor for addend in formula.addends for factor in addend.factors):
                if isinstance(factor, tree.Centred | tree.Description):
                    yield factor.variable.text
                elif isinstance(factor, tree.Word):
                    yield factor.text


def _subject(line: tree.Line) -> Hashable:
    """What is likely to survive an edit."""
    if isinstance(line, tree.Rule):
        # Rules with no condition differ in the inputs that their formulas read.
        inputs = frozenset(_iterate_formula_inputs(line)) if isinstance(line.premise, str) else None
        return one_line(tree.Rule(None, line.premise, [])), inputs
    if isinstance(line, tree.Expect):
        return value_text(tree.Call(tree.Word("given"), line.givens)) if line.givens else line.claims[0].name.text
    if isinstance(line, tree.Declaration) and line.keyword == "rules":
        return one_line(replace(line, body=None))
    return None


def _keyed(base: Sequence[tree.Line], side: Sequence[tree.Line]) -> _Keyed:
    """A side's lines in order. The key of one that comes from the base is its place there."""
    lines = [*base, *side]
    pairs, removed, added = pair_up(
        range(len(base)),
        range(len(base), len(lines)),
        lambda at: _name(lines[at]),
        lambda at: one_line(lines[at]),
        lambda at: _subject(lines[at]),
    )
    origin = {new: old for old, new in pairs}
    # What is left may have been rewritten in its place, after the same surviving line.
    follows: dict[int, int] = {}
    survivors = origin | {old: old for old in origin.values()}
    for at in range(len(lines)):
        follows[at] = -1 if at in (0, len(base)) else survivors.get(at - 1, follows[at - 1])
    origin |= {new: old for old, new in pair_up(removed, added, lambda at: (follows[at], _kind(lines[at]))).pairs}
    keyed: _Keyed = {}
    copies: dict[Hashable, int] = defaultdict(int)
    for at, line in enumerate(side, len(base)):
        copies[identity := _name(line) or _subject(line) or one_line(line)] += at not in origin
        keyed[origin.get(at, (identity, copies[identity]))] = line
    return keyed


def _order(base: _Keyed, ours: _Keyed, theirs: _Keyed) -> list[Hashable]:
    """Our order, or theirs if only they reordered. The other side's own lines follow what they followed there."""
    shared = [key for key in base if key in ours and key in theirs]
    ours_kept, theirs_kept = (
        [k for k in side if k in base and k in ours and k in theirs] == shared for side in (ours, theirs)
    )
    lead, other = (theirs, ours) if ours_kept and not theirs_kept else (ours, theirs)
    before: dict[Hashable, list[Hashable]] = defaultdict(list)
    waiting: list[Hashable] = []
    for key in other:
        if key in lead:
            before[key], waiting = waiting, []
        else:
            waiting.append(key)
    return [key for own in lead for key in (*before[own], own)] + waiting


def _comments(notes: tree.Notes) -> tuple[str, ...]:
    return tuple(filter(None, (*notes.above, notes.beside)))


def _whole(line: tree.Line | None) -> Any:
    """All that a line says, with its block and its comments."""
    if isinstance(line, tree.Declaration) and line.body is not None:
        return line, _comments(line.notes), [*map(_whole, line.body)], _comments(line.closing)
    return line and (line, _comments(line.notes))


def _notes(base: tree.Notes, ours: tree.Notes, theirs: tree.Notes) -> tree.Notes:
    """A change to blank lines alone gives way to one that changes comments."""
    sides = [tuple(filter(None, notes.above)) for notes in (base, ours, theirs)]
    keeps_ours = _chosen(*sides) == sides[1] and (sides[1] != sides[2] or ours.above != base.above)
    return tree.Notes(ours.above if keeps_ours else theirs.above, _chosen(base.beside, ours.beside, theirs.beside))


def _folded(items: Iterable[_Item], closing: tree.Notes) -> tuple[list[Any], tree.Notes]:
    """Puts the marks among the comments, where the formatter leaves them alone."""
    lines, marks = [], []
    for item in items:
        if isinstance(item, str):
            marks.append(item)
        else:
            lines.append(replace(item, notes=item.notes._replace(above=(*marks, *item.notes.above))))
            marks = []
    return lines, closing._replace(above=(*marks, *closing.above))


def _merged_block(base: tree.Declaration, ours: tree.Declaration, theirs: tree.Declaration) -> dict[str, Any]:
    bodies = [side.body or [] for side in (base, ours, theirs)]
    if base.keyword == "phase":
        # Steps depend on those before them, so two edits to one phase need a person.
        chosen = _chosen(*([*map(_whole, body)] for body in bodies))
        items: Sequence[_Item] = bodies[1] if chosen == [*map(_whole, bodies[1])] else bodies[2]
    else:
        items = _merged_lines(*bodies)
    body, closing = _folded(items, _notes(base.closing, ours.closing, theirs.closing))
    has_block = body or any(closing) or _chosen(*(side.body is not None for side in (base, ours, theirs)))
    return {"body": body if has_block else None, "closing": closing}


def _marked(ours: tree.Line | None, theirs: tree.Line | None) -> list[_Item]:
    return [item for item in (_OURS, ours, _BETWEEN, theirs, _THEIRS) if item]


def _merged_line(base: tree.Line | None, ours: tree.Line | None, theirs: tree.Line | None) -> list[_Item]:
    block: dict[str, Any] = {}
    try:
        if not (base and ours and theirs):
            chosen = _chosen(*map(_whole, (base, ours, theirs)))
            return [line] if (line := ours if chosen == _whole(ours) else theirs) else []
        if isinstance(base, tree.Declaration):
            assert isinstance(ours, tree.Declaration) and isinstance(theirs, tree.Declaration)
            block = _merged_block(base, ours, theirs)
        return [replace(_chosen(base, ours, theirs), notes=_notes(base.notes, ours.notes, theirs.notes), **block)]
    except _Conflict:
        # Where only the first lines clash, either choice keeps both sides' edits to the block.
        if ours and theirs and block and not _MARK.search(format_document(tree.Document([replace(ours, **block)]))):  # type: ignore[list-item]
            return _marked(replace(ours, **block), replace(theirs, **block))
        return _marked(ours, theirs)


def _merged_lines(base: Sequence[tree.Line], ours: Sequence[tree.Line], theirs: Sequence[tree.Line]) -> list[_Item]:
    sides: list[_Keyed] = [dict(enumerate(base)), _keyed(base, ours), _keyed(base, theirs)]
    return [item for key in _order(*sides) for item in _merged_line(*(side.get(key) for side in sides))]


def merge(base: tree.Document, ours: tree.Document, theirs: tree.Document) -> Merged:
    """The text with both sides' edits, as `fmt` lays it out. A line that both changed is marked as git marks it."""
    try:
        closing = _notes(base.closing, ours.closing, theirs.closing)
    except _Conflict:
        closing = tree.Notes((_OURS, *ours.closing.above, _BETWEEN, *theirs.closing.above, _THEIRS))
    items = _merged_lines(base.statements, ours.statements, theirs.statements)
    text, marks = _MARK.subn(r"\1", format_document(tree.Document(*_folded(items, closing))))
    return Merged(text, marks // 3)
