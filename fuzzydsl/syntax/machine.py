"""Runs the grammar's tables over the tokens of one line. Lark's own loop takes three times as long."""

from collections.abc import Callable
from functools import cache
from operator import itemgetter
from typing import Any

from fuzzydsl import limits
from fuzzydsl.syntax.builder import TreeBuilder
from fuzzydsl.syntax.literals import RESERVED
from fuzzydsl.syntax.tables import tables
from fuzzydsl.syntax.tokens import Token

type Build = Callable[[list[Any]], Any]

# A level of nesting puts fewer states than this on the stack.
_STATES_PER_LEVEL = 8
_END = Token("")
_END.type = "$END"


class Stuck(Exception):
    """The token at this position cannot follow those before it. The end of the line is one past the last."""

    def __init__(self, position: int) -> None:
        self.position = position


class TooDeep(Exception):
    pass


def _gatherer(children: list[list[Any]], callback: Build | None) -> Build:
    """Makes a production's value from the values of its parts."""
    # A list that grows at its end is extended in place, which keeps long lists linear.
    grows = children[:1] == [[0, True]]
    rest = children[grows:]

    def gather(parts: list[Any]) -> Any:
        gathered = parts[0] if grows else []
        for place, is_spliced in rest:
            if place is None:
                gathered.append(None)
            elif is_spliced:
                gathered += parts[place]
            else:
                gathered.append(parts[place])
        return callback(gathered) if callback else gathered

    return gather


class Machine:
    def __init__(self, builder: object) -> None:
        self._states: list[dict[str, int]] = tables()["states"]
        self._keywords = frozenset(tables()["keywords"].values())
        self._productions = [self._production(builder, *production) for production in tables()["productions"]]

    @staticmethod
    def _production(
        builder: object, symbol: str, size: int, callback: str | None, children: list[Any]
    ) -> tuple[str, int, Build | None]:
        """Its symbol, its number of parts, and what builds it: nothing, where its only part stands for it."""
        if symbol.startswith("_") or (callback and children != [[place, False] for place in range(size)]):
            return symbol, size, _gatherer(children, getattr(builder, callback, None) if callback else None)
        if callback:
            return symbol, size, getattr(builder, callback, None) or list
        return symbol, size, None if size == 1 else itemgetter(children[0][0])

    def _after(self, stack: list[int], kind: str, goal: int) -> list[int] | None:
        """The stack once a token of this kind is taken, if it can be."""
        stack = stack.copy()
        while (action := self._states[stack[-1]].get(kind)) is not None:
            if action >= 0:
                return [*stack, action]
            symbol, size, _ = self._productions[~action]
            del stack[len(stack) - size :]
            stack.append(self._states[stack[-1]][symbol])
            if stack[-1] == goal and kind == _END.type:
                return stack
        return None

    def expected_after(self, tokens: list[Token], start: str) -> set[str]:
        """The kinds of token that may follow these, which must be the start of a line that parses."""
        first, goal = tables()["starts"][start]
        stack = [first]
        for token in tokens:
            stack = self._after(stack, token.type, goal) or stack
        return {kind for kind in self._states[stack[-1]] if kind.isupper() and self._after(stack, kind, goal)}

    def run(self, tokens: list[Token], start: str) -> tuple[Any, int]:
        """The line's value, and the greatest height of the stack. Keywords that serve as names are retyped."""
        states, productions, keywords = self._states, self._productions, self._keywords
        state, goal = tables()["starts"][start]
        stack, values = [state], list[Any]()
        height, line = 0, [*tokens, _END]
        for position, token in enumerate(line):
            kind = token.type
            if kind in keywords and (
                line[position + 1].type in ("EQUAL", "COLON")
                or (token.lower() not in RESERVED and not self._after(stack, kind, goal))
            ):
                kind = token.type = "NAME"
            while (action := states[state].get(kind)) is not None and action < 0:
                symbol, size, build = productions[~action]
                if size == 1:
                    if build:
                        values[-1] = build([values[-1]])
                    state = stack[-1] = states[stack[-2]][symbol]
                else:
                    first = len(values) - size
                    values[first:] = [build(values[first:])]
                    state = states[stack[first]][symbol]
                    stack[first + 1 :] = [state]
                if token is _END and state == goal:
                    return values[-1], height
            if action is None:
                break
            stack.append(state := action)
            values.append(token)
            if len(stack) > height:
                height = len(stack)
                if height > limits.NESTING * _STATES_PER_LEVEL:
                    raise TooDeep
        raise Stuck(position)


@cache
def machine() -> Machine:
    return Machine(TreeBuilder())
