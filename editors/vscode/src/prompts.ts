/** Shows prompts and results outside the chat. Inside it, the view draws them from the state. */

import { CancellationTokenSource, window } from "vscode";
import type { ShowMessageRequestParams } from "vscode-languageclient";
import type { Chat } from "./chat";
import type { Conversation } from "./conversation";
import type { NubEvent, Prompt } from "./generated";
import { confirm, notify, report } from "./notify";
import type { Server } from "./server";
import { clipped, forLabel, forNotification } from "./text";
import type { Item } from "./transcript";

const OPEN_CHAT = "Open Chat";
const MAX_WHOLE = 400; // a notification shows this much for certain
const MAX_BUTTONS = 3;

interface Pending {
  prompt: Prompt;
  closed: CancellationTokenSource;
  isShown: boolean;
}

export class Prompts {
  private pending?: Pending;
  private lastBeforeTurn?: Item;

  constructor(
    private readonly server: Server,
    private readonly conversation: Conversation,
    private readonly chat: Chat,
  ) {
    server.onQuestion = (params) => this.ask(params);
    server.events.event((event) => this.receive(event));
    server.outages.event(() => this.replace(null));
    chat.hidden.event(() => this.showOutside());
  }

  /** Handles LSP's own question. The `prompt` event before it has more, so that one is shown. */
  private async ask({ message, actions = [] }: ShowMessageRequestParams): Promise<unknown> {
    const pending = this.pending;
    if (!pending) {
      const titles = actions.map((action) => action.title);
      const title = await notify("info", message.replace(/^nub: /, ""), ...titles);
      return title ? { title } : null;
    }
    this.showOutside();
    return new Promise((resolve) =>
      pending.closed.token.onCancellationRequested(() => resolve(null)),
    );
  }

  private receive(event: NubEvent): void {
    if (event.type === "prompt") this.replace(event.prompt);
    const last = this.conversation.items.at(-1);
    if (event.type === "turnStarted") this.lastBeforeTurn = last;
    if (this.chat.isVisible) return;
    if (event.type === "notice" && event.level === "warning") void this.tell("warning", event.text);
    if (event.type !== "turnEnded") return;
    const isAnswer = last?.kind === "reply" || last?.kind === "output";
    if (event.error) void this.tell("error", event.error);
    else if (isAnswer && last !== this.lastBeforeTurn) void this.tell("info", last.text);
  }

  private async tell(level: "info" | "warning" | "error", text: string): Promise<void> {
    if (await notify(level, clipped(text, MAX_WHOLE), OPEN_CHAT)) await this.chat.show();
  }

  private replace(prompt: Prompt | null): void {
    this.pending?.closed.cancel();
    this.pending = prompt
      ? { prompt, closed: new CancellationTokenSource(), isShown: false }
      : undefined;
  }

  private showOutside(): void {
    const { pending } = this;
    if (!pending || pending.isShown) return;
    const { request } = this.conversation;
    const isChoice = pending.prompt.kind === "choice";
    let asking: Promise<string | undefined>;
    if (isChoice && request?.text.trim() === "/model") asking = pick(pending);
    else if (isChoice && request?.byMenu && pending.prompt.choices.length === 2) {
      asking = confirmation(pending.prompt);
    } else if (!this.chat.isVisible) asking = this.notification(pending.prompt);
    else return;
    pending.isShown = true;
    asking.then((answer) => this.answer(pending, answer)).catch(report);
  }

  private async answer(pending: Pending, answer: string | undefined): Promise<void> {
    pending.isShown = answer !== undefined; // or it asks again when the chat is next hidden
    if (answer === undefined || pending !== this.pending) return;
    await this.server.request("nub/answer", { promptId: pending.prompt.id, answer });
  }

  /** Nothing can be approved from a notification that does not show all of it, as it is. */
  private async notification(prompt: Prompt): Promise<string | undefined> {
    const { title, detail, subject, rule, choices } = prompt;
    const remembers = rule && `(Always allow remembers ${rule}.)`;
    const whole = [title, detail, remembers].filter(Boolean).join(" ");
    const fits =
      whole.length <= MAX_WHOLE &&
      choices.length <= MAX_BUTTONS &&
      !/\n|\s\s/.test(detail) &&
      forNotification(whole) === whole;
    const text = fits ? whole : clipped(`${title} ${subject}`, MAX_WHOLE);
    const offered = fits ? choices : choices.slice(0, 1);
    const chosen = await notify("warning", text, ...buttonsFor(prompt, offered, fits));
    if (chosen && offered.includes(chosen)) return chosen;
    if (chosen) this.chat.show().catch(report);
    // Dismissal refuses, unless the user is only tidying up in front of the card.
    return chosen || this.chat.isVisible ? undefined : choices[0];
  }
}

/** The first button is highlighted. That is the safe one, but for a question it is not Skip. */
function buttonsFor({ kind }: Prompt, offered: string[], isWhole: boolean): string[] {
  if (kind === "question") return [...offered.slice(1), OPEN_CHAT, ...offered.slice(0, 1)];
  return isWhole ? offered : [...offered, OPEN_CHAT];
}

async function pick({ prompt, closed }: Pending): Promise<string | undefined> {
  const [safe, ...options] = prompt.choices;
  const items = options.map((choice) => ({ label: forLabel(choice), choice }));
  const picked = await window.showQuickPick(items, { title: prompt.title }, closed.token);
  return picked?.choice ?? safe;
}

async function confirmation({ title, detail, choices }: Prompt): Promise<string | undefined> {
  const [safe, verb = ""] = choices;
  return (await confirm(title, verb, detail)) ? verb : safe;
}
