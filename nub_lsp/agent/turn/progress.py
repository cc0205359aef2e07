"""What is known of a running turn from its start, even before any settings are read."""

from dataclasses import dataclass, field

from nub_lsp.agent.inbox import Submission
from nub_lsp.agent.turn.limits import CostLimit
from nub_lsp.session.nodes import MessageNode


@dataclass(eq=False)
class TurnProgress:
    """Each turn gets a new one, so that nothing of it reaches the next."""

    request_id: str = ""  # of the submission that started it
    request_text: str = ""
    request_node: str | None = None  # the stored message that the model is working on
    retried: MessageNode | None = None  # the request that a command is to go on with
    cost_limit: CostLimit | None = None
    doing: str = ""  # its present call, in a few words
    activity: str = ""  # what it waits for, once that takes long
    withdrawn: list[Submission] = field(default_factory=list)  # by a cancel, to be handed back
    taken_back: str = ""  # by /rewind, to be put in the input at its end
