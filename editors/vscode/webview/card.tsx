/** The pending prompt. No key or click that was meant for something else may answer it. */

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Prompt } from "../src/generated";
import { escapeControls } from "../src/text";
import { announce, call, useChange } from "./host";
import { Markdown } from "./markdown";
import { Block, Diff, diffLines, Hint, Icon, IconButton } from "./parts";

const REACTION_MS = 500; // also as long as a double click, whose second half would hit the next card

export function PromptCard({ prompt }: { prompt: Prompt }) {
  const { id, kind, title, subject, detail, rule, choices } = prompt;
  const card = useRef<HTMLElement>(null);
  const [isArmed, setArmed] = useState(false);
  const [isCut, setCut] = useState(false);
  const isDiff = prompt.detailFormat === "diff";

  useEffect(() => {
    const timer = setTimeout(() => setArmed(true), REACTION_MS);
    return () => clearTimeout(timer);
  }, []);
  // Blank lines can push a part out of sight, and not every platform shows a scroll bar.
  useEffect(() => {
    const block = card.current?.querySelector(".asked, pre");
    if (!block) return;
    const observer = new ResizeObserver(() => setCut(block.scrollHeight > block.clientHeight + 1));
    observer.observe(block);
    return () => observer.disconnect();
  }, []);

  const answer = (text: string) => {
    void call("answer", id, text);
    announce({ type: "focus" }); // the card is about to go
  };
  return (
    <section class={`card ${kind}`} aria-label="nub asks" ref={card}>
      {kind === "question" ? (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
        <div class="asked" tabIndex={0}>
          <Markdown text={title} streaming={false} />
        </div>
      ) : (
        <h1>
          <Icon name={kind === "permission" ? "shield" : "question"} />
          <span>{escapeControls(title)}</span>
        </h1>
      )}
      {isDiff && <p class="subject">{escapeControls(subject)}</p>}
      {detail &&
        (isDiff ? <Diff lines={diffLines(detail)} /> : <Block>{escapeControls(detail)}</Block>)}
      {isCut && <Hint>Scroll to read all of it.</Hint>}
      {rule && <p class="rule">Always allow remembers {escapeControls(rule)}.</p>}
      <div class="buttons">
        {choices.map((choice) => (
          <button
            type="button"
            class={kind === "permission" && choice === "Allow" ? "primary" : "secondary"}
            disabled={!isArmed}
            onClick={() => answer(choice)}
          >
            {escapeControls(choice)}
          </button>
        ))}
      </div>
      {kind === "question" && <OwnAnswer answer={answer} />}
    </section>
  );
}

function OwnAnswer({ answer }: { answer(text: string): void }) {
  const [typed, setTyped] = useState("");
  const unsent = useRef("");
  unsent.current = typed;
  useChange(typed, (text) => call("rememberAnswer", text));
  const moveToInput = () => {
    announce({ type: "draft", draft: { text: unsent.current, chips: [] } });
    void call("rememberAnswer", "");
  };
  useLayoutEffect(() => moveToInput, []); // when the card goes
  const send = () => {
    if (!typed.trim()) return;
    answer(typed);
    setTyped("");
  };
  return (
    <div class="own">
      <input
        aria-label="Your own answer"
        placeholder="Or answer in your own words"
        value={typed}
        onInput={(event) => setTyped(event.currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.isComposing) return;
          event.preventDefault(); // or it breaks a line in the input that gets the focus
          send();
        }}
      />
      <IconButton icon="send" label="Answer" disabled={!typed.trim()} onClick={send} />
    </div>
  );
}
