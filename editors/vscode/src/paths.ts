/** Converts between the server's paths, the names in a reply, and the editor's URIs. */

import { realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve, sep } from "node:path";
import { commands, type NotebookCell, Range, Uri, workspace } from "vscode";

export function real(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}

export function cellOf(uri: Uri): NotebookCell | undefined {
  if (uri.scheme !== "vscode-notebook-cell") return undefined;
  return workspace.notebookDocuments
    .filter((notebook) => notebook.notebookType === "jupyter-notebook")
    .flatMap((notebook) => notebook.getCells())
    .find((cell) => cell.document.uri.toString() === uri.toString());
}

/** Tells whether the server has this buffer: a file's, an untitled one, or a notebook's cell. */
export function isShared(uri: Uri): boolean {
  return uri.scheme === "file" || uri.scheme === "untitled" || cellOf(uri) !== undefined;
}

export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function expanded(path: string): string {
  return path.replace(/^~(?=[\\/])/, homedir);
}

/**
 * Returns the URI under which the editor knows a path. The server follows links, so a folder that
 * was opened through one would otherwise get each file in a second tab.
 */
export function inWorkspace(path: string): Uri {
  for (const folder of folders()) {
    const target = real(folder) + sep;
    if (path.startsWith(target)) return Uri.file(join(folder, path.slice(target.length)));
  }
  return Uri.file(path);
}

/** Finds the file and line of a reference such as `a.py`, `a.py:3`, `a.py:3-5` or `a.py#L3`. */
export function locate(reference: string): { uri: Uri; line?: number } | undefined {
  const [, name = "", line] = /^(.*?)(?:(?::|#L)(\d+)(?:[-:]L?\d+)?)?$/s.exec(reference) ?? [];
  // On Windows, a mere look at such a path would contact the host that it names.
  if (/^[\\/]{2}/.test(name)) return undefined;
  const path = [...folders(), homedir()].map((base) => resolve(base, expanded(name))).find(isFile);
  return path ? { uri: inWorkspace(path), line: line ? Number(line) : undefined } : undefined;
}

export async function openReference(reference: string): Promise<void> {
  const found = locate(reference);
  if (!found) throw new Error(`there is no file ${reference}`);
  const line = Math.max((found.line ?? 0) - 1, 0);
  const selection = found.line ? new Range(line, 0, line, 0) : undefined;
  await commands.executeCommand("vscode.open", found.uri, { selection });
}

function folders(): string[] {
  return (workspace.workspaceFolders ?? []).map((folder) => folder.uri.fsPath);
}
