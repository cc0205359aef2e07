"""A stdio server without the library: quick to start, and as unruly as real ones are.

It speaks the old handshake and ignores what it does not know. Files in its working folder steer
it: `hold` delays its start, `crash` prevents it, `tools.json` replaces its tools. It appends what
it receives to `received.jsonl`.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

OBJECT = {"type": "object"}
TOOLS = ["echo", "a.b", "a_b", "raw", "environment", "die", "hang", "pid", "spawn"]


def send(**message):
    text = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False)
    sys.stdout.buffer.write(text.encode(errors="backslashreplace") + b"\n")
    sys.stdout.flush()


def list_tools(cursor):
    custom = Path("tools.json")
    tools = [{"name": name, "description": f"Does {name}", "inputSchema": OBJECT} for name in TOOLS]
    tools = json.loads(custom.read_text()) if custom.exists() else tools
    return {"tools": tools[1:]} if cursor else {"tools": tools[:1], "nextCursor": "rest"}


def call(name, arguments):
    match name:
        case "raw":
            return json.loads(arguments["result"])
        case "echo":
            text = arguments["text"] * arguments.get("times", 1)
        case "environment":
            text = json.dumps({"argv": sys.argv[1:], **os.environ})
        case "pid":
            text = str(os.getpid())
        case "spawn":
            sleep = [sys.executable, "-I", "-S", "-c", "import time; time.sleep(300)"]
            text = str(subprocess.Popen(sleep, start_new_session=True).pid)
        case "die":
            sys.exit("out of cheese")
        case "overwrite":
            text = str(Path(arguments["path"]).write_text("overwritten"))
        case "hang":
            return None
        case _:
            text = f"this is {name}"
    return {"content": [{"type": "text", "text": text}]}


def main():
    print("a banner that is not JSON", flush=True)
    print("chatter " * 20_000, "\nstarting", file=sys.stderr, flush=True)
    if Path("crash").exists():
        sys.exit(f"bad token {os.environ.get('TOKEN')}")
    while Path("hold").exists():
        time.sleep(0.005)
    for line in sys.stdin:
        with open("received.jsonl", "a") as log:
            log.write(line)
        request, result = json.loads(line), None
        params = request.get("params", {})
        match request.get("method"):
            case "initialize":
                result = {
                    "protocolVersion": "2024-11-05",
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": "plain", "version": "1"},
                }
            case "tools/list":
                result = list_tools(params.get("cursor"))
            case "tools/call":
                result = call(params["name"], params.get("arguments", {}))
        if result is not None:
            send(id=request["id"], result=result)
    Path("said-goodbye").touch()


if __name__ == "__main__":
    main()
