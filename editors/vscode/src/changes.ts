/** nub's changes under review: marks in the editor, a list, and the native diff editor. */

import { basename, dirname, join } from "node:path";
import {
  commands,
  type Disposable,
  EventEmitter,
  OverviewRulerLane,
  Range,
  type TextEditor,
  ThemeColor,
  type TreeItem,
  Uri,
  window,
  workspace,
} from "vscode";
import { isSecondClick } from "./clicks";
import type { Conversation } from "./conversation";
import type { ChangedFile, Hunk, ReviewParams } from "./generated";
import { confirm } from "./notify";
import { cellOf, inWorkspace, real } from "./paths";
import type { Server } from "./server";
import { counted } from "./text";

const ORIGINAL = "nub-original";
const NOTHING = "nub-nothing";

export class Changes {
  readonly disposables: Disposable[];
  private files = new Map<string, ChangedFile>();
  private shown = "[]";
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
        getTreeItem: (uri) => row(uri, this.fileAt(uri)),
      }),
      workspace.registerTextDocumentContentProvider(ORIGINAL, {
        onDidChange: this.originalChanged.event,
        provideTextDocumentContent: async (original) => {
          const uri = present(original).toString();
          return (await server.request("nub/original", { uri })).text;
        },
      }),
      workspace.registerTextDocumentContentProvider(NOTHING, {
        provideTextDocumentContent: () => "",
      }),
    ];
  }

  /** Opens the diff editor or, for what it cannot show, the file itself. */
  async diff(uri: Uri): Promise<void> {
    const file = this.fileAt(uri);
    const isDeleted = file?.kind === "deleted";
    if (!isDeleted && (!file?.hunks.length || file.hunks[0]?.cell != null)) {
      await commands.executeCommand("vscode.open", uri);
      return;
    }
    const [before, now] = [ORIGINAL, NOTHING].map((scheme) =>
      uri.with({ scheme, query: uri.scheme }),
    );
    const title = `${basename(uri.path)} (nub's changes)`;
    await commands.executeCommand("vscode.diff", before, isDeleted ? now : uri, title);
  }

  async review(action: ReviewParams["action"], uri?: Uri): Promise<void> {
    if (uri && isSecondClick(action)) return;
    // The server asks about a command's changes itself, with their list.
    const isAsked = [...this.files.values()].some((file) => file.byCommand);
    const question = `Revert nub's changes in ${counted(this.files.size, "file")}?`;
    if (!uri && action === "revert" && !isAsked && !(await confirm(question, "Revert"))) return;
    await this.server.request("nub/review", { action, uri: uri && present(uri).toString() });
  }

  /** Keeps or reverts the hunks under the cursor or in the selection. */
  async reviewHere(action: ReviewParams["action"], editor: TextEditor): Promise<void> {
    const { start, end } = editor.selection;
    const last = editor.document.lineCount - 1;
    const chosen = this.hunksIn(editor.document.uri).filter(({ line, count }) => {
      return Math.min(line, last) <= end.line && start.line <= line + Math.max(count - 1, 0);
    });
    if (!chosen.length) throw new Error("put the cursor in one of nub's changes first");
    for (const { id } of chosen) await this.server.request("nub/review", { action, hunk: id });
  }

  private get uris(): Uri[] {
    return [...this.files.keys()].map((path) =>
      path.startsWith("untitled:") ? Uri.parse(path) : inWorkspace(path),
    );
  }

  private fileAt(uri: Uri): ChangedFile | undefined {
    if (uri.scheme === "untitled") return this.files.get(uri.toString());
    if (uri.scheme !== "file" || !this.files.size) return undefined;
    // A deleted file has no real path, and a link can be under review itself.
    const inItsFolder = join(real(dirname(uri.fsPath)), basename(uri.fsPath));
    return this.files.get(inItsFolder) ?? this.files.get(real(uri.fsPath));
  }

  /** Returns the hunks of a file or of a notebook's cell, by the lines that its editor shows. */
  private hunksIn(uri: Uri): Hunk[] {
    const cell = cellOf(uri);
    const file = this.fileAt(cell?.notebook.uri ?? uri);
    if (!file || file.kind === "deleted") return [];
    return file.hunks
      .filter((hunk) => (hunk.cell ?? undefined) === cell?.index)
      .map((hunk) => ({ ...hunk, line: hunk.cellLine ?? hunk.line }));
  }

  private update(files: ChangedFile[]): void {
    const shown = JSON.stringify(files);
    if (shown === this.shown) return;
    this.shown = shown;
    this.files = new Map(files.map((file) => [file.path, file]));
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

/** Returns the URI of the file that one side of a diff stands for. */
function present(uri: Uri): Uri {
  const isOurs = uri.scheme === ORIGINAL || uri.scheme === NOTHING;
  return isOurs ? uri.with({ scheme: uri.query || "file", query: "" }) : uri;
}

function summary({ kind, from, hunks }: ChangedFile): string {
  const added = hunks.reduce((sum, hunk) => sum + hunk.count, 0);
  const removed = hunks
    .map((hunk) => hunk.oldCount ?? hunk.old.match(/.*\n|.+/g)?.length ?? 0)
    .reduce((sum, count) => sum + count, 0);
  const lines = hunks.length ? `+${added} −${removed}` : "";
  if (kind === "deleted") return "deleted";
  if (kind === "created") return hunks.length ? `new +${added}` : "new";
  if (from) return `from ${workspace.asRelativePath(inWorkspace(from))} ${lines}`.trim();
  return lines || "changed";
}

function row(uri: Uri, file?: ChangedFile): TreeItem {
  const folder = dirname(workspace.asRelativePath(uri));
  return {
    id: uri.toString(),
    resourceUri: uri,
    description: `${file ? summary(file) : ""}${folder === "." ? "" : `  ${folder}`}`,
    command: { command: "nub.changes.diff", title: "Open Changes", arguments: [uri] },
  };
}
