"""What the user and the model are told about an undo or a redo. It stays short for any size."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nub_lsp.core.display import clipped
from nub_lsp.workspace.changes.undo_plan import Step
from nub_lsp.workspace.review.hunks import PlacedHunk
from nub_lsp.workspace.text.lines import split_lines

MAX_LINES = 200
MAX_DIFF_CHARACTERS = 100_000
MAX_NAMES_IN_A_LINE = 20
ADVICE = "/diff shows nub's changes; /undo again goes on to the turn before."
REDO_ADVICE = "Put that right, then /redo again."
UNRECORDED = (
    "what a command changed was not recorded, so that was not undone: nub was killed, "
    "the disk was full, or the project grew too large"
)


@dataclass
class UndoReport:
    name_of: Callable[[Path], str]
    done: list[Step] = field(default_factory=list)
    refused: list[Step] = field(default_factory=list)
    absent: list[Step] = field(default_factory=list)  # those that were as before already
    reverted: list[Step] = field(default_factory=list)  # those that a redo leaves as reverted
    lost: list[Path] = field(default_factory=list)  # ignored files that commands deleted
    old_versions: dict[Path, Path] = field(default_factory=dict)  # of refused steps
    typed_versions: list[Path] = field(default_factory=list)  # copies of overwritten typing
    copies_in: Path | None = None  # the folder that has a copy of what was discarded

    @property
    def is_empty(self) -> bool:
        return not (self.done or self.refused or self.absent or self.reverted)

    def for_user(self, verb: str) -> str:
        lines = shortened([f"{verb} {name}" for name in self._names(self.done)])
        lines += shortened(
            [f"nub's change to {name} was not there to undo" for name in self._names(self.absent)]
        )
        lines += shortened(
            [f"{name} stays as you reverted it" for name in self._names(self.reverted)]
        )
        explained = {step.path.parent for step in self.refused}
        staying = _worth_naming([step for step in self.done if step.stays])
        lines += shortened(
            [
                f"the folder {self.name_of(step.path)} stays, as it holds files that undo does "
                "not cover"
                for step in staying
                if step.path not in explained
            ]
        )
        lines += shortened(
            [f"your version is kept as {self.name_of(copy)}" for copy in self.typed_versions]
        )
        if self.lost:
            lines.append(self.losses())
        if self.copies_in:
            lines.append(
                "A command may have removed files that nub has no copy of, so what this took "
                f"away is kept in {self.name_of(self.copies_in)}."
            )
        return "".join(f"{line}\n" for line in lines)

    def for_model(self, verb: str) -> str:
        listing = in_one_line([self.name_of(step.path) for step in _worth_naming(self.done)])
        return f"The user {verb} your changes to {listing}. Read them again before you go on."

    def losses(self) -> str:
        listing = in_one_line([self.name_of(path) for path in self.lost])
        return f"{listing} cannot come back: nub keeps no copies of ignored or denied files."

    def refusals(self, verb: str) -> str:
        lines = shortened([self._refusal(step) for step in self.refused])
        return "\n".join([*lines, REDO_ADVICE if verb == "redid" else ADVICE])

    def _refusal(self, step: Step) -> str:
        line = conflict(step, self.name_of)
        if copy := self.old_versions.get(step.path):
            line += f"; its old version is {self.name_of(copy)}"
        return line

    def _names(self, steps: Sequence[Step]) -> list[str]:
        return [self.name_of(step.path) for step in _worth_naming(steps) if not step.stays]


def effects(steps: Sequence[Step], name_of: Callable[[Path], str]) -> str:
    """List what these steps would do, for the user to confirm."""
    steps = _worth_naming(steps)
    lines = [f"{_effect(step):7} {name_of(step.path)}" for step in steps[:MAX_LINES]]
    for effect, count in Counter(map(_effect, steps[MAX_LINES:])).items():
        lines.append(f"{effect:7} {count:,} more, which /diff shows")
    return "\n".join(lines)


def conflict(step: Step, name_of: Callable[[Path], str]) -> str:
    """Say why a step, or a part of it, cannot be taken."""
    if step.entries[0].source == "unrecorded":
        return UNRECORDED
    if not step.refusal:
        place = places({step.path: step.typing.hunks}, name_of)
        return f"conflict: {place} was left alone: you have typed in it"
    return f"conflict: {name_of(step.path)} was left alone: {step.refusal}"


def places(typed_in: Mapping[Path, Sequence[PlacedHunk]], name_of: Callable[[Path], str]) -> str:
    """Name the hunks that the user has typed in."""
    return in_one_line(
        [f"{name_of(path)}:{each.start + 1}" for path in typed_in for each in typed_in[path]]
    )


def what_goes(typed_in: Mapping[Path, Sequence[PlacedHunk]], name_of: Callable[[Path], str]) -> str:
    """Show as a diff what it would do to take these hunks back."""
    lines = []
    for path, placed in typed_in.items():
        lines += [f"--- a/{name_of(path)}\n", f"+++ b/{name_of(path)}\n"]
        for each in placed:
            now, old = split_lines(each.text), split_lines(each.old)
            lines.append(f"@@ -{each.start + 1},{len(now)} +{each.start + 1},{len(old)} @@\n")
            lines += [*(f"-{line}" for line in now), *(f"+{line}" for line in old)]
    return clipped("".join(lines), MAX_DIFF_CHARACTERS)


def _effect(step: Step) -> str:
    if step.target.kind == "nothing":
        return "delete"
    return "revert" if step.current.kind == step.target.kind else "restore"


def _worth_naming(steps: Sequence[Step]) -> list[Step]:
    """Leave out each folder that comes or goes along with what is in it."""
    parents = {step.path.parent for step in steps}
    return [
        step
        for step in steps
        if not (
            {step.entries[0].before.kind, step.wanted.kind} == {"folder", "nothing"}
            and step.path in parents
        )
    ]


def in_one_line(names: Sequence[str]) -> str:
    listing = ", ".join(names[:MAX_NAMES_IN_A_LINE])
    if len(names) > MAX_NAMES_IN_A_LINE:
        listing += f" and {len(names) - MAX_NAMES_IN_A_LINE:,} more files"
    return listing


def shortened(lines: list[str]) -> list[str]:
    if len(lines) <= MAX_LINES:
        return lines
    return [*lines[:MAX_LINES], f"and {len(lines) - MAX_LINES:,} more"]
