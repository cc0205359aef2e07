"""What the user decides before an undo starts."""

from collections.abc import Callable
from enum import Enum, auto
from pathlib import Path

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.changes import undo_report
from nub_lsp.agent.confirming import confirm
from nub_lsp.core.errors import NubError
from nub_lsp.core.prompt import CANCEL, Prompt
from nub_lsp.policy.paths import Paths
from nub_lsp.workspace.changes.undo_plan import Plan

THE_REST, EVERYTHING = "Undo the rest", "Undo everything"
FOUND_BY_COMPARISON = "These changed while a command ran, perhaps not by it."


class Extent(Enum):
    NOTHING = auto()
    AS_PLANNED = auto()  # all but the conflicts
    EVERYTHING = auto()  # with what the user typed in nub's hunks


async def extent_of_undo(
    agent: Agent, plan: Plan, paths: Paths, name_of: Callable[[Path], str], insisting: bool
) -> Extent:
    """Ask if the undo cannot be whole, or takes back what another program may have done.

    Without `insisting`, an undo that can do nothing but overwrite typing does not ask.
    """
    pending = plan.pending()
    unsure = [
        step
        for step in pending
        if any(entry.source == "command" for entry in step.entries) or paths.runs_later(step.path)
    ]
    listing = undo_report.effects(unsure, name_of)
    steps = plan.steps.values()
    typed_in = {step.path: step.typing.hunks for step in steps if step.typing.stays}
    refused = [step for step in steps if step.refusal and not step.typing.stays]
    is_partial = pending and (typed_in or refused)
    if agent.flags.yes or not (is_partial or (typed_in and insisting and agent.user.can_answer)):
        question = f"{FOUND_BY_COMPARISON} Undo them too?"
        is_agreed = not unsure or await confirm(agent, question, "Undo", listing)
        return Extent.AS_PLANNED if is_agreed else Extent.NOTHING

    title = "This undo cannot be whole."
    details = undo_report.shortened([undo_report.conflict(step, name_of) for step in refused])
    if typed_in:
        title = (
            f"conflict: you have typed in nub's change at {undo_report.places(typed_in, name_of)}."
        )
    if unsure:
        details += [FOUND_BY_COMPARISON, listing]
    if not agent.user.can_answer:
        advice = "Nothing was changed; undo the rest with --yes."
        raise NubError("\n".join([title, *details, advice]))
    if typed_in:
        details += [f"{EVERYTHING} also does this:", undo_report.what_goes(typed_in, name_of)]
    prompt = Prompt(
        kind="choice",
        title=f"{title} What is to be undone?",
        detail="\n".join(details),
        detail_format="diff" if typed_in else "text",
        choices=(CANCEL, THE_REST, EVERYTHING) if typed_in else (CANCEL, THE_REST),
    )
    answers = {THE_REST: Extent.AS_PLANNED, EVERYTHING: Extent.EVERYTHING}
    return answers.get(await agent.user.ask(prompt) or "", Extent.NOTHING)
