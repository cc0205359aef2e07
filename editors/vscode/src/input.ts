/** The extension's copy of what is in the chat's input. It is there while the view is not. */

import { EventEmitter, type Memento } from "vscode";
import { type Chip, type Draft, joined, NO_DRAFT } from "./draft";
import type { DraftFiles } from "./draftFiles";

export class Input {
  /** Something was added that the view does not have yet. */
  readonly added = new EventEmitter<Draft>();
  draft = NO_DRAFT;

  constructor(private readonly files: DraftFiles) {}

  add(more: Draft): void {
    const { text, chips } = joined(this.draft, more);
    this.setText(text);
    this.setChips(chips);
    this.added.fire(more);
  }

  /** The text has a file of its own, so that a keystroke does not write the images again. */
  setText(text: string): void {
    this.draft = { ...this.draft, text };
    this.files.save("input-text", { text, chips: [] });
  }

  setChips(chips: Chip[]): void {
    this.draft = { ...this.draft, chips };
    this.files.save("input-chips", { text: "", chips });
  }

  /** Keeps the text in a question's own field. After a reload it is in the input. */
  setAnswer(text: string): void {
    this.files.save("question", { text, chips: [] });
  }

  /** Takes over what the first release kept in the workspace state. */
  migrate(memory: Memento): void {
    const draft = memory.get<Draft>("nub.draft");
    if (draft) this.add(draft);
    for (const text of memory.get<string[]>("nub.queued", [])) this.add({ text, chips: [] });
    for (const key of ["nub.draft", "nub.queued"]) void memory.update(key, undefined);
  }
}
