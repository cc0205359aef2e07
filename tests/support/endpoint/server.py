"""The HTTP side of the scripted endpoint."""

import contextlib
import itertools
import json
import re
import socket
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from tests.support.endpoint import anthropic, chat, ollama, responses
from tests.support.endpoint.script import Call, Failure, Raw, Refusal, Reply

APIS = {
    "/chat/completions": chat,
    "/responses": responses,
    "/messages": anthropic,
    "/api/chat": ollama,
}
# The line with the date differs from day to day, so it is in `bodies` and not in `requests`.
_SITUATION = re.compile(rb"(?:\\n\\n)?\[Today is \w+, [\d-]+\.[^\]]*\]")


class ScriptedEndpoint:
    """Speaks whichever API it is asked in."""

    def __init__(self, tls=None):
        self.requests, self.bodies, self.headers, self.paths = [], [], [], []
        self.lookups = []  # the paths of all other requests
        self.served_context = None
        self.pages = {}  # path: JSON, a Failure, a Raw, or a function of the request
        self.rules = []  # further checks of a request, which raise Refusal
        self._replies = deque()
        self._numbers = itertools.count(1)
        self._stopped = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.endpoint = self
        if tls:
            # Each connection's thread shakes hands, so that a silent client holds up no other.
            self._server.socket = tls.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.origin = f"http{'s' if tls else ''}://127.0.0.1:{self._server.server_address[1]}"
        self.url = f"{self.origin}/v1"

    def script(self, *replies):
        self._replies.extend(replies)

    def __enter__(self):
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        socket.create_connection(self._server.server_address).close()  # wakes `_serve`
        self._thread.join()
        self._server.server_close()

    def _serve(self):
        while not self._stopped.is_set():
            self._server.handle_request()

    def _answer(self, target, headers, body):
        path = target.partition("?")[0]
        api = next((api for ending, api in APIS.items() if path.endswith(ending)), None)
        request = json.loads(_SITUATION.sub(b"", body)) if body else None
        if api is None:
            self.lookups.append(path)
            page = self.pages.get(path, self._page(path))
            return page(request) if callable(page) else page
        self.bodies.append(body)
        self.headers.append(headers)
        self.paths.append(target)
        self.requests.append(request)
        try:
            for rule in (api.check, *self.rules):
                rule(request)
            reply = self._next_reply(request)
        except Refusal as refusal:
            error = {"message": str(refusal), "type": "invalid_request_error"}
            return Failure(400, {"error": error})
        if isinstance(reply, Reply):
            return Raw(list(api.stream(reply, request, self._numbers)), api.CONTENT_TYPE)
        return reply

    def _next_reply(self, request):
        if not self._replies:
            raise Refusal("the script has no reply left")
        reply = self._replies.popleft()
        match reply(request) if callable(reply) else reply:
            case str(text):
                return Reply(text)
            case Call() as call:
                return Reply(calls=[call])
            case [*calls]:
                return Reply(calls=calls)
            case other:
                return other

    def _page(self, path):
        if path == "/v1/models":
            meta = {"meta": {"n_ctx": self.served_context}} if self.served_context else {}
            return {"object": "list", "data": [{"id": "scripted", "object": "model", **meta}]}
        if path == "/api/tags":
            return {"models": [{"name": "scripted"}]}
        if path == "/props" and self.served_context:
            return {"default_generation_settings": {"n_ctx": self.served_context}}
        return Failure(404, {"error": {"message": f"no such path: {path}"}})


class _Server(ThreadingTCPServer):
    daemon_threads = True
    block_on_close = False
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):  # the client may hang up at any time
            super().handle()

    def do_POST(self):
        length = int(self.headers.get("content-length", 0))
        body = self.rfile.read(length)
        if len(body) < length:  # the client was cancelled while it sent the request
            raise ConnectionAbortedError
        match self.server.endpoint._answer(self.path, self.headers, body):
            case Raw() as raw:
                self._stream(raw)
            case Failure(status, page, headers):
                self._send(status, page, headers or {})
            case page:
                self._send(200, page, {})

    do_GET = do_POST

    def _send(self, status, page, headers):
        page = page if isinstance(page, str | bytes) else json.dumps(page)
        page = page.encode() if isinstance(page, str) else page
        self._begin(status, {"content-type": "application/json", **headers}, len(page))
        self.wfile.write(page)

    def _stream(self, raw):
        self._begin(200, {"content-type": raw.content_type}, None)
        for part in raw.parts:
            if isinstance(part, bytes):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))
                continue
            while not part.wait(0.05):
                if self.server.endpoint._stopped.is_set():
                    raise ConnectionAbortedError
        if raw.cut:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def _begin(self, status, headers, length):
        self.send_response(status)
        framing = {"transfer-encoding": "chunked"} if length is None else {"content-length": length}
        for name, value in {**headers, **framing}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass
