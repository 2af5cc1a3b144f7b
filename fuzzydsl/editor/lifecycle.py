"""The protocol's rules for messages that arrive before `initialize` or after `shutdown`."""

import json
from typing import Any

from lsprotocol import types
from pygls.protocol import LanguageServerProtocol


class LifecycleProtocol(LanguageServerProtocol):
    """pygls leaves a request after `shutdown` unanswered, and its `start_io` discards the exit status."""

    is_initialized = False
    is_shut_down = False

    def handle_message(self, message: Any) -> None:
        method = getattr(message, "method", None)
        if method is None or method == types.EXIT:
            super().handle_message(message)
        elif self.is_shut_down:
            self._reject_message(message, types.ErrorCodes.InvalidRequest, f"{method} arrived after shutdown")
        elif not self.is_initialized and method != types.INITIALIZE:
            self._reject_message(message, types.ErrorCodes.ServerNotInitialized, f"{method} arrived before initialize")
        else:
            self.is_initialized, self.is_shut_down = True, method == types.SHUTDOWN
            super().handle_message(message)

    def _reject_message(self, message: Any, code: types.ErrorCodes, reason: str) -> None:
        """A request gets an error response. A notification has no `id`, and is dropped."""
        if hasattr(message, "id") and self.writer:
            body = json.dumps({"jsonrpc": self.VERSION, "id": message.id, "error": {"code": code, "message": reason}})
            self.writer.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
