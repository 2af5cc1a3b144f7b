"""Finds a spec's inputs and views in the data, and whether each input is a number or a category."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fuzzydsl.arrays import Flags
from fuzzydsl.data.kinds import MAX_CATEGORY_COUNT, TOO_MANY_CATEGORIES
from fuzzydsl.data.table import Table
from fuzzydsl.errors import DataError, listing
from fuzzydsl.model.editing import keep_input_terms
from fuzzydsl.model.finishing import free_names
from fuzzydsl.model.model import Model
from fuzzydsl.model.plan import Wildcard
from fuzzydsl.model.terms import MISSING
from fuzzydsl.model.variables import Group, Input, column_of
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.formatter import value_text
from fuzzydsl.training.binding.request import holds_numbers
from fuzzydsl.training.binding.selection import is_by_prefix, selected, views_of
from fuzzydsl.training.measuring import has_only_votes
from fuzzydsl.training.pooling import MIN_ROW_COUNT


def _with_categories(variable: Input, table: Table, column: int) -> Input:
    """Until `pool_categories` has run, a label that only validation rows hold is encoded past the last category."""
    missing = variable.missing if variable.missing == "skip" else None
    codes, categories, _ = table.labels(column)
    if len(categories) > MAX_CATEGORY_COUNT and (np.bincount(codes[codes >= 0]) > 1).sum() > MAX_CATEGORY_COUNT:
        raise DataError(
            f"the input '{variable.name}' has {len(categories):,} categories, and the limit is "
            f"{MAX_CATEGORY_COUNT:,} that repeat; merge them into fewer, or ignore the column"
        )
    return variable._replace(
        categories=categories, missing=missing, unseen=len(categories), clip=False, mean=None, deviation=None
    )


def _find_numeric_inputs(model: Model) -> Flags:
    """The inputs that the spec's terms, rules or views read as numbers. `is missing` suits any input."""
    terms, is_numeric = model.input_terms, np.zeros(len(model.inputs), bool)
    is_placed = ~np.isnan(terms.centres)
    is_placed[model.condition_terms] = True
    is_numeric[terms.variables[is_placed & ~terms.have_shape(MISSING)]] = True
    for formula in (formula for rule in model.rules for formula in rule.formulas()):
        is_numeric[formula.inputs[formula.is_numeric]] = True
    for view in model.views:
        if view.slopes is not None:
            is_numeric[view.members[view.slopes != 0]] = True
    return is_numeric


def _is_checkbox(table: Table, column: int) -> bool:
    """Whether a column of one value has enough filled cells, and enough empty ones, for a rule on either."""
    if table.has_numeric_dtype(column):
        filled_count = np.count_nonzero(~np.isnan(table.numbers([column])))
    else:
        filled_count = np.count_nonzero(table.labels(column).codes >= 0)
    return bool(min(filled_count, len(table) - filled_count) >= MIN_ROW_COUNT)


