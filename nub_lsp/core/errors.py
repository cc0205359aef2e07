"""Failures that nub expects. Each message names the cause and, where there is one, the remedy."""

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from nub_lsp.core.messages import Usage


class NubError(Exception):
    """An error that ends the turn or the command."""

    code: str | None = None  # for an error that a front end treats in a way of its own


class UsageError(NubError):
    """Wrong usage or configuration: nothing works until the user changes something."""


class ToolError(NubError):
    """An error that goes back to the model as a call's result, while the turn goes on."""


class UnconfirmedError(ToolError):
    """A change was not confirmed, but may have happened all the same."""


class NoAnswerError(ToolError):
    """A language server was too slow, has stopped, or answered nonsense."""


class NoServerError(NoAnswerError):
    """There is no language server to ask."""


class StorageError(NubError):
    """nub could not keep its own records, so it must not act."""


Fault = Literal["quota", "rate_limit", "overflow", "authentication", "passing", "rejected"]


class ModelError(NubError):
    """The endpoint gave no reply, and retrying is over."""

    def __init__(self, message: str, fault: Fault = "rejected") -> None:
        super().__init__(message)
        self.fault = fault
        self.code = "authentication" if fault == "authentication" else None
        self.usage: Usage | None = None  # of a reply that was billed, but is of no use
