"""What there is to say about a model, apart from how a terminal or a browser shows it. All text is plain text."""

from typing import NamedTuple


class Code(NamedTuple):
    """Text in the language, which is shown in colour."""

    text: str


class Heading(NamedTuple):
    text: str


class Note(NamedTuple):
    text: str


class Grid(NamedTuple):
    titles: list[str]
    rows: list[list[str]] | list[list[str | Code]]
    # These are aligned left and may wrap. The others hold figures.
    text_columns: tuple[int, ...] = (0,)


class Picture(NamedTuple):
    svg: bytes
    caption: str


class Listing(NamedTuple):
    """A whole file, folded away under its title."""

    title: str
    text: str


type Page = list[Heading | Note | Grid | Picture | Listing]
