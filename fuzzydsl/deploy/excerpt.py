"""The source of just the kernels that a graph calls, and of what they need.

Kernels serve every shape and operator. A branch that none of the graph's calls takes is left out, and so is an entry
of a table that none of them names.
"""

import ast
import copy
import inspect
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from fuzzydsl.backend.kernels import KERNELS
from fuzzydsl.graph.nodes import Node

# What is known of one call's arguments, by name.
type Known = dict[str, Any]


class Symbol(NamedTuple):
    module: str
    name: str


def _bound_names(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.Import(names) | ast.ImportFrom(_, names):
            return [(alias.asname or alias.name).partition(".")[0] for alias in names]
        case ast.Assign() | ast.AnnAssign():
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            return [name.id for target in targets for name in _names(target, ast.Store)]
    return []


def _names(tree: ast.AST, context: type[ast.expr_context]) -> list[ast.Name]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, context)]


@cache
def _statements(module: str) -> dict[str, ast.stmt]:
    """The top-level statement that binds each name."""
    body = ast.parse(inspect.getsource(sys.modules[module])).body
    return {name: statement for statement in body for name in _bound_names(statement)}


def _own_names(statement: ast.stmt) -> set[str]:
    arguments = {node.arg for node in ast.walk(statement) if isinstance(node, ast.arg)}
    return arguments | {name.id for name in _names(statement, ast.Store)}


def _known_arguments(function: Callable[..., Any], node: Node) -> Known:
    """The attributes, and the defaults of what the call leaves out."""
    parameters = inspect.signature(function).parameters
    passed = inspect.signature(function).bind(*node.args, **node.attrs).arguments
    defaults = {name: p.default for name, p in parameters.items() if name not in passed and p.default is not p.empty}
    return defaults | dict(node.attrs)


class _Pruner(ast.NodeTransformer):
    """Removes from one statement what none of its calls can reach."""

    def __init__(self, module: str, statement: ast.stmt, calls: Sequence[Known], words: set[str]) -> None:
        self._globals, self._words = vars(sys.modules[module]), words
        changed = {name.id for name in _names(statement, ast.Store)}
        self._calls = [{name: value for name, value in call.items() if name not in changed} for call in calls]
        self._own = _own_names(statement)

    def _outcome(self, test: ast.expr) -> bool | None:
        """What a test gives in every call, or None if that varies or is not known."""
        needed = {name.id for name in _names(test, ast.Load)} & self._own
        if not self._calls or not all(needed <= call.keys() for call in self._calls):
            return self._outcome_of_parts(test) if isinstance(test, ast.BoolOp) else None
        # The code is a kernel's own. The values are only its arguments.
        code = compile(ast.Expression(test), "<kernel>", "eval")
        outcomes = {bool(eval(code, self._globals | call)) for call in self._calls}
        return outcomes.pop() if len(outcomes) == 1 else None

    def _outcome_of_parts(self, test: ast.BoolOp) -> bool | None:
        deciding = isinstance(test.op, ast.Or)
        return deciding if deciding in map(self._outcome, test.values) else None

    def _block(self, statements: Iterable[ast.stmt]) -> list[ast.stmt]:
        kept: list[ast.stmt] = []
        for statement in statements:
            result = self.visit(statement)
            kept += result if isinstance(result, list) else [result]
            if kept and isinstance(kept[-1], ast.Return):
                break
        return kept

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.stmt:
        node.body = self._block(node.body)
        return node

    def visit_If(self, node: ast.If) -> list[ast.stmt]:
        if (outcome := self._outcome(node.test)) is not None:
            return self._block(node.body if outcome else node.orelse)
        node.body, node.orelse = self._block(node.body) or [ast.Pass()], self._block(node.orelse)
        return [node]

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        if (outcome := self._outcome(node.test)) is None:
            return self.generic_visit(node)
        return self.visit(node.body if outcome else node.orelse)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        """A table of functions by the catalogue's words is annotated, and nothing else is."""
        if not isinstance(table := node.value, ast.Dict):
            return self.generic_visit(node)
        pairs = zip(table.keys, table.values, strict=True)
        kept = [(key, value) for key, value in pairs if not isinstance(key, ast.Constant) or key.value in self._words]
        table.keys, table.values = [key for key, _ in kept], [value for _, value in kept]
        return ast.copy_location(ast.Assign([node.target], table), node)


