/** A message that the user is writing. The chat view uses this too. */

import type { Attachment } from "./generated";

/** An attachment, with the name under which the input shows it. */
export interface Chip {
  label: string;
  attachment: Attachment;
}

export interface Draft {
  text: string;
  chips: Chip[];
}

export const NO_DRAFT: Draft = { text: "", chips: [] };

export function isEmpty({ text, chips }: Draft): boolean {
  return !text && !chips.length;
}

/** Returns one draft that holds both, with no attachment twice. */
export function joined(old: Draft, more: Draft): Draft {
  const fresh = more.chips.filter((chip) => !old.chips.some((each) => isSame(each, chip)));
  return {
    text: [old.text, more.text].filter(Boolean).join("\n\n"),
    chips: fresh.length ? [...old.chips, ...fresh] : old.chips,
  };
}

function isSame(one: Chip, other: Chip): boolean {
  return one.label === other.label && contentOf(one.attachment) === contentOf(other.attachment);
}

function contentOf({ content, text, image, uri }: Attachment) {
  return content ?? text ?? image?.data ?? uri;
}
