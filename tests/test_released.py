"""Later versions may add to what the first release said, and never change it."""

import json
import re
from pathlib import Path

import pytest

from nub_lsp.lsp.schema import schema
from tests.support import exchanges

RELEASED = Path(__file__).parent / "data" / "released"


def without_tool_count(text):
    """The tree says how many tools a session began with, and tools may be added."""
    return re.sub(r"system prompt and \d+ tools", "system prompt and N tools", text)


EXCHANGES = json.loads(without_tool_count((RELEASED / "exchanges.json").read_text()))


def cut_down_to(released, current):
    """Return `current` without the fields that were added since `released`."""
    if isinstance(released, dict) and isinstance(current, dict):
        return {key: cut_down_to(released[key], current[key]) for key in released if key in current}
    if isinstance(released, list) and isinstance(current, list):
        return [*map(cut_down_to, released, current), *current[len(released) :]]
    return current


def without_hunk_numbers(said):
    """Hunks are numbered through a process, so their ids depend on the tests that ran before."""
    return json.loads(re.sub(r'"id": "h\d+"', '"id": "HUNK"', without_tool_count(json.dumps(said))))


@pytest.mark.parametrize("scenario", exchanges.EDITOR_SCENARIOS)
async def test_a_released_plugin_hears_what_it_heard_before(open_editor, scenario):
    exchange = exchanges.Exchange(await open_editor(plugin=exchanges.PLUGIN))
    await scenario(exchange)
    released = without_hunk_numbers(EXCHANGES[scenario.__name__])
    assert cut_down_to(released, without_hunk_numbers(exchange.written_down())) == released


def test_print_mode_says_what_it_said_before(project):
    released = EXCHANGES["print_mode"]
    current = json.loads(without_tool_count(json.dumps(exchanges.print_mode(project))))
    assert cut_down_to(released, current) == released


def test_the_schema_keeps_every_released_method_event_and_field():
    released, current = json.loads((RELEASED / "schema.json").read_text()), schema()
    assert released["methods"].keys() <= current["methods"].keys()
    assert [event for event in released["events"] if event not in current["events"]] == []
    for name, shape in released["$defs"].items():
        fields = current["$defs"][name]["properties"]
        for field_name, field in shape["properties"].items():
            expected = {key: field[key] for key in ("type", "$ref", "const") if key in field}
            assert cut_down_to(expected, fields[field_name]) == expected, f"{name}.{field_name}"
            assert set(field.get("enum", ())) <= set(fields[field_name].get("enum", ()))
