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
from nub_lsp.policy import private_copy
from nub_lsp.policy.policy import Policy
from nub_lsp.tools.base import ToolContext
from nub_lsp.workspace.files import SessionFiles
from nub_lsp.workspace.shell.shell import Launch

SHORTEST_SECRET = 12  # placeholders such as "ollama" are ordinary words


async def build_tool_context(
    agent: Agent, settings: Settings, skills: Mapping[str, Skill]
) -> ToolContext:
    folder, project, rules = agent.folder, agent.folder.project, settings.rules
    sandbox, wanted = agent.runtime.sandbox, rules.sandbox == "workspace"
    if obstacle := await sandbox.obstacle() if wanted else "":
        agent.warn(f"there is no sandbox, as {obstacle}; commands would run unconfined")
    is_confined = wanted and not obstacle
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
    hidden = {
        name for name in key_variables(settings.endpoints) if not selected(name, rules.pass_env)
    }
    environ = {name: value for name, value in os.environ.items() if name not in hidden}
    if site:
        environ = private_copy.environment_at(site, environ)
    keys = CurrentSecrets(settings.endpoints, os.environ, SHORTEST_SECRET)
    launch = Launch(project.cwd, ChainMap(agent.hook_state.exported, environ), project.output, keys)
    if site:
        policy.of_original = policy_for(site.original)
        launch = launch._replace(prefix=lambda: private_copy.mounting_words(site))
    if is_confined:
        mounted = [site.root] if site and site.is_mounted else []
        launch = launch._replace(
            wrapper=lambda: sandbox.wrapper(project, policy.paths, [*readable, *mounted], rules),
        )
    await folder.language_servers.stop_outdated(settings.language_servers)
    profile_tools, role = settings.profile.tools, agent.role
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
            may_run_commands=selected("bash", profile_tools) and role.keeps("bash"),
            may_change_files=keeps_tool("rename", profile_tools) and role.may_change_files,
        ),
        shell=agent.shell,
        launch=launch,
        user=agent.user,
        skills=skills,
    )
