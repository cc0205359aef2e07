/** Draws one item of the transcript. */

import { useState } from "preact/hooks";
import type { OutputItem, ReasoningItem, UserItem } from "../src/generated";
import { escapeControls } from "../src/text";
import type { Item } from "../src/transcript";
import { Call, Check } from "./call";
import { ModelGuide } from "./guides";
import { Markdown } from "./markdown";
import { Block, ChipView, Diff, Icon, Notice } from "./parts";

export function Entry({ item }: { item: Item }) {
  switch (item.kind) {
    case "user":
      return <UserMessage message={item} />;
    case "reply":
      return (
        <article class="reply" aria-label="nub" aria-busy={item.streaming}>
          <Markdown text={item.text} streaming={item.streaming} />
        </article>
      );
    case "reasoning":
      return <Reasoning reasoning={item} />;
    case "call":
      return <Call call={item} />;
    case "check":
      return <Check check={item} />;
    case "output":
      return <Output output={item} />;
    case "notice":
      return <Notice level={item.level} text={item.text} />;
    case "error":
      return item.code === "noModel" ? <ModelGuide /> : <Notice level="error" text={item.text} />;
  }
}

function UserMessage({ message }: { message: UserItem }) {
  return (
    <article class="user" aria-label="You">
      {escapeControls(message.text)}
      <div class="chips">
        {message.attachments.map((name) => (
          <ChipView label={name} />
        ))}
      </div>
    </article>
  );
}

function Output({ output: { format, text, rows } }: { output: OutputItem }) {
  if (format === "diff") return <Diff lines={escapeControls(text).split("\n")} />;
  if (format === "table") return <Table rows={rows} />;
  if (text.includes("\n")) return <Block kind="plain">{escapeControls(text)}</Block>;
  return <Notice level="info" text={text} />;
}

function Table({ rows }: { rows: string[][] }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
    <table class="output" tabIndex={0}>
      {rows.map((row) => (
        <tr>
          {row.map((cell) => (
            <td>{escapeControls(cell)}</td>
          ))}
        </tr>
      ))}
    </table>
  );
}

function Reasoning({ reasoning: { text, streaming } }: { reasoning: ReasoningItem }) {
  const [isOpen, setOpen] = useState(false);
  const lines = text.trim().split("\n");
  const preview = lines.at(streaming ? -1 : 0) ?? "";
  return (
    <div class="reasoning">
      <button type="button" class="fold" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <Icon name={isOpen ? "chevron-down" : "chevron-right"} />
        <span class="name">Reasoning</span>
        {!isOpen && (
          <span class="ellipsis" aria-hidden>
            {escapeControls(preview)}
          </span>
        )}
      </button>
      {isOpen && <Markdown text={text} streaming={streaming} />}
    </div>
  );
}
