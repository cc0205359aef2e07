/** The entry point: makes the extension's parts, and registers its commands. */

import { commands, type ExtensionContext, Uri, window, workspace } from "vscode";
import { editorChip, fileChip } from "./attachments";
import { Changes } from "./changes";
import { Chat } from "./chat";
import { Conversation } from "./conversation";
import { DraftFiles } from "./draftFiles";
import { Input } from "./input";
import { Keys } from "./keys";
import { confirm, report } from "./notify";
import { Outbox } from "./outbox";
import { ParallelView, startTask } from "./parallel";
import { Prompts } from "./prompts";
import { activeEditor, chooseTask, editInline, reviewBranch } from "./selection";
import { Server } from "./server";
import { rewind, switchSession } from "./sessions";
import { openConfigFile } from "./settings";
import { statusItem } from "./status";

let running: Server | undefined;

export function activate(context: ExtensionContext): void {
  const keys = new Keys(context.secrets);
  const server = new Server(keys);
  const draftFiles = new DraftFiles(context.globalStorageUri, server.log);
  const input = new Input(draftFiles);
  input.migrate(context.workspaceState);
  const outbox = new Outbox(draftFiles, input);
  const conversation = new Conversation(server, context.workspaceState, outbox);
  const assets = Uri.joinPath(context.extensionUri, "dist");
  const chat = new Chat(assets, input, server, conversation);
  const changes = new Changes(server, conversation);
  new Prompts(server, conversation, chat);

  const current = (uri?: Uri) => uri ?? activeEditor().document.uri;
  const reveal = async () => chat.isVisible || chat.show({ preserveFocus: true });
  const inChat = (action: () => unknown) => () => reveal().then(action);
  const restart = async () => {
    const question = "Restart nub now? That stops what is running.";
    if (!conversation.isAtWork || (await confirm(question, "Restart"))) await server.restart();
  };

  // The server's commands are named `nub.WORD`, so the extension's have two words.
  const actions: Record<string, (uri?: Uri, uris?: Uri[]) => unknown> = {
    "chat.show": () => chat.show(),
    "chat.stop": () => server.request("nub/cancel", {}),
    "chat.retry": inChat(() => conversation.command("/retry")),
    "chat.addSelection": () => chat.attach([editorChip(activeEditor())]),
    "chat.addFile": (uri, uris) => {
      const chosen = Array.isArray(uris) && uris.length ? uris : [current(uri)];
      const areFiles = chosen.every(({ scheme }) => scheme === "file");
      return chat.attach(areFiles ? chosen.map(fileChip) : [editorChip(activeEditor())]);
    },
    "selection.edit": () => editInline(conversation),
    "selection.tasks": chooseTask,
    "session.new": () =>
      conversation.commandAtAnyTime("/new", { silent: true }).then(() => chat.show()),
    "session.switch": inChat(() => switchSession(server, conversation)),
    "session.rewind": inChat(() => rewind(server, conversation)),
    "session.undo": () => conversation.command("/undo"),
    "session.redo": () => conversation.command("/redo"),
    "task.start": inChat(() => startTask(conversation)),
    "model.choose": () => conversation.command("/model", { silent: true }),
    "model.login": inChat(() => conversation.command("/login")),
    "keys.set": async () => (await keys.set()) && restart(),
    "keys.forget": async () => (await keys.forget()) && restart(),
    "changes.finish": inChat(() => conversation.command("/finish")),
    "changes.diff": (uri) => changes.diff(current(uri)),
    "changes.keep": (uri) => changes.review("keep", current(uri)),
    "changes.revert": (uri) => changes.review("revert", current(uri)),
    "changes.keepHunk": () => changes.reviewHere("keep", activeEditor()),
    "changes.revertHunk": () => changes.reviewHere("revert", activeEditor()),
    "changes.comments": inChat(() => conversation.command("/comments")),
    "changes.review": inChat(() => reviewBranch(conversation)),
    "changes.keepAll": () => changes.review("keep"),
    "changes.revertAll": () => changes.review("revert"),
    "settings.show": () =>
      commands.executeCommand("workbench.action.openSettings", `@ext:${context.extension.id}`),
    "settings.file": openConfigFile,
    "server.restart": restart,
    "server.log": () => server.log.show(),
  };

  context.subscriptions.push(
    server.log,
    draftFiles.adoptOrphans((draft) => input.add(draft)),
    statusItem(conversation),
    ...changes.disposables,
    ...new ParallelView(conversation, reveal).disposables,
    ...Object.entries(actions).map(([name, action]) =>
      commands.registerCommand(`nub.${name}`, async (uri, uris) => {
        try {
          await action(uri instanceof Uri ? uri : undefined, uris);
        } catch (error) {
          report(error);
        }
      }),
    ),
    window.registerWebviewViewProvider("nub.chat", chat, {
      webviewOptions: { retainContextWhenHidden: true },
    }),
    server.tasked.event(reveal),
    window.onDidChangeActiveTextEditor(() => chat.editorChanged()),
    window.onDidChangeTextEditorSelection(() => chat.editorChanged()),
    workspace.onDidGrantWorkspaceTrust(() => server.restart()),
    workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("nub.server.path")) void restart();
      else if (change.affectsConfiguration("nub")) server.settingsChanged().catch(report);
    }),
  );
  running = server;
  void server.restart();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
