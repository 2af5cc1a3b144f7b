import json
import re
import subprocess
import sys

import pytest

INITIALIZE = {"id": 1, "method": "initialize", "params": {"processId": None, "capabilities": {}}}
SHUTDOWN = {"id": 2, "method": "shutdown"}
EXIT = {"method": "exit"}
DOCUMENT = {"uri": "untitled:m.fz", "languageId": "fuzzydsl", "version": 1, "text": "?"}
OPEN = {"method": "textDocument/didOpen", "params": {"textDocument": DOCUMENT}}
HOVER = {
    "id": "hover",
    "method": "textDocument/hover",
    "params": {"textDocument": {"uri": DOCUMENT["uri"]}, "position": {"line": 0, "character": 0}},
}


@pytest.mark.parametrize(
    ("messages", "expected_status", "expected_errors"),
    [
        ([INITIALIZE, EXIT], 1, [(1, None)]),
        ([INITIALIZE, SHUTDOWN, OPEN, HOVER, EXIT], 0, [(1, None), (2, None), ("hover", -32600)]),
        ([OPEN, HOVER, SHUTDOWN, EXIT], 1, [("hover", -32002), (2, -32002)]),
    ],
    ids=["exit without shutdown", "after shutdown", "before initialize"],
)
def test_responses_and_exit_status_follow_the_protocol(messages, expected_status, expected_errors):
    bodies = [json.dumps({"jsonrpc": "2.0", **message}) for message in messages]
    stream = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies).encode()
    result = subprocess.run([sys.executable, "-m", "fuzzydsl", "lsp"], input=stream, capture_output=True, timeout=60)
    frames = re.split(rb"Content-Length: (\d+)\r\n(?:Content-Type: .*\r\n)?\r\n", result.stdout)
    assert [int(length) for length in frames[1::2]] == [len(body) for body in frames[2::2]]
    responses = [json.loads(body) for body in frames[2::2]]
    assert [(response["id"], response.get("error", {}).get("code")) for response in responses] == expected_errors
    assert (result.returncode, result.stderr) == (expected_status, b"")
