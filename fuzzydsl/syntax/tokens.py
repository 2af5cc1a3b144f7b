"""Text to tokens, by the terminals of the grammar."""

import re
from functools import cache

from fuzzydsl.syntax.diagnostics import Span
from fuzzydsl.syntax.tables import tables


class Token(str):
    """A piece of text, with the name of its terminal and its offset."""

    __slots__ = ("start", "type")
    type: str
    start: int

    @property
    def span(self) -> Span:
        return tuple.__new__(Span, (self.start, self.start + len(self)))  # Twice as quick as Span(...).


@cache
def _scanner() -> re.Pattern[str]:
    terminals = "|".join(f"(?P<{name}>{pattern})" for name, pattern in tables()["patterns"])
    return re.compile(f"(?:{tables()['ignored']})?+(?:{terminals})")


def tokens_of(text: str) -> list[Token]:
    keywords = tables()["keywords"]
    tokens = []
    for match in _scanner().finditer(text.rstrip()):
        kind = match.lastgroup or ""
        token = Token(match[kind])
        token.start = match.start(kind)
        token.type = keywords.get(token.lower(), kind) if kind == "NAME" else kind
        tokens.append(token)
    return tokens


def comments_in(text: str) -> list[str]:
    return [match["COMMENT"].rstrip() for match in _scanner().finditer(text.rstrip()) if match.lastgroup == "COMMENT"]
