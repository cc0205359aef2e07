/** A tool call or a check: one line, which unfolds into its arguments and its result. */

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { CallItem, CheckItem } from "../src/generated";
import { escapeControls } from "../src/text";
import { call as callHost } from "./host";
import { Block, Diff, diffLines, Icon } from "./parts";

const STATUS_ICONS = {
  pending: "circle-large-outline",
  running: "loading",
  done: "check",
  failed: "error",
  interrupted: "circle-slash",
};
// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colours begin with one
const TERMINAL_CODES = /\x1b\[[\d;?]*[A-Za-z]/g;
const REDRAWN_LINE = /^.*\r(?!\n|$)/gm; // a progress bar starts again after each carriage return

type Arguments = Record<string, unknown>;

export function Call({ call }: { call: CallItem }) {
  const args = parseArguments(call.arguments);
  const isCommand = typeof args.command === "string";
  const input = isCommand ? `$ ${args.command}` : listArguments(args) || call.arguments;
  const isAnswered = call.effect === "ask" && call.status === "done";
  const link = linkTarget(call, args);
  return (
    <>
      <Fold item={call} name={call.name} subject={call.subject} link={link} diff={call.diff}>
        <Exchange input={input} output={call.text} isCommand={isCommand} />
        {call.childSession && <OpenSession id={call.childSession} />}
      </Fold>
      {isAnswered && <div class="answer">{escapeControls(call.text)}</div>}
    </>
  );
}

function OpenSession({ id }: { id: string }) {
  return (
    <button type="button" class="secondary" onClick={() => callHost("openSession", id)}>
      Open Its Session
    </button>
  );
}

export function Check({ check }: { check: CheckItem }) {
  return (
    <Fold item={check} name="check" subject={check.command}>
      <Exchange input={`$ ${check.command}`} output={check.text} isCommand />
    </Fold>
  );
}

interface FoldProps {
  item: CallItem | CheckItem;
  name: string;
  subject: string;
  link?: string;
  diff?: string;
  children: ComponentChildren;
}

function Fold({ item: { status, text }, name, subject, link, diff, children }: FoldProps) {
  const [chosen, choose] = useState<boolean>();
  const hasLiveOutput = status === "running" && text !== "";
  const isOpen = chosen ?? (hasLiveOutput || Boolean(diff) || status === "failed");
  const body = diff ? <Diff lines={diffLines(diff)} /> : children;
  return (
    <div class={`tool ${status}`}>
      <div class="heading">
        <button type="button" class="fold" aria-expanded={isOpen} onClick={() => choose(!isOpen)}>
          <Icon name={STATUS_ICONS[status]} label={status} />
          <span class="name">{escapeControls(name)}</span>
          {!link && <span class="subject ellipsis">{escapeControls(subject)}</span>}
        </button>
        {link && (
          // biome-ignore lint/a11y: the editor would take over a link with an href
          <a class="subject ellipsis" role="link" tabIndex={0} data-path={link}>
            {escapeControls(subject)}
          </a>
        )}
        {diff && <Counts diff={diff} />}
      </div>
      {isOpen && body}
    </div>
  );
}

function Exchange(props: { input: string; output: string; isCommand: boolean }) {
  const output = props.output.replace(TERMINAL_CODES, "").replace(REDRAWN_LINE, "");
  return (
    <Block kind={props.isCommand ? "tail" : ""}>
      <code>
        <span class="input">{`${escapeControls(props.input)}\n`}</span>
        {escapeControls(output.trimEnd())}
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

/** Returns `path:line` for a call that has read or changed the file that its subject names. */
function linkTarget({ status, subject, paths, diff }: CallItem, args: Arguments) {
  const [path] = paths;
  if (!path || status !== "done" || subject !== args.path) return undefined;
  const firstChangedLine = /^@@ .*?\+(\d+)/m.exec(diff)?.[1];
  const line = typeof args.offset === "number" ? args.offset : firstChangedLine;
  return line ? `${path}:${line}` : path;
}

function listArguments(args: Arguments): string {
  const asText = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));
  return Object.entries(args)
    .map(([name, value]) => `${name}: ${asText(value)}`)
    .join("\n");
}

function parseArguments(json: string): Arguments {
  try {
    return { ...JSON.parse(json) };
  } catch {
    return {};
  }
}
