/** The server's session as this window knows it. It outlives both the view and the server. */

import { EventEmitter, type Memento } from "vscode";
import { here } from "./attachments";
import type { Draft, ToView } from "./bridge";
import type { NubEvent, Queued, State } from "./generated";
import type { Server } from "./server";
import { reason } from "./text";
import { abandoned, apply, caughtUp, fromHistory, type Happening, type Item } from "./transcript";

const SESSION = "nub.session";
const QUEUED = "nub.queued";
const LEAVE_STATE_ALONE = ["text", "reasoning", "toolOutput"];
const CRASHED = "The server stopped unexpectedly and was restarted. The session is intact.";

export class Conversation {
  readonly news = new EventEmitter<ToView>();
  items: Item[] = [];
  state: State | null = null;
  /** What the running turn was started with. */
  request: { text: string; byMenu: boolean } | null = null;

  private earliest: string | null = null; // the first node shown, when there are more before it
  private waiting: Draft[]; // sent, but not yet part of the session
  private started?: Draft;
  private menuCommand?: { text: string; silent: boolean };
  private resumed = Promise.resolve();
  private isStale = false;
  private isRefreshing = false;
  private hasCrashed = false;

  constructor(
    private readonly server: Server,
    private readonly memory: Memento,
  ) {
    // A reload ends the server. What was queued then goes back to the input.
    this.waiting = memory.get<string[]>(QUEUED, []).map((text) => ({ text, chips: [] }));
    server.events.event((event) => this.receive(event));
    server.crashed.event(() => {
      this.hasCrashed = true;
    });
    server.outages.event((outage) => {
      if (outage) this.suspend();
      else
        this.resumed = this.resume().catch((error) => void (server.outage || server.fail(error)));
    });
  }

  get snapshot(): ToView[] {
    return [this.transcript, { type: "state", state: this.state, outage: this.server.outage }];
  }

  async send(draft: Draft, delivery: Queued["delivery"]): Promise<void> {
    let wasWaiting = false;
    try {
      await this.ready();
      wasWaiting = delivery === "followUp" || this.state?.prompt?.kind !== "question";
      if (wasWaiting) this.waiting.push(draft);
      else this.giveBack({ ...draft, text: "" }); // an answer takes no attachments
      await this.server.request("nub/prompt", {
        text: draft.text,
        attachments: draft.chips.map((chip) => chip.attachment),
        focus: here()?.attachment,
        delivery,
      });
    } catch (error) {
      const unsent = wasWaiting ? this.take(draft.text) : draft; // or an outage gave it back
      if (unsent) this.giveBack(unsent);
      throw error;
    }
  }

  /** A slash command on behalf of a menu. It would be of no use at the back of the queue. */
  async command(text: string, { silent = false } = {}): Promise<void> {
    await this.ready();
    if (this.request) throw new Error("a turn is running; wait for it or stop it first");
    this.menuCommand = { text, silent };
    await this.server.request("nub/prompt", { text });
  }

  async dequeue(id: string, edit: boolean): Promise<void> {
    for (const text of (await this.server.request("nub/dequeue", { id })).returned) {
      const draft = this.take(text) ?? { text, chips: [] };
      if (edit) this.giveBack(draft);
    }
  }

  async showEarlier(): Promise<void> {
    const before = this.earliest;
    if (!before) return;
    const page = await this.page(before);
    if (this.earliest !== before) return;
    this.show([...page.items.map(abandoned), ...this.items], page.earliest);
  }

  private get transcript(): ToView {
    return { type: "transcript", items: this.items, more: this.earliest !== null };
  }

  private async ready(): Promise<void> {
    await this.server.request("nub/state", {}); // waits for a server that is starting
    await this.resumed;
  }

