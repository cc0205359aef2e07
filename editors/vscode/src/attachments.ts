/** Files and selections, as the server takes them and as the chat names them. */

import { basename } from "node:path";
import { type Range, type TextEditor, type Uri, window } from "vscode";
import type { Chip } from "./bridge";
import type { Range as PlainRange } from "./generated";

export function plainRange({ start, end }: Range): PlainRange {
  return {
    start: { line: start.line, character: start.character },
    end: { line: end.line, character: end.character },
  };
}

export function fileChip(uri: Uri): Chip {
  return { label: basename(uri.path), attachment: { uri: uri.toString() } };
}

/** The range, or the whole document where that is empty. One with no file goes as text. */
export function editorChip({ document, selection }: TextEditor, range: Range = selection): Chip {
  const { start, end, isEmpty } = range;
  const last = end.line + (end.character > 0 ? 1 : 0);
  const lines = isEmpty ? "" : `:${start.line + 1}${last > start.line + 1 ? `-${last}` : ""}`;
  const attachment =
    document.uri.scheme === "file"
      ? { uri: document.uri.toString(), range: isEmpty ? null : plainRange(range) }
      : { text: document.getText(isEmpty ? undefined : range) || "(empty)" };
  return { label: basename(document.uri.path) + lines, attachment };
}

/** Where the user is, if that is in a file. */
export function here(): Chip | null {
  const editor = window.activeTextEditor;
  return editor?.document.uri.scheme === "file" ? editorChip(editor) : null;
}
