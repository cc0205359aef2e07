/** Sessions and the session tree as quick picks. Each choice becomes a slash command. */

import { type QuickInputButton, type QuickPickItem, ThemeIcon, window } from "vscode";
import type { Conversation } from "./conversation";
import type { Row } from "./generated";
import { notify } from "./notify";
import type { Server } from "./server";
import { counted, forLabel } from "./text";

const ICONS: Record<Row["kind"], string> = {
  start: "home",
  user: "account",
  note: "note",
  assistant: "comment",
  tool: "tools",
  compaction: "fold",
};
const EM_SPACE = "\u2003";
const DELETE = { iconPath: new ThemeIcon("trash"), tooltip: "Delete Session" };
const WITH_FILES = { iconPath: new ThemeIcon("discard"), tooltip: "Rewind the Files Too" };

interface Choice extends QuickPickItem {
  id: string;
  isCurrent: boolean;
}

export async function switchSession(server: Server, conversation: Conversation): Promise<void> {
  const { sessions } = await server.request("nub/sessions", {});
  if (!sessions.length) return void notify("info", "this project has no sessions yet.");
  const choices = sessions.map(({ id, title, time, nodes }) => {
    const isCurrent = id === conversation.state?.session.id;
    const when = new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const facts = [when, counted(nodes, "node"), ...(isCurrent ? ["current"] : [])];
    return { id, isCurrent, label: forLabel(title || id), description: facts.join(" · ") };
  });
  const picked = await pick("Switch to a session", choices, DELETE);
  if (!picked) return;
  if (picked.byButton) await conversation.command(`/sessions delete ${picked.id}`);
  else await conversation.commandAtAnyTime(`/sessions switch ${picked.id}`, { silent: true });
}

export async function rewind(server: Server, conversation: Conversation): Promise<void> {
  const { rows, messages } = await server.request("nub/tree", {});
  if (!rows.length) return void notify("info", "this session has no messages yet.");
  const depths = forkDepths(rows);
  const ownMessages = messages.map(({ id, label }) => ({
    id: `${id} --before`,
    isCurrent: false,
    label: `$(edit) Take back: ${forLabel(label)}`,
  }));
  const nodes = rows.map(({ id, kind, summary: label, head, indent }) => {
    const { depth = 0, forks = false } = depths.get(id) ?? {};
    const lines = forks ? EM_SPACE.repeat(depth - 1) + indent.slice(-2) : EM_SPACE.repeat(depth);
    return {
      id,
      isCurrent: head,
      label: `${lines}$(${ICONS[kind]}) ${forLabel(label)}`,
      description: head ? `${id} · current` : id,
    };
  });
  const choices = [...ownMessages, ...nodes];
  const picked = await pick("Go on from a point; the files stay as they are", choices, WITH_FILES);
  if (!picked) return;
  const flag = picked.byButton ? " --files" : "";
  await conversation.command(`/rewind ${picked.id}${flag}`);
}

/** Counts the forks above each row. The server's own indents need a fixed-width font. */
function forkDepths(rows: Row[]): Map<string | null, { depth: number; forks: boolean }> {
  const children = new Map<string | null, number>();
  for (const { parent } of rows) children.set(parent, (children.get(parent) ?? 0) + 1);
  const depths: ReturnType<typeof forkDepths> = new Map();
  for (const { id, parent } of rows) {
    const forks = (children.get(parent) ?? 0) > 1;
    const parentDepth = depths.get(parent)?.depth ?? 0;
    depths.set(id, { depth: forks ? parentDepth + 1 : parentDepth, forks });
  }
  return depths;
}

function pick(placeholder: string, choices: Choice[], button: QuickInputButton) {
  const picker = window.createQuickPick<Choice>();
  picker.placeholder = placeholder;
  picker.matchOnDescription = true;
  picker.items = choices.map((choice) => ({ ...choice, buttons: [button] }));
  picker.activeItems = picker.items.filter((choice) => choice.isCurrent);
  picker.show();
  return new Promise<{ id: string; byButton: boolean } | undefined>((resolve) => {
    picker.onDidAccept(() => {
      const [choice] = picker.selectedItems;
      if (choice) resolve({ id: choice.id, byButton: false });
    });
    picker.onDidTriggerItemButton(({ item }) => resolve({ id: item.id, byButton: true }));
    picker.onDidHide(() => resolve(undefined));
  }).finally(() => picker.dispose());
}
