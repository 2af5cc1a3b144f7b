"""What may stand at a place in a spec, told from the text before it, which need not parse."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from fuzzydsl.editor import vocabulary
from fuzzydsl.model.catalogue import CATALOGUE
from fuzzydsl.model.catalogue.entries import Entry, Parameter
from fuzzydsl.syntax.layout import STATEMENTS

_TOKEN = re.compile("|".join([vocabulary.COMMENT, vocabulary.STRING, vocabulary.NUMBER, vocabulary.NAME, r"\S|\n"]))
_STATEMENT = re.compile(rf"^[ \t]*(?:{'|'.join(STATEMENTS)})\b(?![ \t]*(?:[=:]|is\b))", re.MULTILINE | re.IGNORECASE)
_CONTINUES = ("and", "or", "then", "with", "attention", "+", "-")
_OPTIONS_OF = {"views": "inputs"}
# No call nests further, and each level costs a recursion.
_DEEPEST = 32


@dataclass
class _Bracket:
    opener: str
    # The tokens since it opened, but for those inside further brackets.
    tokens: list[str] = field(default_factory=list)

    @property
    def argument(self) -> list[str]:
        commas = [place for place, token in enumerate(self.tokens) if token == ","]
        return self.tokens[commas[-1] + 1 :] if commas else self.tokens


class Context(NamedTuple):
    # The statement whose block this is in, if any.
    block: str
    # The line's tokens so far. Brackets are there, and what closed brackets held is not.
    line: list[str]
    # The catalogue's categories whose entries fit here.
    categories: tuple[str, ...] = ()
    # In a call: its entry, and the parameter that a value here would be for.
    entry: Entry | None = None
    parameter: Parameter | None = None
    # Whether an option's name may come here.
    starts_argument: bool = False

    @property
    def is_in_set(self) -> bool:
        """Whether a label may come here, inside open braces."""
        return "{" in self.line and self.line[-1] in ("{", ",")

    @property
    def described(self) -> str | None:
        """The variable, after `variable is` and any hedges, or inside the set that follows them."""
        at = len(self.line) - 1
        if self.is_in_set:
            at = max(index for index, token in enumerate(self.line) if token == "{") - 1
        while at > 0 and self.line[at].lower() in ("not", *CATALOGUE["hedge"].entries):
            at -= 1
        return self.line[at - 1] if at > 0 and self.line[at].lower() == "is" else None


def token_at(text: str, offset: int) -> re.Match[str] | None:
    """The word, string or comment that the offset is in, or at the end of."""
    for match in _TOKEN.finditer(text, text.rfind("\n", 0, offset) + 1):
        if match.start() > offset:
            break
        if match.end() >= offset and (match.group()[0] in '#"_' or match.group()[0].isalpha()):
            return match
    return None


def _scan(text: str, offset: int) -> tuple[str, list[_Bracket]]:
    """The block that the offset is in, and the brackets that are open there. The first stands for the line."""
    starts = [match.start() for match in _STATEMENT.finditer(text, 0, offset)]
    block, brackets, ended = "", [_Bracket("")], False
    for token in _TOKEN.findall(text, starts[-1] if starts else 0, offset):
        if token.startswith("#") or token == "\n":
            ended = ended or (token == "\n" and len(brackets) == 1)
            continue
        if ended and token.lower() not in _CONTINUES:
            brackets = [_Bracket("")]
        ended, line = False, brackets[0].tokens
        if token == "{" and not block and len(brackets) == 1 and line and line[-1].lower() not in ("in", "="):
            block, brackets = line[0].lower(), [_Bracket("")]
        elif token in "([{":
            brackets.append(_Bracket(token))
        elif token in ")]}" and len(brackets) > 1:
            brackets.pop()
            brackets[-1].tokens.append(token)
        elif token == "}":
            block, brackets = "", [_Bracket("")]
        else:
            brackets[-1].tokens.append(token)
    return block, [_Bracket("")] if ended else brackets


def _on_line(block: str, line: list[str]) -> Context:
    context, words = Context(block, line), [token.lower() for token in line]
    if not block and words[-1:] == ["from"]:
        return context._replace(categories=("rule_generator" if words[0] == "rules" else "term_generator",))
    if not block and words in (["rules"], ["expect"]):
        return context._replace(categories=("block" if words == ["rules"] else "metric",))
    if block == "phase" and not line:
        return context._replace(categories=("step",))
    if block in ("input", "output") and words[-1:] == ["="]:
        return context._replace(categories=("shape",))
    takes_shape = block == "rules" and context.described and not context.is_in_set
    return context._replace(categories=("hedge", "shape")) if takes_shape else context


def entry_in(categories: tuple[str, ...], name: str) -> Entry | None:
    return next(filter(None, (CATALOGUE[category].entries.get(name.lower()) for category in categories)), None)


def _called(outer: Context, before: list[str]) -> Entry | None:
    """The entry that a round bracket gives options to. `outer` is the context of the word before the bracket."""
    if before and (entry := entry_in(outer.categories, before[-1])):
        return entry
    if outer.entry or not outer.line:
        return None
    words = [token.lower() for token in (*outer.line, *before[-1:])]
    if outer.block:
        return entry_in(("declaration",), "rule") if "with" in words[-2:] else None
    return entry_in(("declaration",), _OPTIONS_OF.get(words[0], words[0]))


def _in_call(outer: Context, entry: Entry, tokens: list[str]) -> Context:
    argument = _Bracket("(", tokens).argument
    if argument[1:2] == ["="]:
        parameter = next((one for one in entry.parameters if one.name == argument[0].lower()), None)
    else:
        place = tokens.count(",")
        is_positional = "=" not in tokens and entry.name not in CATALOGUE["declaration"].entries
        parameter = entry.parameters[place] if is_positional and place < len(entry.parameters) else None
    category = parameter and (parameter.type.item or parameter.type).category
    return Context(outer.block, outer.line, (category,) if category else (), entry, parameter, not argument)


def _context(block: str, brackets: list[_Bracket]) -> Context:
    *enclosing, inner = brackets
    if not enclosing:
        return _on_line(block, inner.tokens)
    parent = enclosing[-1]
    before = parent.tokens[:-1] if inner.opener == "(" else parent.tokens
    outer = _context(block, [*enclosing[:-1], _Bracket(parent.opener, before)])
    if inner.opener == "(" and (entry := _called(outer, parent.tokens)):
        return _in_call(outer, entry, inner.tokens)
    if outer.entry:
        return outer._replace(starts_argument=False)
    return _on_line(block, [token for one in brackets for token in (*one.opener, *one.tokens)])


def context_at(text: str, offset: int) -> Context:
    block, brackets = _scan(text, offset)
    return _context(block, brackets[-_DEEPEST:])
