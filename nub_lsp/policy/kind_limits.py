"""Limits what a remembered kind of command covers: its options, its variables and its paths."""

import os
import re
from collections.abc import Iterator, Sequence

from nub_lsp.policy.options import Arguments, split_arguments
from nub_lsp.policy.script import Part

_HARMLESS_VARIABLES = re.compile(
    r"(CI|DEBUG|TZ|LANG|LC_[A-Z]+|NO_COLOR|FORCE_COLOR|COLUMNS|NODE_ENV|RAILS_ENV|CGO_ENABLED"
    r"|RUST_BACKTRACE|RUST_LOG|PYTHON(PATH|UNBUFFERED|DONTWRITEBYTECODE|HASHSEED|UTF8))="
)
# These run the command that follows them.
LAUNCHERS = (
    *(("uv", "run"), ("poetry", "run"), ("pipenv", "run"), ("pdm", "run"), ("hatch", "run")),
    *(("bundle", "exec"), ("pnpm", "exec"), ("npm", "exec"), ("npx",), ("bunx",), ("uvx",)),
)
_GIT_PICK = "-n -x -m= --no-commit --no-edit --mainline= --continue"
_GRADLE = "-i -q --info --quiet --stacktrace --offline --no-daemon --continue --console= --tests="
_MAVEN = "-B -e -o -q -D= --batch-mode --offline --quiet"
# Each of their operands is a task of its own. They are listed with the options that a kind covers.
TASK_RUNNERS = {
    "make": "-B -k -n -s -j? --jobs? --keep-going --silent --no-print-directory",
    "just": "-n -q -v",
    "rake": "-q -t -v --trace",
    "gradle": _GRADLE,
    "gradlew": _GRADLE,
    "mvn": _MAVEN,
    "mvnw": _MAVEN,
}
# All that these kinds cover, in the notation of `options.py`. Other options can show the changes of
# denied files, throw work away, or put a file where it runs later.
OPTIONS_OF_KINDS = {
    **TASK_RUNNERS,
    "cp": "-R -a -f -i -n -p -r -v --recursive",
    "mv": "-f -i -n -v",
    "git add": "-A -N -n -u -v --all --update --dry-run --intent-to-add",
    "git cherry-pick": _GIT_PICK,
    "git commit": "-a -n -q -s -S? -m= -F= --all --quiet --signoff --message= --file= --amend "
    "--no-edit --no-verify --no-gpg-sign --allow-empty --author= --date= --fixup=",
    "git init": "-q -b= --quiet --initial-branch=",
    "git merge": "-q -m= --no-edit --no-commit --no-ff --ff-only --squash --continue",
    "git mv": "-k -n -v",
    "git revert": _GIT_PICK,
    "git switch": "-d -q -c= --create= --detach",
}


def fits_a_kind(part: Part) -> bool:
    """Tell whether a rule for a kind of command may cover this one, its paths aside."""
    name, arguments = _listed_kind(part.words)
    if name and not arguments:
        return False
    if arguments and name in TASK_RUNNERS and len(arguments.operands + arguments.after_dashes) > 1:
        return False  # `make test deploy` is also of another kind, and `CC=x` names a program
    sources = operands_of_a_move(part.words)[:-1] if name == "cp" else []
    if any(os.path.basename(source) in ("", ".", "..") for source in sources):
        return False  # `cp -r x/. .` spreads the folder's entries, whatever their names
    return all(map(_HARMLESS_VARIABLES.match, part.assignments))


def possible_paths(words: Sequence[str], assignments: Sequence[str]) -> Iterator[str]:
    """Yield all that a command could name as a path, as in `--out=PATH` and `-oPATH`."""
    for assignment in assignments:
        yield from assignment.partition("=")[2].split(":")
    for word in _without_messages(words):
        yield word
        yield from re.split("[=,]", word.removeprefix("@"))
        if letters := re.match(r"-[A-Za-z]{1,16}", word):  # any of them may take the rest
            yield from (word[start:] for start in range(2, letters.end() + 1))


def operands_of_a_move(words: Sequence[str]) -> list[str]:
    """Return the sources of `mv` or `cp` and then their target. Other commands have none."""
    name, arguments = _listed_kind(words)
    if not arguments or name not in ("cp", "mv", "git mv"):
        return []
    return [*arguments.operands, *arguments.after_dashes]


def _listed_kind(words: Sequence[str]) -> tuple[str, Arguments | None]:
    """Return a command's name in `OPTIONS_OF_KINDS`, and its arguments if all are listed there."""
    for launcher in LAUNCHERS:
        if tuple(words[: len(launcher)]) == launcher and words[len(launcher) :]:
            return _listed_kind(words[len(launcher) :])
    program = os.path.basename(words[0])
    length = 2 if program == "git" else 1
    name = " ".join([program, *words[1:length]])
    if name not in OPTIONS_OF_KINDS:
        return "", None
    return name, split_arguments(words[length:], OPTIONS_OF_KINDS[name])


def adds_unforced(words: Sequence[str]) -> bool:
    """Tell whether a command is a `git add` that leaves the ignored files out."""
    name, arguments = _listed_kind(words)
    return name == "git add" and arguments is not None


def _without_messages(words: Sequence[str]) -> Sequence[str]:
    """Return a command's arguments, less the message of a commit."""
    name, arguments = _listed_kind(words)
    if name != "git commit" or not arguments:
        return words[1:]
    return [*arguments.operands, *arguments.after_dashes, *arguments.values("-F", "--file")]
