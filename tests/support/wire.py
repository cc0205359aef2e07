"""A language server driven byte by byte, with nothing in between."""

import json
import subprocess

from tests.support.project import BIN


class Wire:
    def __init__(self, project, *command):
        self._root = project.root
        command = command or (BIN / "nub", "lsp")
        self.process = project.spawn(*command, stdin=subprocess.PIPE, stderr=None)

    def initialize(self, **params):
        return self.request("initialize", {"rootUri": self._root.as_uri(), **params})

    def notify(self, method, **params):
        self.write({"method": method, "params": params})

    def write(self, *bodies):
        """Several messages go in one write, so that the server reads them at once."""
        for body in bodies:
            if not isinstance(body, bytes):
                body = json.dumps({"jsonrpc": "2.0", **body}).encode()
            self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def read(self, wanted=lambda message: "method" not in message):
        while True:
            length = int(self.process.stdout.readline().split()[1])
            while self.process.stdout.readline().strip():
                pass
            if wanted(message := json.loads(self.process.stdout.read(length))):
                return message

    def request(self, method, *params):
        self.write({"id": 1, "method": method, **({"params": params[0]} if params else {})})
        return self.read()
