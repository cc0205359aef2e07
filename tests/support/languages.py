"""A small project with callers in closed files, and the language servers to try on it."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.endpoint import call

REPOSITORY = Path(__file__).parents[2]
WORD_SERVER = REPOSITORY / "tests/languages/word_server.py"
PYTHON = {
    "calc.py": "def add(a, b):\n    return a + b\n",
    "shop.py": "from calc import add\n\nprint('😀é', add(1, 2))  # add them\n",
    "bill.py": "from calc import add\n\ntotal = add(3, 4)\n",
}
TYPESCRIPT = {
    "tsconfig.json": "{}\n",
    "calc.ts": "export function add(a: number, b: number) {\n  return a + b;\n}\n",
    "shop.ts": 'import { add } from "./calc";\n\nconsole.log("😀é", add(1, 2)); // add them\n',
    "bill.ts": 'import { add } from "./calc";\n\nexport const total = add(3, 4);\n',
}


def real_server(name):
    """Return the path of a real language server. TypeScript's is among the extension's packages."""
    folders = [
        os.environ.get("NUB_TEST_LANGUAGE_SERVERS", REPOSITORY / ".tools/python-servers/bin"),
        REPOSITORY / "editors/vscode/node_modules/.bin",
    ]
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    return found or pytest.skip(f"needs {name}: install it as .ci/run does")


def put_on_path(folder, name):
    """Link one real server into a folder of the test's PATH."""
    folder.mkdir(exist_ok=True)
    (folder / name).symlink_to(real_server(name))


def write_all(project, files):
    for name, text in files.items():
        project.write(name, text)


def commit_all(project, files):
    write_all(project, files)
    project.git("init", "-q")
    project.git("add", ".")
    project.git("commit", "-qm", "first")


def server_entry(*habits):
    """The TOML for the word server."""
    return (
        f'[[language_server]]\nname = "words"\ncommand = {json.dumps(sys.executable)}\n'
        f'args = {json.dumps(["-I", "-S", str(WORD_SERVER), *habits])}\npaths = ["**/*.py"]\n'
    )


def use_word_server(project, *habits, permissions='bash = "auto"'):
    project.configure(f"[permissions]\n{permissions}\n{server_entry(*habits)}")


def starts(project):
    """How often the word server has been started."""
    log = project.home / "methods"
    return log.read_text().split().count("initialize") if log.exists() else 0


def mend_the_callers(suffix):
    """The model's calls that finish the change of `add` to three parameters."""
    return [
        call("edit", path=f"shop{suffix}", old_string="(1, 2)", new_string="(1, 2, 0)"),
        call("edit", path=f"bill{suffix}", old_string="(3, 4)", new_string="(3, 4, 0)"),
    ]


def check_finish_request(project, suffix):
    """The model was given the user's diff, and the errors at the calls in both closed files."""
    sent = project.sent("user", 0)[0]
    assert [line for line in sent.split("\n") if line.startswith("+") and ", c" in line], sent
    assert f"bill{suffix}:3: error: " in sent, sent
    assert f"shop{suffix}:3: error: " in sent, sent
