"""What `nub doctor` finds, in a form that is safe to paste into a bug report."""

import re
from dataclasses import dataclass
from typing import Literal

REMEDY_FOR_NO_CALLS = "choose a model that can call tools; for llama.cpp, start it with --jinja"


@dataclass(frozen=True)
class Diagnosis:
    level: Literal["ok", "note", "fault"]
    topic: str
    text: str


def without_secrets(text: str, keys: set[str]) -> str:
    """Remove the keys, and the password and the query of each URL."""
    for key in sorted(keys, key=len, reverse=True):
        text = text.replace(key, "[key removed]")
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    return re.sub(r"(://[^\s?]*)\?\S*", r"\1", text)
