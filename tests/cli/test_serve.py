"""`codemode serve` as a process, seen from its pipes."""

import json
import subprocess
import sys
from contextlib import contextmanager

import pytest

pytest.importorskip("mcp", reason="the mcp extra is not installed")

SERVE = [sys.executable, "-m", "codemode", "serve"]
HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {"elicitation": {}},
    "clientInfo": {"name": "test", "version": "1"},
}


@contextmanager
def executing(code, *arguments):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*SERVE, *arguments], text=True, **pipes) as process:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)

        try:
            send(id=1, method="initialize", params=HELLO)
            process.stdout.readline()
            send(method="notifications/initialized")
            send(id=2, method="tools/call", params={"name": "execute", "arguments": {"code": code}})
            yield process
        finally:
            process.kill()


def test_a_client_that_hangs_up_at_a_question_ends_the_gateway(shop):
    with executing('await tools.orders.refund({reason: "late"})', "--tools", shop) as gateway:
        assert json.loads(gateway.stdout.readline())["method"] == "elicitation/create"
        out, err = gateway.communicate(timeout=60)
    assert (gateway.returncode, "refunded" in out, err) == (0, False, "")


def test_what_a_tool_prints_misses_the_wire_and_is_spelled_out(shop, tmp_path):
    (config := tmp_path / "c.json").write_text('{"permission": "allow"}')
    with executing(r'await tools.rude({text: "\x1b[2J"})', "--tools", shop, "--config", config) as gateway:
        assert json.loads(gateway.stdout.readline())["result"]["isError"]
        assert gateway.communicate(timeout=60) == ("", "\\u001b[2J\n")


def test_a_config_that_lists_the_gateway_does_not_start_it_for_ever(codemode, tmp_path):
    # Were the guard to fail, the second copy would find the file gone, which ends the chain.
    once = 'mkdir started || rm c.json; exec "$@"'
    itself = {"command": "sh", "args": ["-c", once, "sh", *SERVE, "--config", "c.json"]}
    (tmp_path / "c.json").write_text(json.dumps({"mcpServers": {"codemode": itself}}))
    status, _, err = codemode("tools", "--config", "c.json", "--start-timeout", "120")
    assert (status, "c.json lists this gateway among its own servers" in err) == (0, True)
