"""The front ends, each with no more of a client than it takes to send prompts and to cancel."""

import contextlib
import json
import os
import select
import signal
import socket
import threading
from pathlib import Path

from tests.faults.victim import Victim


class Client:
    """Sends the prompts, to the session with this id if there is one, and reads in a thread."""

    def __init__(self, project, prompts, point, session=None):
        self.project = project
        self.prompts = prompts
        self.session = session
        self.nub = Victim(project, self.arguments(), point)
        self.finished, self._finishing = socket.socketpair()
        self._gone = threading.Event()
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def _read(self):
        with self._finishing, self.nub.stdout:
            with contextlib.suppress(EOFError, BrokenPipeError):
                self.converse()
            self._finishing.close()
            with contextlib.suppress(EOFError):
                while True:
                    self._chunk()

    def _chunk(self):
        while not self._gone.is_set():
            if select.select([self.nub.stdout], [], [], 0.02)[0]:
                if data := os.read(self.nub.stdout.fileno(), 2**16):
                    return data
                break
        raise EOFError

    def send(self, data):
        with contextlib.suppress(BrokenPipeError, ValueError):  # one side has hung up
            self.nub.stdin.write(data)
            self.nub.stdin.flush()

    def hang_up(self):
        with contextlib.suppress(BrokenPipeError):
            self.nub.stdin.close()

    def vanish(self):
        self._gone.set()
        self._thread.join()
        self.hang_up()

    def close(self):
        self.vanish()
        self.nub.close()
        self.finished.close()


class PrintMode(Client):
    def arguments(self):
        (prompt,) = self.prompts
        return [*(["resume"] if self.session else []), "-p", prompt]

    def converse(self):
        self.hang_up()
        while True:
            self._chunk()

    def cancel(self):
        self.nub.send_signal(signal.SIGINT)


class Lsp(Client):
    _unread = b""
    _has_turn_ended = False

    def arguments(self):
        return ["lsp"]

    def converse(self):
        capabilities = {"experimental": {"nub": {"chat": True, "sessions": True}}}
        self.request("initialize", rootUri=self.project.root.as_uri(), capabilities=capabilities)
        if self.session:
            self.request("nub/prompt", text=f"/sessions {self.session}")
            self.until_done()
        for text in self.prompts:
            self.request("nub/prompt", text=text)
        self.until_done()

    def cancel(self):
        self._write(id=2, method="nub/cancel", params={})

    def request(self, method, **params):
        self._write(id=1, method=method, params=params)
        while "method" in (message := self._message()):
            pass
        return message.get("result", {})

    def until_done(self):
        while not self._has_turn_ended:
            self._message()
        self._has_turn_ended = False

    def _write(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.send(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def _message(self):
        while b"\r\n\r\n" not in self._unread:
            self._unread += self._chunk()
        header, _, rest = self._unread.partition(b"\r\n\r\n")
        length = int(header.split()[1])
        while len(rest) < length:
            rest += self._chunk()
        body, self._unread = rest[:length], rest[length:]
        if b'"turnEnded"' in body:
            self._has_turn_ended = True
        return json.loads(body)


class Acp(Client):
    """Reads and writes the files for nub, as Zed does."""

    _unread = b""

    def arguments(self):
        return ["acp"]

    def converse(self):
        files = {"readTextFile": True, "writeTextFile": True}
        self.request("initialize", protocolVersion=1, clientCapabilities={"fs": files})
        place = {"cwd": str(self.project.root), "mcpServers": []}
        if self.session:
            self.request("session/load", sessionId=self.session, **place)
        else:
            self.session = self.request("session/new", **place).get("sessionId")
        for text in self.prompts:
            prompt = [{"type": "text", "text": text}]
            self.request("session/prompt", sessionId=self.session, prompt=prompt)

    def cancel(self):
        self._write(method="session/cancel", params={"sessionId": self.session})

    def request(self, method, **params):
        self._write(id="ours", method=method, params=params)
        while (message := self._message()).get("id") != "ours":
            if "id" in message:
                self._write(id=message["id"], **self._serve(**message["params"]))
        return message.get("result", {})

    def _serve(self, path, content=None, **_):
        try:
            if content is None:
                return {"result": {"content": Path(path).read_text()}}
            (saved := self.project.home / "saved").write_text(content)
            saved.replace(path)
        except OSError as error:
            code = -32002 if isinstance(error, FileNotFoundError) else -32603
            return {"error": {"code": code, "message": str(error)}}
        return {"result": {}}

    def _write(self, **message):
        self.send(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def _message(self):
        while b"\n" not in self._unread:
            self._unread += self._chunk()
        line, _, self._unread = self._unread.partition(b"\n")
        return json.loads(line)
