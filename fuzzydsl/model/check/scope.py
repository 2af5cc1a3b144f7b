"""What the checker knows while it reads a file, and the mistakes that it has found."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from fuzzydsl import limits
from fuzzydsl.arrays import Floats
from fuzzydsl.errors import suggestion
from fuzzydsl.model.plan import Wildcard
from fuzzydsl.model.rules import Override
from fuzzydsl.model.terms import TermsBuilder
from fuzzydsl.model.variables import Group, Input, Output
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Mistake, Source
from fuzzydsl.syntax.literals import word_text


class AlreadyReported(Exception):
    """A line cannot be checked because of a mistake elsewhere."""


class TooManyMistakes(Exception):
    pass


@dataclass(slots=True)
class _Attempt:
    scope: Scope
    declaring: tree.Node | None

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, fault: BaseException | None, traceback: object) -> bool:
        if not isinstance(fault, Mistake | AlreadyReported):
            return False
        if isinstance(self.declaring, tree.Word):
            self.scope.doubtful.add(self.declaring.text)
        if isinstance(fault, Mistake):
            self.scope.report(fault)
        return True


@dataclass
class Side:
    """The inputs or the outputs: the variables' indices by name, and their terms."""

    noun: str
    index: dict[str, int] = field(default_factory=dict)
    terms: TermsBuilder = field(default_factory=TermsBuilder)
    # By variable: each named term's id and shape.
    term_ids: dict[int, dict[str, tuple[int, str]]] = field(default_factory=dict)


@dataclass
class Scope:
    source: Source
    mistakes: list[Mistake]
    doubtful: set[str]
    params: dict[str, tree.Value] = field(default_factory=dict)
    inputs: list[Input] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    groups: dict[str, Group] = field(default_factory=dict)
    overrides: list[Override] = field(default_factory=list)
    wildcards: list[Wildcard] = field(default_factory=list)
    input_side: Side = field(default_factory=lambda: Side("input"))
    output_side: Side = field(default_factory=lambda: Side("output"))
    category_terms: dict[tuple[int, int], int] = field(default_factory=dict)
    variable_names: dict[str, tree.Node] = field(default_factory=dict)
    # Whether the variables come from another file.
    is_transfer: bool = False
    # The groups known to take vectors, with their members' means.
    plain_groups: dict[str, Floats] = field(default_factory=dict)
    # Whether data is still to say which variables hold categories.
    awaits_data: bool = True
    params_in_use: set[str] = field(default_factory=set)
    view_of: dict[str, str] = field(default_factory=dict)
    numbers: int = 0
    _label_indices: dict[str, dict[str, int]] = field(default_factory=dict)

    def attempt(self, declaring: tree.Node | None = None) -> _Attempt:
        """Records a mistake and goes on. Later uses of a name whose declaration failed are not reported."""
        return _Attempt(self, declaring)

    def count(self, numbers: int, node: tree.Node) -> None:
        """Counts numbers before they are stored, since a short text can stand for very many."""
        self.numbers += numbers
        if self.numbers > limits.NUMBERS:
            message = f"by this line the model holds more than {limits.NUMBERS:,} numbers, which is the limit"
            self.report(Mistake(node.span, message, "use fewer inputs, terms or rules"))
            raise TooManyMistakes

    def report(self, mistake: Mistake) -> None:
        self.mistakes.append(mistake)
        if len(self.mistakes) >= limits.ERRORS:
            raise TooManyMistakes

    def unknown(self, word: tree.Label, message: str, known: Iterable[str], hint: str = "") -> Exception:
        if word.text in self.doubtful:
            return AlreadyReported()
        return Mistake(word.span, message, hint or suggestion(word.text, known) or "declare it first")

    def claim(self, name: tree.Label, taken: dict[str, tree.Node], noun: str) -> None:
        """Takes a name, which must be free."""
        if name.text in taken:
            first = self.source.line_of(taken[name.text].span)
            raise Mistake(name.span, f"the {noun} '{name.text}' is declared twice", f"the first is on line {first}")
        taken[name.text] = name

    def find(self, name: tree.Word, side: Side) -> int:
        if name.text in side.index:
            return side.index[name.text]
        other = self.output_side if side is self.input_side else self.input_side
        if name.text in other.index:
            hint = "conditions and formulas read inputs; conclusions set outputs"
            raise Mistake(name.span, f"'{name.text}' is an {other.noun}, not an {side.noun}", hint)
        if name.text in self.doubtful:
            raise AlreadyReported
        if name.text in self.groups:
            raise Mistake(name.span, f"'{name.text}' is a group, not one {side.noun}", "name one of its members")
        hint = suggestion(name.text, side.index)
        if not hint.startswith("did you") and (self.wildcards or not side.index):
            hint = f"declare it first: {side.noun} {word_text(name)} in [LOW, HIGH]"
        raise self.unknown(name, f"there is no {side.noun} '{name.text}'", (), hint)

    def labels_of(self, variable: Input | Output) -> dict[str, int]:
        """The index of each category."""
        if variable.name not in self._label_indices:
            self._label_indices[variable.name] = {label: at for at, label in enumerate(variable.categories or ())}
        return self._label_indices[variable.name]

    def label_index(self, label: tree.Label, variable: Input | Output) -> int:
        indices = self.labels_of(variable)
        if label.text not in indices:
            noun = "category" if isinstance(variable, Input) else "class"
            hint = "" if indices else f"list them in its declaration: {variable.name} in {{a, b}}"
            if isinstance(variable, Input) and variable.unseen_label is not None:
                hint = f"unlisted labels are read as '{variable.unseen_label}'; list it in the declaration, or "
                hint += suggestion(label.text, indices)
            raise self.unknown(label, f"'{variable.name}' has no {noun} '{label.text}'", indices, hint)
        return indices[label.text]
