/** The server's completions for `/commands` and `@files`. */

import { useEffect, useState } from "preact/hooks";
import type { Completion } from "../src/generated";
import { escapeControls } from "../src/text";
import { call } from "./host";

const COMPLETABLE = /^\/\S*$|(?:^|\s)@\S*$/;
const PAUSE_MS = 60;

/** `typed` is the input up to the cursor. */
export function useCompletion(typed: string, accept: (item: Completion) => void) {
  const [found, setFound] = useState({ typed: "", items: [] as Completion[] });
  const [index, setIndex] = useState(0);
  const [dismissed, dismiss] = useState<string>();

  useEffect(() => {
    if (!COMPLETABLE.test(typed)) return;
    let isWanted = true;
    const timer = setTimeout(async () => {
      const items = (await call("complete", typed)) ?? [];
      if (!isWanted) return;
      setFound({ typed, items });
      setIndex(0);
    }, PAUSE_MS);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [typed]);

  // The last list stays up, narrowed, while the next is on its way, so that it does not flicker.
  const added = typed.slice(found.typed.length);
  const isOpen = typed !== dismissed && typed.startsWith(found.typed) && !/\s/.test(added);
  const items = (isOpen ? found.items : [])
    .map((item) => ({ ...item, replaces: item.replaces + added }))
    .filter((item) => !added || item.text.includes(item.replaces.slice(1)));
  const active = items[index] ?? items[0];
  const activeId = active && `completion-${items.indexOf(active)}`;

  useEffect(() => {
    document.getElementById(activeId ?? "")?.scrollIntoView({ block: "nearest" });
  }, [activeId]);

  /** Handles a key, and tells whether it was meant for the list. */
  function handle({ key, shiftKey, altKey }: KeyboardEvent): boolean {
    if (!active || shiftKey || altKey) return false;
    const step = { ArrowDown: 1, ArrowUp: items.length - 1 }[key];
    const isTypedOut = items.some((item) => item.text === item.replaces) && index === 0;
    if (step !== undefined) setIndex((items.indexOf(active) + step) % items.length);
    else if (key === "Escape") dismiss(typed);
    else if (key === "Tab" || (key === "Enter" && !isTypedOut)) accept(active);
    else return false;
    return true;
  }

  const list = active && (
    <div class="completions" id="completions" role="listbox" aria-label="Completions">
      {items.map((item, place) => (
        <div
          id={`completion-${place}`}
          role="option"
          tabIndex={-1}
          aria-selected={item === active}
          onMouseDown={(event) => {
            event.preventDefault(); // the input keeps the focus
            accept(item);
          }}
        >
          <span class="ellipsis">{escapeControls(item.text)}</span>
          <span class="detail ellipsis">{escapeControls(item.detail)}</span>
        </div>
      ))}
    </div>
  );
  return { list, activeId, handle };
}
