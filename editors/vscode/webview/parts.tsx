/** Small pieces that several parts of the view use. */

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Button } from "../src/bridge";
import type { Image } from "../src/generated";
import { escapeControls } from "../src/text";
import { call } from "./host";

export function Icon({ name, label }: { name: string; label?: string }) {
  const spins = name === "loading" ? " codicon-modifier-spin" : "";
  const classes = `codicon codicon-${name}${spins}`;
  return label ? (
    <i class={classes} role="img" aria-label={label} />
  ) : (
    <i class={classes} aria-hidden />
  );
}

/** Ignores the second half of a double click, which could hit a button that has just moved there. */
function once(action: () => void) {
  return (event: MouseEvent) => {
    if (event.detail <= 1) action();
  };
}

export function IconButton(props: {
  icon: string;
  label: string;
  onClick(): void;
  disabled?: boolean;
}) {
  const { icon, label, onClick, disabled } = props;
  return (
    <button
      type="button"
      class="icon"
      title={label}
      aria-label={label}
      disabled={disabled}
      onClick={once(onClick)}
    >
      <Icon name={icon} />
    </button>
  );
}

export function CopyButton({ label, text }: { label: string; text: string }) {
  const [copied, setCopied] = useState(false);
  const copy = async () => {
    await call("copy", text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  };
  return (
    <IconButton icon={copied ? "check" : "copy"} label={copied ? "Copied" : label} onClick={copy} />
  );
}

/** Draws a button that runs one of the extension's commands. */
export function CommandButton(props: { button: Button; primary?: boolean; children: string }) {
  return (
    <button
      type="button"
      class={props.primary ? "primary" : "secondary"}
      onClick={once(() => call("press", props.button))}
    >
      {props.children}
    </button>
  );
}

export function Hint({ children }: { children: string }) {
  return (
    <div class="notice warning" role="alert">
      <Icon name="warning" />
      <span>{children}</span>
    </div>
  );
}

export function Notice({ level, text }: { level: "info" | "warning" | "error"; text: string }) {
  return (
    <div class={`notice ${level}`}>
      <Icon name={level} label={level} />
      <span>{escapeControls(text)}</span>
    </div>
  );
}

interface ChipProps {
  label: string;
  image?: Image | null;
  children?: ComponentChildren;
}

export function ChipView({ label, image, children }: ChipProps) {
  return (
    <span class="chip">
      {image ? (
        <img alt="" src={`data:${image.mediaType};base64,${image.data}`} />
      ) : (
        <Icon name="file" />
      )}
      <span class="ellipsis">{escapeControls(label)}</span>
      {children}
    </span>
  );
}

/** Draws text that scrolls, which the keyboard must be able to reach. */
export function Block({ kind = "", children }: { kind?: string; children: ComponentChildren }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
    <pre class={`block ${kind}`} tabIndex={0}>
      {children}
    </pre>
  );
}

const LINE_KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "place" };

/** Returns the lines of a diff, without the two that name the file. */
export function diffLines(diff: string): string[] {
  return escapeControls(diff)
    .replace(/^--- .*\n\+\+\+ .*\n/, "")
    .replace(/\n$/, "")
    .split("\n");
}

export function Diff({ lines }: { lines: string[] }) {
  return (
    <Block kind="diff">
      <code>
        {lines.map((line) => (
          <span class={LINE_KINDS[line.charAt(0)]}>{`${line}\n`}</span>
        ))}
      </code>
    </Block>
  );
}
