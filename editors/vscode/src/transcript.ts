/** The conversation as a list to show. The extension and the view each fold events into one. */

import type { HistoryEntry, Image, NubEvent, UserMessage } from "./generated";

const MAX_LIVE_CHARACTERS = 30_000;

export interface Attached {
  label: string;
  image?: Image | null;
}

export interface Tool {
  kind: "tool";
  callId: string;
  name: string;
  arguments: string;
  output: string;
  diff: string;
  status: "running" | "done" | "failed" | "interrupted";
}

export type Item =
  | Tool
  | { kind: "user"; text: string; attached: Attached[] }
  | { kind: "reply" | "reasoning"; text: string; streaming: boolean }
  | { kind: "plain" | "info" | "warning" | "error" | "setup"; text: string };

/** An event, with what only this client knows about it. */
export type Happening = NubEvent & { attached?: Attached[]; needsModel?: boolean };

export function apply(items: Item[], event: Happening): Item[] {
  switch (event.type) {
    case "turnStarted":
      return [...items.map(abandoned), said(event)];
    case "steered":
      return [...items, said(event)];
    case "text":
      if (event.plain) return [...items, { kind: "plain", text: event.text.trimEnd() }];
      return streamed(items, "reply", event.text);
    case "reasoning":
      return streamed(items, "reasoning", event.text);
    case "retrying": {
      const text = `Retrying in ${Math.ceil(event.seconds)} s: ${event.reason}`;
      return [...items.filter((item) => !isStreaming(item)), { kind: "warning", text }];
    }
    case "replied":
      return items.map(settled);
    case "toolStarted":
      if (running(items, event.callId) >= 0) return items;
      return [...items, called(event.callId, event.name, event.arguments)];
    case "toolOutput":
      return withTool(items, event.callId, (tool) => ({
        output: (tool.output + event.text).slice(-MAX_LIVE_CHARACTERS),
      }));
    case "toolEnded":
      return ended(items, event);
    case "notice":
      return [...items, { kind: event.level, text: event.text }];
    case "turnEnded": {
      const over = items.map(abandoned);
      if (event.error) over.push({ kind: event.needsModel ? "setup" : "error", text: event.error });
      if (event.reason === "cancelled") over.push({ kind: "info", text: "Stopped." });
      return over;
    }
    default:
      return items;
  }
}

export function fromHistory(entries: HistoryEntry[]): Item[] {
  let items: Item[] = [];
  for (const { message } of entries) {
    if (message.role === "tool") {
      items = ended(items, message);
    } else if (message.role === "user") {
      if (message.text) items.push(said({ text: message.text, attached: attachedTo(message) }));
    } else {
      const { reasoning, text, calls } = message;
      if (reasoning) items.push({ kind: "reasoning", text: reasoning, streaming: false });
      if (text) items.push({ kind: "reply", text, streaming: false });
      items.push(...calls.map((call) => called(call.id, call.name, call.arguments)));
    }
  }
  return items;
}

/** The history, then whatever it lacks of what happened while it was being fetched. */
export function caughtUp(history: Item[], live: Item[]): Item[] {
  const isStored = (item: Item) =>
    item.kind === "user"
      ? history.some((old) => old.kind === "user" && old.text === item.text)
      : item.kind === "tool" || ("streaming" in item && !item.streaming);
  return [...history, ...live.filter((item) => !isStored(item))];
}

export function abandoned(item: Item): Item {
  const isOpen = item.kind === "tool" && item.status === "running";
  return isOpen ? { ...item, status: "interrupted" } : settled(item);
}

function settled(item: Item): Item {
  return "streaming" in item && item.streaming ? { ...item, streaming: false } : item;
}

function isStreaming(item: Item): boolean {
  return "streaming" in item && item.streaming;
}

function said({ text, attached = [] }: { text: string; attached?: Attached[] }): Item {
  return { kind: "user", text, attached };
}

function attachedTo({ context, images }: UserMessage): Attached[] {
  const labels = context.flatMap((text) => /^Attached (.+):\n/.exec(text)?.[1] ?? []);
  return [
    ...labels.map((label) => ({ label })),
    ...images.map((image) => ({ label: "image", image })),
  ];
}

function streamed(items: Item[], kind: "reply" | "reasoning", text: string): Item[] {
  const index = items.findLastIndex(isStreaming);
  const last = items[index];
  if (last?.kind === kind) return items.with(index, { ...last, text: last.text + text });
  return [...items, { kind, text, streaming: true }];
}

function called(callId: string, name: string, args: string): Tool {
  return { kind: "tool", callId, name, arguments: args, output: "", diff: "", status: "running" };
}

function ended(
  items: Item[],
  result: { callId: string; text: string; diff: string; isError: boolean },
): Item[] {
  const status = result.isError ? "failed" : "done";
  return withTool(items, result.callId, () => ({ output: result.text, diff: result.diff, status }));
}

/** Some providers use an id again in a later reply, so finished calls do not count. */
function running(items: Item[], callId: string): number {
  return items.findLastIndex(
    (item) => item.kind === "tool" && item.callId === callId && item.status === "running",
  );
}

function withTool(items: Item[], callId: string, change: (tool: Tool) => Partial<Tool>): Item[] {
  const index = running(items, callId);
  const tool = items[index];
  return tool?.kind === "tool" ? items.with(index, { ...tool, ...change(tool) }) : items;
}
