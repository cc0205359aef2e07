/** The server's session as this window knows it. It outlives both the view and the server. */

import { randomUUID } from "node:crypto";
import { EventEmitter, type Memento } from "vscode";
import { currentPlace } from "./attachments";
import type { Delivery, ToView } from "./bridge";
import type { Draft } from "./draft";
import type { State } from "./generated";
import type { Outbox } from "./outbox";
import type { Server, SessionEvent } from "./server";
import { errorMessage } from "./text";
import { type Item, type ItemEvent, updated } from "./transcript";

const SESSION_KEY = "nub.session";
// These change nothing in `nub/state`.
const STATELESS_EVENTS = ["text", "reasoning", "toolOutput", "item", "itemText", "settled"];
// These begin the ids of commands that a menu sends. The chat shows neither as a message.
const MENU = "menu-";
const SILENT = "menu-silent-"; // and this one's output is left out too

export class Conversation {
  readonly updates = new EventEmitter<ToView>();
  items: Item[] = [];
  state: State | null = null;
  /** What the running turn was started with. */
  request: { sessionId: string; text: string; byMenu: boolean; isSilent: boolean } | null = null;

  private readonly silenced = new Set<string>(); // the ids of output items
  private earliest: string | null = null; // the first item fetched, if there are more before it
  private resumed = Promise.resolve();
  private isStale = false;
  private isRefreshing = false;
  private hasCrashed = false; // since the user's last message

  constructor(
    private readonly server: Server,
    private readonly memory: Memento,
    private readonly outbox: Outbox,
  ) {
    server.events.event((event) => this.receive(event));
    server.eventsElsewhere.event((event) => outbox.receive(event));
    server.crashed.event(() => {
      this.hasCrashed = true;
    });
    server.outages.event((outage) => {
      if (outage) this.suspend();
      else this.resumed = this.resume().catch((error) => this.failToResume(error));
    });
  }

  /** All that a view needs when it opens. */
  get snapshot(): ToView[] {
    return [this.transcriptMessage, this.stateMessage];
  }

  /** Whether any session or task is running. */
  get isAtWork(): boolean {
    const { status = "idle", running = [], tasks = [] } = this.state ?? {};
    const hasTask = tasks.some((task) => task.actions.includes("stop"));
    return this.request !== null || status !== "idle" || running.length > 0 || hasTask;
  }

  async send(draft: Draft, delivery: Delivery): Promise<void> {
    const id = this.outbox.add(draft);
    const attachments = draft.chips.map((chip) => chip.attachment);
    const focus = currentPlace()?.attachment;
    this.hasCrashed = false;
    this.updates.fire(this.stateMessage);
    try {
      await this.untilReady();
      const params = { id, text: draft.text, typed: true, attachments, focus, delivery };
      this.outbox.accepted(id, await this.server.request("nub/prompt", params));
      void this.refreshSoon();
    } catch (error) {
      this.outbox.handBack(id);
      this.updates.fire(this.stateMessage);
      throw error;
    }
  }

  /** Runs a slash command for a menu. It would be of no use at the back of the queue. */
  async command(text: string, { silent = false } = {}): Promise<void> {
    await this.untilReady();
    const { status } = await this.server.request("nub/state", {});
    if (status !== "idle") throw new Error("a turn is running; wait for it or stop it first");
    await this.commandAtAnyTime(text, { silent });
  }

  /** Runs a slash command that needs no idle session, such as one that leads to another. */
  async commandAtAnyTime(text: string, { silent = false } = {}): Promise<void> {
    await this.untilReady();
    this.hasCrashed = false;
    await this.sendCommand(text, silent);
  }

  /** Takes a message out of the queue, and with `edit` puts it back into the input. */
  async dequeue(id: string, edit: boolean): Promise<void> {
    const withdrawn = await this.server.request("nub/dequeue", { id });
    if (edit) this.outbox.handBackAll(withdrawn);
    else for (const submission of withdrawn.returnedIds) this.outbox.forget(submission);
  }

  async showEarlier(): Promise<void> {
    const before = this.earliest;
    if (!before) return;
    const page = await this.fetchPage(before);
    if (this.earliest === before) this.show([...page.items, ...this.items], page.earliest);
  }

