"""Reads the user's instructions for a turn, asking before an import leaves the project."""

from pathlib import Path

from nub_lsp.agent.agent import Agent
from nub_lsp.config.places import real
from nub_lsp.config.schema import Mode
from nub_lsp.config.settings import Settings
from nub_lsp.context.instructions.reader import InstructionReader
from nub_lsp.context.markdown_files import LeftOut
from nub_lsp.core.prompt import ALLOW, ALWAYS_ALLOW, DENY, Prompt
from nub_lsp.policy.approvals import Approvals, Grant
from nub_lsp.policy.effects import Effects
from nub_lsp.policy.policy import Policy


def instruction_reader(agent: Agent, settings: Settings) -> InstructionReader:
    """Return a reader that asks nothing, and leaves out the imports that are not approved."""
    project = agent.folder.project
    policy = Policy(project, settings.rules, yes=agent.flags.yes, attended=True)

    def judge(path: Path) -> Mode:
        mode = policy.judge("read", Effects(reads=(path,))).mode
        return "auto" if mode == "ask" and agent.folder.import_answers.get(real(path)) else mode

    excludes = [glob for file in settings.imported for glob in file.excludes]
    return InstructionReader(project, policy.paths, judge, excludes)


async def read_instructions(agent: Agent, settings: Settings) -> InstructionReader:
    reader = instruction_reader(agent, settings)
    while await approve_imports(agent, reader):  # an approved file may import further ones
        reader = instruction_reader(agent, settings)
    for each in reader.left_out:
        warn_of_fault(agent, each)
    return reader


async def approve_imports(agent: Agent, reader: InstructionReader) -> bool:
    """Ask about the imports that the user has not decided on. Tell whether they allowed any."""
    answers = agent.folder.import_answers
    files = [path for path in dict.fromkeys(reader.unapproved) if path not in answers]
    if not (files and agent.user.can_answer):
        return False
    answer = await agent.user.ask(
        Prompt(
            kind="permission",
            title="Send these files to the model? The project's instructions import them.",
            subject="imported instructions",
            detail="\n".join(map(str, files)),
            rule="reading these files",
            choices=(DENY, ALLOW, ALWAYS_ALLOW),
        )
    )
    if answer == ALWAYS_ALLOW:
        grants = [Grant(kind="folder", text=str(path)) for path in files]
        Approvals(agent.folder.project.approvals).add(grants)
    is_allowed = answer in (ALLOW, ALWAYS_ALLOW)
    answers.update(dict.fromkeys(files, is_allowed))
    return is_allowed


def warn_of_fault(agent: Agent, left_out: LeftOut) -> None:
    if left_out.is_fault:
        name = agent.folder.project.short_name_of(left_out.path)
        agent.warn(f"{name} was left out: {left_out.reason}")
