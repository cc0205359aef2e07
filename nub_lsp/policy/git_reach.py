"""Finds the files whose contents a reading git command could show, by asking git.

It does not try to foresee what each option does. The operands must be plain, and git lists all
that those commits and paths hold, as if no option narrowed the choice.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from nub_lsp.config.places import real
from nub_lsp.policy.git_operands import files_at_commits, possible_objects
from nub_lsp.policy.options import Arguments, option_names
from nub_lsp.policy.reach import UnknownReach, output_of
from nub_lsp.policy.reader_table import GIT_CONTENTS, GIT_LOOKS, GIT_SUMMARIES
from nub_lsp.policy.readers import Reading
from nub_lsp.workspace import safe_git

_CAN_SHOW_FILES = ("git blame", "git diff", "git grep", "git log", "git show")
_CHOOSE_SIDES = ("--cached", "--staged", "--merge-base")
_ADD_COMMITS = ("--all", "--branches", "--tags", "--remotes")
_COUNTS = ("-NUM", "-n", "--max-count")
_NAMES_ONLY = ("--name-only", "-z", "--no-renames", "--no-relative", "--no-color")
_OF_EACH_COMMIT = ("--format=", "--diff-merges=separate")
_NO_COMMIT_SKIPPED = ("--full-history", "--sparse")


def files_shown(reading: Reading) -> Iterator[str]:
    """Yield those files by their absolute paths. They need not exist any more."""
    top = _work_tree(reading)
    if not top or reading.program not in _CAN_SHOW_FILES:
        return
    if files := files_at_commits(reading):
        if any(map(os.path.lexists, reading.paths)):
            raise UnknownReach("a file is named like one of its revisions")
        _commits(reading, [file.commit for file in files if file.commit])
        for file in files:
            yield os.path.join(reading.folder if file.path.startswith("./") else top, file.path)
        return
    commits = _commits(reading, possible_objects(reading))
    if reading.program == "git grep" and commits:
        raise UnknownReach("it searches the history")
    if reading.program != "git blame" and shows_contents(reading):  # blame names its one file
        yield from _listed(reading, top, _listing_command(reading, commits))


def files_not_committed(reading: Reading) -> Iterator[str]:
    """Yield the files that `git add` could bring into a command's view."""
    if top := _work_tree(reading):
        changed = ["diff", *_NAMES_ONLY]
        untracked = ["ls-files", "-z", "--full-name", "--others", "--exclude-standard", ":/"]
        yield from _listed(reading, top, changed)
        yield from _listed(reading, top, untracked)


def shows_contents(reading: Reading) -> bool:
    """Tell whether a git command shows what is in files, and not only their names or commits."""
    if reading.program not in _CAN_SHOW_FILES:
        return False
    if reading.program in ("git blame", "git grep") or files_at_commits(reading):
        return True
    if reading.arguments.has(*option_names(GIT_CONTENTS), "-S", "-G"):
        return True
    # `diff` and `show` give a patch unless they are asked for something else.
    return reading.program != "git log" and not reading.arguments.has(*option_names(GIT_SUMMARIES))


def _work_tree(reading: Reading) -> Path | None:
    """Return the top of the work tree, or None if the command can only fail for lack of one."""
    if reading.program == "git" or not reading.folder.is_dir():
        return None
    status, output = _git(reading, "rev-parse", "--show-toplevel")
    if status:
        if reading.program == "git diff" and reading.names:
            raise UnknownReach("outside a repository, it compares any files")
        if _git(reading, "rev-parse", "--git-dir")[0] == 0:
            raise UnknownReach("the repository has no work tree here")
        return None
    top = real(Path(output.removesuffix("\n")))
    # Given a path that only leads into the work tree by a link, `git diff` compares any files.
    absolute = [Path(name) for name in reading.names if os.path.isabs(name)]
    places = [*map(real, (reading.folder, *reading.paths)), *absolute]
    if not all(path.is_relative_to(top) for path in places):
        raise UnknownReach(f"it reaches beyond the work tree {top}")
    return top


def _commits(reading: Reading, names: Sequence[str]) -> list[str]:
    """Return the hashes of the commits among some names. Any other object hides its path."""
    if not names:
        return []
    # `^{}` leads from a tag to what it tags. After a colon, it would be a part of the path.
    peeled = "".join(f"{name}\n" if ":" in name else f"{name}^{{}}\n" for name in names)
    status, output = _git(
        reading, "cat-file", "--batch-check=%(objectname) %(objecttype)", given=peeled
    )
    objects = [line for line in output.split("\n")[:-1] if not line.endswith(" missing")]
    if status or not all(line.endswith(" commit") for line in objects):
        raise UnknownReach("it names an object that is not a commit")
    return [line.removesuffix(" commit") for line in objects]


def _listing_command(reading: Reading, commits: Sequence[str]) -> list[str]:
    """Return the arguments with which git lists at least the files that a command shows."""
    arguments = reading.arguments
    operands = list(arguments.operands)
    if arguments.after_dashes:
        operands += ["--", *arguments.after_dashes]
    match reading.program:
        case "git grep":
            return ["ls-files", "-z", "--full-name", "--", *reading.names]
        case "git diff":
            return ["diff", *_NAMES_ONLY, *_words(arguments, _CHOOSE_SIDES), *operands]
        case "git show" if not arguments.has(*_COUNTS):  # with a count, it is a log
            return ["show", *_NAMES_ONLY, *_OF_EACH_COMMIT, *_NO_COMMIT_SKIPPED, *operands]
    log = ["log", *_NAMES_ONLY, *_OF_EACH_COMMIT, *_words(arguments, _ADD_COMMITS)]
    if arguments.has("--follow"):  # the file may have had any name
        return [*log, "HEAD", *commits, "--"]
    # Any other option may change which commits come first, so with one, all of them count.
    neutral = (*_COUNTS, *_ADD_COMMITS, *option_names(GIT_LOOKS))
    if all(option.name in neutral for option in arguments.options):
        return [*log, *_words(arguments, _COUNTS), *operands]
    return [*log, *_NO_COMMIT_SKIPPED, *operands]


def _words(arguments: Arguments, names: Sequence[str]) -> list[str]:
    return [word for option in arguments.options if option.name in names for word in option.words]


def _listed(reading: Reading, top: Path, arguments: Sequence[str]) -> list[str]:
    status, listing = _git(reading, *arguments)
    if status:  # the command itself may still succeed
        raise UnknownReach("git could not list the files that it would show")
    return [os.path.join(top, name) for name in listing.split("\0") if name]


def _git(reading: Reading, *arguments: str, given: str = "") -> tuple[int, str]:
    return output_of([*safe_git.COMMAND, *arguments], reading.folder, given)
