/** Keeps each message that was sent until the session has it, so that it can be handed back. */

import { randomUUID } from "node:crypto";
import { type Draft, NO_DRAFT } from "./draft";
import type { DraftFiles } from "./draftFiles";
import type { Returned } from "./generated";
import type { Input } from "./input";
import type { SessionEvent } from "./server";

export class Outbox {
  private readonly drafts = new Map<string, Draft>(); // by the id of their submission
  private readonly unconfirmed = new Set<string>();
  private readonly waiting = new Set<string>(); // those that have been queued, or began a turn
  private readonly running = new Map<string, string>(); // by the id of their session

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

  /** What neither runs nor waits has been used at once, as the answer to a question is. */
  accepted(id: string): void {
    this.unconfirmed.delete(id);
    if (!this.waiting.has(id)) this.forget(id);
  }

  forget(id: string): void {
    this.unconfirmed.delete(id);
    this.waiting.delete(id);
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
    switch (event.type) {
      case "turnStarted":
        this.running.set(event.sessionId, event.submissionId);
        this.waiting.add(event.submissionId);
        break;
      case "item":
        if (event.item.kind === "user" && !event.item.transient) this.forget(event.item.id);
        break;
      case "queue":
        for (const entry of event.queued) this.waiting.add(entry.submissionId);
        break;
      case "turnEnded":
        // What else comes back from another session may be a subagent's task.
        if (event.elsewhere) for (const id of event.returnedIds) this.handBack(id);
        else this.handBackAll(event);
        if (event.takenBack) this.input.add({ text: event.takenBack, chips: [] });
        this.forget(this.running.get(event.sessionId) ?? ""); // a slash command is never stored
        this.running.delete(event.sessionId);
        break;
    }
  }
}
