"""Fits instructions into their room, and words them for the model."""

from collections.abc import Callable, Sequence

from nub_lsp.config.places import Project
from nub_lsp.context.instructions.reader import Instruction
from nub_lsp.context.tokens import BYTES_PER_TOKEN
from nub_lsp.core.display import fenced

BUDGET_TOKENS = 8_000


def as_parts(
    instructions: Sequence[Instruction],
    project: Project,
    warn: Callable[[str], None],
    tokens: int = BUDGET_TOKENS,
) -> dict[str, str]:
    """Return each file's part of the prompt, by the file's name."""
    encoded = [each.text.encode() for each in instructions]
    shares = _shares(list(map(len, encoded)), tokens * BYTES_PER_TOKEN)
    parts = {}
    for instruction, data, share in zip(instructions, encoded, shares, strict=True):
        name = project.name_of(instruction.path)
        text = data[:share].decode(errors="ignore")
        if share < len(data):
            text += "\n[The rest is cut; read the file for it.]"
            warn(f"{name} was cut to fit the {tokens}-token budget for instructions")
        scope = f", for {instruction.scope}" if instruction.scope else ""
        if instruction.is_pointer:
            parts[name] = f"Read {name}{scope}, when this fits: {text}"
        else:
            parts[name] = f"Follow these instructions from {name}{scope}:\n{fenced(text)}"
    return parts


def _shares(sizes: list[int], room: int) -> list[int]:
    """Share out from the shortest up, so that one huge file cannot crowd out the others."""
    shares = [0] * len(sizes)
    for served, index in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        shares[index] = min(sizes[index], room // (len(sizes) - served))
        room -= shares[index]
    return shares
