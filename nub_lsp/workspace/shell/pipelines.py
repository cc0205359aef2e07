"""Notices a failure inside a pipeline, which the shell's own status hides.

`set -o pipefail` would change what a script does, and make a failure of `| head`. So traps only
watch, and print the statuses of the last pipeline that hid a failure when the shell ends.
"""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from nub_lsp.workspace.text.lines import count_lines

# 141 is death by SIGPIPE: a later command had read enough. Passing "$_" last keeps its value.
# A failure right after one of `__nub_ends` is in a pipeline without `head`, and is marked certain.
_TRAPS = r"""
__nub_watch() {
  local status IFS=" ";
  if [ $# -gt 2 ] && [ "${*: -2:1}" = 0 ]; then
    for status in "${@:1:$#-2}"; do
      case $status in 0|141) continue;; esac;
      __nub_hidden="${*:1:$#-1}";
      case $__nub_ends in *"|${__nub_last-}|"*) __nub_certain="$__nub_hidden, certain";; esac;
    done;
  fi;
  __nub_last=$BASH_COMMAND;
};
__nub_report() {
  [ -z "${__nub_hidden-}" ] || echo "[pipeline statuses: ${__nub_certain:-$__nub_hidden}]";
};
trap '{ __nub_watch "${PIPESTATUS[@]}" "$_"; __nub_report >&3; } 3>&2 2>/dev/null' EXIT;
trap '{ __nub_watch "${PIPESTATUS[@]}" "$_"; } 2>/dev/null' DEBUG
"""
# On one line, as errors count lines; and only for bash, as /bin/sh may stand in for it.
_WATCH = f'[ -z "${{BASH_VERSION-}}" ] || eval {shlex.quote(" ".join(_TRAPS.split()))}'
_PIPE = re.compile(r"(?<!\|)\|(?!\|)")
_BETWEEN_PIPELINES = re.compile(r"&&|\|\||[;\n]")
_REPORT = re.compile(r"\n?\[pipeline statuses: (?P<statuses>[\d ]+)(?P<certain>, certain)?\]\Z")
_HEAD = re.compile(r"\|\s*head\b(?:\s+(?:-n\s*|--lines=|-)(?P<lines>\d+)|\s+(?P<bytes>-c))?")
_HEAD_LINES = 10


class PipelineResult(NamedTuple):
    output: str  # without the shell's report
    failed_status: int | None = None
    doubtful_status: int | None = None  # of a command that `head` may have cut short


def watched(command: str, script: str) -> str:
    """Put the traps before a command's script, if the command has a pipeline."""
    if not _PIPE.search(command):
        return script
    ends = shlex.quote(f"|{'|'.join(_ends_without_head(command))}|")
    return f"__nub_ends={ends}; {_WATCH}\n{script}"


def _ends_without_head(command: str) -> Iterator[str]:
    """Yield the last command of each pipeline that has no `head`, spaced as bash shows it."""
    if not _HEAD.search(command):  # then every failure counts anyway
        return
    for pipeline in _BETWEEN_PIPELINES.split(command):
        if "|" in pipeline and not _HEAD.search(pipeline):
            yield " ".join(pipeline.rpartition("|")[2].split())


def hidden_failure(command: str, output: str) -> PipelineResult:
    """Take the report from a watched command's output, and find the status that was hidden."""
    report = _REPORT.search(output)
    if not report:
        return PipelineResult(output)
    output = output[: report.start()]
    statuses = map(int, report["statuses"].split())
    status = next((each for each in statuses if each not in (0, 141)), None)
    if report["certain"] or not _was_cut_short(command, output):
        return PipelineResult(output, failed_status=status)
    return PipelineResult(output, doubtful_status=status)


def _was_cut_short(command: str, output: str) -> bool:
    """Guess whether `head` got its fill. Python and Node then fail; others die of SIGPIPE."""
    for head in _HEAD.finditer(command):
        if head["bytes"] or count_lines(output) >= int(head["lines"] or _HEAD_LINES):
            return True
    return False
