"""Breaks long lines where the size of their numbers has no say, so that editing one number changes one line."""

import re
from collections.abc import Sequence

_NUMBER = re.compile(r"(?<![\w.])-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
# A number counts as one of two widths: that of a rounded one or, past this length, that of a full float.
_LONGEST_ROUNDED = 10
_ROUNDED_WIDTH, _FULL_WIDTH = 8, 22
# No text of this length counts as short enough, so long vectors need not be searched.
_HOPELESS = 1000
_STRING = r'"(?:[^"\\]|\\.)*+"'
# Strings match too, so that braces and commas inside them are passed over.
_STRING_OR_BRACES = re.compile(rf'{_STRING}|\{{((?:{_STRING}|[^{{}}"])*+)\}}')
_ITEM = re.compile(rf'(?:{_STRING}|[^,"])++')


def _width(text: str) -> int:
    if len(text) > _HOPELESS:
        return len(text)
    lengths = [len(number) for number in _NUMBER.findall(text)]
    counted = sum(_ROUNDED_WIDTH if length <= _LONGEST_ROUNDED else _FULL_WIDTH for length in lengths)
    return len(text) - sum(lengths) + counted


def fits(text: str, room: int) -> bool:
    return _width(text) <= room


def wrapped(lead: str, pieces: Sequence[str], indent: str, room: int) -> list[str]:
    """The pieces, as many to a line as fit. A piece is never split."""
    lines = [lead + pieces[0]]
    used = _width(lines[0])
    for piece in pieces[1:]:
        width = _width(piece)
        if used + 1 + width <= room:
            lines[-1] += f" {piece}"
            used += 1 + width
        else:
            lines.append(indent + piece)
            used = len(indent) + width
    return lines


def wrap_sets(line: str, indent: str, room: int) -> list[str]:
    """If `line` exceeds `room`, the items of each set or mapping longer than half of `room` get their own lines."""
    if "{" not in line or fits(line, room):
        return [line]
    lines, start = [], 0
    for match in _STRING_OR_BRACES.finditer(line):
        if match[1] and not fits(match[1], room // 2):
            items = [f"{item.strip(' ')}," for item in _ITEM.findall(match[1])]
            lines += [line[start : match.start(1)], *wrapped(indent, items, indent, room)]
            start = match.end(1)
    return [*lines, line[start:]]
