/** The status bar item. */

import { type Disposable, StatusBarAlignment, ThemeColor, window } from "vscode";
import type { Outage } from "./bridge";
import type { Conversation } from "./conversation";
import type { State } from "./generated";

const ICONS = { idle: "comment", running: "loading~spin", waiting: "bell-dot" };
const OUTAGES: Record<Outage["kind"], string> = {
  starting: "starting",
  untrusted: "restricted",
  missing: "not installed",
  failed: "stopped",
};

export function statusItem(conversation: Conversation): Disposable {
  const item = window.createStatusBarItem("nub.status", StatusBarAlignment.Right);
  item.name = "nub";
  item.command = "nub.chat.show";
  conversation.updates.event((update) => {
    if (update.type !== "state") return;
    const { state, outage, sending } = update;
    const words = state
      ? [doing(state, sending.length > 0), state.activity, ...state.facts, state.usageSummary]
      : [OUTAGES[outage?.kind ?? "starting"]];
    const label = `nub: ${words.filter(Boolean).join(" · ")}`;
    item.text = `$(${state ? ICONS[state.status] : "circle-slash"}) ${label}`;
    item.accessibilityInformation = { label, role: "button" };
    item.tooltip = state ? details(state) : "Open the chat";
    item.backgroundColor = state?.prompt
      ? new ThemeColor("statusBarItem.warningBackground")
      : undefined;
    item.show();
  });
  return item;
}

function doing({ status, summary }: State, isSending: boolean): string {
  return isSending && status === "idle" ? "sending" : summary;
}

function details({ model, profile, usage, context }: State): string {
  const exact = (number: number) => number.toLocaleString("en");
  return [
    `Model: ${model ?? "not chosen yet"}`,
    profile && `Profile: ${profile}`,
    `Input: ${exact(usage.input)} (${exact(usage.cacheRead)} cached)`,
    `Output: ${exact(usage.output)}`,
    context?.window && `Context: ${exact(context.tokens)} of ${exact(context.window)}`,
  ]
    .filter(Boolean)
    .join("\n");
}
