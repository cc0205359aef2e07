/** The view's end of the bridge. */

import { useLayoutEffect, useRef } from "preact/hooks";
import type { Call, Host, ToView } from "../src/bridge";

declare function acquireVsCodeApi(): { postMessage(call: Call): void };

const editor = acquireVsCodeApi();

const calls = new Map<number, (value: unknown) => void>();
const listeners = new Set<(message: ToView) => void>();
let lastId = 0;

/** A call that fails gives undefined: the extension has already told the user why. */
export function call<Name extends keyof Host>(name: Name, ...args: Parameters<Host[Name]>) {
  return new Promise<Awaited<ReturnType<Host[Name]>> | undefined>((resolve) => {
    lastId += 1;
    calls.set(lastId, resolve as (value: unknown) => void);
    editor.postMessage({ id: lastId, name, args });
  });
}

export function useMessages(listener: (message: ToView) => void): void {
  useLayoutEffect(() => {
    listeners.add(listener);
    return () => void listeners.delete(listener);
  });
}

/** Reports each new value, but not the first: that is empty, and would erase what was kept. */
export function useChange<Value>(value: Value, report: (value: Value) => void): void {
  const reported = useRef(value);
  useLayoutEffect(() => {
    if (value !== reported.current) report(value);
    reported.current = value;
  });
}

/** Tells every part of the view, as a message from the extension does. */
export function announce(message: ToView): void {
  for (const listener of listeners) listener(message);
}

window.addEventListener("message", ({ data, origin }: MessageEvent<ToView>) => {
  if (origin !== window.origin) return;
  if (data.type === "result") {
    calls.get(data.id)?.(data.value);
    calls.delete(data.id);
  } else {
    announce(data);
  }
});
