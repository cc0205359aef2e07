/** The list of background tasks, subagents and other running sessions, with their actions. */

import {
  commands,
  type Disposable,
  EventEmitter,
  ThemeColor,
  ThemeIcon,
  type TreeItem,
  window,
} from "vscode";
import type { Conversation } from "./conversation";
import type { ParallelWork } from "./generated";
import { confirm, report } from "./notify";

type Action = ParallelWork["actions"][number];

const ACTIONS: Action[] = ["open", "show", "apply", "redo", "stop", "drop"];
const ICONS: Record<ParallelWork["status"], ThemeIcon> = {
  running: new ThemeIcon("loading~spin"),
  waiting: new ThemeIcon("bell-dot", new ThemeColor("list.warningForeground")),
  ready: new ThemeIcon("pass", new ThemeColor("testing.iconPassed")),
  failed: new ThemeIcon("error", new ThemeColor("list.errorForeground")),
  applied: new ThemeIcon("check"),
};

export class ParallelView {
  readonly disposables: Disposable[];
  private entries: ParallelWork[] = [];
  private readonly changed = new EventEmitter<string[] | undefined>();
  // A row is its key, so that a click still finds it after its status has changed.
  private readonly tree = window.createTreeView<string>("nub.tasks", {
    treeDataProvider: {
      onDidChangeTreeData: this.changed.event,
      getChildren: () => keysOf(this.entries),
      getTreeItem: (key) => row(this.entry(key)),
    },
  });

  constructor(
    private readonly conversation: Conversation,
    private readonly revealChat: () => Promise<unknown>,
  ) {
    this.disposables = [
      this.tree,
      conversation.updates.event((update) => {
        if (update.type !== "state") return;
        const { running = [], tasks = [] } = update.state ?? {};
        this.update([...running, ...tasks.filter((task) => task.status !== "applied")]);
      }),
      ...ACTIONS.map((action) =>
        commands.registerCommand(`nub.task.${action}`, (key: string) =>
          this.act(action, key).catch(report),
        ),
      ),
    ];
  }

  private entry(key: string): ParallelWork | undefined {
    return this.entries.find((work) => work.key === key);
  }

  private async act(action: Action, key: string): Promise<void> {
    if (!this.entry(key)?.actions.includes(action)) return; // as after a double click
    if (action === "drop" && !(await confirm(`Drop task ${key} and its changes?`, "Drop"))) return;
    await this.revealChat();
    await this.conversation.commandAtAnyTime(`/tasks ${action} ${key}`);
  }

  private update(entries: ParallelWork[]): void {
    if (isSame(entries, this.entries)) return;
    const before = this.entries;
    this.entries = entries;
    void commands.executeCommand("setContext", "nub.hasTasks", entries.length > 0);
    const value = entries.filter((work) => work.status !== "running").length;
    this.tree.badge = value ? { value, tooltip: "Tasks that wait for you" } : undefined;
    this.redraw(before);
  }

  /** Redraws as little as it can, since a click on a row that is being redrawn is lost. */
  private redraw(before: ParallelWork[]): void {
    if (!isSame(keysOf(before), keysOf(this.entries))) {
      this.changed.fire(undefined);
      return;
    }
    const changed = this.entries.filter((work, index) => !isSame(row(work), row(before[index])));
    if (changed.length > 0) this.changed.fire(keysOf(changed));
  }
}

function keysOf(entries: ParallelWork[]): string[] {
  return entries.map((work) => work.key);
}

function isSame(one: unknown, other: unknown): boolean {
  return JSON.stringify(one) === JSON.stringify(other);
}

/** Asks what is to be done, and starts it as a background task. */
export async function startTask(conversation: Conversation): Promise<void> {
  const prompt = "What should nub do in the background, on a copy of the project?";
  const text = await window.showInputBox({ prompt, ignoreFocusOut: true });
  if (text?.trim()) await conversation.send({ text: `/background ${text}`, chips: [] }, "steer");
}

function row(work: ParallelWork | undefined): TreeItem {
  if (!work) return { label: "" };
  const { key, number, title, status, summary, line, model, actions } = work;
  return {
    id: key,
    label: number ? `${number}. ${title}` : title,
    description: summary,
    tooltip: model ? `${line}\n${model}` : line,
    iconPath: ICONS[status],
    contextValue: actions.join(" "),
    command: { command: `nub.task.${actions[0]}`, title: "Open", arguments: [key] },
  };
}
