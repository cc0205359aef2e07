"""Makes and finds the agent of a session."""

from pathlib import Path

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.folder import Folder
from nub_lsp.session.session import Session

TASK_SESSIONS = "tasks"  # a folder among the sessions, so that they are not listed


def new_agent(folder: Folder) -> Agent:
    return register(Agent(folder.home, Session.new_path(folder.sessions_folder)))


def open_agent(folder: Folder, path: Path) -> Agent:
    """Return the agent of a stored session. A session never has two."""
    agent = folder.runtime.agents.get(path.stem)
    if agent is None and _belongs_to_a_task(folder, path):
        from nub_lsp.agent.parallel.tasks import agent_of

        agent = agent_of(folder.home, path)
    return agent or register(Agent(folder.home, path))


def _belongs_to_a_task(folder: Folder, path: Path) -> bool:
    """Tell whether this is the session of a task, or of a task's subagent."""
    parents_session = folder.sessions_folder / TASK_SESSIONS / f"{path.parent.name}.jsonl"
    return path.parent.name == TASK_SESSIONS or parents_session.exists()


def register(agent: Agent) -> Agent:
    agent.runtime.agents[agent.id] = agent
    return agent