  private receive(event: NubEvent): void {
    const happening: Happening = { ...event };
    if (event.type === "turnStarted") {
      if (this.menuCommand?.text !== event.text) this.menuCommand = undefined;
      this.request = { text: event.text, byMenu: Boolean(this.menuCommand) };
    }
    if (event.type === "turnStarted" || event.type === "steered") {
      this.started = this.take(event.text);
      const chips = this.started?.chips ?? [];
      happening.attached = chips.map(({ label, attachment }) => ({
        label,
        image: attachment.image,
      }));
    }
    if (event.type === "turnEnded") {
      happening.needsModel = event.usageError && Boolean(event.error?.startsWith("no model"));
      for (const text of event.returned) {
        const unsent = this.started?.text === text ? this.started : { text, chips: [] };
        this.giveBack(this.take(text) ?? unsent);
      }
      this.request = null;
    }
    const isHidden =
      (event.type === "turnStarted" && this.menuCommand) ||
      (event.type === "text" && this.menuCommand?.silent);
    if (!isHidden) this.record(happening);
    if (event.type === "turnEnded") this.menuCommand = undefined;

    if (event.type === "queue")
      void this.memory.update(
        QUEUED,
        event.queued.map(({ text }) => text),
      );
    if (event.type === "session") void this.logged(this.loadHistory());
    if (!LEAVE_STATE_ALONE.includes(event.type)) void this.refreshSoon();
  }

  private record(happening: Happening): void {
    this.items = apply(this.items, happening);
    this.news.fire({ type: "happening", happening });
  }

  /** One request at a time, and another if an event has overtaken its answer. */
  private async refreshSoon(): Promise<void> {
    this.isStale = true;
    if (this.isRefreshing) return;
    this.isRefreshing = true;
    while (this.isStale) {
      this.isStale = false;
      await this.logged(this.refresh());
    }
    this.isRefreshing = false;
  }

  private async refresh(): Promise<void> {
    const state = await this.server.request("nub/state", {});
    this.setState(state);
    if (state.session.id !== this.memory.get(SESSION)) {
      await this.memory.update(SESSION, state.session.id);
    }
  }

  private async loadHistory(): Promise<void> {
    const isMessage = this.request && !this.request.text.startsWith("/");
    const last = this.items.findLast((item) => item.kind === "user");
    this.show(isMessage && last ? [last] : [], null);
    const page = await this.page(null);
    const isWorking = this.request && !this.request.text.startsWith("/");
    const stored = isWorking ? page.items : page.items.map(abandoned);
    this.show(caughtUp(stored, this.items), page.earliest);
  }

  private async page(before: string | null) {
    const { entries, more } = await this.server.request("nub/history", { before });
    // Results whose calls are on the page before go with that page.
    const first = entries.findIndex(({ message }) => message.role !== "tool");
    const whole = entries.slice(Math.max(first, 0));
    return { items: fromHistory(whole), earliest: more ? (whole[0]?.node ?? null) : null };
  }

  private suspend(): void {
    for (const draft of this.waiting.splice(0)) this.giveBack(draft);
    void this.memory.update(QUEUED, []);
    this.request = null;
    this.show(this.items.map(abandoned), this.earliest);
    this.setState(null);
  }

  private async resume(): Promise<void> {
    const id = this.memory.get<string>(SESSION);
    const { sessions } = await this.server.request("nub/sessions", {});
    if (sessions.some((session) => session.id === id)) {
      this.menuCommand = { text: `/sessions ${id}`, silent: true };
      await this.server.request("nub/prompt", { text: this.menuCommand.text });
    } else {
      this.show([], null);
    }
    await this.refresh();
    if (this.hasCrashed) this.record({ type: "notice", level: "warning", text: CRASHED });
    this.hasCrashed = false;
  }

  private take(text: string): Draft | undefined {
    const index = this.waiting.findIndex((draft) => draft.text === text);
    return index < 0 ? undefined : this.waiting.splice(index, 1)[0];
  }

  private giveBack(draft: Draft): void {
    this.news.fire({ type: "draft", draft });
  }

  private show(items: Item[], earliest: string | null): void {
    this.items = items;
    this.earliest = earliest;
    this.news.fire(this.transcript);
  }

  private setState(state: State | null): void {
    this.state = state;
    this.news.fire({ type: "state", state, outage: this.server.outage });
  }

  /** These fail when the server has gone, which the chat shows already. */
  private logged(work: Promise<void>): Promise<void> {
    return work.catch((error) => this.server.log.warn(reason(error)));
  }
}
