/** All that passes between the extension and the chat view. */

import type { Attachment, Completion, Queued, State } from "./generated";
import type { Happening, Item } from "./transcript";

export interface Chip {
  label: string;
  attachment: Attachment;
}

export interface Draft {
  text: string;
  chips: Chip[];
}

/** Why there is no server to talk to. */
export interface Outage {
  kind: "starting" | "untrusted" | "missing" | "failed";
  detail?: string;
}

/** The view can run these commands and no other. */
export const BUTTONS = [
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

/** What the view can ask of the extension. */
export interface Host {
  ready(): Promise<void>;
  send(draft: Draft, delivery: Queued["delivery"]): Promise<void>;
  remember(draft: Draft): Promise<void>;
  answer(promptId: string, answer: string): Promise<void>;
  dequeue(id: string, edit: boolean): Promise<void>;
  complete(text: string): Promise<Completion[]>;
  earlier(): Promise<void>;
  isFile(reference: string): Promise<boolean>;
  open(reference: string): Promise<void>;
  copy(text: string): Promise<void>;
  press(button: Button): Promise<void>;
}

export interface Call {
  id: number;
  name: keyof Host;
  args: unknown[];
}

export type ToView =
  | { type: "transcript"; items: Item[]; more: boolean }
  | { type: "happening"; happening: Happening }
  | { type: "state"; state: State | null; outage: Outage | null }
  | { type: "here"; chip: Chip | null }
  | { type: "draft"; draft: Draft }
  | { type: "focus" }
  | { type: "result"; id: number; value?: unknown };