  private get transcriptMessage(): ToView {
    return { type: "transcript", items: this.items, more: this.earliest !== null };
  }

  private get stateMessage(): ToView {
    const { state, hasCrashed } = this;
    return {
      type: "state",
      state,
      outage: this.server.outage,
      hasCrashed,
      sending: this.outbox.sending,
    };
  }

  private async untilReady(): Promise<void> {
    await this.server.request("nub/state", {}); // waits for a server that is starting
    await this.resumed;
  }

  private async sendCommand(text: string, isSilent: boolean): Promise<void> {
    const id = (isSilent ? SILENT : MENU) + randomUUID();
    await this.server.request("nub/prompt", { id, text });
  }

  private receive(event: SessionEvent): void {
    this.outbox.receive(event);
    switch (event.type) {
      case "item":
      case "itemText":
        this.update(event);
        break;
      case "turnStarted": {
        const { sessionId, text, submissionId: id } = event;
        this.request = {
          sessionId,
          text,
          byMenu: id.startsWith(MENU),
          isSilent: id.startsWith(SILENT),
        };
        break;
      }
      case "turnEnded":
        if (event.sessionId === this.request?.sessionId) this.request = null;
        break;
      case "session":
        this.silenced.clear();
        void this.logFailure(this.showLatest());
        break;
    }
    if (!STATELESS_EVENTS.includes(event.type)) void this.refreshSoon();
  }

  private update(event: ItemEvent): void {
    if (event.type === "item") {
      const { item } = event;
      if (item.kind === "output" && this.request?.isSilent) this.silenced.add(item.id);
      if (!this.isShown(item)) return;
    }
    this.items = updated(this.items, event);
    this.updates.fire(event);
  }

  /** A message that was handed back is in the input, and so is not shown twice. */
  private isShown(item: Item): boolean {
    if (item.kind === "user") return !item.returned && !item.id.startsWith(MENU);
    return !this.silenced.has(item.id);
  }

  /** Sends one request at a time, and another if an event has overtaken its answer. */
  private async refreshSoon(): Promise<void> {
    this.isStale = true;
    if (this.isRefreshing) return;
    this.isRefreshing = true;
    while (this.isStale) {
      this.isStale = false;
      await this.logFailure(this.refresh());
    }
    this.isRefreshing = false;
  }

  private async refresh(): Promise<void> {
    const state = await this.server.request("nub/state", {});
    this.setState(state);
    if (state.session.id !== this.memory.get(SESSION_KEY)) {
      await this.memory.update(SESSION_KEY, state.session.id);
    }
  }

  private async showLatest(): Promise<void> {
    const page = await this.fetchPage(null);
    this.show(page.items, page.earliest);
  }

  private async fetchPage(before: string | null) {
    const { items, more } = await this.server.request("nub/transcript", { before });
    const earliest = more ? (items[0]?.id ?? null) : null;
    return { items: items.filter((item) => this.isShown(item)), earliest };
  }

  private suspend(): void {
    this.outbox.handBackEverything();
    this.request = null;
    this.setState(null);
  }

  /** Opens the session that this window had before the server was started. */
  private async resume(): Promise<void> {
    const id = this.memory.get<string>(SESSION_KEY);
    const { sessions } = await this.server.request("nub/sessions", {});
    if (sessions.some((session) => session.id === id)) {
      await this.sendCommand(`/sessions ${id}`, true);
    } else {
      this.show([], null);
    }
    await this.refresh();
  }

  private failToResume(error: unknown): void {
    if (!this.server.outage) this.server.fail(error);
  }

  private show(items: Item[], earliest: string | null): void {
    this.items = items;
    this.earliest = earliest;
    this.updates.fire(this.transcriptMessage);
  }

  private setState(state: State | null): void {
    this.state = state;
    this.updates.fire(this.stateMessage);
  }

  /** A request fails when the server has gone, which the chat shows already. */
  private logFailure(work: Promise<void>): Promise<void> {
    return work.catch((error) => this.server.log.warn(errorMessage(error)));
  }
}