class InputFinder:
    """Collects the declared inputs, then those that wildcards select, each with its column."""

    def __init__(self, model: Model, table: Table, excluded: set[int]) -> None:
        self._model, self._table, self._excluded = model, table, excluded
        self.columns: list[int] = table.locate([column_of(variable) for variable in model.inputs]).tolist()
        # The columns that a wildcard passed over, and what they hold.
        self.left_out: dict[str, str] = {}
        if both := [v.name for v, column in zip(model.inputs, self.columns, strict=True) if column in excluded]:
            raise DataError(
                f"the spec reads {listing(both)} as an input, so it cannot also be the target, the weights or ignored"
            )
        self._inputs, self._groups = self._declared(), list(model.groups)
        self._number_of = {column: number for number, column in enumerate(self.columns)}
        self._view_of = {self.columns[member]: view.name for view in model.views for member in view.members.tolist()}
        self._names = {v.name for v in model.inputs} | {o.name for o in model.outputs} | {g.name for g in model.groups}
        self._names |= {w.source.name.text for w in model.plan.wildcards if isinstance(w.source.name, tree.Word)}

    def _declared(self) -> list[Input]:
        """An input that is declared by its name alone takes its kind from the data."""
        inputs = list(self._model.inputs)
        is_numeric = _find_numeric_inputs(self._model)
        for number, (variable, column) in enumerate(zip(inputs, self.columns, strict=True)):
            is_open = not (variable.range or variable.categories or is_numeric[number])
            kind = self._table.kinds([column])[0] if is_open else "number"
            is_code = kind == "identifier" and not holds_numbers(self._table, column)
            if is_code or kind in ("category", TOO_MANY_CATEGORIES, "text"):
                inputs[number] = _with_categories(variable, self._table, column)
        return inputs

    def _free_name(self, name: str) -> str:
        return next(free_names(f"{name}_", {*self._names, *self._table.names}, 2))

    def _add_inputs(self, template: Input, chosen: Mapping[int, bool]) -> None:
        """`chosen` says of each column whether the spec named it outright."""
        new = [column for column in chosen if column not in self._number_of]
        for column, kind in zip(new, self._table.kinds(new), strict=True):
            name = self._table.names[column]
            if kind == "constant" and has_only_votes(self._model) and _is_checkbox(self._table, column):
                kind = "category"
            is_forced = chosen[column] and kind in ("constant", "identifier", TOO_MANY_CATEGORIES)
            if kind not in ("number", "category") and not is_forced:
                self.left_out[name] = kind
                continue
            variable = Input._make((name, *template[1:]))
            if name in self._names:
                variable = template._replace(name=self._free_name(name), column=name)
            is_spelled_out = kind in ("category", TOO_MANY_CATEGORIES) or (
                kind != "number" and not holds_numbers(self._table, column)
            )
            self._number_of[column] = len(self._inputs)
            self._inputs.append(_with_categories(variable, self._table, column) if is_spelled_out else variable)
            self.columns.append(column)

    def _add_view(self, wildcard: Wildcard, name: str, members: list[int]) -> None:
        if shared := [column for column in members if column in self._view_of]:
            other, columns = self._view_of[shared[0]], listing(self._table.names[column] for column in shared)
            raise DataError(f"the views '{other}' and '{name}' overlap in {columns}; an input belongs to one view")
        if wildcard.source.name is None and (name in self._names or name in self._table.names):
            name = self._free_name(name)
        self._names.add(name)
        self._view_of |= dict.fromkeys(members, name)
        numbers = np.array([self._number_of[column] for column in members])
        self._groups.append(Group(name, numbers, True, wildcard.weight, source=wildcard.source))

    def _nothing_selected(self, view: str | None, selection: tree.Value) -> DataError:
        table = self._table
        reasons = listing(f"{name} ({kind})" for name, kind in self.left_out.items())
        if reasons and not self._inputs:
            return DataError(f"{table.origin} has no usable input: left out are {reasons}")
        subject = f"the view '{view}'" if view else "'inputs'"
        return DataError(
            f"{subject} is empty: {value_text(selection)[:60]} selects no usable column of {table.origin}, "
            f"which has {listing(table.names)}"
        )

    def _expand(self, wildcard: Wildcard, parts: Mapping[str, list[int]]) -> None:
        table = self._table
        free = [column for column in range(table.width) if column not in self._excluded and column not in self._view_of]
        for view, selection in views_of(table, wildcard, free, parts).items():
            is_rest = isinstance(selection, tree.Star)
            if is_rest:
                chosen = dict.fromkeys(free, False)
            else:
                # The lists that `views by` makes for itself name nothing outright.
                is_written = selection is wildcard.selection
                pairs = selected(table, selection)
                chosen = {column: named and is_written for column, named in pairs if column not in self._excluded}
            self._add_inputs(wildcard.template, chosen)
            members = [column for column in chosen if column in self._number_of]
            is_optional = (is_rest and not view and self._inputs) or (view and is_by_prefix(wildcard) and chosen)
            if not members and not is_optional:
                raise self._nothing_selected(view, selection)
            if view is not None and members:
                self._add_view(wildcard, view, members)

    def _note_columns_of_no_view(self, parts: Mapping[str, list[int]]) -> None:
        accounted = self._excluded.union(self._number_of, *parts.values())
        for column in range(self._table.width):
            if column not in accounted:
                self.left_out.setdefault(self._table.names[column], "the same in several views")

    def _without_terms_on_categories(self) -> Model:
        """A generator promises terms such as `low`, which an input that turns out to hold categories cannot have."""
        model, terms = self._model, self._model.input_terms
        is_categorical = np.array([bool(variable.categories) for variable in self._inputs[: len(model.inputs)]], bool)
        is_void = is_categorical[terms.variables] & np.isnan(terms.values[terms.starts[:-1]])
        return keep_input_terms(model, np.flatnonzero(~is_void)) if is_void.any() else model

    def expanded(self, parts: Mapping[str, list[int]]) -> Model:
        """The model with an input for each column that its wildcards select."""
        plan = self._model.plan
        # `*` is every column that nothing else names, so it goes last.
        for wildcard in sorted(plan.wildcards, key=lambda wildcard: isinstance(wildcard.selection, tree.Star)):
            self._expand(wildcard, parts)
        if not self._inputs:
            raise self._nothing_selected(None, tree.Star())
        if parts:
            self._note_columns_of_no_view(parts)
        groups = sorted(self._groups, key=lambda group: group.source.span.start if group.source else 0)
        model = self._without_terms_on_categories()
        return replace(model, inputs=tuple(self._inputs), groups=tuple(groups), plan=plan._replace(wildcards=()))
