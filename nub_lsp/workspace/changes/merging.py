"""Takes a change out of a text that has changed since, hunk by hunk."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nub_lsp.workspace.review import hunks
from nub_lsp.workspace.review.hunks import PlacedHunk, Presence, TrackedHunk
from nub_lsp.workspace.text.lines import lacks_final_newline, terminated
from nub_lsp.workspace.text.merging import merge


class Merged(NamedTuple):
    text: str
    typed_in: list[PlacedHunk]  # the hunks that hold someone else's text


def take_back(
    changed: str, wanted: str, current: str, reverts: Sequence[tuple[str, str]], overwrite: bool
) -> Merged:
    """Do to the current text what turns `changed` into `wanted`.

    A hunk comes out although it was reformatted, and is passed over if the user has reverted it:
    `reverts` has the texts before and after each revert. One that was typed in stays, unless it is
    to be overwritten.
    """
    if not reverts and (text := merge(changed, wanted, current)) is not None:
        return Merged(text, [])
    is_same_ending = lacks_final_newline(changed) == lacks_final_newline(current)
    is_open_ended = lacks_final_newline(wanted if is_same_ending else current)
    changed, wanted, current = map(terminated, (changed, wanted, current))

    tracked = hunks.after_change([], wanted, changed, TrackedHunk(0, 0, "", ""))
    reverted = _reverted(tracked, changed, current, reverts)
    placed = [
        each
        for each in _placed(tracked, changed, current)
        if each.presence is not Presence.ABSENT and each.hunk not in reverted
    ]
    text = hunks.without(current, placed, forced=None if overwrite else ())
    typed_in = [each for each in placed if each.without_change is None]
    return Merged(text.removesuffix("\n") if is_open_ended else text, typed_in)


def _placed(tracked: Sequence[TrackedHunk], changed: str, current: str) -> Iterator[PlacedHunk]:
    """Find the hunks. Where lines are to come back, any that are there now are in the way."""
    widely = hunks.place(tracked, changed, current, absorbing=True)
    for narrow, wide in zip(hunks.place(tracked, changed, current), widely, strict=True):
        if not wide.new and wide.text.strip() and wide.presence is not Presence.ABSENT:
            yield wide._replace(presence=Presence.TYPED_IN)
        else:
            yield narrow


def _reverted(
    tracked: Sequence[TrackedHunk], changed: str, current: str, reverts: Sequence[tuple[str, str]]
) -> set[TrackedHunk]:
    """Return the hunks whose place still reads as a revert left it.

    That need not be as before the hunk, since one revert takes back all turns' changes to a line.
    """

    def texts_in(version: str) -> list[str]:
        placed = hunks.place(tracked, changed, terminated(version), absorbing=True)
        return [each.text for each in placed]

    now = texts_in(current)
    reverted = set()
    for before, after in reverts:
        for hunk, old, new, text in zip(
            tracked, texts_in(before), texts_in(after), now, strict=True
        ):
            if old != new == text != hunk.new:
                reverted.add(hunk)
    return reverted
