/** What stays in sight above the input: the plan, the queue and the pending prompt. */

import { useState } from "preact/hooks";
import type { Prompt, Queued, Todo } from "../src/generated";
import { harmless } from "../src/text";
import { call } from "./host";
import { Block, Diff, diffLines, Icon, IconButton } from "./parts";

const TODO_ICONS = {
  pending: "circle-large-outline",
  in_progress: "arrow-circle-right",
  done: "pass-filled",
};
const PROMPT_ICONS = { permission: "shield", question: "question", choice: "question" };

export function Todos({ todos, isCramped }: { todos: Todo[]; isCramped: boolean }) {
  const [chosen, choose] = useState<boolean>();
  if (!todos.length) return null;
  const done = todos.filter((todo) => todo.status === "done").length;
  const isOpen = chosen ?? (done < todos.length && !isCramped);
  const current = todos.find((todo) => todo.status === "in_progress");
  return (
    <section class="todos" aria-label="Plan">
      <button type="button" class="fold" aria-expanded={isOpen} onClick={() => choose(!isOpen)}>
        <Icon name={isOpen ? "chevron-down" : "chevron-right"} />
        <span class="name">Plan</span>
        <span class="ellipsis">
          {done} of {todos.length} done{!isOpen && current && ` · ${harmless(current.text)}`}
        </span>
      </button>
      {isOpen && (
        <ul>
          {todos.map(({ text, status }) => (
            <li class={status}>
              <Icon name={TODO_ICONS[status]} label={status.replace("_", " ")} />
              {harmless(text)}
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}

export function Queue({ queued }: { queued: Queued[] }) {
  if (!queued.length) return null;
  return (
    <ul class="queue" aria-label="Queued messages">
      {queued.map(({ id, text, delivery }) => (
        <li key={id}>
          <span class="badge">{delivery === "steer" ? "steering" : "queued"}</span>
          <span class="ellipsis" title={text}>
            {harmless(text)}
          </span>
          <IconButton icon="edit" label="Edit" onClick={() => call("dequeue", id, true)} />
          <IconButton icon="close" label="Remove" onClick={() => call("dequeue", id, false)} />
        </li>
      ))}
    </ul>
  );
}

/** It never takes the focus: a keystroke meant for something else must not answer it. */
export function PromptCard({ prompt }: { prompt: Prompt }) {
  const { id, kind, title, subject, detail, rule, choices } = prompt;
  const [typed, setTyped] = useState("");
  const isDiff = /^--- .*\n\+\+\+ .*\n@@/.test(detail) && !subject.startsWith("bash ");
  const answer = (text: string) => {
    void call("answer", id, text);
    document.querySelector("textarea")?.focus(); // the card is about to go
  };
  return (
    <section class={`card ${kind}`} aria-label="nub asks">
      <h1>
        <Icon name={PROMPT_ICONS[kind]} />
        <span>{harmless(title)}</span>
      </h1>
      {isDiff && (
        <p class="subject">{harmless(detail.match(/^\+\+\+ (?:b\/)?(.*)/m)?.[1] ?? "")}</p>
      )}
      {detail && (isDiff ? <Diff lines={diffLines(detail)} /> : <Block>{harmless(detail)}</Block>)}
      {rule && <p class="rule">Always allow remembers {harmless(rule)}.</p>}
      <div class="buttons">
        {choices.map((choice) => (
          <button
            type="button"
            class={kind === "permission" && choice === "Allow" ? "primary" : "secondary"}
            // The second half of a double click would land on the next card.
            onClick={({ detail: clicks }) => clicks < 2 && answer(choice)}
          >
            {harmless(choice)}
          </button>
        ))}
      </div>
      {kind === "question" && (
        <div class="own">
          <input
            aria-label="Your own answer"
            placeholder="Or answer in your own words"
            value={typed}
            onInput={(event) => setTyped(event.currentTarget.value)}
            onKeyDown={(event) => {
              if (event.key === "Enter" && !event.isComposing && typed.trim()) answer(typed);
            }}
          />
          <IconButton
            icon="send"
            label="Answer"
            disabled={!typed.trim()}
            onClick={() => answer(typed)}
          />
        </div>
      )}
    </section>
  );
}
