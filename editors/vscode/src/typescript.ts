/** Asks the built-in TypeScript server, which by itself checks only the files that have a tab. */

import { commands, extensions, type TextDocument } from "vscode";
import type { ForeignDiagnostic } from "./generated";

export const TYPESCRIPT_SOURCE = "ts";
const SEVERITIES: Record<string, number> = { error: 1, warning: 2 };
const HINT = 4;

interface TypeScriptDiagnostic {
  start: { line: number; offset: number };
  text: string;
  category: string;
}

export function isTypeScript({ languageId }: TextDocument): boolean {
  return /^(type|java)script(react)?$/.test(languageId);
}

/** Returns the problems of a document's present text, or nothing if the server is turned off. */
export async function typeScriptDiagnostics(
  document: TextDocument,
): Promise<ForeignDiagnostic[] | undefined> {
  const found = [];
  try {
    await extensions.getExtension("vscode.typescript-language-features")?.activate();
    for (const request of ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"]) {
      const reply = await commands.executeCommand<{ body?: TypeScriptDiagnostic[] } | undefined>(
        "typescript.tsserverRequest",
        request,
        { file: document.uri },
      );
      if (!reply?.body) return undefined;
      found.push(...reply.body);
    }
  } catch {
    return undefined;
  }
  return found.map(({ start, text, category }) => {
    const position = { line: start.line - 1, character: start.offset - 1 };
    return {
      range: { start: position, end: position },
      message: text,
      severity: SEVERITIES[category] ?? HINT,
      source: TYPESCRIPT_SOURCE,
    };
  });
}
