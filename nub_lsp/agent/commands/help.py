"""Sorts the commands for `/help` by what people want to do."""

from collections.abc import Sequence

from nub_lsp.agent.output import Block, Table

GROUPS = {
    "Get work done": "plan approve finish comments review retry queue run check",
    "Keep or take back changes": "changes diff keep revert undo redo",
    "Work in parallel": "background tasks jobs",
    "Decide what nub may do": "permissions auto deny",
    "Start afresh or go back": "new clear sessions rewind tree branch export",
    "Watch the context and the cost": "context compact cost",
    "Choose a model": "model models effort profile login logout",
    "Set up the project": "init map skill mcp",
    "Find a command": "help",
}
OWN_GROUP = "Run your own commands, skills and MCP prompts"

Row = tuple[str, str]
"""A command's usage, and what it does."""


def grouped(built_in: dict[str, Row], own: Sequence[Row]) -> list[Block]:
    """Return a heading and a table for each group. `built_in` has its rows by command name."""
    groups = {
        heading: [built_in[name] for name in names.split() if name in built_in]
        for heading, names in GROUPS.items()
    }
    groups[OWN_GROUP] = list(own)
    blocks: list[Block] = []
    for heading, rows in groups.items():
        if rows:
            blocks += ["", f"{heading}:", Table([(f"  {usage}", help) for usage, help in rows])]
    return blocks[1:]
