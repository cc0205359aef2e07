"""Windows's names, command lines and code pages as text, which can be tried on any system."""

import os
import subprocess

import pytest

from nub_lsp.platform.output_encoding import Transcoder
from nub_lsp.platform.shells import git_bash
from nub_lsp.platform.windows import names
from nub_lsp.platform.windows.command_lines import command_line
from tests.support.systems import posix_only


@pytest.mark.parametrize(
    ("host", "path", "expected"),
    [
        ("", "/c:/code/a b.py", r"C:\code\a b.py"),
        ("", "/C:/code", r"C:\code"),
        ("", "/c|/code", r"C:\code"),
        ("LOCALHOST", "/d:", "D:\\"),
        ("server", "/share/a.py", r"\\server\share\a.py"),
        ("", "//server/share/a.py", r"\\server\share\a.py"),
        ("wsl.localhost", "/Debian/home", r"\\wsl.localhost\Debian\home"),
        ("", "/no/drive", None),
    ],
)
def test_a_uri_becomes_a_path(host, path, expected):
    assert names.path_of_uri(host, path) == expected


@pytest.mark.parametrize(
    ("path", "problem"),
    [
        (r"C:\p\.env.", "dot"),
        (r"C:\p\.git \config", "space"),
        (r"C:\p\.env::$DATA", "stream"),
        (r"C:\p\.git:$I30:$INDEX_ALLOCATION\hooks\x", "stream"),
        (r"C:\p\nul", "device"),
        (r"C:\p\CON .txt", "device"),
        (r"C:\p\com¹\x", "device"),
        (r"\\.\pipe\x", "device path"),
        (r"//?/C:/p/.env", "device path"),
        (r"\??\C:\p\.env", "forbids"),
        (r"C:\p\a<b", "forbids"),
        (r"\\other\share\x", "network share"),
        (r"\\server\other\x", "network share"),
        (r"\\localhost\C$\p\.env", "network share"),
        (r"//SERVER/Share/x", None),
        (r"C:\p\..\q\.\console.py", None),
        (r"D:\null\a.b c", None),
    ],
)
def test_a_name_that_may_mean_something_else_is_found_out(path, problem):
    found = names.name_problem(path, [r"C:\p", r"\\server\share\p"])
    assert problem in found if problem else found is None


def test_a_path_of_gits_bash_gets_its_drive():
    given = ["/c/Users/a", "/d", "/e:/x", "/code/x", "c/x"]
    assert list(map(names.from_bash, given)) == ["C:/Users/a", "D:/", "E:/x", "/code/x", "c/x"]


@pytest.mark.parametrize(
    ("top", "prefixed"), [("C:", r"\\?\C:"), (r"\\server\share", r"\\?\UNC\server\share")]
)
def test_only_a_long_path_gets_the_prefix_and_it_comes_off_again(top, prefixed):
    rest = r"\folder" * 40
    assert names.extended(top + r"\short") == top + r"\short"
    assert names.extended(top + rest + r"\x\..") == prefixed + rest
    assert names.plain(prefixed + rest) == top + rest


@posix_only
def test_bash_gets_its_script_to_the_letter_and_leaves_no_variable():
    script = "printf '%s|' 'a\\\\b' \"c d\" ${NUB_SCRIPT-gone}\nexit 3"
    line = command_line([r"C:\Git\bin\bash.exe", "-c", script])
    environ = os.environ | line.variables
    done = subprocess.run(["bash", *line.command[1:]], env=environ, capture_output=True)
    assert (done.stdout, done.returncode) == (b"a\\\\b|c d|gone|", 3)


def test_a_batch_files_arguments_stay_text():
    line = command_line([r"C:\a b\npx.CMD", "-y", "@a/b", "x&y", '"&z', "%PATH%", "c d\\", ""])
    assert line.command == (
        r'"C:\a b\npx.CMD" -y @a/b "x&y" """&z" "%NUB_PERCENT%PATH%NUB_PERCENT%" "c d\\" ""'
    )


@pytest.mark.parametrize("argv", [["cmd.exe", "/c", "a\nb"], ["x.bat", "a\rb"]])
def test_lines_that_cmd_would_drop_are_refused(argv):
    with pytest.raises(OSError, match="only the first line"):
        command_line(argv)


@pytest.mark.parametrize("git", ["Git/cmd/git.exe", "Git/mingw64/bin/git.exe", None])
def test_gits_bash_is_found_beside_git_or_in_its_usual_place(tmp_path, monkeypatch, git):
    monkeypatch.setenv("PROGRAMFILES", str(tmp_path / "none" if git else tmp_path))
    assert git_bash(git and str(tmp_path / git)) is None
    (tmp_path / "Git/bin").mkdir(parents=True)
    (tmp_path / "Git/bin/bash.exe").touch()
    assert git_bash(git and str(tmp_path / git)) == str(tmp_path / "Git/bin/bash.exe")


@pytest.mark.parametrize("size", [1, 2, 7, 999])
@pytest.mark.parametrize(("encoding", "word"), [("cp850", "Größe"), ("cp932", "表示できません")])
def test_output_in_a_legacy_code_page_is_read_beside_utf8(encoding, word, size):
    data = f"{word}\r\n".encode(encoding) + "é ✓\r\n".encode() + word.encode(encoding)
    transcoder = Transcoder(encoding)
    chunks = [data[start : start + size] for start in range(0, len(data), size)]
    assert b"".join(map(transcoder.feed, [*chunks, b""])).decode() == f"{word}\né ✓\n{word}"


def test_a_prompt_without_a_line_end_is_not_held_back():
    assert Transcoder("cp850").feed(b"ready> ") == b"ready> "
