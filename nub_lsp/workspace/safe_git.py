"""Runs a git command that only reads, so that git's configuration starts no program.

A repository can come with its configuration, in an archive or as a folder of a clone. This file is
run by path with `python -I -S`, in git's place, because only then is the repository known: a
command can change folder first.
"""

import os
import shlex
import shutil
import subprocess
import sys

SUBCOMMANDS = ("status",)  # a command's calls of these come here
COMMAND = (sys.executable, "-I", "-S", __file__)
LFS_FILTER = os.path.join(os.path.dirname(__file__), "lfs_filter.py")
MAX_ANSWER_SECONDS = 10  # a configuration can include a pipe that never ends

_SETTINGS = (
    "core.fsmonitor=",
    f"core.hooksPath={os.devnull}",
    "safe.bareRepository=explicit",  # a clone can hold a folder that is laid out as a repository
    "status.submoduleSummary=false",  # it runs `git log`, which can check signatures
    "log.showSignature=false",
    "log.follow=false",  # it would show a file under its former names, unasked
    *(f"gpg.{kind}program={os.devnull}" for kind in ("", "openpgp.", "x509.", "ssh.")),  # for `%G?`
    "diff.submodule=short",  # a submodule's changes would come with its own configuration
    "submodule.recurse=false",
    "grep.fallbackToNoIndex=false",
)
_NO_DIFF_PROGRAMS = ("--no-ext-diff", "--no-textconv")
_OPTIONS = {
    "diff": _NO_DIFF_PROGRAMS,
    "log": _NO_DIFF_PROGRAMS,
    "show": _NO_DIFF_PROGRAMS,
    "blame": ("--no-textconv", "--no-ignore-revs-file"),  # an error would quote that file
}
_WITHOUT_FILTERS = ("cat-file", "rev-parse", "log", "show", "branch")  # they read no work tree
_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",  # writing the index would run a hook
    "GIT_NO_LAZY_FETCH": "1",  # a partial clone fetches by a program that it names
    "GIT_ALLOW_PROTOCOL": "",  # the same, for a git too old to know the variable above
    "GIT_PAGER": "cat",
    "NUB_EMPTY": "",
}
_SUBMODULE_MODE = b"160000 "
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)  # on Windows, or a console would flash up


def answer(folder: os.PathLike[str], *arguments: str) -> bytes:
    """Return what git prints, or nothing if it cannot say. This blocks, but starts no Python.

    It is only for subcommands that read no file's contents, as filters stay in force.
    """
    try:
        git = _guarded_git()
        return _output(*git, "-C", os.fspath(folder), *arguments, timeout=MAX_ANSWER_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return b""


def main(arguments: list[str]) -> None:
    try:
        git = _guarded_git()
    except FileNotFoundError:
        print("git: command not found", file=sys.stderr)
        sys.exit(127)
    while arguments[:1] in (["-C"], ["--no-pager"]):
        length = 2 if arguments[0] == "-C" else 1
        git += arguments[:length]
        arguments = arguments[length:]
    subcommand = arguments[0] if arguments else "--help"
    arguments = [subcommand, *_OPTIONS.get(subcommand, ()), *arguments[1:]]
    keys = set() if subcommand in _WITHOUT_FILTERS else _filter_keys(git, git, set())
    for key in sorted(keys):
        # `-c` would cut a key at its first equals sign.
        git += [f"--config-env={key}=NUB_EMPTY"] if "=" in key else ["-c", f"{key}="]
    if any(key.startswith("filter.lfs.") for key in keys):
        git += ["-c", f"filter.lfs.process={shlex.join([sys.executable, '-I', '-S', LFS_FILTER])}"]
    if sys.platform == "win32":  # where `execve` neither quotes nor waits
        sys.exit(subprocess.call([*git, *arguments], env=_environment()))
    os.execve(git[0], [*git, *arguments], _environment())


def _guarded_git() -> list[str]:
    # Each by its whole path, as on Windows `which` would try the working folder first.
    name = "git.exe" if sys.platform == "win32" else "git"
    paths = (os.path.join(folder, name) for folder in os.get_exec_path() if os.path.isabs(folder))
    program = next(filter(shutil.which, paths), None)
    if not program:
        raise FileNotFoundError(name)
    git = [program]
    for setting in _SETTINGS:
        git += ["-c", setting]
    return git


def _environment() -> dict[str, str]:
    """Return git's variables. They are not set in `os.environ`, where Windows drops empty ones."""
    environ = {**os.environ, **_VARIABLES}
    environ.pop("GIT_CONFIG", None)  # it would make `git config` list another file
    return environ


def _filter_keys(git: list[str], git_here: list[str], visited: set[str]) -> set[str]:
    """List the settings of all filters, in submodules too. Git has no one switch for them."""
    names = _output(*git_here, "config", "-z", "--name-only", "--get-regexp", r"^filter\.")
    keys = {os.fsdecode(name) for name in names.split(b"\0") if name}
    top = os.fsdecode(_output(*git_here, "rev-parse", "--show-toplevel").removesuffix(b"\n"))
    for entry in _output(*git_here, "ls-files", "-z", "--stage", "--full-name", ":/").split(b"\0"):
        if not entry.startswith(_SUBMODULE_MODE):
            continue
        folder = os.path.realpath(os.path.join(top, os.fsdecode(entry.partition(b"\t")[2])))
        if folder not in visited:
            visited.add(folder)
            keys |= _filter_keys(git, [*git, "-C", folder, "--git-dir=.git"], visited)
    return keys


def _output(*argv: str, timeout: float | None = None) -> bytes:
    done = subprocess.run(
        argv,
        env=_environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=timeout,
        creationflags=_NO_WINDOW,
    )
    return done.stdout


if __name__ == "__main__":
    main(sys.argv[1:])
