"""Finds tool calls that a model wrote into its text, in the forms of the common templates.

A call runs only if the reply holds nothing else. Beside prose it may be an example.
"""

import json
import re
from collections.abc import Sequence

from nub_lsp.core.messages import ToolSpec
from nub_lsp.core.record import Json
from nub_lsp.model.inline_text import OPENERS

_OPENER = "|".join(map(re.escape, OPENERS))
_QUOTED = re.compile(
    r"(```+|~~~+).*?(?:\1|\Z)|`[^`\n]+`|^ *>[^\n]*|(?<=\S\n\n)(?: {4}[^\n]*\n)+",
    re.DOTALL | re.MULTILINE,
)
_FENCED = re.compile(r"```\w*\n((?:(?!```).)*)```", re.DOTALL)
_WRAPPER = re.compile(
    r"(?:\s|;|</?tool_call>|<\|python_tag\|>|\[TOOL_CALLS\]|\[(?:END_)?TOOL_REQUEST\])*"
)
_FUNCTION = re.compile(r"<function=([\w.-]+)>(.*?)</function>", re.DOTALL)
_PARAMETER = re.compile(r"<parameter=([^>]+)>\n?(.*?)\n?</parameter>", re.DOTALL)
_NAME_FIRST = re.compile(r"([\w.-]+)(?:\[ARGS\])?(?=\{)")
_PYTHON_WORDS = {"true": "true", "false": "false", "none": "null"}
_decode = json.JSONDecoder(strict=False).raw_decode


def parse_calls(text: str, tools: Sequence[ToolSpec]) -> list[tuple[str, Json]]:
    """Return each call's name and arguments, if the text is calls of these tools and no more."""
    by_name = {tool.name: tool for tool in tools}
    calls: list[tuple[str, Json]] = []
    try:
        while text := _WRAPPER.sub("", text, count=1):
            found, length = _leading_calls(text, by_name)
            calls += found
            text = text[length:]
    except (ValueError, LookupError, TypeError, RecursionError):
        return []
    are_sound = all(name in by_name and isinstance(given, dict) for name, given in calls)
    return calls if are_sound else []


def attempts_call(text: str, tools: Sequence[ToolSpec]) -> bool:
    """Tell whether the text holds a call that is neither quoted nor part of a sentence."""
    names = "|".join(re.escape(tool.name) for tool in tools)
    if not _FENCED.sub("", text).strip():  # code blocks, and no word that makes them examples
        is_gemmas = re.match(rf"\s*```tool_code\n(?:{names})\(", text)
        return bool(is_gemmas or parse_calls("".join(_FENCED.findall(text)), tools))
    prose = _QUOTED.sub("", text).strip()
    json_call = rf'\{{\s*"name":\s*"(?:{names})",\s*"(?:arguments|parameters)":'
    forms = (
        rf"^ *(?:{_OPENER})(?! [a-z]+ )",  # a line that begins as a call does
        rf"(?:{_OPENER}).{{0,200}}\b(?:{names})\b.*[>}}\]]\Z",  # a call that ends the reply
        rf"^\[?{json_call}",
        rf"{json_call}.*[>}}\]]\Z",  # in any wrapper, if it ends the reply
        rf'^\{{\s*"arguments":.*"name":\s*"(?:{names})"\s*\}}\Z',  # with its keys sorted
        rf"\A\[(?:{names})\(\w+=.*\)\]\Z",  # Llama's Python form
    )
    return any(re.search(form, prose, re.DOTALL | re.MULTILINE) for form in forms)


def _leading_calls(text: str, tools: dict[str, ToolSpec]) -> tuple[list[tuple[str, Json]], int]:
    """Read the calls that the text begins with, and their length. Raises if there are none."""
    if function := _FUNCTION.match(text):
        return [(function[1], _arguments(function[2], tools[function[1]]))], function.end()
    if name := _NAME_FIRST.match(text):
        arguments, end = _decode(text, name.end())
        return [(name[1], arguments)], end
    value, end = _decode(text)
    calls = []
    for item in value if isinstance(value, list) else [value]:
        if "description" in item:
            raise ValueError("a tool's definition, not a call")
        given = item["arguments" if "arguments" in item else "parameters"]
        calls.append((str(item["name"]), json.loads(given) if isinstance(given, str) else given))
    return calls, end


def _arguments(text: str, tool: ToolSpec) -> Json:
    """Read JSON, or `<parameter>` tags, whose values have no type but the schema's."""
    if _PARAMETER.sub("", text).strip():
        return dict(json.loads(text, strict=False))
    arguments = {}
    for name, value in _PARAMETER.findall(text):
        types = _types(tool.parameters.get("properties", {}).get(name, {}))
        if not types or "string" in types:
            arguments[name] = value
        else:
            arguments[name] = json.loads(_PYTHON_WORDS.get(value.strip().lower(), value))
    return arguments


def _types(schema: Json) -> set[str]:
    """Return the types that a schema allows. An optional parameter has several."""
    named = schema.get("type", [])
    options = [*schema.get("anyOf", ()), *schema.get("oneOf", ())]
    return set([named] if isinstance(named, str) else named).union(*map(_types, options))
