"""Failures that nub expects. Each message names the cause and, where there is one, the remedy."""

from typing import Literal


class NubError(Exception):
    """Ends the turn or the command."""


class UsageError(NubError):
    """Wrong usage or configuration: nothing works until the user changes something."""


class ToolError(NubError):
    """Goes back to the model as an error result, and the turn goes on."""


class UnconfirmedError(ToolError):
    """A change that may have happened all the same."""


class StorageError(NubError):
    """nub could not keep its own records, so it must not act."""


Fault = Literal["quota", "rate_limit", "overflow", "authentication", "passing", "rejected"]


class ModelError(NubError):
    """The endpoint gave no reply, and retrying is over."""

    def __init__(self, message: str, fault: Fault = "rejected") -> None:
        super().__init__(message)
        self.fault = fault
