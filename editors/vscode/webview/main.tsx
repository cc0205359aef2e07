import { render } from "preact";
import { useEffect, useReducer } from "preact/hooks";
import type { Outage, ToView } from "../src/bridge";
import type { State } from "../src/generated";
import { apply, type Item } from "../src/transcript";
import { PromptCard } from "./card";
import { Composer } from "./composer";
import { Queue, Todos } from "./dock";
import { OutageGuide, Welcome } from "./guides";
import { call, useMessages } from "./host";
import { followLinks } from "./links";
import { Transcript } from "./transcript";

interface View {
  items: Item[];
  more: boolean;
  edition: number; // counts the times that the whole transcript was replaced
  state: State | null;
  outage: Outage | null;
  spoken: string;
}

const FIRST: View = { items: [], more: false, edition: 0, state: null, outage: null, spoken: "" };

function next(view: View, message: ToView): View {
  switch (message.type) {
    case "transcript":
      return { ...view, items: message.items, more: message.more, edition: view.edition + 1 };
    case "state":
      return { ...view, state: message.state, outage: message.outage };
    case "happening": {
      const { happening } = message;
      const items = apply(view.items, happening);
      const last = items.at(-1);
      // A screen reader gets whole replies: a live transcript would read out every fragment.
      let { spoken } = view;
      if (happening.type === "turnStarted") spoken = "nub is working";
      if (happening.type === "turnEnded") spoken = last && "text" in last ? last.text : "Done";
      if (happening.type === "prompt" && happening.prompt) {
        spoken = `${happening.prompt.title} ${happening.prompt.subject}`;
      }
      return { ...view, items, spoken };
    }
    default:
      return view;
  }
}

function App() {
  const [{ items, more, edition, state, outage, spoken }, dispatch] = useReducer(next, FIRST);
  useMessages(dispatch);
  useEffect(() => void call("ready"), []);
  return (
    <>
      <Transcript items={items} more={more} edition={edition} busy={state?.status === "running"}>
        {state && !items.length && <Welcome />}
        {outage && <OutageGuide outage={outage} />}
      </Transcript>
      <div class="dock">
        {state && <Todos todos={state.todos} isCramped={state.prompt !== null} />}
        {state && <Queue queued={[...state.queues.steer, ...state.queues.followUp]} />}
        {state?.prompt && <PromptCard key={state.prompt.id} prompt={state.prompt} />}
        <Composer state={state} />
      </div>
      <div class="unseen" role="status">
        {spoken}
      </div>
    </>
  );
}

followLinks();
render(<App />, document.querySelector("main") ?? document.body);
