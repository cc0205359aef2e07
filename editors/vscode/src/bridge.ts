/** All that passes between the extension and the chat view. */

import type { Chip, Draft } from "./draft";
import type { Completion, Queued, State } from "./generated";
import type { Item, ItemEvent } from "./transcript";

export type Delivery = Queued["delivery"];

/** Why there is no server to talk to. */
export interface Outage {
  kind: "starting" | "untrusted" | "missing" | "failed";
  detail?: string;
}

/** The view can run these commands and no other. */
export const BUTTONS = [
  "nub.chat.addSelection",
  "nub.chat.retry",
  "nub.chat.stop",
  "nub.keys.set",
  "nub.model.choose",
  "nub.model.login",
  "nub.server.log",
  "nub.server.restart",
  "nub.settings.file",
  "nub.settings.show",
  "workbench.trust.manage",
] as const;
export type Button = (typeof BUTTONS)[number];

/** What goes with `Deny`, or with `Always allow`. */
export interface Addition {
  reason?: string;
  rule?: string;
}

/** What the view can ask of the extension. */
export interface Host {
  ready(): Promise<void>;
  send(draft: Draft, delivery: Delivery): Promise<void>;
  rememberText(text: string): Promise<void>;
  rememberChips(chips: Chip[]): Promise<void>;
  rememberAnswer(text: string): Promise<void>;
  answer(promptId: string, answer: string, addition?: Addition): Promise<void>;
  dequeue(id: string, edit: boolean): Promise<void>;
  complete(text: string): Promise<Completion[]>;
  earlier(): Promise<void>;
  isFile(reference: string): Promise<boolean>;
  open(reference: string): Promise<void>;
  openSession(id: string): Promise<void>;
  copy(text: string): Promise<void>;
  press(button: Button): Promise<void>;
}

/** One use of a method of `Host`. A `result` message with the same id answers it. */
export interface Call {
  id: number;
  name: keyof Host;
  args: unknown[];
}

/** What the extension tells the view. */
export type ToView =
  | { type: "transcript"; items: Item[]; more: boolean }
  | ItemEvent
  | {
      type: "state";
      state: State | null;
      outage: Outage | null;
      hasCrashed: boolean;
      sending: Draft[];
    }
  | { type: "here"; label: string | null }
  | { type: "draft"; draft: Draft }
  | { type: "focus" }
  | { type: "result"; id: number; value?: unknown };
