"""One window of the editor, used only as a person can: by keys, clicks and what is on screen."""

import contextlib
import io
import re

from PIL import Image
from playwright.sync_api import expect

SECONDS = 60
LOADING_MS = 180_000
WELCOME = "What shall we work on?"

COPY_IMAGE = """bytes => navigator.clipboard.write([new ClipboardItem(
    {"image/png": new Blob([new Uint8Array(bytes)], {type: "image/png"})})])"""

expect.set_options(timeout=SECONDS * 1000)
# A notebook's frame stays in the page after its editor is closed.
CHAT_FRAME = 'iframe.webview[src*="purpose=webviewView"]'


class Window:
    def __init__(self, page, server, project):
        self.page, self.server, self.project = page, server, project
        self.keys = page.keyboard
        self.chat = page.frame_locator(CHAT_FRAME).frame_locator("#active-frame")
        self.input = self.chat.get_by_label("Message to nub")
        self.log = self.chat.get_by_role("log")
        self.card = self.chat.get_by_role("region", name="nub asks")
        self.status = page.locator(".statusbar-item[id$='nub.status']")
        self.picker = page.locator(".quick-input-widget")
        self.dialog = page.locator(".monaco-dialog-box")
        self.toasts = page.locator(".notification-toast")
        self.tab = page.locator(".tab.active")
        self.editor = page.locator(".editor-instance .monaco-editor").first
        self.changes = page.get_by_role("tree", name="Changes")
        page.set_default_timeout(SECONDS * 1000)

    def load(self, folder, trust="Yes, I trust"):
        self.page.goto(f"{self.server.url}?folder={folder}", timeout=LOADING_MS)
        self.dialog.get_by_role("button", name=trust).click(timeout=LOADING_MS)
        expect(self.status).to_be_visible(timeout=LOADING_MS)

    def reload(self):
        self.page.reload(timeout=LOADING_MS)
        expect(self.status).to_contain_text("idle", timeout=LOADING_MS)

    def close(self):
        self.page.goto("about:blank")  # which, unlike closing the page, ends its extension host
        self.page.context.close()

    def language_server(self):
        """The id of this project's nub-lsp. The one from before a reload takes a while to end."""

        def sole():
            running = self.server.language_servers(self.project.root)
            return running[0] if len(running) == 1 else None

        return self.until(sole, "one server")

    @contextlib.contextmanager
    def restarting(self):
        """For steps that restart the server. The new one is ready when the block has ended."""
        old = self.language_server()
        yield
        self.until(lambda: self.language_server() != old, "a new server")
        self.until_idle()

    def option(self, text):
        return self.picker.locator(".monaco-list-row", has_text=text)

    def button(self, name):
        return self.chat.get_by_role("button", name=name, exact=True)

    def run(self, title):
        self._quick_open(f">{title}", title)

    def open(self, name):
        path = self.project / name
        self._quick_open(str(path), path.name)
        expect(self.tab).to_contain_text(path.name)
        expect(self.page.locator(".editor-instance .monaco-editor.focused")).to_be_visible()

    def _quick_open(self, typed, label):
        self.page.locator(".command-center-center").click()
        self.picker.locator("input[type=text]").fill(typed)
        exactly = re.compile(f"^{re.escape(label)}$")
        self.picker.locator(".label-name", has_text=exactly).first.click()

    def show_chat(self):
        self.status.click()
        expect(self.input).to_be_focused(timeout=LOADING_MS)

    def hide_chat(self):
        self.run("View: Show Explorer")  # its icon ignores a click that comes soon after another
        expect(self.page.locator(CHAT_FRAME)).to_be_hidden()

    def send(self, text, key="Enter"):
        self.input.fill(text)
        self.input.press(key)

    def paste_image(self, width):
        Image.new("RGB", (width, 7), "red").save(png := io.BytesIO(), "PNG")
        self.page.evaluate(COPY_IMAGE, list(png.getvalue()))
        self.input.press("Control+v")
        expect(self.chat.locator(".composer img").last).to_have_js_property("naturalWidth", width)

    def ask(self, *replies, text="go", last=None):
        """A whole turn, whose last reply is known by its number."""
        last = last or f"Finished {len(self.project.endpoint.requests)}."
        self.project.endpoint.script(*replies, last)
        self.send(text)
        self.shows(last)
        self.until_idle()

    def shows(self, text):
        expect(self.log).to_contain_text(text)

    def until_idle(self):
        expect(self.status).to_have_text(re.compile(r"nub: idle"))

    def until(self, condition, expectation):
        """Unlike a plain sleep, this lets Playwright work meanwhile."""
        for _ in range(SECONDS * 20):
            if found := condition():
                return found
            self.page.wait_for_timeout(50)
        raise AssertionError(f"expected {expectation} within {SECONDS} s")

    def until_kept(self, text):
        """A keystroke takes some milliseconds from the view to the disk."""
        self.until(lambda: text in self.server.kept_drafts(), f"{text!r} among the drafts")

    def until_file(self, name, text):
        self.until(lambda: self.project.peek(name) == text, f"{name} to hold {text!r}")

    def select_lines(self, first, count):
        for key in ["Control+Home", *["ArrowDown"] * (first - 1), *["Shift+ArrowDown"] * count]:
            self.keys.press(key)

    def configure(self, settings):
        """Returns once the editor has read them, which a mark in the window's title shows."""
        mark = f"settings {abs(hash(str(settings)))}"
        self.server.configure({**settings, "window.title": mark})
        expect(self.page).to_have_title(mark)

    def resize_sidebar(self, width):
        box = self.page.locator(".part.sidebar").bounding_box()
        self.page.mouse.move(box["x"] + box["width"], 20 + box["y"])
        self.page.mouse.down()
        self.page.mouse.move(box["x"] + width, 20 + box["y"], steps=3)
        self.page.mouse.up()

    def tidy(self):
        """Back to an empty session, with the chat in view and no file open."""
        if self.server.settings.keys() - {"window.title"}:
            self.configure({})
        if self.picker.is_visible() or self.dialog.is_visible():
            self.keys.press("Escape")
        self.show_chat()
        if "idle" not in self.status.inner_text():
            self.run("nub: Stop")
            self.until_idle()
        if self.changes.is_visible():
            self.run("nub: Keep All Changes")
            expect(self.changes).to_be_hidden()
        if self.page.locator(".tab.dirty").count():
            self.run("File: Save All Files")
            expect(self.page.locator(".tab.dirty")).to_have_count(0)
        if self.tab.count():
            self.run("View: Close All Editors")
        if self.toasts.count():
            self.run("Notifications: Clear All Notifications")
        expect(self.log).not_to_be_empty()
        # In an empty session nothing would show when the new one has come, and a test's first
        # message could overtake it.
        if WELCOME not in self.log.inner_text():
            self.page.get_by_role("button", name="New Session").click()
            self.shows(WELCOME)
        self.until_idle()
        self.input.fill("")
        while (chips := self.chat.locator(".composer .chip .icon")).count():
            chips.first.click()
