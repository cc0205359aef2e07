"""nub's hunks in one text: where each is now, what has become of it, and how to take it out.

A hunk is stored against the text as nub left it, and found again in the present text by a diff.
So it needs no record of what happened in between, be that typing, a formatter or a checkout.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import accumulate
from typing import NamedTuple

from nub_lsp.workspace.changes.entries import digest_of
from nub_lsp.workspace.review import likeness
from nub_lsp.workspace.review.line_map import LineMap
from nub_lsp.workspace.text.comments import split_off_comments
from nub_lsp.workspace.text.diff import LineChange
from nub_lsp.workspace.text.lines import Lines, count_lines, split_lines
from nub_lsp.workspace.text.merging import merge

LINES_OF_A_REWRITE = 3  # so many unrecognisable lines around a removal leave it no place
MAX_EARLIER_VERSIONS = 20  # of one hunk


@dataclass(eq=False)
class TrackedHunk:
    """Lines `start:end` of a stored text, where nub turned `old` into `new`."""

    start: int
    end: int
    old: str
    new: str
    head: str = ""  # the commit that was checked out when it was made
    by_command: bool = False  # found by comparison, so another program may have made it
    is_gone: bool = False  # it was seen to go, so only its very text brings it back
    is_committed: bool = False
    earlier: Sequence[str] = ()  # fingerprints of its lines after each change that it took in
    last_seen: str | None = None  # its lines with the user's typing, before they went
    id: str = ""  # given when it is first shown


class Presence(Enum):
    INTACT = auto()  # or only reformatted
    TYPED_IN = auto()
    ABSENT = auto()  # the old lines are back
    REPLACED = auto()  # by something that is neither


class PlacedHunk(NamedTuple):
    """A hunk at the lines `start:end` of the present text, which read `text`."""

    hunk: TrackedHunk
    start: int
    end: int
    text: str
    old: str  # the hunk's own, with any neighbouring lines that a formatter joined to it
    new: str
    presence: Presence

    @property
    def without_change(self) -> str | None:
        """The lines without nub's change, or None if the user's typing would go with it."""
        if self.presence is Presence.INTACT:
            return self.old
        return merge(self.new, self.old, self.text)

    @property
    def is_change(self) -> bool:
        """Whether anything of nub's is there, rather than only a place to watch."""
        return self.presence in (Presence.INTACT, Presence.TYPED_IN) and self.old != self.new

    def rebased(self) -> TrackedHunk:
        """Return the hunk as it is to be stored against the present text."""
        return replace(self.hunk, start=self.start, end=self.end, old=self.old, new=self.new)


def place(
    hunks: Sequence[TrackedHunk], stored: str, text: str, absorbing: bool = False
) -> list[PlacedHunk]:
    """Find each hunk of the stored text in the present one."""
    if not hunks:
        return []
    expected = [
        LineChange(hunk.start, hunk.end, side) for hunk in hunks for side in (hunk.old, hunk.new)
    ]
    lines = LineMap(stored, text, expected)
    return [_place(hunk, lines, absorbing) for hunk in hunks]


def as_left_earlier(placed: PlacedHunk) -> PlacedHunk:
    """Count a hunk as intact if it reads as an earlier change of nub's left it.

    So that change stays under review when a later one is cancelled, or undone in the editor.
    """
    is_unknown = placed.presence in (Presence.TYPED_IN, Presence.REPLACED)
    if is_unknown and placed.old == placed.hunk.old and _is_earlier(placed.hunk, placed.text):
        return placed._replace(new=placed.text, presence=Presence.INTACT)
    return placed


def without(text: str, placed: Sequence[PlacedHunk], forced: Collection[str] | None = ()) -> str:
    """Return the text with these hunks reverted.

    One that holds typing stays, unless its id is among the `forced`, or that is None.
    """
    lines = Lines(text)
    return _without(lines, 0, len(lines), placed, forced)


