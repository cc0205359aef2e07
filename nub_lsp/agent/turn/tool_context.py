"""Lays out what tools and checks work with, under the settings of the moment."""

import os
from collections import ChainMap
from collections.abc import Mapping

from nub_lsp.agent.agent import Agent
from nub_lsp.config.places import Project
from nub_lsp.config.settings import Settings, keeps_tool, selected
from nub_lsp.context.skills import Skill
from nub_lsp.languages.pool import TurnLanguages
from nub_lsp.model.connect import CurrentSecrets, key_variables
from nub_lsp.policy.policy import Policy
from nub_lsp.tools.base import ToolContext
from nub_lsp.workspace.files import SessionFiles
from nub_lsp.workspace.shell.shell import Launch

SHORTEST_SECRET = 12  # placeholders such as "ollama" are ordinary words


async def build_tool_context(
    agent: Agent, settings: Settings, skills: Mapping[str, Skill]
) -> ToolContext:
    folder = agent.folder
    project = folder.project
    rules = settings.rules
    sandbox = agent.runtime.sandbox
    wants_sandbox = rules.sandbox == "workspace"
    obstacle = await sandbox.obstacle() if wants_sandbox else ""
    if obstacle:
        agent.warn(f"there is no sandbox, as {obstacle}; commands would run unconfined")
    is_confined = wants_sandbox and not obstacle
    readable = [skill.folder for skill in skills.values()]
    site = project.site
    if site:
        readable += site.shared

    def policy_for(project: Project) -> Policy:
        return Policy(
            project,
            rules,
            yes=agent.flags.yes,
            attended=agent.user.can_answer,
            readable=[*readable, sandbox.scratch] if is_confined else readable,
            sandbox_obstacle=obstacle,
            is_auto=lambda: agent.follows_auto,
            hooks=settings.hooks,
        )

    policy = policy_for(project)
    policy.visited_hosts = agent.visited_hosts
    if site:
        policy.of_original = policy_for(site.original)
    launch = _unconfined_launch(agent, project, settings)
    if is_confined:
        mounted = [site.root] if site and site.is_mounted else []
        launch = launch._replace(
            wrapper=lambda: sandbox.wrapper(project, policy.paths, [*readable, *mounted], rules),
        )
    await folder.language_servers.stop_outdated(settings.language_servers)
    profile_tools = settings.profile.tools
    return ToolContext(
        project=project,
        policy=policy,
        workspace=folder.workspace,
        files=SessionFiles(folder.files, agent.recorder, agent.seen),
        seen=agent.seen,
        language_services=folder.language_services,
        languages=TurnLanguages(
            folder.language_servers,
            settings.language_servers,
            may_run_commands=selected("bash", profile_tools) and agent.role.keeps("bash"),
            may_change_files=keeps_tool("rename", profile_tools) and agent.role.may_change_files,
        ),
        shell=agent.shell,
        launch=launch,
        user=agent.user,
        skills=skills,
    )


def _unconfined_launch(agent: Agent, project: Project, settings: Settings) -> Launch:
    """Return how commands start: without the providers' keys, and for a task in its copy."""
    passed = settings.rules.pass_env
    hidden = {name for name in key_variables(settings.endpoints) if not selected(name, passed)}
    environ = {name: value for name, value in os.environ.items() if name not in hidden}
    keys = CurrentSecrets(settings.endpoints, os.environ, SHORTEST_SECRET)
    exported = agent.hook_state.exported
    launch = Launch(project.cwd, ChainMap(exported, environ), project.output, keys)
    if not (site := project.site):
        return launch
    from nub_lsp.policy import private_copy

    return launch._replace(
        environ=ChainMap(exported, private_copy.environment_at(site, environ)),
        prefix=lambda: private_copy.mounting_words(site),
    )
