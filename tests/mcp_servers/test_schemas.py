"""Schemas that a model's server would refuse, and results that hold data."""

import json
import re

import pytest

from tests.mcp_servers.helpers import offered, plain, received

TEXT = {"type": "string"}


@pytest.fixture
def offer(nub, project):
    async def offer(**schema):
        """Gives the schema as the model gets it."""
        project.configure(plain())
        tool = {"name": "find", "inputSchema": {"type": "object"} | schema}
        project.write("tools.json", json.dumps([tool]))
        await nub.ask("hi", "ok")
        return offered(project)["mcp__plain__find"]["parameters"]

    return offer


async def test_odd_properties_are_renamed_and_named_back(offer, nub, project):
    names = ["$top", "top", "filter[name]", "filter_name", "名前", "", "x" * 65, "x" * 66]
    row = {"type": "object", "properties": {"@id": TEXT}}
    rows = {"type": "array", "items": {"$ref": "#/$defs/row"}}
    properties = dict.fromkeys(names, TEXT) | {"rows": rows}
    sent = await offer(properties=properties, required=["$top"], **{"$defs": {"row": row}})

    *stand_ins, _ = sent["properties"]
    (inner,) = sent["properties"]["rows"]["items"]["properties"]
    assert all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name) for name in [*stand_ins, inner])
    assert (sent["required"], stand_ins[1]) == ([stand_ins[0]], "top")
    assert "名前" in sent["properties"][stand_ins[4]]["description"]

    arguments = dict(zip(stand_ins, names, strict=True))
    await nub.tool("mcp__plain__find", **arguments, rows=[{inner: "7"}])
    (call,) = received(project, "tools/call")
    assert call["params"]["arguments"] == {name: name for name in names} | {"rows": [{"@id": "7"}]}


async def test_booleans_are_not_sent_as_schemas(offer):
    properties = {
        "any": True,
        "never": False,
        "list": {"type": "array", "items": True},
        "either": {"anyOf": [True, False, TEXT]},
    }
    sent = await offer(properties=properties, additionalProperties=False)
    assert sent["additionalProperties"] is False
    assert sent["properties"] == {
        "any": {},
        "list": {"type": "array", "items": {}},
        "either": {"anyOf": [{}, TEXT]},
    }


async def test_a_pattern_without_anchors_becomes_a_description(offer):
    patterns = {"whole": "^a+$", "start": "^a", "end": "a$", "price": r"^\d\$", "pattern": "a"}
    sent = await offer(properties={name: TEXT | {"pattern": p} for name, p in patterns.items()})
    assert sent["properties"].pop("whole") == TEXT | {"pattern": patterns.pop("whole")}
    for name, pattern in patterns.items():
        assert "pattern" not in sent["properties"][name]
        assert pattern in sent["properties"][name]["description"]


async def test_structured_content_is_added_unless_the_text_holds_it(nub, project):
    project.configure(plain())
    item = {"id": 1, "name": "é"}
    for texts, data, is_added in [
        (["Found 1 item."], item, True),
        (["Found 1 item."], {"result": 1}, True),
        (['{"id": 1}'], item, True),
        ([json.dumps(item, indent=2, sort_keys=True)], item, False),
        (["Found it.", f"The item: {json.dumps(item)}"], item, False),
        (["3"], {"result": "3"}, False),
        (["a", json.dumps(item)], {"result": ["a", item]}, False),
    ]:
        content = [{"type": "text", "text": text} for text in texts]
        result = json.dumps({"content": content, "structuredContent": data})
        expected = [*texts, json.dumps(data, ensure_ascii=False)] if is_added else texts
        assert (await nub.tool("mcp__plain__raw", result=result)).text == "\n".join(expected)


async def test_what_serialisers_write_for_nothing_does_not_cost_the_tool(offer):
    properties = {
        "a": TEXT | {"description": None, "enum": None, "default": None},
        "options": {"type": "object", "properties": [], "required": None},
    }
    sent = await offer(properties=properties, required=["a", "a"])
    assert sent["required"] == ["a"]
    assert sent["properties"] == {
        "a": TEXT | {"default": None},
        "options": {"type": "object", "properties": {}},
    }
