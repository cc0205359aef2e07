/** The extension's side of the chat view. */

import { randomUUID } from "node:crypto";
import {
  commands,
  EventEmitter,
  env,
  Uri,
  type Webview,
  type WebviewView,
  type WebviewViewProvider,
} from "vscode";
import { currentPlace } from "./attachments";
import { BUTTONS, type Call, type Host, type ToView } from "./bridge";
import type { Conversation } from "./conversation";
import type { Chip } from "./draft";
import type { Input } from "./input";
import { report } from "./notify";
import { locate, openReference } from "./paths";
import type { Server } from "./server";

export class Chat implements WebviewViewProvider {
  readonly hidden = new EventEmitter<void>();
  private view?: WebviewView;
  private isReady = false;
  private wantsFocus = false; // as soon as the view is ready

  private readonly host: Host = {
    ready: async () => {
      this.isReady = true;
      this.post({ type: "draft", draft: this.input.draft });
      for (const message of this.conversation.snapshot) this.post(message);
      if (this.wantsFocus) this.focus();
      this.editorChanged();
    },
    send: (draft, delivery) => this.conversation.send(draft, delivery),
    rememberText: async (text) => this.input.setText(text),
    rememberChips: async (chips) => this.input.setChips(chips),
    rememberAnswer: async (text) => this.input.setAnswer(text),
    answer: async (promptId, answer, addition) => {
      await this.server.request("nub/answer", { ...addition, promptId, answer });
    },
    dequeue: async (id, edit) => {
      await this.conversation.dequeue(id, edit);
      this.focus(); // the button that had it is gone
    },
    complete: async (text) =>
      this.server.outage ? [] : (await this.server.request("nub/complete", { text })).items,
    earlier: () => this.conversation.showEarlier(),
    isFile: async (reference) => locate(reference) !== undefined,
    open: openReference,
    openSession: (id) => this.conversation.commandAtAnyTime(`/sessions ${id}`),
    copy: async (text) => env.clipboard.writeText(text),
    press: async (button) => {
      if (BUTTONS.includes(button)) await commands.executeCommand(button);
    },
  };

  constructor(
    private readonly assets: Uri,
    private readonly input: Input,
    private readonly server: Server,
    private readonly conversation: Conversation,
  ) {
    conversation.updates.event((message) => this.post(message));
    input.added.event((draft) => this.post({ type: "draft", draft }));
  }

  get isVisible(): boolean {
    return this.view?.visible ?? false;
  }

  resolveWebviewView(view: WebviewView): void {
    this.view = view;
    view.webview.options = { enableScripts: true, localResourceRoots: [this.assets] };
    view.webview.onDidReceiveMessage((call: Call) => this.answer(call));
    view.onDidChangeVisibility(() => view.visible || this.hidden.fire());
    view.onDidDispose(() => {
      this.view = undefined;
      this.isReady = false;
      this.hidden.fire();
    });
    view.webview.html = page(view.webview, this.assets);
  }

  async show({ preserveFocus = false } = {}): Promise<void> {
    await commands.executeCommand("nub.chat.focus", { preserveFocus });
    if (!preserveFocus) this.focus();
  }

  async attach(chips: Chip[]): Promise<void> {
    this.input.add({ text: "", chips });
    await this.show();
  }

  editorChanged(): void {
    this.post({ type: "here", label: currentPlace()?.label ?? null });
  }

  private focus(): void {
    this.wantsFocus = !this.isReady;
    this.post({ type: "focus" });
  }

  private post(message: ToView): void {
    if (this.isReady) void this.view?.webview.postMessage(message);
    if (message.type === "state" && this.view) {
      const tooltip = "nub is waiting for your answer";
      this.view.badge = message.state?.prompt ? { value: 1, tooltip } : { value: 0, tooltip: "" };
    }
  }

  private async answer({ id, name, args }: Call): Promise<void> {
    try {
      const value = await Reflect.apply(this.host[name], undefined, args);
      this.post({ type: "result", id, value });
    } catch (error) {
      report(error);
      this.post({ type: "result", id });
    }
  }
}

function page(webview: Webview, assets: Uri): string {
  const nonce = randomUUID();
  const asset = (name: string) => webview.asWebviewUri(Uri.joinPath(assets, name));
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource}`,
    `font-src ${webview.cspSource}`,
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>nub chat</title>
<link rel="stylesheet" href="${asset("style.css")}">
</head>
<body><main></main><script nonce="${nonce}" src="${asset("chat.js")}"></script></body>
</html>`;
}
