"""Shows a command's output in Zed, which draws it only in a terminal.

The command still runs in nub. This is Zed's extension for a terminal that only displays.
"""

from nub_lsp.acp.calls import Call
from nub_lsp.core.display import escape_controls
from nub_lsp.core.record import Json


def opened(call_id: str) -> Json:
    """Return the fields that give a new call a terminal, which is named after it."""
    return _with_terminal(call_id, {"terminal_info": {"terminal_id": call_id}})


def written(call_id: str, text: str) -> Json:
    data = escape_controls(text).replace("\n", "\r\n")
    return _with_terminal(call_id, {"terminal_output": {"terminal_id": call_id, "data": data}})


def ended(call: Call) -> Json:
    """Return the fields that end a call's terminal. A refusal or a timeout counts as status 1."""
    status = 0 if call.status == "done" else call.exit_status or 1
    return _with_terminal(call.id, {"terminal_exit": {"terminal_id": call.id, "exit_code": status}})


def _with_terminal(call_id: str, meta: Json) -> Json:
    content = [{"type": "terminal", "terminalId": call_id}]
    return {"toolCallId": call_id, "content": content, "_meta": meta}
