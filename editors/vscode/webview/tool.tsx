/** One tool call: a line, which unfolds into its arguments and its result. */

import { useState } from "preact/hooks";
import { harmless } from "../src/text";
import type { Tool } from "../src/transcript";
import { Block, Diff, diffLines, Icon } from "./parts";

const STATUS_ICONS = {
  running: "loading",
  done: "check",
  failed: "error",
  interrupted: "circle-slash",
};
const SUBJECTS = ["command", "pattern", "path", "question", "name"];
// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colours begin with one
const TERMINAL_CODES = /\x1b\[[\d;?]*[A-Za-z]/g;

export function ToolCall({ tool }: { tool: Tool }) {
  const [chosen, choose] = useState<boolean>();
  const args = parsed(tool.arguments);
  const key = SUBJECTS.find((name) => typeof args[name] === "string");
  const subject = key ? String(args[key]) : tool.name === "todo" ? tool.output : "";
  const isLive = tool.status === "running" && tool.output !== "";
  const isOpen = chosen ?? (isLive || tool.diff !== "" || tool.status === "failed");
  const isFile = key === "path" && tool.status === "done";
  const line =
    typeof args.offset === "number" ? args.offset : /^@@ .*?\+(\d+)/m.exec(tool.diff)?.[1];

  return (
    <div class={`tool ${tool.status}`}>
      <div class="heading">
        <button type="button" class="fold" aria-expanded={isOpen} onClick={() => choose(!isOpen)}>
          <Icon name={STATUS_ICONS[tool.status]} label={tool.status} />
          <span class="name">{harmless(tool.name)}</span>
          {!isFile && <span class="subject ellipsis">{harmless(subject)}</span>}
        </button>
        {isFile && (
          // biome-ignore lint/a11y: the editor would take over a link with an href
          <a
            class="subject ellipsis"
            role="link"
            tabIndex={0}
            data-path={line ? `${subject}:${line}` : subject}
          >
            {harmless(subject)}
          </a>
        )}
        {tool.diff && <Counts diff={tool.diff} />}
      </div>
      {isOpen &&
        (tool.diff ? <Diff lines={diffLines(tool.diff)} /> : <Exchange tool={tool} args={args} />)}
    </div>
  );
}

function Exchange({ tool, args }: { tool: Tool; args: Record<string, unknown> }) {
  const listed = Object.entries(args).map(
    ([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  const input = tool.name === "bash" && args.command ? `$ ${args.command}` : listed.join("\n");
  // A progress bar redraws its line after each carriage return.
  const output = tool.output.replace(TERMINAL_CODES, "").replace(/^.*\r(?!\n|$)/gm, "");
  return (
    <Block kind={args.command ? "tail" : ""}>
      <code>
        <span class="input">{`${harmless(input || tool.arguments)}\n`}</span>
        {harmless(output.trimEnd())}
      </code>
    </Block>
  );
}

function Counts({ diff }: { diff: string }) {
  const count = (sign: string) => diffLines(diff).filter((line) => line.startsWith(sign)).length;
  return (
    <span class="counts">
      <span class="plus">+{count("+")}</span> <span class="minus">−{count("-")}</span>
    </span>
  );
}

function parsed(json: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(json) };
  } catch {
    return {};
  }
}
