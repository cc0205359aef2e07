"""A language server for which a symbol is a word, with the bad habits that its arguments name.

It finds imports of nothing and calls with too few arguments, and logs each method in `$HOME`.
"""

import json
import os
import re
import sys
import time
from pathlib import Path
from urllib.parse import unquote, urlsplit

HABITS = dict(argument.partition("=")[::2] for argument in sys.argv[1:])
ENCODING = HABITS.get("encoding", "utf-16")
CODEC, UNIT = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}[
    ENCODING
]
opened = {}


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.buffer.flush()


def texts():
    paths = [*Path.cwd().rglob("*.py"), *map(Path, filter(None, [HABITS.get("also")]))]
    # Like ty, it counts a closed file's byte order mark, and skips one that is not UTF-8.
    closed = {path.as_uri(): path.read_text(encoding="utf-8", errors="replace") for path in paths}
    return {uri: text for uri, text in closed.items() if "\ufffd" not in text} | opened


def matches(text, pattern):
    for number, line in enumerate(text.split("\n")):
        for found in re.finditer(pattern, line.partition("#")[0]):
            start, end = (len(line[:at].encode(CODEC)) // UNIT for at in found.span(1))
            span = {"start": {"line": number, "character": start}}
            yield found, span | {"end": {"line": number, "character": end}}


def locations(pattern):
    return [
        {"uri": uri, "range": span}
        for uri, text in texts().items()
        for _, span in matches(text, pattern)
    ]


def word_at(params):
    text = texts()[params["textDocument"]["uri"]]
    starts = (f[1] for f, span in matches(text, r"(\w+)") if span["start"] == params["position"])
    return next(starts, "nowhere")


def errors(uri):
    wanted = dict(re.findall(r"def (\w+)\((.*)\)", "\n".join(texts().values())))
    imported = matches(texts()[uri], r"import (\w+)")
    missing = [
        {"range": span, "message": "no such name"} for f, span in imported if f[1] not in wanted
    ]
    return missing + [
        {"range": span, "message": f"{found[1]} needs {wanted[found[1]]}"}
        for found, span in matches(texts()[uri], r"(?<!def )\b(\w+)\(([^()]*)\)")
        if found[2].count(",") < wanted.get(found[1], "").count(",")
    ]


def changes(pattern, new):
    edits = {}
    for place in locations(pattern):
        edits.setdefault(place["uri"], []).append({"range": place["range"], "newText": new})
    return {"changes": edits}


def answer(method, params):
    match method:
        case "initialize":
            kinds = ["definition", "references", "rename", "workspaceSymbol"]
            offered = {f"{kind}Provider": True for kind in kinds}
            offered["diagnosticProvider"] = None if "push" in HABITS else {}
            if "no-imports" not in HABITS:
                offered["workspace"] = {"fileOperations": {"willRename": {"filters": []}}}
            return {"capabilities": offered | {"positionEncoding": ENCODING}}
        case "textDocument/diagnostic":
            return {"kind": "full", "items": errors(params["textDocument"]["uri"])}
        case _ if "answer" in HABITS:
            return json.loads(HABITS["answer"].replace("ROOT", Path.cwd().as_uri()))
        case "textDocument/definition":
            return locations(rf"def ({word_at(params)})\b")
        case "textDocument/references":
            return locations(rf"\b({word_at(params)})\b")
        case "textDocument/rename":
            return changes(rf"\b({word_at(params)})\b", params["newName"])
        case "workspace/symbol":
            return [{"location": each} for each in locations(rf"def (\w*{params['query']})")]
        case "workspace/willRenameFiles":
            old, new = (Path(unquote(urlsplit(u).path)).stem for u in params["files"][0].values())
            return changes(rf"from ({old}) ", new)
    return None


def hear(method, params):
    if method == "initialized" and "indexing" in HABITS:
        send(method="$/progress", params={"token": 1, "value": {"kind": "begin"}})
    elif method == "textDocument/didOpen":
        opened[params["textDocument"]["uri"]] = params["textDocument"]["text"]
    elif method == "textDocument/didChange":
        opened[params["textDocument"]["uri"]] = params["contentChanges"][0]["text"]
    elif method == "textDocument/didClose":
        del opened[params["textDocument"]["uri"]]
    for uri in opened if "push" in HABITS else ():
        published = {"uri": uri, "diagnostics": errors(uri)}
        send(method="textDocument/publishDiagnostics", params=published)


while header := sys.stdin.buffer.readline():
    while sys.stdin.buffer.readline().strip():
        pass
    message = json.loads(sys.stdin.buffer.read(int(header.split()[1])))
    method = message.get("method", "exit")
    with open(Path(os.environ["HOME"], "methods"), "a") as log:
        print(method, file=log)
    while Path(os.environ["HOME"], "hang").exists():
        time.sleep(0.02)
    if method == "exit" or re.search(HABITS.get("crash", "^$"), method):
        sys.exit("error: out of luck")
    if re.search(HABITS.get("garble", "^$"), method):
        print("Content-Length: 3\r\n\r\n}{]" + "x" * 100_000, flush=True)
    elif "id" in message:
        send(id=message["id"], result=answer(method, message.get("params")))
    else:
        hear(method, message.get("params"))