def after_change(
    placed: Sequence[PlacedHunk], before: str, after: str, template: TrackedHunk
) -> list[TrackedHunk]:
    """Return the hunks of `after`, given those in `before`. A change takes in those that it meets.

    A hunk whose change is thereby taken back stays, with nothing to show, so that an undo can mark
    what it puts there.
    """
    lines = LineMap(before, after)
    placed = [each for each in placed if each.is_change or not lines.touching(each.start, each.end)]
    hunks: list[TrackedHunk] = []
    for start, end, met, is_changed in _runs(lines.changes, placed):
        first, last = lines.span(start, end, absorbing=is_changed)
        if not is_changed:
            shift = first.new - start
            hunks += (
                replace(each.rebased(), start=each.start + shift, end=each.end + shift)
                for each in met
            )
            continue
        hunk = replace(template, start=first.new, end=last.new)
        met = [_apart_from_remarks(each) for each in met]
        hunk.old = _without(lines.old, start, end, met, forced=())
        hunk.new = "".join(change.text for change in lines.touching(start, end))
        if met:
            hunk.new = _lines_of(lines.new, first.new, last.new, likely=hunk.new)
            hunk.earlier = _earlier_versions(met, lines.old, start, end)
        hunk.by_command |= any(each.hunk.by_command for each in met)
        hunks.append(hunk)
    return hunks


def _earlier_versions(met: Sequence[PlacedHunk], lines: Lines, start: int, end: int) -> list[str]:
    """Return the fingerprints of what nub's changes so far have made of these lines."""
    is_same_place = (met[0].start, met[0].end) == (start, end)
    earlier = list(met[0].hunk.earlier) if is_same_place else []
    if lines.offset(end) - lines.offset(start) <= likeness.MAX_COMPARED:
        earlier.append(_fingerprint(lines.between(start, end)))
    return earlier[-MAX_EARLIER_VERSIONS:]


def _is_earlier(hunk: TrackedHunk, text: str) -> bool:
    return len(text) <= likeness.MAX_COMPARED and _fingerprint(text) in hunk.earlier


def _fingerprint(text: str) -> str:
    return digest_of(text.encode(errors="surrogatepass"))[:16]


def _apart_from_remarks(placed: PlacedHunk) -> PlacedHunk:
    """Count a hunk as intact if nothing but `nub:` comments was typed in it.

    A remark on a change does not accept it. A revert puts the remarks above the old lines.
    """
    if "nub:" not in placed.text or placed.without_change is not None:
        return placed
    remarks, code = split_off_comments(placed.text)
    earlier_remarks, nubs_code = split_off_comments(placed.new)
    if not likeness.is_reformatted(code, nubs_code):
        return placed
    added = "".join(line for line in remarks if line not in earlier_remarks)
    return placed._replace(old=added + placed.old, presence=Presence.INTACT)


def _place(hunk: TrackedHunk, lines: LineMap, absorbing: bool) -> PlacedHunk:
    touching = lines.touching(hunk.start, hunk.end)
    if hunk.start == hunk.end:  # with no lines of its own, it is known by those that come there
        absorbing |= any(each.text in (hunk.old, hunk.new) for each in touching)
        absorbing |= any(_is_earlier(hunk, each.text) for each in touching)
    first, last = lines.span(hunk.start, hunk.end, absorbing)
    above = lines.old.between(first.old, hunk.start)
    below = lines.old.between(hunk.end, last.old)
    old, new = above + hunk.old + below, above + hunk.new + below
    start, end = first.new, last.new
    if touching:
        text = _lines_of(lines.new, start, end, likely=new)
    else:  # which spares indexing the present text at every keystroke
        text = _lines_of(lines.old, hunk.start, hunk.end, likely=new)
    presence = _presence(text, old, new)
    if presence is Presence.TYPED_IN and (inner := _reformatted_part(text, new)):
        start, end = start + inner.start, start + inner.stop
        text, presence = lines.new.between(start, end), Presence.INTACT
    if not hunk.new and presence is not Presence.ABSENT and _is_removal_void(hunk, lines, touching):
        presence = Presence.REPLACED
    return PlacedHunk(hunk, start, end, text, old, new, presence)


