/** `nub/diagnostics`: what the other language servers have found. */

import { type Diagnostic, languages, TabInputText, Uri, window, workspace } from "vscode";
import { plainRange } from "./attachments";
import { documentAt } from "./buffers";
import type {
  DiagnosticsParams,
  DiagnosticsResult,
  FileDiagnostics,
  ForeignDiagnostic,
} from "./generated";

export function diagnostics({ uris }: DiagnosticsParams): DiagnosticsResult {
  const known = [
    ...workspace.textDocuments.map(({ uri }) => uri),
    ...languages.getDiagnostics().map(([uri]) => uri),
  ];
  return { files: (uris ?? [...new Set(known.map(String))]).flatMap(ifKnown) };
}

function ifKnown(name: string): FileDiagnostics[] {
  const uri = Uri.parse(name);
  if (uri.scheme !== "file") return [];
  const document = documentAt(uri);
  const found = languages.getDiagnostics(uri).filter((each) => each.source !== "nub");
  const file = { uri: name, diagnostics: found.map(foreign) };
  // The editor does not say which version a list is for, so the server waits a moment after an
  // edit. Plain text has no compiler to wait for.
  if (document?.languageId === "plaintext") return [{ ...file, version: document.version }];
  // Many servers look only at files that have a tab, so silence about another proves nothing.
  return found.length || (document && hasTab(uri)) ? [file] : [];
}

function hasTab(uri: Uri): boolean {
  return window.tabGroups.all
    .flatMap((group) => group.tabs)
    .some(({ input }) => input instanceof TabInputText && String(input.uri) === String(uri));
}

function foreign({ range, message, severity, source }: Diagnostic): ForeignDiagnostic {
  return { range: plainRange(range), message, severity: severity + 1, source };
}
