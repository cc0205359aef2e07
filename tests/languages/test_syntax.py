from pathlib import Path

import pytest

from nub_lsp.languages.syntax import changed_definitions

PYTHON = """\
LIMIT = 3
class Lamp:
    watts: int
    def __init__(self, w): self.watts = w
    @property
    def lit(self): return True
"""
TYPESCRIPT = """\
export const glow = (a: number) => { return 1 }
export function dim() {}
interface Switch { flip(): void }
class Lamp { constructor(w: number) {} light(b: boolean) { return 2 } }
"""
GO = "package m\nfunc Glow(a int) int { return 1 }\n"
RUST = "pub fn glow(a: i32) -> i32 { 1 }\n"


@pytest.mark.parametrize(
    ("name", "text", "old", "new", "changed"),
    [
        ("a.py", PYTHON, "return True", "return False", []),
        ("a.py", PYTHON, "    @property", "    def more(self): ...\n\n    @property", []),
        ("a.py", PYTHON, "lit(self)", "lit(self, x)", ["lit"]),
        ("a.py", PYTHON, "    @property\n", "", ["lit"]),
        ("a.py", PYTHON, "self, w)", "self, w, v)", ["Lamp", "__init__"]),
        ("a.py", PYTHON, "watts: int", "volts: int", ["Lamp"]),
        ("a.py", PYTHON, "LIMIT", "MOST", ["LIMIT"]),
        ("a.ts", TYPESCRIPT, "return", "throw", []),
        ("a.ts", TYPESCRIPT, "(a: number)", "()", ["glow"]),
        ("a.ts", TYPESCRIPT, "export function", "function", ["dim"]),
        ("a.ts", TYPESCRIPT, "flip()", "flip(n: 1)", ["Switch", "flip"]),
        ("a.ts", TYPESCRIPT, "w: number", "", ["Lamp"]),
        ("a.ts", TYPESCRIPT, "b: boolean", "", ["light"]),
        ("a.go", GO, "return 1", "return 2", []),
        ("a.go", GO, "a int", "", ["Glow"]),
        ("a.rs", RUST, "pub ", "", ["glow"]),
    ],
)
def test_a_definition_has_changed_if_its_users_could_notice(name, text, old, new, changed):
    found = changed_definitions(Path(name), text, text.replace(old, new))
    assert [each.name for each in found] == changed
