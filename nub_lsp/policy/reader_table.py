"""The programs that only read, and their harmless options. Any other program or option asks.

`options.py` explains the notation. An option stays out if it writes, starts a program, follows
links or takes names from a file, in either the GNU or the BSD version.
"""

from typing import Literal, NamedTuple

Operands = Literal[
    "none",
    "text",  # they name no file
    "names",  # of files or folders, whose contents are not shown
    "files",
    "one file",  # a second would be written to
    "trees",  # files, or folders with all that is in them
    "pattern and files",
    "script and files",
    "date format",
    "format and text",
    "revisions",  # and paths; see `git_reach.py`
    "listed names",  # they would be created, unless an option asks for a list
]


class Reader(NamedTuple):
    operands: Operands
    options: str = ""
    refused: str = ""  # a regular expression for arguments that only look harmless


def _letters(letters: str) -> str:
    return "".join(f"-{letter} " for letter in letters)


_VERSION = Reader("none", "--version")
_HEAD = "-NUM -n= -c= -q -v --lines= --bytes= "
_SEARCH = (
    _letters("FHPbchilnoqsvwx") + "-e= -m= -A= -B= -C= --regexp= --max-count= --after-context= "
    "--before-context= --context= --fixed-strings --ignore-case --invert-match --word-regexp "
    "--line-regexp --count --files-with-matches --files-without-match --line-number --quiet "
    "--only-matching --with-filename --no-filename --no-messages --null "
)
_GREP = Reader(
    "pattern and files",
    _SEARCH + _letters("EGILRar") + "-NUM --extended-regexp --perl-regexp --recursive --text "
    "--color? --colour? --include= --exclude= --exclude-dir= --binary-files=",
)
RG_FILTERS = (
    "-g= -t= -T= -u -d= --glob= --iglob= --type= --type-not= --hidden --no-ignore --max-depth= "
    "--no-ignore-vcs --max-filesize= "
)
GIT_CONTENTS = (
    "-p -u -U? --patch --unified? --word-diff? --color-words? --function-context -W --check "
)
GIT_SUMMARIES = "-s --no-patch --stat? --numstat --shortstat --name-only --name-status --summary "
# These change how a commit looks, and never which commits are shown.
GIT_LOOKS = (
    GIT_CONTENTS + GIT_SUMMARIES + "--oneline --pretty? --format? --color? --no-color --decorate? "
    "--no-decorate --abbrev-commit --date= --relative-date --no-ext-diff --no-textconv --no-prefix "
)
_GIT_DIFF = (
    GIT_LOOKS + "-S= -G= -w -b -R -M? -z --ignore-all-space --ignore-space-change --minimal "
    "--ignore-blank-lines --find-renames? --no-renames --diff-filter= --patience --histogram "
    "--quiet --exit-code "
)
_GIT_HISTORY = (
    "-NUM -n= -i -E --max-count= --since= --after= --until= --before= --author= --grep= "
    "--committer= --all --branches? --tags? --remotes? --merges --no-merges --first-parent "
    "--reverse --left-right --topo-order --regexp-ignore-case "
)
_GIT_REFS = (
    "-l --list --contains= --merged= --merged --no-merged= --no-merged --points-at= --sort= "
    "--format= "
)
# A tag can name a file, which a field such as `%(raw)` would show.
_UNKNOWN_FIELD = (
    r"%\((?!\*?(refname|object(name|type)|upstream|HEAD|subject|contents:subject|color"
    r"|(author|committer|creator|tagger)(name|email|date))[:)])"
)

