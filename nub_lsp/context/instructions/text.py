"""Reads the text of instructions: its `@imports`, its comments, and whether it repeats another."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_FENCE = r"^[ \t]*(?P<fence>`{3,}|~{3,})[^\n]*(?:\n.*?)??(?:\n[ \t]*(?P=fence)[`~]*[ \t]*$|\Z)"
_CODE_OR_COMMENT = re.compile(
    rf"{_FENCE}|(?P<comment>^[ \t]*<!--.*?(?:-->[ \t]*\n?|\Z))|``[^\n]*?``|`[^`\n]*`",
    re.DOTALL | re.MULTILINE,
)
_IMPORT = r'(?<![^\s(\[*])@(?:"([^"\n\0]+)"|((?:\\ |[^\s\0])+))'
_NAME_AS_TITLE = r"(?im)\A\s*#+ *(agents|claude)(\.md)?[ \t]*$"
_PUNCTUATION = ".,;:!?)]*'\""


def without_comments(text: str) -> str:
    """Drop the HTML comments that begin a line, unless they are in code or never end."""

    def kept(found: re.Match[str]) -> str:
        return "" if (found["comment"] or "").rstrip().endswith("-->") else found[0]

    return _CODE_OR_COMMENT.sub(kept, text)


def imports_of(text: str, folder: Path) -> Iterator[Path]:
    """Yield the files that the text imports. A word such as `@types/node` names none."""
    for quoted, bare in re.findall(_IMPORT, _CODE_OR_COMMENT.sub(" ", text)):
        written = quoted or bare.replace("\\ ", " ")
        names = (written, written.partition("#")[0].rstrip(_PUNCTUATION))
        paths = (folder / os.path.expanduser(name) for name in names)
        if path := next(filter(os.path.isfile, paths), None):
            yield Path(os.path.normpath(path))


def is_only_imports(text: str) -> bool:
    return not re.sub(_IMPORT, "", essence(text)).strip()


def essence(text: str) -> str:
    """Return what two copies share, whatever their spacing, comments or file name as a title."""
    return " ".join(re.sub(_NAME_AS_TITLE, "", without_comments(text)).split())
