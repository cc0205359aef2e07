/** What stands below the last item: a message on its way, the work in progress, or a retry. */

import { useEffect, useState } from "preact/hooks";
import type { Draft } from "../src/draft";
import type { State } from "../src/generated";
import { escapeControls } from "../src/text";
import type { Item } from "../src/transcript";
import { ChipView, CommandButton, Hint } from "./parts";

const FLICKER_MS = 200; // a healthy server has shown the message itself by then
const PATIENCE_MS = 3000;

export function Progress({ state, last }: { state: State; last?: Item }) {
  if (state.status === "running") return <div class="working">{state.activity || "Working"}…</div>;
  if (!state.canRetry) return null;
  const needsKey = last?.kind === "error" && last.code === "authentication";
  return (
    <div class="buttons">
      <CommandButton button="nub.chat.retry" primary>
        Retry
      </CommandButton>
      {needsKey && <CommandButton button="nub.keys.set">Set API key</CommandButton>}
      {needsKey && <CommandButton button="nub.model.login">Sign in</CommandButton>}
    </div>
  );
}

export function Sending({ drafts }: { drafts: Draft[] }) {
  const isSlow = useHasPassed(FLICKER_MS);
  const isStuck = useHasPassed(PATIENCE_MS);
  if (!isSlow) return null;
  return (
    <>
      {drafts.map(({ text, chips }) => (
        <section class="user" aria-label="Being sent">
          {escapeControls(text)}
          <div class="chips">
            {chips.map(({ label, attachment }) => (
              <ChipView label={label} image={attachment.image} />
            ))}
          </div>
        </section>
      ))}
      {isStuck && <Hint>The server has not taken this yet. A restart puts it back.</Hint>}
      {isStuck && (
        <div class="buttons">
          <CommandButton button="nub.server.restart">Restart the server</CommandButton>
        </div>
      )}
    </>
  );
}

/** Tells whether the component has been shown for so long. */
function useHasPassed(milliseconds: number): boolean {
  const [hasPassed, setPassed] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setPassed(true), milliseconds);
    return () => clearTimeout(timer);
  }, []);
  return hasPassed;
}
