/** Commands that start from the text in an editor. */

import { type CodeAction, commands, type TextEditor, window } from "vscode";
import { editorChip } from "./attachments";
import type { Conversation } from "./conversation";
import { isShared } from "./paths";
import { forLabel } from "./text";

const PREFIX = "nub: ";

export function activeEditor(): TextEditor {
  if (!window.activeTextEditor) throw new Error("open a file first");
  return window.activeTextEditor;
}

/** Asks what to change in the selection. The focus stays in the editor, where the edit arrives. */
export async function editInline(conversation: Conversation): Promise<void> {
  const editor = activeEditor();
  const { document, selection } = editor;
  if (!isShared(document.uri)) throw new Error("nub cannot edit this kind of document");
  const line = document.lineAt(selection.active).rangeIncludingLineBreak;
  const chip = editorChip(editor, selection.isEmpty ? line : selection);
  const wish = await window.showInputBox({
    title: `Edit ${chip.label} with nub`,
    placeHolder: "Describe the change",
  });
  if (!wish?.trim()) return;
  await conversation.send({ text: `Edit the attached code: ${wish}`, chips: [chip] }, "followUp");
}

/** Offers the server's own code actions, without those of other extensions around them. */
export async function chooseTask(): Promise<void> {
  const { document, selection } = activeEditor();
  const actions = await commands.executeCommand<CodeAction[]>(
    "vscode.executeCodeActionProvider",
    document.uri,
    selection,
  );
  const items = actions
    .filter(({ title }) => title.startsWith(PREFIX))
    .map(({ title, command }) => ({ label: forLabel(title.slice(PREFIX.length)), command }));
  if (!items.length) throw new Error("select some code in a file first");
  const task = (await window.showQuickPick(items, { title: "Ask nub" }))?.command;
  if (task) await commands.executeCommand(task.command, ...(task.arguments ?? []));
}

export async function reviewBranch(conversation: Conversation): Promise<void> {
  const branch = await window.showInputBox({
    title: "Review with nub",
    placeHolder: "The branch to compare with, or nothing for the uncommitted changes",
  });
  if (branch !== undefined) await conversation.command(`/review ${branch}`.trim());
}
