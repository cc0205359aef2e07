"""What a call would do, declared before it runs."""

from pathlib import Path
from typing import NamedTuple

from nub_lsp.policy.hosts import Host


class Effects(NamedTuple):
    """Permissions, checkpoints and batching all follow from these.

    Paths are absolute, with links not yet followed.
    """

    reads: tuple[Path, ...] = ()
    writes: tuple[Path, ...] = ()
    spares_targets: bool = False  # where it writes to a link, only the link itself changes
    command: str | None = None
    opaque: bool = False  # it may change any file
    remote: bool = False  # it acts on another machine, so no file here is at stake
    may_build: bool = False  # its command may run the project's build, though it only reads
    unconfined: bool = False  # its command asks to run outside the sandbox
    host: Host | None = None  # from which it reads a page
    waits: bool = False
    asks: bool = False  # the user
    delegates: bool = False  # to a subagent, each of whose calls is judged in its turn

    @property
    def may_change(self) -> bool:
        return bool(self.writes) or self.opaque or self.remote

    @property
    def can_run_beside_others(self) -> bool:
        if self.host:  # or two calls would each ask about the same host
            return False
        return not (self.may_change or self.command or self.waits or self.asks or self.delegates)
