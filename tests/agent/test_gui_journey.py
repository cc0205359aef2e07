import re
import shlex
import sys
from pathlib import Path

import pytest

from tests.support.endpoint import call
from tests.support.images import images_sent
from tests.support.waiting import processes_in, program

LAMP = f"DISPLAY=:$(cat display) {shlex.quote(sys.executable)} lamp.py"


def order(word):
    return call("bash", command=f"exec 3<>/dev/tcp/127.0.0.1/$(cat port); echo {word} >&3; cat <&3")


@pytest.mark.real
def test_nub_drives_a_window_sees_it_and_mends_what_a_check_reports(project, endpoint):
    program("Xvfb", "install xvfb")
    pytest.importorskip("tkinter", reason="needs Python with Tk: install python3-tk")
    project.write("lamp.py", (Path(__file__).parents[1] / "data/lamp.py").read_text())
    project.configure(f'[[check]]\npaths = ["*.py"]\nrun = "{LAMP} --check"')
    screen = "Xvfb -displayfd 3 -nolisten tcp -noreset 3> >(head -1 > display; echo screen up)"
    endpoint.script(
        call("read_skill", name="headless-testing"),
        [call("bash", command=screen, background=True), call("job", id=1, until="screen up")],
        [call("bash", command=LAMP, background=True), call("job", id=2, until="ready")],
        [order("press"), order("shoot"), call("read", path="shot.ppm")],
        call("edit", path="lamp.py", old_string='LIT = "#ff0000"', new_string='LIT = "#0000ff"'),
        "That should work.",
        call("edit", path="lamp.py", old_string='LIT = "#0000ff"', new_string='LIT = "#00ff00"'),
        "Now it does.",
    )
    done = project.nub("-p", "the lamp has the wrong colour")
    assert done.returncode == 0, done.stderr
    assert "remote control" in project.sent("tool")[0]
    (shot,) = images_sent(project)
    assert (shot.format, shot.size, shot.getcolors()) == ("PNG", (64, 48), [(64 * 48, (255, 0, 0))])
    assert "FAIL the lamp turns #0000ff" in project.sent("user")[-1]
    assert re.findall("^(?:PASS|FAIL)", done.stderr, re.MULTILINE) == ["FAIL", "PASS"]
    assert processes_in(project.root) == []
