"""Finds the files whose contents a reading git command would show, by asking git."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from nub_lsp.config.places import real
from nub_lsp.policy.options import option_names
from nub_lsp.policy.reach import UnknownReach, output_of
from nub_lsp.policy.reader_table import GIT_CONTENTS, GIT_FORMATS, GIT_SUMMARIES
from nub_lsp.policy.readers import Reading
from nub_lsp.workspace import safe_git

_FILE_AT_REVISION = re.compile(
    r"""
    (?! .* \.\.(?!/) )  # a range of commits
    (?! .* -g[0-9a-fA-F]{4} )  # whatever precedes `-gHASH`, it names that object
    (?! .* [*?\[\\] )  # a pattern for paths
    (?P<revision> [\w./~^@-]* ) : (?P<path> [^:/!^(] [^:]* )
    """,
    re.VERBOSE | re.DOTALL,
)
_RAW_HEADER = re.compile(r"^:+[0-7]{6} ", re.MULTILINE)
_SETS_OF_REFS = ("--all", "--branches", "--tags", "--remotes")  # a tag can name a file
_PATHSPEC_MAGIC = (":!", ":^", ":(exclude)")


def files_shown(reading: Reading) -> Iterator[str]:
    """Yield those files by their absolute paths. They need not exist any more."""
    if reading.program == "git" or not reading.folder.is_dir():
        return
    status, output = _git(reading, "rev-parse", "--show-toplevel")
    if status:
        if reading.program == "git diff" and reading.names:
            raise UnknownReach("outside a repository, it compares any files")
        if _git(reading, "rev-parse", "--git-dir")[0] == 0:
            raise UnknownReach("the repository has no work tree here")
        return  # the command will fail in the same way
    top = real(Path(output.removesuffix("\n")))
    if not all(real(path).is_relative_to(top) for path in (reading.folder, *reading.paths)):
        raise UnknownReach(f"it reaches beyond the work tree {top}")
    if reading.program == "git diff" and _compares_any_files(reading, top):
        raise UnknownReach("a path leaves the work tree, so it compares any files")
    if reading.program == "git grep":
        yield from _tracked_files(reading, top)
    elif reading.program in ("git diff", "git show", "git log"):
        if reading.program != "git log":
            yield from _files_named_as_objects(reading, top)
        if _shows_changes(reading):
            yield from _changed_files(reading, top)


def files_shown_after(reading: Reading, earlier: Iterable[Sequence[str]]) -> Iterator[str]:
    """Yield what more it could show once these commands have run, as after `git add -A`."""
    changing = [words for words in earlier if os.path.basename(words[0]) == "git"]
    if not (changing and reading.folder.is_dir() and _shows_contents(reading)):
        return
    if not all(map(_only_records, changing)):
        raise UnknownReach("what it shows depends on the git command before it")
    status, top = _git(reading, "rev-parse", "--show-toplevel")
    if status:
        return
    _, listing = _git(reading, "status", "--porcelain", "-z", "--no-renames", "-uall")
    for entry in listing.split("\0")[:-1]:
        yield os.path.join(top.removesuffix("\n"), entry[len("XY ") :])
    is_shifted = any(re.search(r"[~^@]", operand) for operand in reading.arguments.operands)
    if is_shifted and any(words[1] == "commit" for words in changing):
        raise UnknownReach("the commit before it changes which commits it names")


def _only_records(words: Sequence[str]) -> bool:
    """Tell whether a git command can bring into view only files that `git status` lists."""
    match words:
        case [_, "add" | "mv", *rest]:
            return not any(re.match(r"-\w*f|--f", word) for word in rest)  # forced, it adds any
        case [_, "commit", *rest]:
            return not any(word.startswith("--am") for word in rest)
    return False


def _shows_contents(reading: Reading) -> bool:
    if reading.program in ("git diff", "git show", "git log"):
        return _shows_changes(reading)
    return reading.program == "git grep"


def _compares_any_files(reading: Reading, top: Path) -> bool:
    """Tell whether git takes one of two paths to be outside. It does even if `..` leads back in."""
    if len(reading.names) < 2:
        return False
    for name in reading.names:
        start = "" if os.path.isabs(name) else real(reading.folder).relative_to(top)
        path = Path(os.path.normpath(os.path.join(start, name)))
        if ".." in path.parts or not (top / path).is_relative_to(top):
            return True
    return False


def _tracked_files(reading: Reading, top: Path) -> Iterator[str]:
    if _git(reading, "rev-parse", "--revs-only", *reading.names)[1]:
        raise UnknownReach("it searches the history")
    _, listing = _git(reading, "ls-files", "-z", "--full-name", "--", *reading.names)
    yield from (os.path.join(top, name) for name in listing.split("\0")[:-1])


def _files_named_as_objects(reading: Reading, top: Path) -> Iterator[str]:
    """Yield the file of each `COMMIT:PATH`. Any other way to name a file hides its name."""
    options = reading.arguments.options
    revisions = [word for each in options if each.name in _SETS_OF_REFS for word in each.words]
    for operand in reading.arguments.operands:
        found = _FILE_AT_REVISION.fullmatch(operand)
        if found and reading.program == "git show":
            base = reading.folder if found["path"].startswith(("./", "../")) else top
            yield os.path.join(base, found["path"])
            revisions.append(found["revision"] or "HEAD")
        elif ":" in operand and not operand.startswith(_PATHSPEC_MAGIC):
            raise UnknownReach(f"{operand} may be a denied file")
        else:
            revisions.append(operand)
    if not revisions:
        return
    objects = _git(reading, "rev-parse", "--revs-only", *revisions)[1].replace("^", "").split()
    as_commits = "".join(f"{name}^{{commit}}\n" for name in objects)
    _, kinds = _git(reading, "cat-file", "--batch-check=%(objecttype)", given=as_commits)
    if kinds.split() != ["commit" for _ in objects]:
        raise UnknownReach("it names an object that is not a commit")


def _shows_changes(reading: Reading) -> bool:
    if reading.arguments.has(*option_names(GIT_CONTENTS)):
        return True
    # `diff` and `show` give a patch unless they are asked for something else.
    return reading.program != "git log" and not reading.arguments.has(*option_names(GIT_SUMMARIES))


def _changed_files(reading: Reading, top: Path) -> Iterator[str]:
    """Run the same command, but have it list the names of the files in place of their changes."""
    arguments = reading.arguments
    if arguments.has("--grep"):  # it also searches notes, but only in some formats
        raise UnknownReach("which commits it shows depends on their notes")
    left_out = set(option_names(GIT_CONTENTS + GIT_SUMMARIES + GIT_FORMATS)) - {"-S", "-G"}
    argv = [reading.program.split()[1], "--raw", "-z", "--no-relative", "--no-color"]
    if reading.program != "git diff":
        argv.append("--format=")
    for option in arguments.options:
        if option.name == "--graph":
            argv += [
                "--topo-order",
                "--parents",
            ]  # it implies them, and they decide what `-n` keeps
        elif option.name not in left_out:
            argv += option.words
    operands = arguments.operands
    if operands and reading.program == "git show":  # it would print these files whole
        operands = [each for each in operands if not _FILE_AT_REVISION.fullmatch(each)]
        if not operands:
            return
    argv += operands
    if arguments.after_dashes:
        argv += ["--", *arguments.after_dashes]
    status, listing = _git(reading, *argv)
    if status:  # the command itself may still succeed
        raise UnknownReach("git could not list the files that it would show")
    for name in listing.split("\0")[:-1]:
        if name and not _RAW_HEADER.search(name):
            yield os.path.join(top, name)


def _git(reading: Reading, *arguments: str, given: str = "") -> tuple[int, str]:
    return output_of([*safe_git.COMMAND, *arguments], reading.folder, given)
