"""A difference as lines of text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from fuzzydsl.errors import listing
from fuzzydsl.inspect.unfired import format_unfired_counts
from fuzzydsl.inspect.wording import counted
from fuzzydsl.review.diff.changes import Change, Detail

_SIGNS = {"added": "+", "removed": "-", "dropped": "-"}
_MOST_ALIKE = 30
MOST_DETAILS = 8
_LONGEST_END = 100
_MAX_LISTED_MEMBERS = 8
_MEMBER = r'"(?:[^"\\]|\\.)*"|\w+'
_LABEL_LIST = re.compile(rf"((?:\w+ )*)[{{[]((?:{_MEMBER})(?:, (?:{_MEMBER}))*)[]}}]")


def _shortened(text: str) -> str:
    return text if len(text) <= 2 * _LONGEST_END else f"{text[:_LONGEST_END]} ... {text[-_LONGEST_END:]}"


def _describe_member_changes(before: str, after: str) -> str | None:
    """The labels that a long set or list lost and gained. None for any other change."""
    old, new = _LABEL_LIST.fullmatch(before), _LABEL_LIST.fullmatch(after)
    if not (old and new and old[1] == new[1]):
        return None
    old_labels, new_labels = (dict.fromkeys(re.findall(_MEMBER, match[2])) for match in (old, new))
    if max(len(old_labels), len(new_labels)) <= _MAX_LISTED_MEMBERS or old_labels.keys() == new_labels.keys():
        return None
    moves = {
        "loses": [label for label in old_labels if label not in new_labels],
        "gains": [label for label in new_labels if label not in old_labels],
    }
    parts = [f"{verb} {listing(labels, _MAX_LISTED_MEMBERS)}" for verb, labels in moves.items() if labels]
    return f"{old[1]}{len(old_labels):,} labels -> {new[1]}{len(new_labels):,} labels; {'; '.join(parts)}"


def _detail(detail: Detail, change: Change, in_full: bool) -> str:
    if change.action in _SIGNS:
        return f"{detail.what}: {detail.before or detail.after}"
    if not in_full and (text := _describe_member_changes(detail.before or "", detail.after or "")):
        return f"{detail.what}: {text}"
    return f"{detail.what}: {detail.before or '(none)'} -> {detail.after or '(none)'}"


def _change_lines(change: Change, in_full: bool) -> Iterator[str]:
    heading = " ".join(filter(None, [_SIGNS.get(change.action, "~"), change.kind, change.name, change.action]))
    details = change.details if in_full else change.details[:MOST_DETAILS]
    if change.text:
        heading += f": {change.text}"
    elif len(details) == 1:
        only = _detail(details[0], change, in_full)
        heading, details = f"{heading}: {only.removeprefix('shape: ').removeprefix('name: ')}", ()
    for line in (heading, *(f"    {_detail(detail, change, in_full)}" for detail in details)):
        yield line if in_full else _shortened(line)
    if details and (more := len(change.details) + change.unlisted - len(details)):
        yield f"    and {more:,} more"


def change_lines(changes: Sequence[Change], in_full: bool = False) -> Iterator[str]:
    """Unless `in_full`, long runs of like changes and long lists of details are cut short and counted."""
    counts: Counter[tuple[str, str]] = Counter()
    for change in changes:
        counts[change.kind, change.action] += 1
        if in_full or counts[change.kind, change.action] <= _MOST_ALIKE:
            yield from _change_lines(change, in_full)
    for (kind, action), count in counts.items():
        if count > _MOST_ALIKE and not in_full:
            yield f"  and {counted(count - _MOST_ALIKE, f'more {kind}')} {action}; --all shows them"
    totals = [f"{counted(count, kind)} {action}" for (kind, action), count in counts.items()]
    yield ", ".join(totals) or "no change in meaning"


def prediction_lines(result: dict[str, Any]) -> Iterator[str]:
    yield f"{result['output']}: {result['changed']:,} of {result['rows']:,} predictions changed"
    for move in result.get("moves", ()):
        yield f"    {move['before'] or '(none)'} -> {move['after'] or '(none)'}: {move['rows']:,}"
    directions = ("rose", "fell", "now_right", "now_wrong", "now_answered", "now_empty", "by_overrides")
    if counts := [f"{result[key]:,} {key.replace('_', ' ')}" for key in directions if result.get(key)]:
        yield f"    {', '.join(counts)}"
    if "mean_shift" in result:
        largest = f"{result['largest_shift']:+.4g} in row {result['largest_shift_row']}"
        yield f"    mean shift {result['mean_shift']:+.4g}, largest {largest}"
    for side, unfired_counts in result["unfired"].items():
        if text := format_unfired_counts(unfired_counts, "moves" in result):
            yield f"    {side}: {text}"
    for metric, after in result["after"].items():
        if metric in result["before"]:
            yield f"    {metric}: {result['before'][metric]:.4g} -> {after:.4g}"
