/** The conversation. It follows the end until the user scrolls away. */

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { harmless } from "../src/text";
import type { Item } from "../src/transcript";
import { ModelGuide } from "./guides";
import { call, useMessages } from "./host";
import { Markdown } from "./markdown";
import { Block, ChipView, Diff, Icon, IconButton } from "./parts";
import { ToolCall } from "./tool";

const NEAR_THE_END_PX = 24;

interface Props {
  items: Item[];
  more: boolean;
  edition: number;
  busy: boolean;
  children: ComponentChildren;
}

export function Transcript({ items, more, edition, busy, children }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const place = useRef({ follows: true, top: 0, fromEnd: 0 });
  const [isAway, setAway] = useState(false);

  const toEnd = () => {
    place.current.follows = true;
    setAway(false);
    scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  };
  const onScroll = () => {
    if (!scroller.current) return;
    const { scrollTop: top, scrollHeight, clientHeight } = scroller.current;
    const isAtEnd = scrollHeight - top - clientHeight < NEAR_THE_END_PX;
    // Text that arrives also moves the end away, but only the user scrolls up.
    const follows = isAtEnd || (place.current.follows && top >= place.current.top);
    place.current = { follows, top, fromEnd: scrollHeight - top };
    setAway(!follows);
  };

  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => place.current.follows && toEnd());
    for (const box of [scroller.current, scroller.current?.firstElementChild]) {
      if (box) observer.observe(box);
    }
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    const { follows, fromEnd } = place.current;
    if (!follows) scroller.current?.scrollTo(0, scroller.current.scrollHeight - fromEnd);
  }, [edition]);
  useMessages((message) => {
    const type = message.type === "happening" && message.happening.type;
    if (type === "turnStarted" || type === "session") toEnd();
  });

  return (
    <div class="history">
      <div
        class="scroller"
        role="log"
        aria-label="Conversation"
        aria-live="off"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
        tabIndex={0}
        ref={scroller}
        onScroll={onScroll}
      >
        <div class="items">
          {more && (
            <button type="button" class="secondary" onClick={() => call("earlier")}>
              Show earlier messages
            </button>
          )}
          {items.map((item, index) => (
            <Remembered key={`${edition}:${index}`} item={item} />
          ))}
          {busy && <div class="working">Working…</div>}
          {children}
        </div>
      </div>
      {isAway && <IconButton icon="arrow-down" label="Scroll to the end" onClick={toEnd} />}
    </div>
  );
}

function Remembered({ item }: { item: Item }) {
  return useMemo(() => <Entry item={item} />, [item]);
}

function Entry({ item }: { item: Item }) {
  switch (item.kind) {
    case "user":
      return (
        <article class="user" aria-label="You">
          {harmless(item.text)}
          {item.attached.length > 0 && (
            <div class="chips">
              {item.attached.map((each) => (
                <ChipView {...each} />
              ))}
            </div>
          )}
        </article>
      );
    case "reply":
      return (
        <article class="reply" aria-label="nub" aria-busy={item.streaming}>
          <Markdown text={item.text} streaming={item.streaming} />
        </article>
      );
    case "reasoning":
      return <Reasoning text={item.text} streaming={item.streaming} />;
    case "tool":
      return <ToolCall tool={item} />;
    case "plain":
      return <Plain text={harmless(item.text)} />;
    case "setup":
      return <ModelGuide />;
    default:
      return (
        <div class={`notice ${item.kind}`}>
          <Icon name={item.kind} label={item.kind} />
          <span>{harmless(item.text)}</span>
        </div>
      );
  }
}

/** What a slash command prints: a sentence, a diff or a table. */
function Plain({ text }: { text: string }) {
  if (!text.includes("\n")) return <Entry item={{ kind: "info", text }} />;
  if (text.startsWith("--- ")) return <Diff lines={text.split("\n")} />;
  return <Block kind="plain">{text}</Block>;
}

function Reasoning(props: { text: string; streaming: boolean }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <div class="reasoning">
      <button type="button" class="fold" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <Icon name={isOpen ? "chevron-down" : "chevron-right"} />
        <span class="name">Reasoning</span>
        {!isOpen && (
          <span class="ellipsis" aria-hidden>
            {harmless(
              props.text
                .trim()
                .split("\n")
                .at(props.streaming ? -1 : 0) ?? "",
            )}
          </span>
        )}
      </button>
      {isOpen && <Markdown {...props} />}
    </div>
  );
}
