"""With NUB_TEST_SCREENSHOTS set to a folder, this also takes the pictures for the manual."""

import os
from pathlib import Path

from playwright.sync_api import expect

from nub_lsp.cli.demo.script import FILES
from tests.editors.vscode.rig import EXTENSION, MARKS
from tests.support.endpoint import Reply, call

pytestmark = MARKS

THEMES = {
    "dark": ("Dark Modern", "vscode-dark"),
    "light": ("Light Modern", "vscode-light"),
    "contrast": ("Default High Contrast", "vscode-high-contrast"),
}
WIDTHS = {"narrow": 200, "wide": 470}
FIX = "    return (ordered[middle] + ordered[-middle - 1]) / 2\n"
EXPLANATION = """For an even count, `median` took only the upper middle value (stats.py:5). Now:

```python
assert median([4, 1, 3, 2]) == 2.5  # was 3
```"""


def plan(*statuses):
    steps = ("Fix the median of an even count", "Run the tests")
    return call(
        "todo", items=[{"text": a, "status": b} for a, b in zip(steps, statuses, strict=True)]
    )


def test_every_theme_and_width_is_legible_and_accessible(code, project, endpoint):
    for name, text in FILES.items():
        project.write(name, text)
    thought = "The failing test has an even count."
    fix = call("edit", path="stats.py", old_string="    return ordered[middle]\n", new_string=FIX)
    endpoint.script(
        Reply(reasoning=thought, calls=[call("read", path="stats.py"), fix], usage=(2100, 90, 0)),
        Reply(
            EXPLANATION,
            [plan("done", "in_progress"), call("bash", command="python -m unittest")],
            usage=(2400, 120, 2048),
        ),
    )
    usual = code.page.viewport_size
    code.page.set_viewport_size({"width": 1280, "height": 980})
    code.open("stats.py")
    code.send("The tests fail. Find out why and fix it.")
    expect(code.card).to_be_visible()
    expect(code.editor.locator(".codelens-decoration")).to_be_visible()
    code.log.evaluate(f"() => {{ {(EXTENSION / 'node_modules/axe-core/axe.min.js').read_text()} }}")

    body, faults = code.chat.locator("body"), []
    # The view is transparent, and axe cannot see the side bar behind it.
    body.evaluate("body => body.style.background = 'var(--vscode-sideBar-background)'")
    for look, (theme, kind) in THEMES.items():
        code.server.configure({"workbench.colorTheme": theme})
        expect(body).to_have_attribute("data-vscode-theme-kind", kind)
        for size, width in WIDTHS.items():
            code.resize_sidebar(width)
            code.until(lambda: abs(body.bounding_box()["width"] - width) < 5, "the new width")  # noqa: B023
            for name in ("Allow", "Stop", "Send"):
                expect(code.button(name)).to_be_in_viewport(ratio=1)
            assert code.log.evaluate("log => log.scrollWidth <= log.clientWidth")
            code.page.mouse.move(900, 600)
            if folder := os.environ.get("NUB_TEST_SCREENSHOTS"):
                code.page.screenshot(path=Path(folder) / f"vscode-{look}-{size}.png")
        found = body.evaluate("() => axe.run(document).then(result => result.violations)")
        faults += [
            (look, each["id"], node["html"], node["failureSummary"])
            for each in found
            for node in each["nodes"]
        ]
    code.resize_sidebar(300)
    code.page.set_viewport_size(usual)
    assert not faults, "\n".join(map(str, faults))
