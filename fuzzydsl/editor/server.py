"""The language server: each request is a few lines over the checker, the formatter and the catalogue."""

import asyncio
from functools import lru_cache
from typing import cast

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

import fuzzydsl
from fuzzydsl.editor import assistance, colours, renaming
from fuzzydsl.editor.buffers import Buffer
from fuzzydsl.editor.lifecycle import LifecycleProtocol
from fuzzydsl.editor.symbols import Occurrence
from fuzzydsl.errors import FuzzyError
from fuzzydsl.model.check.diagnosis import diagnose
from fuzzydsl.syntax.diagnostics import NOWHERE, Diagnostic, Span
from fuzzydsl.syntax.formatting import formatted

_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}
# Keystrokes that queued up during a check are read in this time, so that only the last of them is checked.
_PAUSE_SECONDS = 0.005

server = LanguageServer(
    "fuzzydsl",
    fuzzydsl.__version__,
    text_document_sync_kind=types.TextDocumentSyncKind.Full,
    protocol_cls=LifecycleProtocol,
)
_cached_buffer = lru_cache(maxsize=4)(Buffer)


def run_server() -> int:
    """Serves standard input and output, and returns the exit status: 0 after a `shutdown` request, else 1."""
    server.start_io()
    return 0 if cast(LifecycleProtocol, server.protocol).is_shut_down else 1


def _buffer(uri: str) -> Buffer:
    document = server.workspace.get_text_document(uri)
    return _cached_buffer(document.source, document.path, document.position_codec)


def _occurrence(uri: str, position: types.Position) -> tuple[Buffer, Occurrence | None]:
    buffer = _buffer(uri)
    return buffer, buffer.symbols.at(buffer.offset(position))


def _refusal(error: FuzzyError) -> JsonRpcException:
    return JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed)


def _diagnostic(buffer: Buffer, found: Diagnostic) -> types.Diagnostic:
    span, message = NOWHERE, "\n".join(filter(None, [found.message, found.hint]))
    if found.file == buffer.source.file:
        span = buffer.span_of(found)
    else:
        message = f"{found.file}:{found.line}: {message}"
    return types.Diagnostic(buffer.range(span), message, _SEVERITIES[found.severity], source="fuzzydsl")


def _diagnostics(uri: str) -> list[types.Diagnostic]:
    try:
        buffer = _buffer(uri)
        return [_diagnostic(buffer, found) for found in diagnose(buffer.source).diagnostics]
    except (FuzzyError, OSError) as error:
        start = types.Position(0, 0)
        return [types.Diagnostic(types.Range(start, start), str(error), _SEVERITIES["error"], source="fuzzydsl")]


def _publish(uri: str) -> None:
    version = server.workspace.get_text_document(uri).version
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, _diagnostics(uri), version))


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def opened(params: types.DidOpenTextDocumentParams) -> None:
    _publish(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
async def changed(params: types.DidChangeTextDocumentParams) -> None:
    await asyncio.sleep(_PAUSE_SECONDS)
    if server.workspace.get_text_document(params.text_document.uri).version == params.text_document.version:
        _publish(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def closed(params: types.DidCloseTextDocumentParams) -> None:
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
def formatting(params: types.DocumentFormattingParams) -> list[types.TextEdit] | None:
    """A file with syntax errors is left alone; its diagnostics say why."""
    buffer = _buffer(params.text_document.uri)
    try:
        text = formatted(buffer.source)
    except FuzzyError:
        return None
    text = text.replace("\n", "\r\n") if "\r\n" in buffer.text else text
    return [] if text == buffer.text else [types.TextEdit(buffer.range(Span(0, len(buffer.source.text))), text)]


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["(", "["]))
def completion(params: types.CompletionParams) -> list[types.CompletionItem]:
    buffer = _buffer(params.text_document.uri)
    return assistance.completions(buffer, buffer.offset(params.position))


@server.feature(types.TEXT_DOCUMENT_HOVER)
def hover(params: types.HoverParams) -> types.Hover | None:
    buffer = _buffer(params.text_document.uri)
    return assistance.hover(buffer, buffer.offset(params.position))


@server.feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, colours.LEGEND)
def semantic_tokens(params: types.SemanticTokensParams) -> types.SemanticTokens:
    return colours.semantic_tokens(_buffer(params.text_document.uri))


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def definition(params: types.DefinitionParams) -> types.Location | None:
    buffer, found = _occurrence(params.text_document.uri, params.position)
    return found and types.Location(
        params.text_document.uri, buffer.range(buffer.symbols.definitions[found.symbol].span)
    )


@server.feature(types.TEXT_DOCUMENT_REFERENCES)
def references(params: types.ReferenceParams) -> list[types.Location] | None:
    buffer, found = _occurrence(params.text_document.uri, params.position)
    if not found:
        return None
    left_out = None if params.context.include_declaration else buffer.symbols.definitions[found.symbol].span
    spans = [span for span in buffer.symbols.spans_of(found.symbol) if span != left_out]
    return [types.Location(params.text_document.uri, buffer.range(span)) for span in spans]


@server.feature(types.TEXT_DOCUMENT_PREPARE_RENAME)
def prepare_rename(params: types.PrepareRenameParams) -> types.Range | None:
    buffer, found = _occurrence(params.text_document.uri, params.position)
    if not found:
        return None
    try:
        renaming.refuse_unless_renamable(buffer.symbols, found.symbol)
    except FuzzyError as error:
        raise _refusal(error) from None
    return buffer.range(found.span)


@server.feature(types.TEXT_DOCUMENT_RENAME)
def rename(params: types.RenameParams) -> types.WorkspaceEdit | None:
    buffer, found = _occurrence(params.text_document.uri, params.position)
    if not found:
        return None
    try:
        edits = renaming.rename(buffer.source, buffer.symbols, found.symbol, params.new_name)
    except FuzzyError as error:
        raise _refusal(error) from None
    changes = [types.TextEdit(buffer.range(edit.span), edit.text) for edit in edits]
    return types.WorkspaceEdit({params.text_document.uri: changes})