class Excerpt:
    def __init__(self, nodes: Sequence[Node], functions: Iterable[Callable[..., Any]] = ()) -> None:
        """`functions` are included whole, beside the kernels of `nodes`."""
        self._words = {value for node in nodes for value in node.attrs.values() if isinstance(value, str)}
        self._calls: dict[Symbol, list[Known]] = defaultdict(list)
        self._calls |= {Symbol(function.__module__, function.__name__): [] for function in functions}
        for node in nodes:
            if inspect.isfunction(kernel := KERNELS[node.op]):
                self._calls[Symbol(kernel.__module__, kernel.__name__)].append(_known_arguments(kernel, node))
        # A kernel that another calls gets arguments of which nothing is known, so it stays whole.
        while shared := self._gather() & {symbol for symbol, calls in self._calls.items() if calls}:
            self._calls |= {symbol: [] for symbol in shared}

    def _gather(self) -> set[Symbol]:
        """Collects the statements afresh, and gives the symbols that they refer to."""
        self.imports = {"import torch"}
        self._kept: dict[Symbol, ast.stmt] = {}
        self._symbols: dict[str, Symbol] = {}
        self._referred: set[Symbol] = set()
        for symbol in self._calls:
            self._add(symbol)
        return self._referred

    def _name_of(self, symbol: Symbol) -> str:
        """Its own name, unless another module's symbol has taken that."""
        is_free = self._symbols.setdefault(symbol.name, symbol) == symbol
        return symbol.name if is_free else f"{symbol.name}_in_{symbol.module.rpartition('.')[2]}"

    def _add(self, symbol: Symbol) -> str:
        """Keeps a symbol after all that it needs, and gives its name in the excerpt."""
        statement = _statements(symbol.module)[symbol.name]
        if isinstance(statement, ast.Import | ast.ImportFrom):
            return self._add_import(symbol, statement)
        if symbol not in self._kept:
            statement = copy.deepcopy(statement)
            statement = _Pruner(symbol.module, statement, self._calls.get(symbol, []), self._words).visit(statement)
            for name in self._globals_in(symbol, statement):
                self._referred.add(Symbol(symbol.module, name.id))
                name.id = self._add(Symbol(symbol.module, name.id))
            self._kept[symbol] = self._renamed(symbol, statement)
        return self._name_of(symbol)

    @staticmethod
    def _globals_in(symbol: Symbol, statement: ast.stmt) -> Iterator[ast.Name]:
        outer = _statements(symbol.module).keys() - _own_names(statement) - {symbol.name}
        return (name for name in _names(statement, ast.Load) if name.id in outer)

    def _renamed(self, symbol: Symbol, statement: ast.stmt) -> ast.stmt:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            statement.name = self._name_of(symbol)
            return statement
        for name in _names(statement, ast.Store):
            name.id = self._name_of(symbol) if name.id == symbol.name else name.id
        return statement

    def _add_import(self, symbol: Symbol, statement: ast.Import | ast.ImportFrom) -> str:
        alias = statement.names[_bound_names(statement).index(symbol.name)]
        module = (statement.module or "") if isinstance(statement, ast.ImportFrom) else ""
        if not module.startswith("fuzzydsl."):
            self.imports.add(ast.unparse(ast.ImportFrom(module, [alias], 0) if module else ast.Import([alias])))
            return symbol.name
        original = Symbol(module, alias.name)
        self._referred.add(original)
        name = self._add(original)
        if not alias.asname:
            return name
        # The alias is there because an argument hides the name.
        self._kept[Symbol(module, alias.asname)] = ast.parse(f"{alias.asname} = {name}").body[0]
        return alias.asname

    def name_of(self, op: str) -> str:
        """What the excerpt calls the kernel of an operation."""
        kernel = KERNELS[op]
        if not inspect.isfunction(kernel):
            return f"torch.{kernel.__name__}"
        return self._name_of(Symbol(kernel.__module__, kernel.__name__))

    @property
    def names(self) -> set[str]:
        return {name for statement in self._kept.values() for name in _bound_names(statement)}

    def definitions(self) -> list[str]:
        return [ast.unparse(statement) for statement in self._kept.values()]
