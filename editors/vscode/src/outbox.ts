/** Keeps each message that was sent until the session has it, so that it can be handed back. */

import { randomUUID } from "node:crypto";
import type { Memento } from "vscode";
import type { Draft } from "./bridge";
import type { NubEvent, Returned } from "./generated";

const QUEUED_KEY = "nub.queued";

export class Outbox {
  private readonly drafts = new Map<string, Draft>(); // by the id of their submission
  private queued: string[] = [];
  private running?: string;

  constructor(
    private readonly memory: Memento,
    private readonly putInInput: (draft: Draft) => void,
  ) {
    // A reload ends the server. What was queued then goes back to the input.
    for (const text of memory.get<string[]>(QUEUED_KEY, [])) this.add({ text, chips: [] });
  }

  /** Returns the id under which to submit the draft. */
  add(draft: Draft): string {
    const id = randomUUID();
    this.drafts.set(id, draft);
    return id;
  }

  /** What neither runs nor waits has been used at once, as the answer to a question is. */
  accepted(id: string): void {
    if (id !== this.running && !this.queued.includes(id)) this.forget(id);
  }

  forget(id: string): void {
    this.drafts.delete(id);
  }

  handBack(id: string): void {
    const draft = this.drafts.get(id);
    this.forget(id);
    if (draft) this.putInInput(draft);
  }

  /** Of a message that came another way, such as by a code action, there is only the text. */
  handBackAll({ returned, returnedIds }: Returned): void {
    for (const [index, id] of returnedIds.entries()) {
      if (this.drafts.has(id)) this.handBack(id);
      else this.putInInput({ text: returned[index] ?? "", chips: [] });
    }
  }

  handBackEverything(): void {
    for (const id of [...this.drafts.keys()]) this.handBack(id);
    void this.memory.update(QUEUED_KEY, []);
  }

  receive(event: NubEvent): void {
    switch (event.type) {
      case "turnStarted":
        this.running = event.submissionId;
        break;
      case "item":
        if (event.item.kind === "user" && !event.item.transient) this.forget(event.item.id);
        break;
      case "queue": {
        this.queued = event.queued.map((entry) => entry.submissionId);
        const texts = event.queued.map((entry) => entry.text);
        void this.memory.update(QUEUED_KEY, texts);
        break;
      }
      case "turnEnded":
        this.handBackAll(event);
        if (event.takenBack) this.putInInput({ text: event.takenBack, chips: [] });
        if (this.running) this.forget(this.running); // a slash command is never stored
        this.running = undefined;
        break;
    }
  }
}
