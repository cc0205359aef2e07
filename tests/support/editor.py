"""A pytest-lsp client with buffers, which can misbehave as real editors do."""

import asyncio
import inspect
import json
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from lsprotocol import converters, types
from pygls import protocol
from pygls.exceptions import JsonRpcMethodNotFound
from pytest_lsp import LanguageClient

from tests.support import inprocess
from tests.support.driver import SILENCE
from tests.support.project import BIN
from tests.support.waiting import until

CAPABILITIES = Path(__file__).parent.parent / "data" / "capabilities"
EDITORS = sorted(path.stem for path in CAPABILITIES.glob("*.json"))
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}

CONVERTER = converters.get_converter()  # one for all, as it compiles code for each type it meets
for kind in ("JsonRPCNotification", "JsonRPCRequestMessage", "JsonRPCResponseMessage"):
    # pygls would turn custom messages into named tuples.
    CONVERTER.register_structure_hook(getattr(protocol, kind), lambda fields, cls: cls(**fields))


@dataclass(frozen=True)
class Habits:
    delay: float = 0  # seconds before a change is reported
    stale_edit: str = "refuse"  # or "drop" (but say applied), "apply", "error"
    lf_only: bool = False  # shows CRLF files with LF
    auto_save: bool = False
    prompts: bool = True  # has window/showMessageRequest


HABITS = {
    "vscode": Habits(delay=0.01),
    "nvim": Habits(delay=0.15, stale_edit="drop"),
    "helix": Habits(prompts=False),
    "eglot": Habits(delay=0.3, stale_edit="error", lf_only=True),
    "lsp-mode": Habits(lf_only=True),
}


