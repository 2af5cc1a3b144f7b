"""Variables and groups as tree nodes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from fuzzydsl.model.model import Model
from fuzzydsl.model.printing.values import BLANK_ABOVE, arguments, as_written, shape_of, vector
from fuzzydsl.model.terms import Terms
from fuzzydsl.model.variables import Group, Input, Output
from fuzzydsl.syntax import tree

_SHOWN = {
    Input: ("column", "unit", "periodic", "clip", "mean", "deviation", "missing", "unseen", "scale"),
    Output: (
        *("column", "unit", "default", "clip", "link", "mean", "deviation"),
        *("scores", "positive", "threshold", "labels"),
    ),
}


def _options(variable: Input | Output) -> dict[str, Any]:
    defaults = variable._field_defaults
    options = {key: value for key in _SHOWN[type(variable)] if (value := getattr(variable, key)) != defaults[key]}
    for key, value in options.items():
        if key in ("column", "unit"):
            options[key] = tree.Word(value, quoted=True)
        elif key in ("missing", "unseen", "default") and variable.categories and not isinstance(value, str):
            label = variable.categories[int(value)]
            options[key] = tree.Word(label, quoted=label.lower() in ("skip", "mean"))
    return options


def _in_written_order(options: list[tree.Argument], source: tree.Declaration | None) -> list[tree.Argument]:
    """The author's options first, as they were spelled where they are unchanged."""

    def key(argument: tree.Argument) -> str:
        word = argument.name or argument.value
        return word.text.lower() if isinstance(word, tree.Word) else ""

    new = {key(argument): argument for argument in options}
    kept = []
    for old in source.options if source else ():
        if (argument := new.pop(key(old), None)) is not None:
            kept.append(old if old == argument else argument)
    return kept + list(new.values())


def named_terms(terms: Terms) -> dict[int, list[int]]:
    by_variable = defaultdict(list)
    for term in np.flatnonzero(terms.named).tolist():
        by_variable[int(terms.variables[term])].append(term)
    return by_variable


def _term_line(terms: Terms, term: int, variable: Input | Output) -> tree.Term:
    line = tree.Term(tree.Word(terms.names[term]), shape_of(terms, term, variable), bool(terms.fixed[term]))
    source: tree.Term | None = terms.sources[term]
    return as_written(line, source)


def variable_line(variable: Input | Output, terms: Terms, ids: list[int]) -> tree.Declaration:
    keyword = "input" if isinstance(variable, Input) else "output"
    own = variable.source if variable.source and variable.source.keyword == keyword else None
    domain: tree.Value | None = vector(list(variable.range)) if variable.range else None
    if variable.categories:
        domain = tree.Labels([*map(tree.Word, variable.categories)])
    options = _in_written_order(arguments(_options(variable)), own)
    line = as_written(tree.Declaration(keyword, tree.Word(variable.name), domain, options), own)
    line.closing = own.closing if own else line.closing
    body: list[tree.Line] = [_term_line(terms, term, variable) for term in ids]
    line.body = body if body or any(line.closing.above) or line.closing.beside else None
    return line


def _member_options(members: list[Input]) -> dict[str, Any] | None:
    """The members' settings as options of their group, if they can be written that way."""
    first = members[0]
    if not all(
        m.is_plain and m.column is m.unit is None and (m.clip, m.scale) == (first.clip, first.scale) for m in members
    ):
        return None
    lows, highs = zip(*(member.range or (None, None) for member in members), strict=True)
    means, missing = tuple(member.mean for member in members), tuple(member.missing for member in members)
    columns = {
        "min": lows,
        "max": highs,
        "mean": means,
        "deviation": tuple(m.deviation for m in members),
        "missing": missing,
    }
    options: dict[str, Any] = {}
    for key, column in columns.items():
        if set(map(type, column)) == {float}:
            options[key] = "mean" if key == "missing" and missing == means else np.array(column)
        elif len(set(column)) == 1:
            options[key] = column[0]
        else:
            return None
    return options | {key: value for key, value in _options(first).items() if key in ("clip", "scale")}


def _group_line(model: Model, group: Group, member_options: dict[str, Any]) -> tree.Declaration:
    names = tree.List([tree.Word(model.inputs[member].name) for member in group.members.tolist()])
    options = arguments({"weight": group.weight, "slopes": group.slopes, **member_options})
    line = tree.Declaration("view" if group.is_view else "group", tree.Word(group.name), names, options)
    return replace(group.source) if group.source and line == group.source else line


def _options_to_declare_by(model: Model, group: Group, terms_of: dict[int, list[int]]) -> dict[str, Any] | None:
    """A group declares its members itself when they stand together and none needs a line of its own."""
    members = group.members.tolist()
    variables = [model.inputs[member] for member in members]
    has_own_lines = any(variable.source and variable.source.keyword == "input" for variable in variables)
    if has_own_lines or (np.diff(members) != 1).any() or not terms_of.keys().isdisjoint(members):
        return None
    return _member_options(variables)


def input_lines(model: Model) -> Iterator[tuple[tree.Declaration, tree.Declaration | None]]:
    """Each line that declares inputs or a group, with the author's line that it stands for."""
    terms_of = named_terms(model.input_terms)
    starting_at = {int(group.members[0]): group for group in reversed(model.groups)}
    remaining = {group.name: group for group in model.groups}
    at, follows_long_line = 0, False
    while at < len(model.inputs):
        variable, group = model.inputs[at], starting_at.get(at)
        options = _options_to_declare_by(model, group, terms_of) if group and group.name in remaining else None
        if group and options is not None:
            # The views of one `views by` line must keep their order, which is that of the sum that fuses them.
            for earlier in list(takewhile(group.name.__ne__, remaining)):
                if group.is_view and remaining[earlier].source is group.source:
                    yield replace(_group_line(model, remaining.pop(earlier), {}), notes=BLANK_ABOVE), group.source
            line, source = _group_line(model, remaining.pop(group.name), options), variable.source or group.source
            at += len(group.members)
        else:
            line, source = variable_line(variable, model.input_terms, terms_of.get(at, [])), variable.source
            at += 1
        is_long = line.body is not None or line.keyword != "input"
        if (is_long or follows_long_line) and not (source and source.keyword == "input"):
            line.notes = BLANK_ABOVE
        follows_long_line = is_long
        yield line, source
    for position, group in enumerate(remaining.values()):
        yield replace(_group_line(model, group, {}), notes=tree.Notes() if position else BLANK_ABOVE), group.source