def _lines_of(lines: Lines, start: int, end: int, likely: str) -> str:
    """Return some lines, without copying them if they read as is `likely`."""
    first, last = lines.offset(start), lines.offset(end)
    is_likely = len(likely) == last - first and lines.text.startswith(likely, first)
    return likely if is_likely else lines.text[first:last]


def _presence(text: str, old: str, new: str) -> Presence:
    if text == new:
        return Presence.INTACT
    if text == old:
        return Presence.ABSENT
    if likeness.is_reformatted(text, new):
        return Presence.INTACT
    if likeness.is_reformatted(text, old):
        return Presence.ABSENT
    return Presence.TYPED_IN if likeness.has_trace(text, old, new) else Presence.REPLACED


def _reformatted_part(text: str, new: str) -> range | None:
    """Find the lines that are nub's in a new format, if the user only added others around them."""
    if len(text) > likeness.MAX_COMPARED or not (wanted := likeness.skeleton(new)):
        return None
    lines = split_lines(text)
    skeletons = [likeness.skeleton(line) for line in lines]
    offset = "".join(skeletons).find(wanted)
    offsets = [0, *accumulate(map(len, skeletons))]
    starts = [line for line, each in enumerate(offsets) if each == offset]
    ends = [line for line, each in enumerate(offsets) if each == offset + len(wanted)]
    for end in ends:
        for start in reversed(starts):
            if likeness.is_reformatted("".join(lines[start:end]), new):
                return range(start, end)
    return None


def _is_removal_void(hunk: TrackedHunk, lines: LineMap, touching: Sequence[LineChange]) -> bool:
    """Tell whether removed lines are back among others, or all around their place is rewritten."""
    reach = count_lines(hunk.old)  # a diff can see them come back so far away
    start, end = max(hunk.start - reach, 0), min(hunk.end + reach, len(lines.old))
    if lines.touching(start, end):
        first, last = lines.span(start, end, absorbing=True)
        before = lines.old.between(first.old, last.old)
        now = lines.new.between(first.new, last.new)
        if likeness.count_passages(hunk.old, now) > likeness.count_passages(hunk.old, before):
            return True
    for change in touching:
        before = lines.old.between(change.start, change.end)
        is_around = change.start <= max(hunk.start - 1, 0) and (
            change.end >= min(hunk.end + 1, len(lines.old))
        )
        if is_around and change.end - change.start >= LINES_OF_A_REWRITE:
            return likeness.similarity(before, change.text) < likeness.SIMILAR
    return False


def _without(
    lines: Lines, start: int, end: int, placed: Sequence[PlacedHunk], forced: Collection[str] | None
) -> str:
    pieces = []
    for each in placed:
        restored = each.without_change
        if restored is None and (forced is None or each.hunk.id in forced):
            restored = each.old
        if restored is not None and each.start >= start:  # a formatter can join two into one line
            pieces += [lines.between(start, each.start), restored]
            start = each.end
    pieces.append(lines.between(start, end))
    return "".join(filter(None, pieces))  # a single piece is then not copied


def _runs(
    changes: Sequence[LineChange], placed: Sequence[PlacedHunk]
) -> Iterator[tuple[int, int, list[PlacedHunk], bool]]:
    """Yield each run of changes and hunks that touch: its lines, its hunks, and if it changes."""
    runs: list[list[LineChange | PlacedHunk]] = []
    reach = -1
    everything: list[LineChange | PlacedHunk] = [*placed, *changes]
    for each in sorted(everything, key=lambda each: (each.start, each.end)):
        if each.start > reach:
            runs.append([])
        runs[-1].append(each)
        reach = max(reach, each.end)
    for run in runs:
        met = [each for each in run if isinstance(each, PlacedHunk)]
        yield run[0].start, max(each.end for each in run), met, len(met) < len(run)
