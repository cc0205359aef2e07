/** Files and selections, as the server takes them and as the chat names them. */

import { basename } from "node:path";
import { Range, type TextEditor, type Uri, window } from "vscode";
import type { Chip } from "./draft";
import type { Range as PlainRange } from "./generated";
import { isShared } from "./paths";

export function plainRange({ start, end }: Range): PlainRange {
  return {
    start: { line: start.line, character: start.character },
    end: { line: end.line, character: end.character },
  };
}

export function fileChip(uri: Uri): Chip {
  return { label: basename(uri.path), attachment: { uri: uri.toString() } };
}

/** Returns a chip for the range, or for the whole document if the range is empty. */
export function editorChip({ document, selection }: TextEditor, range: Range = selection): Chip {
  const label = basename(document.uri.path) + lineSuffix(range);
  if (!isShared(document.uri)) {
    const text = document.getText(range.isEmpty ? undefined : range);
    return { label, attachment: { text: text || "(empty)" } };
  }
  const uri = document.uri.toString();
  if (range.isEmpty) return { label, attachment: { uri } };
  const content = document.getText(wholeLines(range));
  return { label, attachment: { uri, range: plainRange(range), content } };
}

function wholeLines({ start, end }: Range): Range {
  return new Range(start.line, 0, end.character > 0 ? end.line + 1 : end.line, 0);
}

/** Returns `:3` or `:3-5`. A range that ends at the start of a line leaves that line out. */
function lineSuffix({ start, end, isEmpty }: Range): string {
  if (isEmpty) return "";
  const first = start.line + 1;
  const last = end.character > 0 ? end.line + 1 : end.line;
  return last > first ? `:${first}-${last}` : `:${first}`;
}

/** Returns where the user is, if the server has that buffer. It only names the lines, and has no text. */
export function currentPlace(): Chip | null {
  const editor = window.activeTextEditor;
  if (!editor || !isShared(editor.document.uri)) return null;
  const { document, selection } = editor;
  const range = selection.isEmpty ? null : plainRange(selection);
  const label = basename(document.uri.path) + lineSuffix(selection);
  return { label, attachment: { uri: document.uri.toString(), range } };
}
