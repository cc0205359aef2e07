"""Looks for an edit among the texts that a buffer has gone through since it was sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from nub_lsp.lsp.buffers.content import reads_alike
from nub_lsp.lsp.buffers.text import Text
from nub_lsp.lsp.rpc.params import Range
from nub_lsp.workspace.text.splices import combine, splices

Edits = list[tuple[Range, str]]

DISTINCTIVE = 4  # characters that the user is unlikely to have typed just then


@dataclass(frozen=True)
class MisplacedEdit:
    """A change of the buffer that was nub's edit, in the wrong place."""

    before: str
    after: str


Landing = bool | list[MisplacedEdit]
"""True if the edit landed where it should, False if there is no sign of it, or where it strayed."""


class EditConfirmation:
    """Compares each new text with what the edit would have made of the earlier ones."""

    def __init__(self, texts: Sequence[Text], edits: Edits, wanted: Text) -> None:
        self._texts = texts  # which grows as changes arrive
        self._edits = edits
        self._wanted = wanted
        self._if_applied: dict[str, str] = {}  # from what would result, to what it came from
        self._half_applied: set[int] = set()  # fingerprints, as there is one for each place
        self._examined = 1
        self._landing: Landing = False

    def landing(self) -> Landing:
        """Return what has become of the edit, by the texts that have come so far."""
        # An editor reports a change for each place. This spares a comparison of each text.
        latest_first = reversed(self._texts[self._examined :])
        if not self._landing and any(reads_alike(each, self._wanted) for each in latest_first):
            self._landing = True
        while not self._landing and self._examined < len(self._texts):
            self._landing = self._examine(self._texts[self._examined])
            self._examined += 1
        return self._landing

    def traces(self) -> list[MisplacedEdit]:
        """Return the changes that did nothing but what one of the edits does, wherever.

        Each editor has its own way with a position that no longer exists.
        """
        steps = list(pairwise(self._texts))
        found = []
        for _, new in self._edits:  # editors apply the last one first
            while steps and not _does_only(new, *steps[-1]):
                steps.pop()
            if steps:
                found.append(MisplacedEdit(*map(str, steps.pop())))
        return found[::-1]

    def is_mixed_with_typing(self) -> bool:
        """Tell whether the edit's text has appeared, though not as a change of its own."""
        before, after = str(self._texts[0]), str(self._texts[-1])
        news = (new.strip() for _, new in self._edits)
        return any(len(new) >= DISTINCTIVE and after.count(new) > before.count(new) for new in news)

    def _examine(self, version: Text) -> Landing:
        if _fingerprint(version) in self._half_applied:
            return False
        base, wanted, text = str(self._texts[0]), str(self._wanted), str(version)
        if (before := self._if_applied.get(text)) is not None:
            is_in_place = text == combine(base, wanted, before)
            return True if is_in_place else [MisplacedEdit(before, text)]
        if combine(base, wanted, text) == text:  # it came in one change with some typing
            return True
        self._foresee_edit_of(version)
        return False

    def _foresee_edit_of(self, version: Text) -> None:
        """Note what an editor would make of this text, if it applied the edit without looking."""
        text, blindly = str(version), version
        for span, new in reversed(self._edits):
            self._half_applied.add(_fingerprint(blindly))
            blindly = blindly.replaced(span, new)
        self._half_applied -= {_fingerprint(version), _fingerprint(blindly)}
        if str(blindly) != text:
            self._if_applied[str(blindly)] = text


def _fingerprint(text: Text) -> int:
    """Tell versions apart without joining them. Python keeps the hash of a shared piece."""
    return hash(text.pieces)


def _does_only(new: str, before: Text, after: Text) -> bool:
    """Tell whether a change added nothing but a part of `new`, or only removed if it is empty."""
    changes = splices(str(before), str(after))
    # What is left of a character that an edit cut in two is not typing.
    added = "".join(
        sign for each in changes for sign in each.text if not "\udc80" <= sign <= "\udcff"
    )
    if not new:
        return bool(changes) and not added
    return bool(added) and added.strip() in new and bool(added.strip()) == bool(new.strip())
