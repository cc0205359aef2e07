import pytest


def skill(description, body="BODY"):
    return f"---\ndescription: {description}\n---\n{body}\n"


def tool_names(project):
    return [tool["function"]["name"] for tool in project.endpoint.requests[-1]["tools"]]


async def test_only_the_index_is_in_the_prompt_and_the_project_wins(nub, project):
    for folder in (".nub", ".agents", ".claude"):
        project.write(f"{folder}/skills/in-{folder[1:]}/SKILL.md", skill("ours", "OUR BODY"))
    project.write(project.home / ".claude/skills/in-nub/SKILL.md", skill("hidden"))
    project.write(project.home / ".config/nub/skills/mine/SKILL.md", skill("global"))
    extra = project.write(project.home / ".config/nub/skills/mine/extra", "x")
    assert "OUR BODY" in (await nub.tool("read_skill", name="in-nub")).text
    (system,) = project.sent("system")
    assert "- in-agents: ours\n- in-claude: ours\n- in-nub: ours\n- mine: global" in system
    assert "BODY" not in system
    assert (await nub.tool("read", path=str(extra))).text == "1\tx"
    assert "in-agents, in-claude" in (await nub.tool("read_skill", name="../x")).text


async def test_skills_and_agents_are_found_where_the_commands_are(
    start_agent, project, monkeypatch
):
    elsewhere = project.home / "elsewhere"
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(elsewhere))
    project.write(elsewhere / "skills/moved/SKILL.md", skill("a moved skill"))
    project.write(elsewhere / "agents/mover.md", skill("a moved agent"))
    project.git("init", "-q")
    project.write(".claude/skills/above/SKILL.md", skill("of the repository"))
    project.write("part/.nub/config.toml", "")
    await start_agent(cwd=project / "part").ask("go", "ok")
    (system,) = project.sent("system")
    expected = {"- above: of the repository", "- moved: a moved skill", "- mover: a moved agent"}
    assert expected <= set(system.split("\n"))


async def test_each_is_a_slash_command(nub, project):
    assert project.nub("skill", "init", "ship-it").stdout.endswith("SKILL.md: created\n")
    assert (project / ".nub/skills/ship-it/SKILL.md").is_file()
    assert "/ship-it" in await nub.ask("/help")
    await nub.ask("/ship-it on Friday", "ok")
    assert project.sent("user")[0].startswith("/ship-it on Friday\n\nSkill")
    assert "Write the instructions here" in project.sent("user")[0]
    assert "cannot name a skill" in (await nub.attempt("/skill init ../x")).error


@pytest.mark.parametrize(
    "text",
    [
        "---\nname: x\ndescription: Use when: a #1\n---\nBODY",
        "\ufeff---\r\ndescription: Use when: a #1\r\nglobs: *.ts\r\n---\r\nBODY",
        '\n--- \nDescription : "Use when: a #1" # why\nhint: [a] [b]\n---\nBODY',
        "---\ndescription: >-\n  Use when:\n\n  a #1\nmetadata:\n  description: no\n---\nBODY",
        "---\n  name: 'x'\n  description: Use when:\n    a #1\n---\nBODY",
    ],
)
async def test_loose_front_matter(nub, project, text):
    project.write(".nub/skills/x/SKILL.md", text)
    assert (await nub.tool("read_skill", name="x")).text.endswith("\n\nBODY")
    assert "\n- x: Use when: a #1\n" in project.sent("system")[0] + "\n"


async def test_one_without_a_description_is_skipped_with_a_warning(nub, project):
    project.write(".nub/skills/x/SKILL.md", "just text")
    await nub.ask("go", "ok")
    assert "needs a `description:`" in nub.notices
    assert "- x" not in project.sent("system")[0]


async def test_a_profile_filters_tools_and_skills(start_agent, project):
    for name in ("kept", "dropped"):
        project.write(f".nub/skills/{name}/SKILL.md", skill(name))
    project.configure('[profile.p]\nmodel = "m"\ntools = ["read*", "grep"]\nskills = ["k*"]')
    await start_agent(profile="p").ask("go", "ok")
    assert (tool_names(project), project.endpoint.requests[-1]["model"]) == (
        ["read", "grep", "read_skill"],
        "m",
    )
    assert "dropped" not in project.sent("system")[0]
    await start_agent(profile="plan").ask("go", "ok")
    assert {"edit", "write", "move", "delete"}.isdisjoint(tool_names(project))


@pytest.mark.parametrize(("name", "command"), [("help", "/skill:help"), ("a.b", "/a.b")])
async def test_an_awkward_name_still_has_a_command(nub, project, name, command):
    project.write(f".nub/skills/{name}/SKILL.md", skill("d"))
    assert command in await nub.ask("/help")
    await nub.ask(command, "ok")
    assert project.sent("user")[0].endswith("BODY")
