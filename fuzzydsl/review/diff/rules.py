"""Differences in rules."""

from collections.abc import Hashable, Iterator
from itertools import chain, islice

from fuzzydsl.model.model import Model
from fuzzydsl.review.diff.blocks import block_changes
from fuzzydsl.review.diff.changes import Change, Detail, Details
from fuzzydsl.review.diff.conditions import condition_details
from fuzzydsl.review.diff.descriptions import DescribedRule, Fact
from fuzzydsl.review.diff.formulas import ZERO, line_details
from fuzzydsl.review.diff.pairing import RuleMatcher

_ABSENT = Fact(None)


def _rest_details(old: DescribedRule, new: DescribedRule, factor_names: list[Hashable]) -> Iterator[Details]:
    for what in new.facts | old.facts:
        before, after = old.facts.get(what, _ABSENT), new.facts.get(what, _ABSENT)
        if before.meaning != after.meaning and before.shown != after.shown:
            yield Details(1, [Detail(what, before.shown, after.shown)])
    for target in new.lines | old.lines:
        was, now = old.lines.get(target, ZERO), new.lines.get(target, ZERO)
        if was.meaning != now.meaning:
            yield line_details(target, was, now, factor_names)


def rule_changes(old: Model, new: Model, most_details: int | None) -> list[Change]:
    changes, became = block_changes(old, new)
    matcher = RuleMatcher(old, new)
    old_reader, new_reader, factor_names = matcher.old_reader, matcher.new_reader, list(matcher.factors)
    pairs, removed, added = matcher.pair_rules(became)
    changes += [Change("rule", "removed", one.rule.name or "", text=old_reader.text(one)) for one in removed]
    for before, after in pairs:
        was, now = before.rule, after.rule
        parts = [Details(1, [Detail("name", was.name, now.name)])] if was.name != now.name else []
        if before.condition != after.condition:
            parts.append(condition_details(old_reader.conditions, was.condition, new_reader.conditions, now.condition))
        if before.rest != after.rest:
            parts += _rest_details(before, after, factor_names)
        if count := sum(part.number for part in parts):
            details = tuple(islice(chain.from_iterable(part.spelled for part in parts), most_details))
            action = "renamed" if count == 1 and was.name != now.name else "changed"
            # A name that one side lacks does not identify the rule to a reader.
            is_identified = now.name and (was.name == now.name or action == "renamed")
            text = None if is_identified else new_reader.text(after)
            changes.append(Change("rule", action, now.name or "", details, text, count - len(details)))
    return changes + [Change("rule", "added", one.rule.name or "", text=new_reader.text(one)) for one in added]
