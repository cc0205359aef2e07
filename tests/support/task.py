"""The main job: read a file, change it and run the tests."""

import sys

from nub_lsp.platform.shells import quoted
from tests.support.endpoint import call

TASK = "Read calc.py, fix add and run the tests"
SOURCE = "def add(a, b):\n    return a - b\n"
TEST_COMMAND = f"{quoted(sys.executable)} check.py"


def set_task(project):
    project.write("calc.py", SOURCE)
    project.write("check.py", "from calc import add\nassert add(1, 2) == 3\nprint('1 passed')\n")
    project.endpoint.script(
        call("read", path="calc.py"),
        call("edit", path="calc.py", old_string="a - b", new_string="a + b"),
        call("bash", command=TEST_COMMAND),
        "Fixed.",
    )


def check_task(project):
    read, edited, tested = project.sent("tool")
    assert "return a - b" in read
    assert edited.startswith("edited calc.py")
    assert tested == "1 passed\n[exit status 0]"
