"""Differences in the conditions of rules. Conditions are compared as numbers, and spelled only to be shown."""

from collections import defaultdict
from collections.abc import Sequence

from fuzzydsl.inspect.conditions import conjuncts, is_compound
from fuzzydsl.model.rules import AllOf, Condition, Hedged, Joined
from fuzzydsl.model.terms import CATEGORY, DEGREES, Terms
from fuzzydsl.model.variables import Input, Output
from fuzzydsl.review.diff.changes import Detail, Details, Numbering
from fuzzydsl.review.diff.spelling import shape_text, spelled

# A conjunct's meaning, and the conjunct. A plain one is its term alone, since a wide rule has thousands.
type _Conjunct = tuple[int, Condition | int]


def named_in(terms: Terms, variables: Sequence[Input | Output]) -> set[tuple[str, str]]:
    """The variable and the name of each term that has one."""
    owners = [variables[number].name for number in terms.variables[terms.named].tolist()]
    return set(zip(owners, terms.names[terms.named], strict=True))


class TermTable:
    """A term that both models name stands for itself, wherever it has moved. Any other stands for its numbers."""

    def __init__(
        self, terms: Terms, variables: Sequence[Input | Output], others: set[tuple[str, str]], numbering: Numbering
    ) -> None:
        self._terms, self._variables = terms, variables
        self.owners = [variables[number].name for number in terms.variables.tolist()]
        self.meanings = [0] * len(terms)
        for family in terms.families():
            # A category's index means nothing in the other model.
            has_labels = family.shape in (CATEGORY, DEGREES)
            for term, numbers in zip(family.ids.tolist(), terms.values[family.places].tolist(), strict=True):
                key: tuple[object, ...] = (self.owners[term], terms.names[term])
                if key not in others:
                    content = [shape_text(terms, term, variables)] if has_labels else numbers
                    key = (self.owners[term], family.shape, family.phasing, *content)
                self.meanings[term] = numbering[key]

    def shown(self, term: int) -> str:
        name = self._terms.names[term]
        return shape_text(self._terms, term, self._variables) if name is None else spelled(name)


def _operands(condition: Joined) -> Sequence[Condition]:
    return conjuncts(condition) if condition.connective == "and" else condition.parts


def _hedged_term(condition: Condition) -> tuple[str, int | None]:
    """The hedges, and the term under them if there is just one."""
    hedges = ""
    while isinstance(condition, Hedged):
        hedges, condition = f"{hedges}{condition.hedge} ", condition.inner
    return hedges, int(condition.terms[0]) if isinstance(condition, AllOf) and len(condition.terms) == 1 else None


class Conditions:
    """Reads the conditions of one model."""

    def __init__(self, table: TermTable, numbering: Numbering) -> None:
        self._table, self._numbering = table, numbering

    def meaning(self, condition: Condition) -> int:
        """The same for conditions that differ only in order."""
        if isinstance(condition, Hedged):
            return self._numbering[condition.hedge, self.meaning(condition.inner)]
        if isinstance(condition, AllOf):
            connective, parts = "and", [self._table.meanings[term] for term in condition.terms.tolist()]
        else:
            connective, parts = condition.connective, [*map(self.meaning, _operands(condition))]
        return parts[0] if len(parts) == 1 else self._numbering[connective, *sorted(parts)]

    def by_subject(self, condition: Condition) -> dict[str, list[_Conjunct]]:
        """The conjuncts of each input that has some of its own, and all that are more involved."""
        owners, meanings = self._table.owners, self._table.meanings
        found: dict[str, list[_Conjunct]] = defaultdict(list)
        if isinstance(condition, AllOf):
            for term in condition.terms.tolist():
                found[f"if {owners[term]} is"].append((meanings[term], term))
            return found
        for part in conjuncts(condition):
            term = _hedged_term(part)[1]
            found["if" if term is None else f"if {owners[term]} is"].append((self.meaning(part), part))
        return found

    def _text(self, condition: Condition) -> str:
        """The condition with its parts in alphabetical order."""
        match condition:
            case AllOf(ids):
                table = self._table
                return " and ".join(sorted(f"{spelled(table.owners[t])} is {table.shown(t)}" for t in ids.tolist()))
            case Hedged(hedge, inner):
                return f"{hedge} ({self._text(inner)})"
            case Joined(connective):
                texts = (f"({self._text(p)})" if is_compound(p) else self._text(p) for p in _operands(condition))
                return f" {connective} ".join(sorted(texts))

    def _conjunct_text(self, part: Condition | int) -> str:
        if isinstance(part, int):
            return self._table.shown(part)
        hedges, term = _hedged_term(part)
        return self._text(part) if term is None else hedges + self._table.shown(term)

    def shown(self, parts: Sequence[_Conjunct]) -> str | None:
        return "; ".join(sorted(self._conjunct_text(part) for _, part in parts)) or None


def _meanings(parts: Sequence[_Conjunct]) -> list[int]:
    return sorted([meaning for meaning, _ in parts])


def condition_details(old: Conditions, before: Condition, new: Conditions, after: Condition) -> Details:
    were, are = old.by_subject(before), new.by_subject(after)
    changed = [what for what in are | were if _meanings(were[what]) != _meanings(are[what])]
    return Details(len(changed), (Detail(what, old.shown(were[what]), new.shown(are[what])) for what in changed))
