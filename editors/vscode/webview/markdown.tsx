/** Markdown from a model. It can bring no HTML, no image, and links only to the web and to files. */

import DOMPurify from "dompurify";
import hljs from "highlight.js/lib/common";
import markdownIt from "markdown-it";
import { render } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { escapeControls } from "../src/text";
import { asPathLink, linkPaths } from "./links";
import { CopyButton } from "./parts";

const WEB = /^(?:https?:\/\/|mailto:)/i;
const FILE = /^(?!\/\/)[^:]+(?::\d+(?:[-:]\d+)?)?$/;
const TAGS = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s span strong ul";
const TABLE_TAGS = "table tbody td th thead tr";

const parser = markdownIt({ linkify: true, breaks: true }).disable("image");
parser.linkify.set({ fuzzyLink: false }); // `main.py` is no address in Paraguay
parser.validateLink = (url) => WEB.test(url) || FILE.test(url);

/** Returns the HTML of each outermost block. This runs for every fragment, so it does little. */
function blocksOf(text: string): string[] {
  const tokens = parser.parse(text, {});
  const blocks = [];
  let start = 0;
  for (const [index, { level, nesting }] of tokens.entries()) {
    const endsABlock = level === 0 && nesting <= 0;
    if (!endsABlock) continue;
    blocks.push(parser.renderer.render(tokens.slice(start, index + 1), parser.options, {}));
    start = index + 1;
  }
  return blocks;
}

/** Removes what is not allowed. Controls are escaped only now, as Markdown can encode them. */
function sanitised(html: string): DocumentFragment {
  const fragment = DOMPurify.sanitize(escapeControls(html), {
    ALLOWED_TAGS: `${TAGS} ${TABLE_TAGS}`.split(" "),
    ALLOWED_ATTR: ["href", "class", "start"],
    ALLOWED_URI_REGEXP: new RegExp(`${WEB.source}|${FILE.source}`, "i"),
    RETURN_DOM_FRAGMENT: true,
  });
  return fragment ?? new DocumentFragment();
}

/** Makes the element of a block, with highlighting, links to files and buttons to copy code. */
function blockElement(html: string): Element {
  const holder = document.createElement("div");
  holder.append(sanitised(html));
  for (const code of holder.querySelectorAll("pre code")) {
    const language = code.className.replace("language-", "");
    if (!hljs.getLanguage(language)) continue;
    code.replaceChildren(sanitised(hljs.highlight(code.textContent, { language }).value));
  }
  for (const link of holder.querySelectorAll("a")) {
    const target = link.getAttribute("href") ?? "";
    link.title = escapeControls(parser.normalizeLinkText(target));
    if (!WEB.test(target)) asPathLink(link, link.title);
  }
  for (const wide of holder.querySelectorAll<HTMLElement>("pre, table")) wide.tabIndex = 0;
  for (const pre of holder.querySelectorAll("pre")) {
    const frame = document.createElement("div");
    const corner = document.createElement("div");
    frame.className = "code";
    pre.replaceWith(frame);
    frame.append(pre, corner);
    render(<CopyButton label="Copy code" text={pre.textContent.replace(/\n$/, "")} />, corner);
  }
  return holder.firstElementChild ?? holder;
}

export function Markdown({ text, streaming }: { text: string; streaming: boolean }) {
  const root = useRef<HTMLDivElement>(null);
  const shown = useRef<string[]>([]);

  // Blocks that are complete stay in place, and so does a selection or the focus in them.
  useLayoutEffect(() => {
    const blocks = blocksOf(text);
    const differs = blocks.findIndex((block, index) => block !== shown.current[index]);
    const kept = differs < 0 ? blocks.length : differs;
    for (const old of [...(root.current?.children ?? [])].slice(kept)) old.remove();
    root.current?.append(...blocks.slice(kept).map(blockElement));
    shown.current = blocks;
  }, [text]);

  useEffect(() => {
    if (root.current && !streaming) void linkPaths(root.current);
  }, [streaming]);

  return <div class="markdown" ref={root} />;
}
