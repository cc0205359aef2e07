/** `nub/diagnostics`: what the other language servers have found. */

import { setTimeout as sleep } from "node:timers/promises";
import { type Diagnostic, languages, TabInputText, Uri, window, workspace } from "vscode";
import { plainRange } from "./attachments";
import { documentAt } from "./buffers";
import type {
  DiagnosticsParams,
  DiagnosticsResult,
  FileDiagnostics,
  ForeignDiagnostic,
} from "./generated";
import { isTypeScript, TYPESCRIPT_SOURCE, typeScriptDiagnostics } from "./typescript";

const POLL_MS = 50;
const FIRST_REPORT_MS = 2500; // a file that has no server never gets one

/** The closed files that a server has reported on, so that its silence there means something. */
const reportedOn = new Set<string>();

export async function diagnostics(params: DiagnosticsParams): Promise<DiagnosticsResult> {
  const { uris, check = [], milliseconds } = params;
  const checked = new Map<string, FileDiagnostics>();
  const checking = check.map(async (name) => {
    const file = await checkFile(Uri.parse(name), milliseconds).catch(() => undefined);
    if (file) checked.set(file.uri, file);
  });
  if (check.length) await Promise.race([Promise.all(checking), sleep(milliseconds)]);

  const known = [
    ...workspace.textDocuments.map(({ uri }) => uri),
    ...languages.getDiagnostics().map(([uri]) => uri),
  ];
  const names = uris ?? [...new Set(known.map(String))];
  return { files: names.flatMap((name) => checked.get(name) ?? ifKnown(name)) };
}

/** Has a file checked although it may have no tab. Most servers do so once it is loaded. */
async function checkFile(uri: Uri, milliseconds: number): Promise<FileDiagnostics | undefined> {
  const name = String(uri);
  const wasLoaded = documentAt(uri) !== undefined;
  const listener = languages.onDidChangeDiagnostics(({ uris }) => {
    if (uris.map(String).includes(name)) reportedOn.add(name);
  });
  try {
    if (!wasLoaded) reportedOn.delete(name);
    const document = await workspace.openTextDocument(uri);
    const { version } = document;
    const fresh = isTypeScript(document) && (await typeScriptDiagnostics(document));
    if (fresh) {
      const others = shownIn(uri).filter(({ source }) => source !== TYPESCRIPT_SOURCE);
      return { uri: name, version, diagnostics: [...fresh, ...others] };
    }
    const deadline = Date.now() + Math.min(milliseconds, FIRST_REPORT_MS);
    while (!hasTab(uri) && !reportedOn.has(name) && Date.now() < deadline) await sleep(POLL_MS);
    return reportedOn.has(name) ? { uri: name, diagnostics: shownIn(uri) } : undefined;
  } finally {
    listener.dispose();
  }
}

function shownIn(uri: Uri): ForeignDiagnostic[] {
  const found = languages.getDiagnostics(uri).filter((each) => each.source !== "nub");
  return found.map(foreign);
}

function ifKnown(name: string): FileDiagnostics[] {
  const uri = Uri.parse(name);
  if (uri.scheme !== "file") return [];
  const document = documentAt(uri);
  const found = shownIn(uri);
  const file = { uri: name, diagnostics: found };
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
