"""The demo's project, and the fixed steps that stand in for a model."""

import json
import sys

from nub_lsp.core.record import Json
from nub_lsp.platform.shells import quoted

TASK = "The tests fail. Find out why and fix it."

FILES = {
    ".gitignore": "__pycache__/\n",  # or the test run's caches would be listed as nub's changes
    "stats.py": '''\
def median(numbers):
    """The middle value, or the mean of the two middle values."""
    ordered = sorted(numbers)
    middle = len(ordered) // 2
    return ordered[middle]
''',
    "test_stats.py": """\
import unittest

from stats import median


class MedianTest(unittest.TestCase):
    def test_odd_count(self):
        self.assertEqual(median([3, 1, 2]), 2)

    def test_even_count(self):
        self.assertEqual(median([4, 1, 3, 2]), 2.5)
""",
}

_TEST = {"command": f"{quoted(sys.executable)} -m unittest"}
_FIX = {
    "path": "stats.py",
    "old_string": "    return ordered[middle]\n",
    "new_string": "    return (ordered[middle] + ordered[-middle - 1]) / 2\n",
}
_STEPS = (
    ("I'll run the tests first.", "bash", _TEST),
    ("Now the code that they test.", "read", {"path": "stats.py"}),
    ("`median` ignores the lower middle value when the count is even.", "edit", _FIX),
    ("Running the tests again.", "bash", _TEST),
)
PASSED = "Fixed `median` in stats.py:5, and the tests pass."
FAILED = "The script is at its end, but its last test run did not pass:"


def next_message(messages: list[Json], tools: list[Json]) -> Json:
    """Return the script's next step. After its last answer, the script starts over."""
    if [tool["function"]["name"] for tool in tools] == ["ping"]:  # `nub doctor` is asking
        return _calling("ping", {"text": "ok"}, len(messages))
    answers = (
        index
        for index, message in enumerate(messages)
        if message["role"] == "assistant" and not message.get("tool_calls")
    )
    start = max(answers, default=0)
    results = [message["content"] for message in messages[start:] if message["role"] == "tool"]
    if len(results) >= len(_STEPS):
        passed = results[-1].endswith("[exit status 0]")
        return {"content": PASSED if passed else f"{FAILED}\n{results[-1]}"}
    text, name, arguments = _STEPS[len(results)]
    return {"content": text, **_calling(name, arguments, len(messages))}


def _calling(name: str, arguments: Json, number: int) -> Json:
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
    return {"tool_calls": [call]}
