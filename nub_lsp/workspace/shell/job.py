"""One shell command, from its start until all that it started has ended."""

import asyncio
import codecs
from collections.abc import Callable

from nub_lsp.platform.output_encoding import Transcoder
from nub_lsp.platform.processes import Process
from nub_lsp.workspace.shell.output import Output
from nub_lsp.workspace.shell.plain_text import PlainText

LIVE_CHARACTERS = 2**20  # a flood would freeze the editor that shows it
SEARCHED_CHARACTERS = 2**17
LATE_OUTPUT_SECONDS = 0.2

OnOutput = Callable[[str], None]


class Job:
    def __init__(self, command: str, process: Process, new_output: Callable[[], Output]) -> None:
        self.command = command
        self.status: int | None = None  # of the command itself, which may leave others running
        self.was_stopped = False
        self._process = process
        self._new_output = new_output
        self._unread = new_output()
        self._plain = PlainText()
        self._recent = ""  # the end of what is unread
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._listen: OnOutput = lambda text: None
        self._changed = asyncio.Event()
        self._reading = asyncio.create_task(self._read())
        self._waiting = asyncio.create_task(self._wait_for_status())
        for task in (self._reading, self._waiting):
            task.add_done_callback(lambda _: self._changed.set())

    @property
    def is_running(self) -> bool:
        return not (self._reading.done() and self._waiting.done())

    async def wait(self, seconds: float, show: OnOutput, until: str = "") -> bool:
        """Wait for the command to end or, with `until`, for that text among its unread output.

        Tell whether that happened in time. Meanwhile `show` gets the output as it comes.
        """
        shown = 0
        found = bool(until) and until in self._recent

        def listen(text: str) -> None:
            nonlocal shown, found
            if until and until in self._recent[-len(until) - len(text) :]:
                found = True
            if shown < LIVE_CHARACTERS:
                shown += len(text)
                show(text if shown < LIVE_CHARACTERS else f"{text}\n[…]\n")

        def is_over() -> bool:
            if until:  # what the command left running can still print it
                return found or not self.is_running
            return self._waiting.done()

        self._listen = listen
        try:
            async with asyncio.timeout(seconds):
                while not is_over():
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError:
            return False
        finally:
            self._listen = lambda text: None
        return found or not until

    def take_output(self) -> str:
        """Return the output that has come since the last call."""
        taken = self._unread
        taken.add(self._plain.flush())
        self._unread = self._new_output()
        self._recent = ""
        taken.close()
        return taken.text().rstrip("\n")

    async def stop(self) -> None:
        self.was_stopped |= self.is_running
        self._process.kill()
        await asyncio.wait([self._reading, self._waiting], timeout=2)
        for task in (self._reading, self._waiting):  # one that we may not signal holds the pipe
            task.cancel()
        self._process.close_pipes()
        self._unread.add(self._plain.flush())
        self._unread.close()

    async def _read(self) -> None:
        transcoder = Transcoder()
        while chunk := await self._process.stdout.read(2**16):
            self._add(transcoder.feed(chunk))
        self._add(transcoder.feed(b""))
        await self._process.ended()

    def _add(self, chunk: bytes) -> None:
        if chunk:
            self._unread.add(self._plain.feed(chunk))
            text = self._decoder.decode(chunk)
            self._recent = self._recent[-SEARCHED_CHARACTERS:] + text
            self._listen(text)
            self._changed.set()

    async def _wait_for_status(self) -> None:
        self.status = await self._process.status()
        # What it left in the background may hold the pipe open, and then no end of output comes.
        patience = LATE_OUTPUT_SECONDS if self._process.left_others else 2
        await asyncio.wait([self._reading], timeout=patience)
        self._reading.add_done_callback(lambda _: self._process.kill())  # frees its socket
