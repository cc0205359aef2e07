/** Makes links of the names of files that exist. */

import { call } from "./host";

// It starts only where a word does, or a long row of dots would take quadratic time.
const NAME =
  /(?<![\p{L}\d_.@+/-])(?:~?\/)?(?:[\p{L}\d_.@+-]+\/)*[\p{L}\d_.@+-]*[\p{L}\d_](?::\d+(?:[-:]\d+)?)?/gu;
const MAX_NAMES = 200;

export function followLinks(): void {
  const follow = (event: Event) => {
    const link = event.target instanceof Element && event.target.closest("[data-path]");
    if (!(link instanceof HTMLElement)) return;
    event.preventDefault(); // it may stand in a summary, which would fold
    void call("open", link.dataset.path ?? "");
  };
  document.addEventListener("click", follow);
  document.addEventListener("keydown", (event) => event.key === "Enter" && follow(event));
}

export function asPathLink(link: HTMLElement, path: string): void {
  link.removeAttribute("href");
  link.dataset.path = path;
  link.role = "link";
  link.tabIndex = 0;
}

export async function linkPaths(root: Element): Promise<void> {
  const found: { node: Text; name: string; index: number }[] = [];
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  for (let node = walker.nextNode(); node instanceof Text; node = walker.nextNode()) {
    if (node.parentElement?.closest("a, .code")) continue;
    for (const { 0: name, index } of node.data.matchAll(NAME)) {
      if (/[./]/.test(name) && found.length < MAX_NAMES) found.push({ node, name, index });
    }
  }
  const exists = await Promise.all(found.map(({ name }) => call("isFile", name)));
  // From the end, so that splitting a node leaves the earlier offsets right.
  for (const { node, name, index } of found.filter((_, place) => exists[place]).reverse()) {
    if (!node.data.startsWith(name, index)) continue;
    const range = new Range();
    range.setStart(node, index);
    range.setEnd(node, index + name.length);
    const link = document.createElement("a");
    asPathLink(link, name);
    range.surroundContents(link);
  }
}
