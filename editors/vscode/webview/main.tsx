/** The chat view: the transcript, and below it the todos, the queue, a prompt and the input. */

import { render } from "preact";
import { useEffect, useReducer } from "preact/hooks";
import type { Outage, ToView } from "../src/bridge";
import type { Draft } from "../src/draft";
import type { State } from "../src/generated";
import { type Item, updated } from "../src/transcript";
import { PromptCard } from "./card";
import { Composer } from "./composer";
import { PlanApproval, Queue, Todos } from "./dock";
import { OutageGuide, Welcome } from "./guides";
import { call, useMessages } from "./host";
import { followLinks } from "./links";
import { Notice } from "./parts";
import { Progress, Sending } from "./progress";
import { Transcript } from "./transcript";

interface View {
  items: Item[];
  more: boolean;
  edition: number; // counts the times that the whole transcript was replaced
  state: State | null;
  outage: Outage | null;
  hasCrashed: boolean;
  sending: Draft[];
}

const EMPTY: View = {
  items: [],
  more: false,
  edition: 0,
  state: null,
  outage: null,
  hasCrashed: false,
  sending: [],
};
const CRASHED = "The server stopped unexpectedly and was restarted.";

function nextView(view: View, message: ToView): View {
  switch (message.type) {
    case "transcript":
      return { ...view, items: message.items, more: message.more, edition: view.edition + 1 };
    case "item":
    case "itemText":
      return { ...view, items: updated(view.items, message) };
    case "state":
      return { ...view, ...message };
    default:
      return view;
  }
}

/** A screen reader gets whole replies: a live transcript would read out every fragment. */
function spokenStatus({ state, items }: View): string {
  if (state?.prompt) return `${state.prompt.title} ${state.prompt.subject}`;
  if (state?.status === "running") return "nub is working";
  return items.at(-1)?.text ?? "";
}

function App() {
  const [view, dispatch] = useReducer(nextView, EMPTY);
  const { items, state, outage, sending } = view;
  useMessages(dispatch);
  useEffect(() => void call("ready"), []);
  return (
    <>
      <Transcript {...view} sessionId={state?.session.id}>
        {state && !items.length && !sending.length && <Welcome />}
        {state && view.hasCrashed && <Notice level="warning" text={CRASHED} />}
        {state && <Progress state={state} last={items.at(-1)} />}
        {sending.length > 0 && <Sending drafts={sending} />}
        {outage && <OutageGuide outage={outage} />}
      </Transcript>
      <div class="dock">
        {state && <Todos todos={state.todos} isCramped={state.prompt !== null} />}
        {state && <Queue queued={[...state.queues.steer, ...state.queues.followUp]} />}
        {state?.plan && <PlanApproval path={state.plan} />}
        {state?.prompt && <PromptCard key={state.prompt.id} prompt={state.prompt} />}
        <Composer state={state} />
      </div>
      <div class="unseen" role="status">
        {spokenStatus(view)}
      </div>
    </>
  );
}

followLinks();
render(<App />, document.querySelector("main") ?? document.body);
