/** The pending prompt. No key or click that was meant for something else may answer it. */

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Addition } from "../src/bridge";
import type { Prompt } from "../src/generated";
import { escapeControls } from "../src/text";
import { announce, call, useChange } from "./host";
import { Markdown } from "./markdown";
import { Block, Diff, diffLines, Hint, Icon, IconButton } from "./parts";

const REACTION_MS = 500; // also as long as a double click, whose second half would hit the next card
const OWN_ANSWER = {
  label: "Your own answer",
  placeholder: "Or answer in your own words",
  button: "Answer",
};
const REASON = { label: "Your reason", placeholder: "Or say why not", button: "Refuse with this" };

export function PromptCard({ prompt }: { prompt: Prompt }) {
  const { id, kind, title, subject, detail, rule, choices } = prompt;
  const card = useRef<HTMLElement>(null);
  const [isArmed, setArmed] = useState(false);
  const [isCut, setCut] = useState(false);
  const [changedRule, setChangedRule] = useState<string>();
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

  const answer = (text: string, addition: Addition = { rule: changedRule }) => {
    void call("answer", id, text, addition);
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
      {rule && changedRule === undefined && (
        <p class="rule">
          Always allow remembers {escapeControls(rule)}.
          {prompt.editableRule && (
            <IconButton
              icon="edit"
              label="Change the rule"
              onClick={() => setChangedRule(prompt.editableRule)}
            />
          )}
        </p>
      )}
      {changedRule !== undefined && (
        <label class="own">
          Rule
          <input
            ref={focus}
            value={changedRule}
            onInput={(event) => setChangedRule(event.currentTarget.value)}
          />
        </label>
      )}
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
      {kind === "question" && <OwnWords words={OWN_ANSWER} answer={answer} />}
      {kind === "permission" && (
        <OwnWords words={REASON} answer={(reason) => answer("Deny", { reason })} />
      )}
    </section>
  );
}

function focus(input: HTMLInputElement | null): void {
  input?.focus();
}

function OwnWords({ words, answer }: { words: typeof REASON; answer(text: string): void }) {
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
        aria-label={words.label}
        placeholder={words.placeholder}
        value={typed}
        onInput={(event) => setTyped(event.currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.isComposing) return;
          event.preventDefault(); // or it breaks a line in the input that gets the focus
          send();
        }}
      />
      <IconButton icon="send" label={words.button} disabled={!typed.trim()} onClick={send} />
    </div>
  );
}
