/** Answers `nub/symbols` from the providers that other extensions have registered. */

import { setTimeout as sleep } from "node:timers/promises";
import {
  commands,
  type Location,
  type LocationLink,
  Position,
  type SymbolInformation,
  type TextDocument,
  Uri,
  type WorkspaceEdit,
  workspace,
} from "vscode";
import { plainRange } from "./attachments";
import type { SymbolsParams, SymbolsResult } from "./generated";
import { errorMessage } from "./text";
import { isTypeScript, typeScriptDiagnostics } from "./typescript";

/** The editor does not say whose provider has answered. */
const SERVER = "the editor's language server";
const STARTING_MS = 3000;
const POLL_MS = 150;

interface Params {
  position: { line: number; character: number };
  newName: string;
  query: string;
}

const position = ({ position }: Params) => new Position(position.line, position.character);

async function locations(command: string, uri: Uri, params: Params) {
  const found = await commands.executeCommand<(Location | LocationLink)[] | undefined>(
    command,
    uri,
    position(params),
  );
  return (found ?? []).map((each) =>
    "uri" in each
      ? { uri: String(each.uri), range: plainRange(each.range) }
      : {
          uri: String(each.targetUri),
          range: plainRange(each.targetSelectionRange ?? each.targetRange),
        },
  );
}

async function search(_: Uri, { query }: Params) {
  const found = await commands.executeCommand<SymbolInformation[] | undefined>(
    "vscode.executeWorkspaceSymbolProvider",
    query,
  );
  return (found ?? []).map(({ location: { uri, range } }) => ({
    uri: String(uri),
    range: range && plainRange(range),
  }));
}

async function rename(uri: Uri, params: Params) {
  const edit = await commands.executeCommand<WorkspaceEdit | undefined>(
    "vscode.executeDocumentRenameProvider",
    uri,
    position(params),
    params.newName,
  );
  const files = (edit?.entries() ?? []).map(([file, edits]) => [
    String(file),
    edits.map(({ range, newText }) => ({ range: plainRange(range), newText })),
  ]);
  return { changes: Object.fromEntries(files) };
}

/** The editor has no way to ask what a move would change, short of moving the file. */
const METHODS: Record<string, (uri: Uri, params: Params) => Promise<unknown>> = {
  "textDocument/definition": (...args) => locations("vscode.executeDefinitionProvider", ...args),
  "textDocument/references": (...args) => locations("vscode.executeReferenceProvider", ...args),
  "textDocument/rename": rename,
  "workspace/symbol": search,
};

/** The languages whose extensions have had their time to start. */
const waitedFor = new Set<string>();

export async function symbols(request: SymbolsParams): Promise<SymbolsResult> {
  const method = METHODS[request.method];
  if (!method) return {};
  const document = await workspace.openTextDocument(Uri.parse(request.uri));
  if (isTypeScript(document)) {
    // Until the project is loaded, it answers from the open files alone.
    const loaded = typeScriptDiagnostics(document).then(() => true);
    const patience = sleep(request.milliseconds || STARTING_MS, false);
    if (!(await Promise.race([loaded, patience]))) return { server: SERVER, indexing: true };
  }
  const hasOutline = await untilOutlined(document, Math.min(request.milliseconds, STARTING_MS));
  try {
    const result = await method(document.uri, request.params as unknown as Params);
    const isEmpty = Array.isArray(result) && result.length === 0;
    if (!hasOutline && (isEmpty || request.method === "workspace/symbol")) return {};
    return { server: SERVER, result: result as SymbolsResult["result"] };
  } catch (error) {
    return hasOutline ? { server: SERVER, error: errorMessage(error) } : {};
  }
}

/**
 * Tells whether a server knows the document. With no provider, the editor gives the same empty
 * answer as when nothing is found, but a file with a server has an outline.
 */
async function untilOutlined(document: TextDocument, milliseconds: number): Promise<boolean> {
  const deadline = Date.now() + (waitedFor.has(document.languageId) ? 0 : milliseconds);
  if (milliseconds) waitedFor.add(document.languageId);
  while (true) {
    const outline = await commands.executeCommand<unknown[] | undefined>(
      "vscode.executeDocumentSymbolProvider",
      document.uri,
    );
    if (outline?.length) return true;
    if (Date.now() >= deadline) return false;
    await sleep(POLL_MS);
  }
}
