"""The open buffers by real path, and where the user was last."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from nub_lsp.agent.api import Excerpt
from nub_lsp.core import untitled
from nub_lsp.lsp.buffers.document import Document, Place
from nub_lsp.lsp.buffers.notebook import NotebookDocument
from nub_lsp.lsp.buffers.text import Text
from nub_lsp.lsp.chat.files import is_chat
from nub_lsp.lsp.rpc.params import AboutDocument, AboutNotebook, DidChange, DidChangeNotebook, Range
from nub_lsp.platform.spelling import is_same_name
from nub_lsp.workspace.text.formats import is_notebook
from nub_lsp.workspace.uris import real_path, written_path

DISK_POLL_SECONDS = 0.1
CLOSED_DOCUMENTS_KEPT = 20


class Documents:
    def __init__(self, encoding: str) -> None:
        self.folder: Callable[[], Path] = Path.home  # where untitled buffers count as being
        self._encoding = encoding
        self._by_uri: dict[str, Document] = {}  # the active one comes last
        self.chats: dict[str, Document] = {}  # apart, as they are no files of the user's
        # Those that were saved, as the save may have come while a command still runs.
        self.lately_closed: deque[Document] = deque(maxlen=CLOSED_DOCUMENTS_KEPT)
        self._selection: tuple[int, int] | None = None
        self._unattended: list[Path] = []
        self._news = asyncio.Event()
        self.cursor_line = 0  # in the active buffer, as far as nub knows

    def __iter__(self) -> Iterator[Document]:
        return iter(list(self._by_uri.values()))

    def at(self, path: Path) -> Document | None:
        """Return a file's buffer. If it is open under two names, the one that was active last."""
        latest_first = reversed(self._by_uri.values())
        return next((each for each in latest_first if is_same_name(each.path, path)), None)

    def named(self, uri: str) -> Document | None:
        """Return the buffer with this URI, or the notebook that has such a cell."""
        if document := self._by_uri.get(uri):
            return document
        if path := real_path(uri):
            return self.at(path)
        notebooks = (each for each in self if isinstance(each, NotebookDocument))
        return next((each for each in notebooks if each.has_cell(uri)), None)

    def place(self, uri: str) -> Place | None:
        document = self.named(uri)
        if not isinstance(document, NotebookDocument):
            return document.places[0] if document else None
        return next((place for place in document.places if place.buffer.uri == uri), None)

    def path_of(self, uri: str) -> Path | None:
        """Return the path of a file with its links not followed, or that of an open buffer."""
        if path := written_path(uri):
            return path
        document = self.named(uri)
        return document.path if document else None

    def excerpt(self, uri: str, span: Range | None) -> Excerpt | None:
        """Return the lines of a file or buffer. Those of a cell count as the notebook's."""
        if not (path := self.path_of(uri)):
            return None
        place = self.place(uri)
        if place is None or place.buffer is place.document:
            return Excerpt(path, span.lines if span else None)
        count = place.buffer.text.line_count
        first, last = span.lines if span else (1, count)
        return Excerpt(
            path, (place.first_line + min(first, count), place.first_line + min(last, count))
        )

    @property
    def active(self) -> Document | None:
        return next(reversed(self._by_uri.values()), None)

    @property
    def focus(self) -> Excerpt | None:
        return Excerpt(self.active.path, self._selection) if self.active else None

    def visit(self, uri: str, selection: Range | None = None) -> None:
        """Note that the user is in this buffer, perhaps with a selection."""
        if document := self.named(uri):
            self._by_uri[document.uri] = self._by_uri.pop(document.uri)
            selected = selection and selection.start != selection.end
            excerpt = self.excerpt(uri, selection) if selected else None
            self._selection = excerpt.lines if excerpt else None
            self.cursor_line = selection.start.line if selection else 0

    @contextlib.contextmanager
    def unattended(self, *paths: Path) -> Iterator[None]:
        """Let nub have these files opened, without taking that for the user going there."""
        self._unattended += paths
        try:
            yield
        finally:
            for path in paths:
                self._unattended.remove(path)

    def did_open(self, params: AboutDocument) -> None:
        opened = params.text_document
        if path := self._path_to_open(opened.uri):
            self.did_close(params)
            text = Text.of(opened.text, self._encoding)
            document = Document(opened.uri, path, opened.version, text)
            if is_chat(path):
                self.chats[opened.uri] = document
            else:
                self._by_uri = {opened.uri: document} | self._by_uri
                if path not in self._unattended:
                    self.visit(opened.uri)
            self._announce()

    def did_change(self, params: DidChange) -> None:
        uri = params.text_document.uri
        if document := self._by_uri.get(uri) or self.chats.get(uri):
            document.change(params.content_changes, params.text_document.version)
            is_typed = document.recording is None and document.path not in self._unattended
            if is_typed and uri not in self.chats:
                self.visit(document.uri)
                for change in params.content_changes:
                    self.cursor_line = change.range.start.line if change.range else 0
            elif document is self.active:
                self._selection = None
            self._announce()

    def did_save(self, params: AboutDocument) -> None:
        if document := self._by_uri.get(params.text_document.uri):
            document.saved()
            self._announce()

    def did_close(self, params: AboutDocument) -> None:
        uri = params.text_document.uri
        if self.active and self.active.uri == uri:
            self._selection = None
        if document := self._by_uri.pop(uri, None) or self.chats.pop(uri, None):
            document.is_open = False
            if document.last_save:
                self.lately_closed.append(document)
            self._announce()

    def did_open_notebook(self, params: AboutNotebook) -> None:
        opened = params.notebook_document
        if (path := self._path_to_open(opened.uri)) and is_notebook(path):
            texts = params.cell_text_documents
            self._by_uri[opened.uri] = NotebookDocument(
                opened.uri, path, opened.cells, texts, self._encoding
            )
            self._selection = None
            self._announce()

    def did_change_notebook(self, params: DidChangeNotebook) -> None:
        document = self._by_uri.get(params.notebook_document.uri)
        if isinstance(document, NotebookDocument) and params.change.cells:
            document.change_cells(params.change.cells)
            self._announce()

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        """Wait for something to become true of the buffers or their files."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    with contextlib.suppress(TimeoutError):
                        async with asyncio.timeout(DISK_POLL_SECONDS):
                            await self._news.wait()
                return True
        return False

    def _path_to_open(self, uri: str) -> Path | None:
        if uri.startswith(untitled.SCHEME) and "\0" not in uri and "/../" not in uri:
            return self.folder() / uri
        return real_path(uri)

    def _announce(self) -> None:
        self._news.set()
        self._news = asyncio.Event()