READERS = {
    "basename": Reader("text"),
    "cat": Reader("files", _letters("AEbenstTuv") + "--number"),
    "cd": Reader("names"),
    "cmp": Reader("files", "-s -l"),
    "command -v": Reader("text"),
    "cut": Reader("files", "-b= -c= -d= -f= -s"),
    "date": Reader("date format", "-u -R -I?"),
    "diff": Reader("trees", _letters("BNbciqrsuwy") + "-U= --brief --recursive --color?"),
    "dirname": Reader("text"),
    "du": Reader("names", _letters("achkms") + "-d= --max-depth="),
    "echo": Reader("text"),  # it has no option that acts, and prints any other
    "egrep": _GREP,
    "false": Reader("none"),
    "file": Reader("files", "-b -i --mime --mime-type"),
    "find": Reader("names"),  # see FIND_TESTS
    "grep": _GREP,
    "head": Reader("files", _HEAD),
    "ls": Reader("names", _letters("1AFGRSXacdfghiklmnoprstuvx") + "--all --color?"),
    "nl": Reader("files", "-b= -n= -s= -v= -w="),
    "node": Reader("none", "--version -v"),
    "printf": Reader("format and text"),
    "pwd": Reader("none", "-L -P"),
    "python": Reader("none", "--version -V"),
    "python3": Reader("none", "--version -V"),
    "readlink": Reader("names", "-f"),
    "realpath": Reader("names"),
    "rg": Reader(
        "pattern and files",
        _SEARCH + RG_FILTERS + _letters("INSUa") + "-M= -r= --color= --sort= --max-columns= "
        "--replace= --files --smart-case --case-sensitive --multiline --multiline-dotall --pcre2 "
        "--heading --no-heading --no-line-number --column --vimgrep --json --stats --trim "
        "--count-matches --version",
    ),
    "sed": Reader("script and files", "-n -E -r -e= --quiet"),
    "sort": Reader("files", _letters("Vbdfghnrsu") + "-k= -t="),
    "stat": Reader("names", "-c= --format="),
    "tac": Reader("files"),
    "tail": Reader("files", _HEAD + "-f -F"),
    "test": Reader("one file", "-d -e -f -s"),
    "tr": Reader("text", "-c -d -s"),
    "tree": Reader(
        "names",
        _letters("Fadfhis") + "-L= -I= -P= --dirsfirst --gitignore --noreport",
        refused=r"^-\w*[LIP]\d*\D",  # to tree, `-Io` is `-I` and `-o`, which writes
    ),
    "true": Reader("none"),
    "uname": Reader("none", _letters("amnrsv")),
    "uniq": Reader("one file", "-c -d -i -u"),
    "wc": Reader("files", _letters("Lclmw") + "--lines --words --bytes"),
    "which": Reader("text", "-a"),
    "whoami": Reader("none"),
    "git": _VERSION,
    "git blame": Reader(
        "revisions", _letters("Mbelnpstw") + "-L= --date= --porcelain --line-porcelain"
    ),
    "git branch": Reader(
        "listed names",
        _GIT_REFS + "-a -r -v --all --remotes --verbose --show-current --no-color",
        refused=_UNKNOWN_FIELD,
    ),
    "git check-ignore": Reader("names", "-q -v"),
    "git describe": Reader("revisions", "--tags --always --long --abbrev?"),
    "git diff": Reader("revisions", _GIT_DIFF + "--cached --staged --merge-base"),
    "git grep": Reader(
        "pattern and files",
        _SEARCH + "-E -I -L -W -p --cached --heading --break",
        refused=r"^[()]$",  # they group patterns, and are not paths
    ),
    "git log": Reader("revisions", _GIT_DIFF + _GIT_HISTORY + "--graph --follow --parents"),
    "git ls-files": Reader(
        "names", _letters("cdmosz") + "--cached --modified --others --deleted --exclude-standard"
    ),
    "git ls-tree": Reader("revisions", "-r -d -l -t --name-only"),
    "git merge-base": Reader("revisions", "--is-ancestor"),
    "git reflog": Reader("none", "-NUM -n= --date="),
    "git remote": Reader("none", "-v --verbose"),
    "git remote get-url": Reader("text"),
    "git rev-list": Reader("revisions", _GIT_HISTORY + "--count"),
    "git rev-parse": Reader(
        "revisions",
        "-q --abbrev-ref? --short? --verify --show-toplevel --is-inside-work-tree --git-dir",
    ),
    "git shortlog": Reader("revisions", "-s -n -e --all --no-merges --since= --summary"),
    "git show": Reader("revisions", _GIT_DIFF + "-NUM -n= --first-parent"),
    "git stash list": Reader("none"),
    # Not -v, which shows the changes of denied files too.
    "git status": Reader(
        "names", "-s -b -z -u? --short --branch --porcelain? --untracked-files? --ignored?"
    ),
    "git tag": Reader("listed names", _GIT_REFS + "-n?", refused=_UNKNOWN_FIELD),
    "git worktree list": Reader("none"),
}

# The words of a `find` expression that only test or print, and how many values each takes.
FIND_TESTS = {
    **dict.fromkeys(("(", ")", "!", "-a", "-and", "-o", "-or", "-not", "-empty"), 0),
    **dict.fromkeys(("-print", "-print0", "-prune", "-ls", "-quit", "-executable"), 0),
    **dict.fromkeys(("-name", "-iname", "-path", "-ipath", "-regex", "-iregex", "-type"), 1),
    **dict.fromkeys(("-maxdepth", "-mindepth", "-size", "-mtime", "-mmin", "-newer"), 1),
    **dict.fromkeys(("-perm", "-printf"), 1),
}

UNASKED_PROGRAMS = frozenset(("bash", "bwrap", *(name.split()[0] for name in READERS)))
