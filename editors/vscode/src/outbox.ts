/** Keeps each message that was sent until the server has settled it, so that it can be handed back. */

import { randomUUID } from "node:crypto";
import { type Draft, NO_DRAFT } from "./draft";
import type { DraftFiles } from "./draftFiles";
import type { PromptResult, Returned } from "./generated";
import type { Input } from "./input";
import type { SessionEvent } from "./server";

export class Outbox {
  private readonly drafts = new Map<string, Draft>(); // by the id of their submission
  private readonly unconfirmed = new Set<string>();

  constructor(
    private readonly files: DraftFiles,
    private readonly input: Input,
  ) {}

  /** The messages of which the server has said nothing yet. */
  get sending(): Draft[] {
    return [...this.unconfirmed].flatMap((id) => this.drafts.get(id) ?? []);
  }

  /** Returns the id under which to submit the draft. Ids sort in the order of sending. */
  add(draft: Draft): string {
    const id = `${Date.now()}-${randomUUID()}`;
    this.drafts.set(id, draft);
    this.unconfirmed.add(id);
    this.files.save(`sent-${id}`, draft);
    return id;
  }

  accepted(id: string, { held }: PromptResult): void {
    this.unconfirmed.delete(id);
    if (!held) this.forget(id);
  }

  forget(id: string): void {
    this.unconfirmed.delete(id);
    if (this.drafts.delete(id)) this.files.save(`sent-${id}`, NO_DRAFT);
  }

  handBack(id: string): void {
    const draft = this.drafts.get(id);
    if (draft) this.input.add(draft);
    this.forget(id);
  }

  /** Of a message that came another way, such as by a code action, there is only the text. */
  handBackAll({ returned, returnedIds }: Returned): void {
    for (const [index, id] of returnedIds.entries()) {
      if (this.drafts.has(id)) this.handBack(id);
      else this.input.add({ text: returned[index] ?? "", chips: [] });
    }
  }

  handBackEverything(): void {
    for (const id of [...this.drafts.keys()]) this.handBack(id);
  }

  /** Takes the events of every session, as one that the user has left may still hold a message. */
  receive(event: SessionEvent): void {
    if (event.type === "settled") this.forget(event.submissionId);
    if (event.type !== "turnEnded") return;
    // What else comes back from another session may be a subagent's task.
    if (event.elsewhere) for (const id of event.returnedIds) this.handBack(id);
    else this.handBackAll(event);
    if (event.takenBack) this.input.add({ text: event.takenBack, chips: [] });
  }
}
