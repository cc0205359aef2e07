/** The input, with its attachments. The extension keeps a copy of both. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Delivery } from "../src/bridge";
import { type Chip, type Draft, joined, NO_DRAFT } from "../src/draft";
import type { State } from "../src/generated";
import { useCompletion } from "./completion";
import { call, useChange, useMessages } from "./host";
import { ChipView, Hint, Icon, IconButton } from "./parts";

export function Composer({ state }: { state: State | null }) {
  const input = useRef<HTMLTextAreaElement>(null);
  const lastSent = useRef(NO_DRAFT);
  const [draft, setDraft] = useState(NO_DRAFT);
  const [cursor, setCursor] = useState(0);
  const [here, setHere] = useState<string | null>(null);
  const isBusy = state !== null && state.status !== "idle";
  // The server takes a steering message as the answer, but one begun before the question is none.
  const question = ownQuestion(state);
  const begunUnder = useRef(question);
  if (!draft.text) begunUnder.current = question;
  const isHeld = question !== null && question !== begunUnder.current;
  const hasContent = draft.text.trim() !== "" || draft.chips.length > 0;
  const canSend = hasContent && !isHeld;

  const add = (more: Draft) => setDraft((old) => joined(old, more));
  useChange(draft.text, (text) => call("rememberText", text));
  useChange(draft.chips, (chips) => call("rememberChips", chips));
  useMessages((message) => {
    if (message.type === "draft") add(message.draft);
    if (message.type === "here") setHere(message.label);
    if (message.type === "focus") input.current?.focus();
  });
  useLayoutEffect(() => {
    if (!input.current) return;
    input.current.style.height = "auto";
    if (draft.text) input.current.style.height = `${input.current.scrollHeight}px`;
  }, [draft.text]);

  const read = () => {
    const { value: text = "", selectionStart = 0 } = input.current ?? {};
    setDraft((old) => (old.text === text ? old : { ...old, text }));
    setCursor(selectionStart);
  };
  const completion = useCompletion(draft.text.slice(0, cursor), ({ text, replaces }) => {
    input.current?.setRangeText(`${text} `, cursor - replaces.length, cursor, "end");
    read();
  });

  const send = (delivery: Delivery) => {
    if (!hasContent || (isHeld && delivery === "steer")) return;
    void call("send", draft, delivery);
    lastSent.current = draft;
    setDraft(NO_DRAFT);
    input.current?.focus();
  };
  const stop = () => call("press", "nub.chat.stop");

  const onKeyDown = (event: KeyboardEvent) => {
    if (event.isComposing) return;
    if (completion.handle(event)) event.stopPropagation();
    else if (event.key === "Enter" && !event.shiftKey) send(event.altKey ? "followUp" : "steer");
    else if (event.key === "Escape" && isBusy) void stop();
    else if (event.key === "ArrowUp" && !draft.text) add(lastSent.current);
    else return;
    event.preventDefault();
  };
  // Text that replaces the whole draft is written for the question that is open now.
  const onBeforeInput = () => {
    const { selectionStart, selectionEnd, value } = input.current ?? {};
    if (selectionStart === 0 && selectionEnd === value?.length) begunUnder.current = question;
  };
  const takeImages = (event: Event, data: DataTransfer | null) => {
    const images = [...(data?.files ?? [])].filter((file) => file.type.startsWith("image/"));
    // A copy from a spreadsheet brings a picture of its text too.
    if (!images.length || data?.getData("text/plain")) return;
    event.preventDefault();
    void Promise.all(images.map(imageChip)).then((chips) => add({ text: "", chips }));
  };

  const remove = (chip: Chip) => {
    setDraft({ ...draft, chips: draft.chips.filter((each) => each !== chip) });
    input.current?.focus();
  };
  const offered = here && !draft.chips.some((chip) => chip.label === here) ? here : null;

  return (
    <div class="composer">
      {completion.list}
      <textarea
        ref={input}
        rows={1}
        value={draft.text}
        aria-label="Message to nub"
        aria-autocomplete="list"
        aria-controls={completion.list && "completions"}
        aria-activedescendant={completion.activeId}
        placeholder={placeholder(state)}
        onBeforeInput={onBeforeInput}
        onInput={read}
        onKeyUp={read}
        onClick={read}
        onKeyDown={onKeyDown}
        onPaste={(event) => takeImages(event, event.clipboardData)}
      />
      {isHeld && <Hint>Answer the question first, or queue this with Alt+Enter.</Hint>}
      <div class="chips">
        {draft.chips.map((chip) => (
          <ChipView label={chip.label} image={chip.attachment.image}>
            <IconButton icon="close" label={`Remove ${chip.label}`} onClick={() => remove(chip)} />
          </ChipView>
        ))}
        {offered && (
          <button
            type="button"
            class="chip offered"
            aria-label={`Attach ${offered}`}
            title={`Attach ${offered}`}
            onClick={() => call("press", "nub.chat.addSelection")}
          >
            <Icon name="add" />
            <span class="ellipsis">{offered}</span>
          </button>
        )}
      </div>
      <div class="controls">
        <button
          type="button"
          class="model"
          title="Choose a model"
          disabled={!state || isBusy}
          onClick={() => call("press", "nub.model.choose")}
        >
          <span class="ellipsis">{state?.model ?? "Default model"}</span>
          <Icon name="chevron-down" />
        </button>
        {isBusy && <IconButton icon="debug-stop" label="Stop" onClick={stop} />}
        <IconButton icon="send" label="Send" disabled={!canSend} onClick={() => send("steer")} />
      </div>
    </div>
  );
}

/** Returns the id of this session's open question. No message answers that of a task. */
function ownQuestion(state: State | null): string | null {
  return state?.status === "waiting" && state.prompt?.kind === "question" ? state.prompt.id : null;
}

function placeholder(state: State | null): string {
  if (ownQuestion(state)) return "A message answers the question";
  return state && state.status !== "idle" ? "Enter steers, Alt+Enter queues" : "Ask nub";
}

function imageChip(file: File): Promise<Chip> {
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.onload = () => {
      const image = { mediaType: file.type, data: String(reader.result).replace(/^.*?,/, "") };
      resolve({ label: file.name || "image", attachment: { image } });
    };
    reader.readAsDataURL(file);
  });
}
