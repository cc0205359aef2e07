/** The server's transcript. The extension and the view each keep a copy of it up to date. */

import type { ItemChanged, ItemText } from "./generated";

const MAX_LIVE_CHARACTERS = 30_000;

export type Item = ItemChanged["item"];
export type ItemEvent = ItemChanged | ItemText;

/** Returns the items after an event. An item that is not among them is on an earlier page. */
export function updated(items: Item[], event: ItemEvent): Item[] {
  if (event.type === "itemText") {
    return items.map((item) => (item.id === event.id ? appended(item, event.text) : item));
  }
  if (event.action === "replace") {
    return items.map((item) => (item.id === event.item.id ? event.item : item));
  }
  const others = items.filter((item) => item.id !== event.item.id);
  return event.action === "add" ? [...others, event.item] : others;
}

function appended(item: Item, more: string): Item {
  const text = item.text + more;
  const isCommandOutput = item.kind === "call" || item.kind === "check";
  return { ...item, text: isCommandOutput ? text.slice(-MAX_LIVE_CHARACTERS) : text };
}
