"""Tree to text, in the one layout that `fmt` and export share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from fuzzydsl.syntax import tree
from fuzzydsl.syntax.literals import is_name, numbers_text, word_text
from fuzzydsl.syntax.wrapping import fits, wrap_sets, wrapped

WIDTH = 120
_INDENT = "  "
_CONTINUATION = "    "
_ROOM_IN_RULE = WIDTH - len(_INDENT + _CONTINUATION)
_HAVE_DOMAINS = ("input", "output")
_LINKS = {"input": "in", "output": "in", "param": "=", "group": "= inputs", "view": "= inputs", "views": "by"}


def value_text(value: tree.Value | tree.Centred | tree.Description) -> str:
    match value:
        case tree.Number():
            return value.text
        case tree.Word():
            return word_text(value)
        case tree.Vector(values, text):
            return f"[{numbers_text(values) if text is None else ''.join(text.split()).replace(',', ', ')}]"
        case tree.Call(name, arguments):
            return f"{name.text}({', '.join(map(_argument, arguments))})"
        case tree.List(items):
            return f"[{', '.join(map(value_text, items))}]"
        case tree.Labels(items):
            return f"{{{', '.join(map(value_text, items))}}}"
        case tree.Mapping(pairs):
            return f"{{{', '.join(f'{value_text(key)}: {value_text(item)}' for key, item in pairs)}}}"
        case tree.Stretch(first, last):
            return f"{value_text(first)} to {value_text(last)}"
        case tree.Centred(variable, sign, origin):
            return f"({word_text(variable)} {sign} {value_text(origin)})"
        case tree.Description():
            return f"({condition_text(value)})"
        case tree.Star():
            return "*"


def _argument(argument: tree.Argument) -> str:
    if argument.name is None:
        return value_text(argument.value)
    key = argument.name
    return f"{word_text(key) if key.quoted or not is_name(key.text) else key.text} = {value_text(argument.value)}"


def condition_text(condition: tree.Condition) -> str:
    match condition:
        case tree.Description(variable, words):
            return f"{word_text(variable)} is {_described(words)}"
        case tree.Negation(inner, hedge):
            return f"{hedge} ({condition_text(inner)})"
        case tree.Junction():
            return " ".join(_condition_pieces(condition))


def _described(words: list[tree.Value]) -> str:
    texts = []
    for place, word in enumerate(words):
        is_bare = isinstance(word, tree.Word) and not word.quoted
        text = value_text(word)
        if is_bare and text == '"not"' and place + 1 < len(words):
            text = "not"
        elif is_bare and text.lower() == "attention" and place:
            # After a conclusion's first word, this one would start a clause of its own.
            text = f'"{text}"'
        texts.append(text)
    return " ".join(texts)


def _condition_pieces(condition: tree.Condition) -> list[str]:
    if not isinstance(condition, tree.Junction):
        return [condition_text(condition)]
    texts = [f"({condition_text(p)})" if isinstance(p, tree.Junction) else condition_text(p) for p in condition.parts]
    return [texts[0], *(f"{condition.connective} {text}" for text in texts[1:])]


def _formula_pieces(formula: tree.Formula) -> list[str]:
    pieces: list[str] = []
    for addend in formula.addends:
        sign = ("- " if addend.negative else "+ ") if pieces else "-" * addend.negative
        pieces.append(sign + " * ".join(map(value_text, addend.factors)))
    return pieces


def _clause(lead: str, clause: tree.Description | tree.Equation) -> tuple[str, list[str]]:
    """A conclusion or an attention score on one line, and spread over several."""
    if isinstance(clause, tree.Description):
        text = f"{lead} {condition_text(clause)}"
        return text, [text]
    lead = f"{lead} {word_text(clause.name)} = "
    if isinstance(clause.right, tree.Formula):
        pieces = _formula_pieces(clause.right)
        return lead + " ".join(pieces), wrapped(lead, pieces, _INDENT, _ROOM_IN_RULE)
    scores = [(f"{value_text(label)}: ", _formula_pieces(formula)) for label, formula in clause.right]
    flat = f"{lead}{{{', '.join(label + ' '.join(pieces) for label, pieces in scores)}}}"
    if fits(flat, _ROOM_IN_RULE):
        return flat, [flat]
    lines = [lead + "{"]
    for label, pieces in scores:
        lines += wrapped(_INDENT + label, pieces, 2 * _INDENT, _ROOM_IN_RULE - 1)
        lines[-1] += ","
    return flat, [*lines, "}"]


def _rule(rule: tree.Rule) -> list[str]:
    lead = "fixed " * rule.fixed + "override " * rule.override + (f"{word_text(rule.name)}: " if rule.name else "")
    pieces = [] if isinstance(rule.premise, str) else _condition_pieces(rule.premise)
    leads = ["then" if pieces else f"{lead}{rule.premise}", *["and"] * len(rule.conclusions)]
    clauses = [_clause(word, conclusion) for word, conclusion in zip(leads, rule.conclusions, strict=False)]
    if rule.weight or rule.options:
        text = f"with {value_text(rule.weight)}" if rule.weight else "with"
        text += f" ({', '.join(map(_argument, rule.options))})" if rule.options else ""
        clauses.append((text, [text]))
    clauses += [_clause("attention", equation) for equation in rule.attention]
    if pieces:
        spread = wrapped(f"{lead}if ", pieces, "", _ROOM_IN_RULE)
        spread = [part for line in spread for part in wrap_sets(line, _INDENT, _ROOM_IN_RULE)]
        clauses.insert(0, (f"{lead}if {' '.join(pieces)}", spread))
    flat = " ".join(text for text, _ in clauses)
    if fits(flat, WIDTH - len(_INDENT)):
        return [flat]
    lines = [line for _, spread in clauses for line in spread]
    return [lines[0], *(_CONTINUATION + line for line in lines[1:])]


def _bracketed(lead: str, arguments: list[tree.Argument], tail: str = "") -> list[str]:
    texts = list(map(_argument, arguments))
    flat = f"{lead}({', '.join(texts)}){tail}"
    if len(flat) <= WIDTH - len(_INDENT) or len(texts) < 2:
        return [flat]
    return [f"{lead}(", *(f"{_INDENT}{text}," for text in texts), f"){tail}"]


def _header(node: tree.Declaration) -> list[str]:
    tail = f" from {value_text(node.source)}" if node.source else ""
    if node.keyword == "trained":
        return _bracketed("trained", node.options)
    if node.keyword == "rules" and isinstance(node.subject, tree.Call):
        return _bracketed(f"rules {node.subject.name.text}", node.subject.arguments, tail)
    words = [node.keyword, *([value_text(node.name)] if node.name else [])]
    if node.keyword == "ignore" and node.subject:
        words.append(value_text(node.subject)[1:-1])
    elif node.subject:
        words += [*_LINKS.get(node.keyword, "").split(), value_text(node.subject)]
    *first, lead = wrap_sets(" ".join(words), _INDENT, WIDTH) if node.keyword in _HAVE_DOMAINS else [" ".join(words)]
    return first + (_bracketed(lead + " ", node.options, tail) if node.options else [lead + tail])


def _claim(claim: tree.Claim) -> str:
    value = f" {value_text(claim.value)}" if claim.value else ""
    tolerance = f" within {value_text(claim.tolerance)}" if claim.tolerance else ""
    return f"{word_text(claim.name)} {claim.relation}{value}{tolerance}"


def _expect(givens: list[tree.Argument], claims: list[tree.Claim]) -> list[str]:
    first, *others = map(_claim, claims)
    if not givens:
        return [f"expect {first}"]
    pieces = [f"{_argument(given)}," for given in givens[:-1]] + [_argument(givens[-1])]
    return wrapped("expect ", [*pieces, f"gives {first}", *(f"and {claim}" for claim in others)], _CONTINUATION, WIDTH)


def _term_name(term: tree.Term) -> str:
    return "fixed " * term.fixed + word_text(term.name)


def _own_lines(node: tree.Line, name_width: int) -> list[str]:
    match node:
        case tree.Term():
            text = f"{_term_name(node):{name_width}} = {value_text(node.shape)}"
            return wrap_sets(text, _INDENT, WIDTH - len(_INDENT))
        case tree.Rule():
            return _rule(node)
        case tree.Step(tree.Call(name, arguments)):
            return _bracketed(name.text, arguments)
        case tree.Step(call):
            return [value_text(call)]
        case tree.Expect(givens, claims):
            return _expect(givens, claims)
        case tree.Require(output, label, direction, variable):
            subject = word_text(output) + (f" is {value_text(label)}" if label else "")
            return [f"require {subject} {direction} with {word_text(variable)}"]
    assert isinstance(node, tree.Declaration)
    return _header(node)


def _beside(text: str, notes: tree.Notes) -> str:
    return f"{text}  {notes.beside}" if notes.beside else text


def _lines(nodes: Sequence[tree.Line], closing: tree.Notes) -> Iterator[str]:
    name_width = max((len(_term_name(node)) for node in nodes if isinstance(node, tree.Term)), default=0)
    for node in nodes:
        yield from node.notes.above
        *first, last = _own_lines(node, name_width)
        yield from first
        if isinstance(node, tree.Declaration) and node.body is not None:
            yield _beside(last + " {", node.notes)
            yield from (line and _INDENT + line for line in _tidied(_lines(node.body, node.closing)))
            yield _beside("}", node.closing)
        else:
            yield _beside(last, node.notes)
    yield from closing.above


def _tidied(lines: Iterable[str]) -> list[str]:
    """No blank line at either end, and never two together."""
    kept: list[str] = []
    for line in lines:
        if line or (kept and kept[-1]):
            kept.append(line)
    return kept[:-1] if kept and not kept[-1] else kept


def format_document(document: tree.Document) -> str:
    return "".join(line + "\n" for line in _tidied(_lines(document.statements, document.closing)))


def one_line(line: tree.Line) -> str:
    """A line's text, without comments or line breaks."""
    document = tree.Document([replace(line, notes=tree.Notes())])  # type: ignore[list-item]
    text = ""
    for piece in format_document(document).split("\n"):
        piece = piece.strip(" ")
        is_closing = piece.startswith("}")
        is_tight = is_closing or not piece or not text or text.endswith("{")
        text = (text.removesuffix(",") if is_closing else text) + " " * (not is_tight) + piece
    return text
