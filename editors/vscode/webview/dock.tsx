/** What stays in sight above the input: the todos, a plan to approve and the queue. */

import { useState } from "preact/hooks";
import type { Queued, Todo } from "../src/generated";
import { escapeControls } from "../src/text";
import { call } from "./host";
import { Icon, IconButton } from "./parts";

const APPROVAL = { text: "/approve", chips: [] };
const TODO_ICONS = {
  pending: "circle-large-outline",
  in_progress: "arrow-circle-right",
  done: "pass-filled",
};

export function Todos({ todos, isCramped }: { todos: Todo[]; isCramped: boolean }) {
  const [chosen, choose] = useState<boolean>();
  if (!todos.length) return null;
  const done = todos.filter((todo) => todo.status === "done").length;
  const isOpen = chosen ?? (done < todos.length && !isCramped);
  const current = todos.find((todo) => todo.status === "in_progress");
  return (
    <section class="todos" aria-label="Todos">
      <button type="button" class="fold" aria-expanded={isOpen} onClick={() => choose(!isOpen)}>
        <Icon name={isOpen ? "chevron-down" : "chevron-right"} />
        <span class="name">Todos</span>
        <span class="ellipsis">
          {done} of {todos.length} done{!isOpen && current && ` · ${escapeControls(current.text)}`}
        </span>
      </button>
      {isOpen && (
        <ul>
          {todos.map(({ text, status }) => (
            <li class={status}>
              <Icon name={TODO_ICONS[status]} label={status.replace("_", " ")} />
              {escapeControls(text)}
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}

export function PlanApproval({ path }: { path: string }) {
  return (
    <section class="card" aria-label="Approval">
      <p>Nothing was changed. Edit the plan if you wish, then approve it.</p>
      <div class="buttons">
        <button type="button" class="primary" onClick={() => call("send", APPROVAL, "steer")}>
          Approve
        </button>
        <button type="button" class="secondary" onClick={() => call("open", path)}>
          Edit
        </button>
      </div>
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
            {escapeControls(text)}
          </span>
          <IconButton icon="edit" label="Edit" onClick={() => call("dequeue", id, true)} />
          <IconButton icon="close" label="Remove" onClick={() => call("dequeue", id, false)} />
        </li>
      ))}
    </ul>
  );
}
