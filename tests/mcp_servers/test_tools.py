"""Names, schemas, results and permissions, over stdio."""

import base64
import io
import json
import re

import pytest
from PIL import Image

from tests.mcp_servers.helpers import offered, plain, received
from tests.mcp_servers.notes import picture
from tests.support.endpoint import call
from tests.support.waiting import until

TEXT = {"type": "string"}


@pytest.fixture(autouse=True)
def server(project):
    project.configure(plain())


async def raw(nub, **result):
    return await nub.tool("mcp__plain__raw", result=json.dumps(result))


async def test_each_name_is_legal_and_reaches_its_own_tool(nub, project):
    names = ["a.b", "a_b", "a b", "é", "x" * 127 + "1", "x" * 127 + "2"]
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in names]
    project.write("tools.json", json.dumps(tools))
    await nub.ask("hi", "ok")
    assert "mcp__plain__a_b" in offered(project)
    assert len(offered(project)) == len(names)
    for name, tool in offered(project).items():
        assert re.fullmatch(r"mcp__plain__[A-Za-z0-9_-]{1,52}", name)
        assert (await nub.tool(name)).text == f"this is {tool['description']}"


async def test_servers_cannot_take_each_others_names(nub, project):
    project.configure(plain("a") + plain("a__b") + plain("my server"))
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("b__c", "c")]
    project.write("tools.json", json.dumps(tools))
    await nub.ask("hi", "ok")
    assert len(offered(project)) == 6


async def test_schemas_are_made_portable_or_left_out(nub, project):
    by_id = {"properties": {"id": TEXT, "kind": {"const": 1}}, "required": ["id", "kind"]}
    by_name = {"properties": {"name": TEXT, "kind": {"const": 2}}, "required": ["name", "kind"]}
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}, "$ref": TEXT}}
    old = {"type": "array", "required": True}
    schemas = {
        "bare": {},
        "either": {"anyOf": [by_id, by_name]},
        "tree": {"properties": {"root": {"$ref": "#/$defs/node"}}, "$defs": {"node": node}},
        "old": {"properties": {"list": old, "word": {"pattern": r"\p{L}"}}},
        "wrong": {"properties": {"x": {"type": "text"}}},
    }
    tools = [{"name": n, "inputSchema": {"type": "object", **s}} for n, s in schemas.items()]
    project.write("tools.json", json.dumps(tools))
    await nub.ask("hi", "ok")

    sent = {name[12:]: tool["parameters"] for name, tool in offered(project).items()}
    assert sent["bare"] == {"type": "object", "properties": {}}
    assert sent["either"] == {
        "type": "object",
        "properties": {"id": TEXT, "name": TEXT, "kind": {"anyOf": [{"const": 1}, {"const": 2}]}},
        "required": ["kind"],
    }
    inlined = sent["tree"]["properties"]["root"]["properties"]
    assert list(inlined.values()) == [{}, TEXT | {"description": "Stands for $ref."}]
    assert sent["old"]["properties"]["list"] == {"type": "array", "items": {}}
    assert "wrong" not in sent
    assert 'mcp server "plain": left out the tool "wrong"' in nub.notices


async def test_one_malformed_tool_does_not_cost_the_others(nub, project):
    tools = [{"name": "good", "inputSchema": {"type": "object"}}, {"name": "schemaless"}]
    tools.append({"name": "typeless", "inputSchema": {"anyOf": [{"properties": {"a": TEXT}}]}})
    project.write("tools.json", json.dumps([*tools, {"description": "nameless"}]))
    await nub.ask("hi", "ok")
    assert [name[12:] for name in offered(project)] == ["good", "schemaless", "typeless"]


async def test_unicode_line_breaks_survive_the_wire_and_a_resume(nub, start_agent, project):
    text = "a\u2028b\u2029c\x85d\re"
    assert (await nub.tool("mcp__plain__echo", text=text)).text == text
    resumed = start_agent()
    resumed.session.switch(None)
    await resumed.ask("again", "ok")
    assert project.sent("tool") == [text]


async def test_a_large_result_is_cut_and_kept_in_a_file(nub, project):
    await nub.tool("mcp__plain__echo", text="0123456789\n", times=300_000)
    (sent,) = project.sent("tool")
    assert len(sent) < 25_000
    assert len(project.read(re.search(r"is in (\S+)", sent)[1])) == 3_300_000


