"""Configures standard output, so that a failed write raises and an unencodable character does not."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout


@contextmanager
def configure_stdout() -> Iterator[None]:
    """Text keeps the stream's encoding, with escapes for the characters that it lacks. Bytes pass unchanged."""
    stdout = sys.stdout
    if not isinstance(stdout, io.TextIOWrapper):
        yield
        return
    if isinstance(stdout.buffer, io.FileIO):
        # Under PYTHONUNBUFFERED a short write is ignored. A buffered writer retries it, and raises the error.
        stdout = open(stdout.fileno(), "w", encoding=stdout.encoding, closefd=False)  # noqa: SIM115
    stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        with redirect_stdout(stdout):
            yield
    finally:
        try:
            # The language server closes the stream.
            if not stdout.closed:
                stdout.flush()
        except OSError:
            # The command has reported this error. Discard the buffer, or Python reports it again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stdout.fileno())
