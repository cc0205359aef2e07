/** Draws the conversation. It follows the end until the user scrolls away. */

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Item } from "../src/transcript";
import { Entry } from "./entry";
import { call, useMessages } from "./host";
import { IconButton } from "./parts";

const NEAR_THE_END_PX = 24;

interface Props {
  items: Item[];
  more: boolean;
  edition: number;
  sessionId?: string;
  children: ComponentChildren;
}

export function Transcript({ items, more, edition, sessionId, children }: Props) {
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
    if (message.type === "item" && message.item.kind === "user") toEnd();
    if (message.type === "state" && message.sending.length) toEnd();
  });
  useLayoutEffect(toEnd, [sessionId]);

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
          {items.map((item) => (
            <MemoisedEntry key={`${sessionId}:${item.id}`} item={item} />
          ))}
          {children}
        </div>
      </div>
      {isAway && <IconButton icon="arrow-down" label="Scroll to the end" onClick={toEnd} />}
    </div>
  );
}

function MemoisedEntry({ item }: { item: Item }) {
  return useMemo(() => <Entry item={item} />, [item]);
}
