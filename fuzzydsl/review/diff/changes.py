"""What a difference is made of, and how the parts of two models are paired."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

# The properties of one part of a model, as text.
type Facts = Mapping[str, str]


class Detail(NamedTuple):
    what: str
    before: str | None
    after: str | None


class Details(NamedTuple):
    """Details that are spelled only as they are taken, since a wide rule has far more than are shown."""

    number: int
    spelled: Iterable[Detail]


class Change(NamedTuple):
    kind: str
    # added, removed, dropped, renamed, moved or changed.
    action: str
    name: str
    details: tuple[Detail, ...] = ()
    # What an added or removed part says.
    text: str | None = None
    # How many details there are beyond those listed.
    unlisted: int = 0

    def as_dict(self) -> dict[str, Any]:
        details = [detail._asdict() for detail in self.details]
        return {"kind": self.kind, "action": self.action, "name": self.name, "details": details, "text": self.text}


class Numbering(dict[Hashable, int]):
    """Gives each distinct thing a number of its own, which is quick to compare and to sort."""

    def __missing__(self, key: Hashable) -> int:
        number = self[key] = len(self)
        return number


class Pairing[Part](NamedTuple):
    pairs: list[tuple[Part, Part]]
    removed: list[Part]
    added: list[Part]


def pair_up[Part](old: Sequence[Part], new: Sequence[Part], *keys: Callable[[Part], Hashable]) -> Pairing[Part]:
    """Pairs parts that agree in the first key, then those left that agree in the next. None agrees with nothing."""
    partner_of: dict[int, int] = {}
    free = dict(enumerate(old))
    for key in keys:
        if not free or len(partner_of) == len(new):
            break
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for place, part in free.items():
            waiting[key(part)].append(place)
        waiting.pop(None, None)
        for place, part in enumerate(new):
            if place not in partner_of and (candidates := waiting.get(key(part))):
                partner_of[place] = candidates.popleft()
                del free[partner_of[place]]
    pairs = [(old[partner_of[place]], new[place]) for place in sorted(partner_of)]
    return Pairing(pairs, list(free.values()), [part for place, part in enumerate(new) if place not in partner_of])


def differences(old: Facts, new: Facts) -> tuple[Detail, ...]:
    return tuple(
        Detail(what, old.get(what), new.get(what)) for what in {**new, **old} if old.get(what) != new.get(what)
    )


def edited(kind: str, old_name: str, name: str, details: tuple[Detail, ...], action: str = "changed") -> list[Change]:
    """The change, if any, to a part that both models have."""
    if old_name != name:
        return [Change(kind, "renamed", name, (Detail("name", old_name, name), *details))]
    return [Change(kind, action, name, details)] if details else []


def by_name(kind: str, old: Mapping[str, Facts], new: Mapping[str, Facts]) -> list[Change]:
    """The changes among parts that are known by their names alone."""
    changes = [Change(kind, "removed", name, differences(old[name], {})) for name in old if name not in new]
    for name, facts in new.items():
        if name in old:
            changes += edited(kind, name, name, differences(old[name], facts))
        else:
            changes.append(Change(kind, "added", name, differences({}, facts)))
    return changes
