/** nub's changes under review: marks in the editor, a list, and the native diff editor. */

import { basename, dirname } from "node:path";
import {
  commands,
  type Disposable,
  EventEmitter,
  OverviewRulerLane,
  Range,
  ThemeColor,
  type TreeItem,
  type Uri,
  window,
  workspace,
} from "vscode";
import type { Conversation } from "./conversation";
import type { ChangedFile, Hunk, ReviewParams } from "./generated";
import { confirm } from "./notify";
import { inWorkspace, real } from "./paths";
import type { Server } from "./server";
import { counted } from "./text";

const ORIGINAL = "nub-original";

export class Changes {
  readonly disposables: Disposable[];
  private files: ChangedFile[] = [];
  private readonly listChanged = new EventEmitter<void>();
  private readonly originalChanged = new EventEmitter<Uri>();
  private readonly written = window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new ThemeColor("diffEditor.insertedLineBackground"),
    borderColor: new ThemeColor("editorGutter.addedBackground"),
    borderStyle: "solid",
    borderWidth: "0 0 0 2px",
    overviewRulerColor: new ThemeColor("editorOverviewRuler.addedForeground"),
    overviewRulerLane: OverviewRulerLane.Left,
  });
  private readonly removed = window.createTextEditorDecorationType({
    isWholeLine: true,
    borderColor: new ThemeColor("editorGutter.deletedBackground"),
    borderStyle: "solid",
    borderWidth: "2px 0 0 0",
    overviewRulerColor: new ThemeColor("editorOverviewRuler.deletedForeground"),
    overviewRulerLane: OverviewRulerLane.Left,
  });

  constructor(
    private readonly server: Server,
    conversation: Conversation,
  ) {
    this.disposables = [
      this.written,
      this.removed,
      conversation.updates.event((update) => {
        if (update.type === "state") this.update(update.state?.changes ?? []);
      }),
      window.onDidChangeVisibleTextEditors(() => this.decorate()),
      window.registerTreeDataProvider<Uri>("nub.changes", {
        onDidChangeTreeData: this.listChanged.event,
        getChildren: () => this.uris,
        getTreeItem: (uri) => row(uri, this.hunksIn(uri)),
      }),
      workspace.registerTextDocumentContentProvider(ORIGINAL, {
        onDidChange: this.originalChanged.event,
        provideTextDocumentContent: async (original) => {
          const uri = original.with({ scheme: "file" }).toString();
          return (await server.request("nub/original", { uri })).text;
        },
      }),
    ];
  }

  async diff(uri: Uri): Promise<void> {
    const title = `${basename(uri.path)} (nub's changes)`;
    await commands.executeCommand("vscode.diff", uri.with({ scheme: ORIGINAL }), uri, title);
  }

  async review(action: ReviewParams["action"], uri?: Uri): Promise<void> {
    const question = `Revert nub's changes in ${counted(this.files.length, "file")}?`;
    if (!uri && action === "revert" && !(await confirm(question, "Revert"))) return;
    const file = uri?.with({ scheme: "file" }).toString();
    await this.server.request("nub/review", { action, uri: file });
  }

  private get uris(): Uri[] {
    return this.files.map((file) => inWorkspace(file.path));
  }

  private hunksIn(uri: Uri): Hunk[] {
    if (uri.scheme !== "file" || !this.files.length) return [];
    const path = real(uri.fsPath);
    return this.files.find((file) => file.path === path)?.hunks ?? [];
  }

  private update(files: ChangedFile[]): void {
    if (JSON.stringify(files) === JSON.stringify(this.files)) return;
    this.files = files;
    // A menu's `resourcePath` is the one or the other, by platform and by remote.
    const paths = this.uris.flatMap((uri) => [uri.path, uri.fsPath]);
    void commands.executeCommand("setContext", "nub.changedFiles", paths);
    void commands.executeCommand("setContext", "nub.hasChanges", files.length > 0);
    this.listChanged.fire();
    for (const { uri } of workspace.textDocuments) {
      if (uri.scheme === ORIGINAL) this.originalChanged.fire(uri);
    }
    this.decorate();
  }

  private decorate(): void {
    const span = ({ line, count }: Hunk) => new Range(line, 0, line + Math.max(count - 1, 0), 0);
    for (const editor of window.visibleTextEditors) {
      const hunks = this.hunksIn(editor.document.uri);
      editor.setDecorations(this.written, hunks.filter((hunk) => hunk.count).map(span));
      editor.setDecorations(this.removed, hunks.filter((hunk) => !hunk.count).map(span));
    }
  }
}

function row(uri: Uri, hunks: Hunk[]): TreeItem {
  const added = hunks.reduce((sum, hunk) => sum + hunk.count, 0);
  const removed = hunks.flatMap((hunk) => hunk.old.match(/.*\n|.+/g) ?? []).length;
  const folder = dirname(workspace.asRelativePath(uri));
  return {
    id: uri.toString(),
    resourceUri: uri,
    description: `+${added} −${removed}${folder === "." ? "" : `  ${folder}`}`,
    command: { command: "nub.changes.diff", title: "Open Changes", arguments: [uri] },
  };
}
