"""Only `platform/` knows which system nub runs on."""

import ast
from pathlib import Path

import pytest

import nub_lsp

SOURCE = Path(nub_lsp.__file__).parent
MODULES = {"fcntl", "signal", "termios", "msvcrt", "pwd", "psutil", "webbrowser"}
NAMES = {"sys.platform", "os.name", "os.fork", "os.kill", "os.killpg", "os.sysconf"}
ARGUMENTS = {"start_new_session", "creationflags"}
LOOP_METHODS = {"add_reader", "add_writer", "add_signal_handler"}


def platform_calls(source):
    found = set()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names=names):
                found |= MODULES & {each.name for each in names}
            case ast.ImportFrom(module=module, names=names):
                found |= MODULES & {module}
                found |= NAMES & {f"{module}.{each.name}" for each in names}
            case ast.Attribute(attr=attribute):
                found |= NAMES & {ast.unparse(node)}
                found |= LOOP_METHODS & {attribute}
            case ast.keyword(arg=name):
                found |= ARGUMENTS & {name}
    return found


def test_no_other_package_makes_a_platform_call():
    others = [path for path in SOURCE.rglob("*.py") if SOURCE / "platform" not in path.parents]
    others.remove(SOURCE / "workspace/safe_git.py")  # a script that can import nothing of nub's
    calls = {path: platform_calls(path.read_bytes()) for path in others}
    assert {path: found for path, found in calls.items() if found} == {}


@pytest.mark.parametrize(
    "source",
    ["import fcntl", "from signal import SIGINT", "sys.platform", "f(start_new_session=True)"],
)
def test_a_platform_call_is_noticed(source):
    assert platform_calls(source)