class Buffer:
    def __init__(self, editor, path):
        self.editor = editor
        self.path = path
        self.uri = path.as_uri()
        self.version = 0
        self._unsent = []
        self.text = self._load()

    def insert(self, offset, text):
        self.splice(offset, offset, text)

    def replace(self, old, new):
        start = self.text.index(old)
        self.splice(start, start + len(old), new)

    def splice(self, start, end, text):
        self._unsent.append({"range": self.range(start, end), "text": text})
        self.text = self.text[:start] + text + self.text[end:]
        self.version += 1
        if self.editor.habits.delay:
            asyncio.get_running_loop().call_later(self.editor.habits.delay, self.flush)
        else:
            self.flush()

    def flush(self):
        changes, self._unsent = self._unsent, []
        if changes and not self.editor.client.stopped:
            document = {"uri": self.uri, "version": self.version}
            self.editor.notify(
                "textDocument/didChange", textDocument=document, contentChanges=changes
            )

    def save(self):
        self.flush()
        text = self.text.replace("\n", "\r\n") if self._hides_crlf else self.text
        self.path.write_bytes(text.encode(self._encoding))
        self.editor.notify("textDocument/didSave", textDocument={"uri": self.uri})

    def reload(self):
        self.splice(0, len(self.text), self._load())

    def range(self, start, end):
        return {"start": self.position(start), "end": self.position(end)}

    def range_of(self, text):
        return self.range(self.text.index(text), self.text.index(text) + len(text))

    def position(self, offset):
        lines = re.split("\r\n|\r|\n", self.text[:offset])
        codec, size = CODECS[self.editor.encoding]
        return {"line": len(lines) - 1, "character": len(lines[-1].encode(codec)) // size}

    def offset(self, position):
        lines = re.findall("([^\r\n]*)(\r\n|\r|\n|$)", self.text)
        if position["line"] >= len(lines):
            return len(self.text)
        codec, size = CODECS[self.editor.encoding]
        before = lines[position["line"]][0].encode(codec)[: position["character"] * size]
        start = sum(len(text + ending) for text, ending in lines[: position["line"]])
        return start + len(before.decode(codec, "ignore"))

    def _load(self):
        data = self.path.read_bytes() if self.path.exists() else b""
        marked = {b"\xef\xbb": "utf-8-sig", b"\xff\xfe": "utf-16"}.get(data[:2])
        self._encoding = marked or (
            "latin-1" if "\ufffd" in data.decode(errors="replace") else "utf-8"
        )
        text = data.decode(self._encoding)
        self._hides_crlf = self.editor.habits.lf_only and text.count("\r\n") == text.count("\n") > 0
        return text.replace("\r\n", "\n") if self._hides_crlf else text


class Editor:
    def __init__(self, project, name="vscode", *, habits=None, plugin=None, **initialize):
        self.project = project
        self.habits = habits or HABITS[name]
        self.buffers = {}
        self.received = []  # (method, params) of all that the server sent
        self.answers = []  # titles for showMessageRequest; after them, dismissals
        self.choosing = ()  # titles that are picked whenever they are offered
        self.settings = None
        self.foreign_diagnostics = list
        self.before_edit = lambda: None
        self._params = json.loads((CAPABILITIES / f"{name}.json").read_text())
        self._params |= {"rootUri": project.root.as_uri(), **initialize}
        if plugin is not None:
            self._params["capabilities"]["experimental"] = {"nub": plugin}
        self._serving = None
        self._closing = asyncio.Event()
        self.client = LanguageClient(converter_factory=lambda: CONVERTER)

    async def start(self, own_process=False):
        handlers = {
            "workspace/applyEdit": self._apply_edit,
            "workspace/configuration": lambda _: [self.settings],
            "window/showMessageRequest": self._show_message_request,
            "window/showDocument": lambda _: types.ShowDocumentResult(True),
            "nub/save": lambda params: self._each(params, lambda each: each.save()),
            "nub/reload": lambda params: self._each(params, Buffer.reload),
            "nub/diagnostics": lambda _: {"files": self.foreign_diagnostics()},
        }
        heard = "window/workDoneProgress/create window/showMessage $/progress nub/event"
        for method in (
            *heard.split(),
            "textDocument/publishDiagnostics",
            "workspace/codeLens/refresh",
        ):
            handlers[method] = lambda _: None
        for method, handler in handlers.items():
            self._listen(method, handler)
        if own_process:
            await self.client.start_io(str(BIN / "nub-lsp"), "--stdio", cwd=self.project.home)
        else:
            self._serving = await inprocess.serve(self.client.protocol)
        params = CONVERTER.structure(self._params, types.InitializeParams)
        self.offered = (await self.client.initialize_session(params)).capabilities
        self.encoding = self.offered.position_encoding
        # Results stay plain from here on: lsprotocol mistakes a code action for a command.
        self.client.protocol.get_result_type = lambda method: None

    async def close(self):
        if self._closing.is_set():
            return
        self._closing.set()
        if not self.client.stopped:
            await self.client.shutdown_session()
        await self.client.stop()
        if self._serving:
            await self._serving

    def open(self, name, content=None):
        path = self.project / name if content is None else self.project.write(name, content)
        buffer = self.buffers[path.as_uri()] = Buffer(self, path)
        document = {"uri": buffer.uri, "languageId": "", "version": 0, "text": buffer.text}
        self.notify("textDocument/didOpen", textDocument=document)
        return buffer

    def notify(self, method, **params):
        self.client.protocol._send_data({"jsonrpc": "2.0", "method": method, "params": params})

    async def request(self, method, **params):
        for buffer in self.buffers.values():
            buffer.flush()
        if shape := types.METHOD_TO_TYPES.get(method):
            params = CONVERTER.structure(params, shape[2])
        return self._plain(await self.client.protocol.send_request_async(method, params))

    async def execute(self, command, *arguments):
        return await self.request("workspace/executeCommand", command=command, arguments=arguments)

    async def actions(self, buffer, span=None, **context):
        found = await self.request(
            "textDocument/codeAction",
            textDocument={"uri": buffer.uri},
            range=span or buffer.range(0, 0),
            context={"diagnostics": [], **context},
        )
        return {action["title"]: action["command"] for action in found}

    async def choose(self, title, buffer, span=None, **context):
        offered = await self.actions(buffer, span, **context)
        matching = [each for name, each in offered.items() if name.startswith(title)]
        assert matching, f"expected the action {title!r} among {list(offered)}"
        return await self.execute(matching[0]["command"], *matching[0]["arguments"])

    def heard(self, method):
        return [params for name, params in self.received if name == method]

    def events(self, kind):
        return [event for event in self.heard("nub/event") if event["type"] == kind]

    def diagnostics(self, buffer):
        published = self.heard("textDocument/publishDiagnostics")
        return next((p["diagnostics"] for p in published[::-1] if p["uri"] == buffer.uri), [])

    async def send(self, text, *replies, **params):
        self.project.endpoint.script(*replies)
        self._turns = len(self.events("turnEnded"))
        return await self.request("nub/prompt", text=text, **params)

    async def ended(self):
        await until(lambda: len(self.events("turnEnded")) > self._turns, "the turn's end")
        return self.events("turnEnded")[self._turns]

    async def ask(self, text, *replies, **params):
        """A turn that must succeed. Returns the text of its last tool result."""
        await self.send(text, *replies, **params)
        end = await self.ended()
        assert end["reason"] == "done", end
        return next((event["text"] for event in self.events("toolEnded")[::-1]), None)

    async def state_when(self, status):
        async with asyncio.timeout(20):
            while (state := await self.execute("nub.state"))["status"] != status:
                await asyncio.sleep(0.01)
        return state

    def _listen(self, method, handler):
        def record(params):
            self.received.append((method, self._plain(params)))
            return handler(self._plain(params))

        async def record_and_wait(params):
            return await record(params)

        self.client.feature(method)(
            record_and_wait if inspect.iscoroutinefunction(handler) else record
        )

    async def _show_message_request(self, params):
        if not self.habits.prompts:
            raise JsonRpcMethodNotFound.of("window/showMessageRequest")
        offered = [action["title"] for action in params["actions"]]
        chosen = next((title for title in self.choosing if title in offered), None)
        answer = self.answers.pop(0) if self.answers else chosen
        if answer is SILENCE:
            await self._closing.wait()
        return None if answer in (None, SILENCE) else types.MessageActionItem(answer)

    def _apply_edit(self, params):
        self.before_edit()
        for change in params["edit"]["documentChanges"]:
            if change.get("kind") == "rename":
                self._rename(self.buffers.pop(change["oldUri"]), change["newUri"])
                continue
            uri, version = change["textDocument"]["uri"], change["textDocument"].get("version")
            buffer = self.buffers.get(uri) or self.open(url2pathname(urlsplit(uri).path))
            if version not in (None, buffer.version) and self.habits.stale_edit != "apply":
                if self.habits.stale_edit == "error":
                    raise RuntimeError("edits require another version")
                return types.ApplyWorkspaceEditResult(self.habits.stale_edit == "drop")
            spans = [
                [buffer.offset(e["range"][at]) for at in ("start", "end")] for e in change["edits"]
            ]
            for (start, end), edit in reversed(list(zip(spans, change["edits"], strict=True))):
                buffer.splice(start, end, edit["newText"])
            if self.habits.auto_save:
                asyncio.get_running_loop().call_later(0.3, buffer.save)
        return types.ApplyWorkspaceEditResult(True)

    def _rename(self, buffer, uri):
        buffer.flush()
        self.notify("textDocument/didClose", textDocument={"uri": buffer.uri})
        buffer.path = buffer.path.rename(url2pathname(urlsplit(uri).path))
        buffer.uri = uri
        self.buffers[uri] = buffer
        document = {"uri": uri, "languageId": "", "version": buffer.version, "text": buffer.text}
        self.notify("textDocument/didOpen", textDocument=document)

    def _each(self, params, action):
        for uri in params["uris"]:
            action(self.buffers[uri])
        return {"failed": []}

    def _plain(self, value):
        return json.loads(json.dumps(value, default=CONVERTER.unstructure))
