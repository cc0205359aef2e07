import json
import sys
from pathlib import Path

PLAIN = ["-I", "-S", str(Path(__file__).with_name("plain.py"))]


def plain(name="plain", extra=""):
    command = f"command = {json.dumps(sys.executable)}\nargs = {json.dumps(PLAIN)}"
    return f'[[mcp]]\nname = "{name}"\n{command}\n{extra}\n'


def remote(url, extra=""):
    return f'[[mcp]]\nname = "notes"\nurl = "{url}"\n{extra}\n'


def offered(project, request=-1):
    """The MCP tools in a request to the model."""
    tools = (tool["function"] for tool in project.endpoint.requests[request].get("tools", ()))
    return {tool["name"]: tool for tool in tools if tool["name"].startswith("mcp__")}


def received(project, method):
    log = project / "received.jsonl"
    lines = log.read_text().split("\n")[:-1] if log.exists() else []
    return [message for message in map(json.loads, lines) if message.get("method") == method]
