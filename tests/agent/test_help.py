import re

from nub_lsp.agent.commands.registry import COMMANDS

OWN = "Run your own commands, skills and MCP prompts:"


def groups_of(text):
    """The commands' names under each heading."""
    blocks = (block.split("\n", 1) for block in text.strip().split("\n\n"))
    return {heading: re.findall(r"^  /(\S+)", rows, re.MULTILINE) for heading, rows in blocks}


async def test_every_command_stands_once_under_a_heading_with_its_usage(nub):
    text = await nub.ask("/help")
    groups = groups_of(text)
    commands = [each for each in COMMANDS.values() if each.usage.startswith("/")]
    del groups[OWN]
    listed = [name for names in groups.values() for name in names]
    assert sorted(listed) == sorted(each.name for each in commands)
    assert all(each.usage in text and each.help in text for each in commands)
    assert {"keep", "revert", "undo"} <= set(groups["Keep or take back changes:"])


async def test_a_skill_that_replaces_a_command_is_listed_as_the_users_own(nub, project):
    project.write(".nub/skills/plan/SKILL.md", "---\nname: plan\ndescription: Mine.\n---\nPlan.")
    groups = groups_of(await nub.ask("/help"))
    assert groups[OWN].count("plan") == 1
    assert "plan" not in groups["Get work done:"]
