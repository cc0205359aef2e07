/** Answers `nub/save` and `nub/reload`, and checks the server's edits of closed files. */

import { chmod, lstat, lutimes, readFile } from "node:fs/promises";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  commands,
  languages,
  RelativePattern,
  TabInputText,
  type TextDocument,
  Uri,
  window,
  workspace,
} from "vscode";
import { TextDocumentEdit, type WorkspaceEdit } from "vscode-languageclient";
import type { Failed, Uris } from "./generated";

/** A language whose defaults, in package.json, turn off all that changes a file on saving. */
const VERBATIM = "nub-verbatim";
const ON_SAVE = [
  "editor.formatOnSave",
  "files.insertFinalNewline",
  "files.trimFinalNewlines",
  "files.trimTrailingWhitespace",
];
const RELOAD_TRIES = 25;
const RELOAD_PAUSE_MS = 200;

/** A change of language looks like a close and an open, of which our server must hear nothing. */
export const changingLanguage = new Set<TextDocument>();

export const save = (params: Uris) => onEach(params, saveAt);
export const reload = (params: Uris) => onEach(params, reloadAt);

export function documentAt(uri: Uri): TextDocument | undefined {
  return workspace.textDocuments.find((each) => each.uri.toString() === uri.toString());
}

/**
 * Tells whether the editor would read or write a closed file of this edit as something other than
 * UTF-8, which the server expects. If the edit is refused, the server writes to the disk itself.
 */
export async function wouldRecode({ documentChanges = [] }: WorkspaceEdit): Promise<boolean> {
  for (const { textDocument, edits } of documentChanges.filter(TextDocumentEdit.is)) {
    const uri = Uri.parse(textDocument.uri);
    if (textDocument.version !== null) continue;
    const bytes = await readFile(uri.fsPath);
    if ((await workspace.decode(bytes, { uri })) !== bytes.toString()) return true;
    const added = edits.map((edit) => ("newText" in edit ? edit.newText : "")).join("");
    if (!Buffer.from(added).equals(await workspace.encode(added, { uri }))) return true;
  }
  return false;
}

async function onEach({ uris }: Uris, action: (uri: Uri) => Promise<boolean>): Promise<Failed> {
  const failed = [];
  for (const uri of uris) {
    const isDone = await action(Uri.parse(uri)).catch(() => false);
    if (!isDone) failed.push(uri);
  }
  return { failed };
}

async function saveAt(uri: Uri): Promise<boolean> {
  const document = documentAt(uri);
  if (document) return saveVerbatim(document);
  const notebook = workspace.notebookDocuments.find((each) => String(each.uri) === String(uri));
  return notebook?.save() ?? false;
}

/** A notebook has no document of its own, and the editor reloads it by itself. */
async function reloadAt(uri: Uri): Promise<boolean> {
  const document = documentAt(uri);
  return document ? reloadIfClean(document) : false;
}

async function saveVerbatim(document: TextDocument): Promise<boolean> {
  const tab = window.tabGroups.activeTabGroup.activeTab?.input;
  if (!changesOnSave(document)) return (await document.save()) || !document.isDirty;
  if (tab instanceof TabInputText && documentAt(tab.uri) === document) {
    await commands.executeCommand("workbench.action.files.saveWithoutFormatting");
    return !document.isDirty;
  }
  // That command knows only the active editor, and to bring this one forward would send the
  // user's next keystrokes into it.
  const language = document.languageId;
  changingLanguage.add(document);
  try {
    await languages.setTextDocumentLanguage(document, VERBATIM);
    return await document.save();
  } finally {
    await languages.setTextDocumentLanguage(document, language).then(undefined, () => {});
    changingLanguage.delete(document);
  }
}

function changesOnSave(document: TextDocument): boolean {
  const settings = workspace.getConfiguration(undefined, document);
  const actions = Object.keys(settings.get("editor.codeActionsOnSave") ?? {});
  return actions.length > 0 || ON_SAVE.some((key) => settings.get(key));
}

/**
 * "Revert File" would throw away a keystroke that is on its way. The editor's own reload is safe,
 * and follows any event about the file, so this watches the file and causes one.
 */
async function reloadIfClean(document: TextDocument): Promise<boolean> {
  const path = document.uri.fsPath;
  // Spelt so as to seem outside the workspace, where `files.watcherExclude` does not apply.
  // On Windows, a path must start with its drive or host.
  const folder = Uri.file(process.platform === "win32" ? dirname(path) : `/.${dirname(path)}`);
  const watcher = workspace.createFileSystemWatcher(new RelativePattern(folder, "*"));
  try {
    for (let tries = 0; tries < RELOAD_TRIES && !document.isDirty; tries++) {
      const disk = await workspace.decode(await readFile(path), { encoding: document.encoding });
      if (withLineFeeds(disk) === withLineFeeds(document.getText())) return true;
      const entry = await lstat(path);
      if (entry.isSymbolicLink()) await lutimes(path, entry.atime, entry.mtime);
      else await chmod(path, entry.mode);
      await sleep(RELOAD_PAUSE_MS);
    }
    return false;
  } finally {
    watcher.dispose();
  }
}

function withLineFeeds(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}
