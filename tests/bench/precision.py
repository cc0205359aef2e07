"""How many of the places that `symbol` and `grep` return are real uses, in the `rich` package.

mypy is the judge: each method is marked as deprecated in a second copy, so it reports every use.
Run `python -m tests.bench.precision PATH_OF_TY`.
"""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import rich

from nub_lsp.languages import syntax
from tests.support.driver import Driver
from tests.support.endpoint import ScriptedEndpoint
from tests.support.project import Project

METHODS = {
    "console.py": ["Console.print", "Console.render"],
    "text.py": ["Text.append", "Text.copy", "Text.split", "Text.join", "Text.wrap"],
    "live.py": ["Live.start", "Live.stop", "Live.update"],
}


def copy_of_rich(root):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(rich.__file__).parent, root / "rich", ignore=ignored)


def real_uses(root):
    """Return each method's definition and uses, as files and line numbers."""
    package = copy_of_rich(root)
    uses = {}
    for file, methods in METHODS.items():
        text = (package / file).read_text()
        lines = text.split("\n")
        for each in syntax.definitions(package / file, text):
            if (method := ".".join([*each.containers, each.name])) in methods:
                assert not lines[each.line - 1], "the mark takes the place of a blank line"
                lines[each.line - 1] = f'    @deprecated("{method}")'
                uses[method] = {(f"rich/{file}", each.line + 1)}
        (package / file).write_text("\n".join([*lines, "from typing_extensions import deprecated"]))
    options = ["--enable-error-code=deprecated", "--check-untyped-defs", "--show-error-end"]
    command = [sys.executable, "-m", "mypy", *options, "rich"]
    report = subprocess.run(command, cwd=root, capture_output=True, text=True).stdout
    for file, line, method in re.findall(r"^(.*?):\d+:\d+:(\d+):.*deprecated: (\S+)", report, re.M):
        uses.get(method, set()).add((file, int(line)))
    return uses


def places_in(result):
    """Read `path:line:text`, and `line:text` below a line with a path."""
    places = set()
    for line in result.split("\n"):
        if found := re.match(r"(rich/\S+?):(\d*)", line):
            file, number = found.groups()
        else:
            number = re.match(r"\d*", line)[0]
        if number:
            places.add((file, int(number)))
    return places


async def measure(folder, endpoint):
    project = Project(folder / "project", folder / "home", endpoint)
    package = copy_of_rich(project.root)
    size = sum(path.read_bytes().count(b"\n") for path in package.rglob("*.py"))
    print(f"rich {version('rich')}, {size:,} lines\n")
    nub = Driver(project, attended=False)
    print(r"| Method | Real | `symbol` | `grep \bNAME\b` | `grep \.NAME\(` |")
    print("|---|---|---|---|---|")
    for method, uses in real_uses(folder / "judge").items():
        name = method.partition(".")[2]
        results = [await nub.tool("symbol", action="references", name=method)]
        results += [await nub.tool("grep", pattern=p) for p in (rf"\b{name}\b", rf"\.{name}\(")]
        cells = []
        for result in results:
            found = places_in(result.text)
            cells.append(f"{len(found & uses)} of {len(found)}, {len(result.text.encode()):,} B")
        print(f"| `{method}` | {len(uses)} | {' | '.join(cells)} |")
    await nub.api.aclose()


with tempfile.TemporaryDirectory() as scratch, ScriptedEndpoint() as scripted:
    os.environ["HOME"] = f"{scratch}/home"
    os.environ["PATH"] = f"{Path(sys.argv[1]).parent}{os.pathsep}{os.environ['PATH']}"
    asyncio.run(measure(Path(scratch), scripted))
