/** Keeps text from models and tools inert wherever it is shown. The chat view uses this too. */

// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the purpose
const ACTIVE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Spells out control characters and the marks that reorder text on screen. */
export function escapeControls(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(ACTIVE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Breaks up `[a](command:b)`, which a notification would turn into a link. */
export function forNotification(text: string): string {
  return escapeControls(text).replaceAll("](", "] (");
}

/** Escapes `$(name)`, which a quick pick or the status bar would turn into an icon. */
export function forLabel(text: string): string {
  return escapeControls(text).replace(/\$\((?=[\w~-]+\))/g, "\\$(");
}

export function clipped(text: string, width: number): string {
  return text.length > width ? `${text.slice(0, width - 1)}…` : text;
}

export function counted(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
