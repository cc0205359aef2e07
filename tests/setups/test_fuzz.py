"""Other agents' files and hooks' output, generated. NUB_TEST_EXAMPLES sets how much."""

import json
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as some

from nub_lsp.agent.hooks.answers import Answers
from nub_lsp.agent.hooks.process import HookResult
from nub_lsp.config.hooks import EVENTS, Hook
from nub_lsp.config.imported.settings_files import read_settings_files
from nub_lsp.config.places import Project
from nub_lsp.context.command_text import expand
from nub_lsp.context.custom_commands import CustomCommand
from nub_lsp.context.instructions.places import RuleFolder
from nub_lsp.context.instructions.rules import parse_rule
from tests.support.fuzzing import fuzz, json_values, objects, texts

pytestmark = pytest.mark.xdist_group("fuzz")

GLOBS = texts(*"ab/*?[]{},!~.\\-^ :\"'\0é", "**", "../", "//", size=8)
RULES = some.builds(
    "{}({})".format, some.sampled_from(["Bash", "Read", "Edit", "WebFetch", "mcp__a", ""]), GLOBS
)
HANDLER_KEYS = ["type", "command", "args", "timeout", "if", "async", "matcher", "hooks"]
HANDLERS = json_values(["command", "Bash(a *)", "a{99999999999}", "(", "(?u)(?a)"], HANDLER_KEYS)
ANSWER_KEYS = ["hookSpecificOutput", "additionalContext", "systemMessage", "continue", "reason"]
ANSWER_KEYS += ["stopReason", "decision", "updatedInput", "updatedToolOutput", "stdout"]
ANSWERS = objects(ANSWER_KEYS, json_values(["allow", "ask", "block"], ANSWER_KEYS))


@fuzz
@given(rules=some.lists(RULES, max_size=3), handlers=HANDLERS, matcher=HANDLERS)
def test_a_faulty_rule_or_hook_costs_no_other_denial(project, rules, handlers, matcher):
    hooks = {"PreToolUse": [{"matcher": matcher, "hooks": [{"command": "a"}, handlers]}]}
    settings = {"permissions": {"deny": [*rules, "Bash(rm *)"]}, "hooks": hooks}
    project.write(".claude/settings.json", json.dumps(settings))
    (file,) = read_settings_files(Project.at(project.root))
    assert file.deny["Bash(rm *)"].commands == ("rm *",)
    assert len(file.deny) + len(file.faults) > len(set(rules))  # each is taken, or warned of


@fuzz
@given(some.sampled_from(["claude", "cursor", "copilot"]), GLOBS)
def test_a_faulty_glob_costs_a_rule_neither_its_text_nor_its_other_globs(dialect, glob):
    base = Path("project").absolute()
    text = f"---\npaths:\n  - src/*.py\n  - a{glob}\n---\nBe brief."
    rule = parse_rule(base / "rule.md", text, RuleFolder(base, dialect, base))
    rule.covers(base / "a/b")
    assert rule.body == "Be brief."
    assert rule.covers(base / "src/x.py") or "!" in glob


@fuzz
@given(
    some.sampled_from(["$1", '"$1"', "'$1'", '"${name}"', "\\'$name", '"\'"$ARGUMENTS']),
    texts(*"a'\"`$\\;&|(){}!#*=", "$1", "!`a`", size=8),
)
def test_a_commands_argument_stays_one_word_of_its_snippet(placeholder, typed):
    text = f"---\narguments: name\n---\n$1 !`echo {placeholder}` $1"
    command = CustomCommand.parse("c", Path("c.md"), text)
    prose, snippet, _ = expand(command, f"a{typed}a", {})
    words = shlex.shlex(snippet.text, posix=True, punctuation_chars=True)
    words.whitespace_split = True
    _, word = words
    assert word.removeprefix("'") == prose.text.strip()


@fuzz
@given(texts("---\n", "arguments:", *"\n a[],$01{}:\\!`'\"", "$ARGUMENTS", "```"), some.text())
def test_no_argument_adds_a_snippet_to_a_command(text, typed):
    command = CustomCommand.parse("c", Path("c.md"), text)
    kinds = [piece.is_snippet for piece in expand(command, f"{typed} !`a`", {})]
    assert kinds == [piece.is_snippet for piece in expand(command, "", {})]


@fuzz
@given(some.sampled_from([*EVENTS]), some.integers(0, 3), ANSWERS, some.integers(0, 2))
def test_any_output_of_a_hook_gives_texts_that_can_be_stored(event, status, printed, cut):
    output = json.dumps(printed)
    answers = Answers()
    answers.add(Hook(event=event, run="a"), HookResult(status, output[: len(output) - cut]))
    said = [*answers.refusals, *answers.questions, *answers.context, *answers.messages]
    assert all(text.encode() for text in (*said, *answers.warnings))
    json.dumps([answers.stop_reason, answers.new_output], ensure_ascii=False).encode()
    assert answers.refusals or status != 2 or event == "sessionstart"
