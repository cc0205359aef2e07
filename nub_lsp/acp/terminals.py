"""Shows a command's output in Zed, which draws it only in a terminal.

The command still runs in nub. This is Zed's extension for a terminal that only displays.
"""

import re

from nub_lsp.core.display import escape_controls
from nub_lsp.core.record import Json

_EXIT_STATUS = re.compile(r"\[exit status (\d+)")


def opened(call_id: str) -> Json:
    """Return the fields that give a new call a terminal, which is named after it."""
    return _with_terminal(call_id, {"terminal_info": {"terminal_id": call_id}})


def written(call_id: str, text: str) -> Json:
    data = escape_controls(text).replace("\n", "\r\n")
    return _with_terminal(call_id, {"terminal_output": {"terminal_id": call_id, "data": data}})


def ended(call_id: str, result: str, has_passed: bool) -> Json:
    status = _EXIT_STATUS.match(result.rpartition("\n")[2])
    failure = int(status[1]) if status else 1
    outcome = {"terminal_id": call_id, "exit_code": 0 if has_passed else failure}
    return _with_terminal(call_id, {"terminal_exit": outcome})


def _with_terminal(call_id: str, meta: Json) -> Json:
    content = [{"type": "terminal", "terminalId": call_id}]
    return {"toolCallId": call_id, "content": content, "_meta": meta}