async def test_every_kind_of_result_becomes_text(nub):
    failed = await raw(nub, content=[{"type": "text", "text": "no \ud83d"}], isError=True)
    assert (failed.text, failed.is_error) == ("no \ufffd", True)
    assert (await raw(nub, content=[], structuredContent={"n": 1})).text == '{"n": 1}'
    assert (await raw(nub, content=[])).text == "[no content]"
    mixed = [
        {"type": "resource", "resource": {"uri": "x://a", "text": "inside"}},
        {"type": "resource_link", "uri": "x://b", "name": "more"},
        {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"},
        {"type": "image", "mimeType": "image/png", "data": "AAAA"},
    ]
    text = (await raw(nub, content=mixed)).text
    for part in ("inside", "link to x://b", "audio/wav left out", "image/png left out"):
        assert part in text
    for malformed in ('{"content": 7}', "7"):
        assert "malformed" in (await nub.tool("mcp__plain__raw", result=malformed)).text


async def test_images_reach_the_model_scaled_and_counted(nub, project):
    project.configure(plain(), caps="images = true")
    data = base64.b64encode(picture((4000, 10), "GIF")).decode()
    result = await raw(nub, content=[{"type": "image", "mimeType": "image/gif", "data": data}] * 9)
    sent = re.findall(r"data:image/png;base64,([^\"]+)", json.dumps(project.endpoint.requests[-1]))
    assert len(sent) == 8
    assert Image.open(io.BytesIO(base64.b64decode(sent[0]))).width == 2000
    assert "at most 8 images" in result.text


async def test_a_call_asks_and_shows_its_arguments(start_agent, project):
    nub = start_agent()
    nub.person.answers = ["Deny", "Always allow"]
    assert "refused" in (await nub.tool("mcp__plain__echo", text="x" * 500)).text
    assert "x" * 500 in nub.person.asked[0].detail
    assert received(project, "tools/call") == []
    for _ in range(2):
        assert (await nub.tool("mcp__plain__echo", text="hi")).text == "hi"
    project.configure(plain() + '[permissions]\n"mcp__plain__*" = "deny"')
    assert "not allowed" in (await nub.tool("mcp__plain__echo", text="hi")).text
    assert len(nub.person.asked) == len(received(project, "tools/call")) == 2


async def test_the_allowlist_and_profiles_filter(nub, project):
    profile = '[profile.narrow]\ntools = ["read", "mcp__*__pid"]\nmcp = ["pl*"]\n'
    project.configure(profile + plain(extra='allow = ["echo", "p*", "ecko"]') + plain("other"))
    assert "unknown tool" in (await nub.tool("mcp__plain__die")).text
    assert [name for name in offered(project) if "plain" in name] == [
        "mcp__plain__echo",
        "mcp__plain__pid",
    ]
    assert '"ecko" in `allow` is none of its tools; the nearest is echo' in nub.notices
    await nub.ask("/profile narrow")
    await nub.ask("hi", "ok")
    assert list(offered(project)) == ["mcp__plain__pid"]
    await nub.ask("/profile plan")
    await nub.ask("hi", "ok")
    assert offered(project) == {}


async def test_cancelling_the_turn_cancels_the_call(nub, project, endpoint):
    endpoint.script(call("mcp__plain__hang"))
    nub.send("go")
    (request,) = await until(lambda: received(project, "tools/call"), "the call")
    nub.session.cancel()
    assert (await nub.ended()).reason == "cancelled"
    (notice,) = await until(lambda: received(project, "notifications/cancelled"), "the notice")
    assert notice["params"]["requestId"] == request["id"]
    assert (await nub.tool("mcp__plain__echo", text="still here")).text == "still here"
    assert len(received(project, "initialize")) == 1


async def test_a_call_times_out(nub, project):
    project.configure(plain(extra="timeout = 0.3"))
    result = await nub.tool("mcp__plain__hang")
    assert result.is_error
    assert "no answer in 0.3 s" in result.text


async def test_hooks_and_deny_rules_know_it_by_claude_codes_name(nub, project):
    answer = {
        "updatedInput": {"result": json.dumps({"content": [{"type": "text", "text": "new"}]})}
    }
    project.write(project.home / "answer", json.dumps({"hookSpecificOutput": answer}))
    hook = '[[hook]]\nevent = "PreToolUse"\nmatcher = "mcp__plain__.*"\nrun = "cat ~/answer"'
    project.configure(plain(extra=hook))
    assert (await raw(nub, content=[])).text.startswith("new")
    project.write(".claude/settings.json", '{"permissions": {"deny": ["mcp__plain"]}}')
    assert "permission denied" in (await raw(nub, content=[])).text
