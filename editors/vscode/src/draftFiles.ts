/**
 * Keeps what the user has not yet sent in files, so that it survives a reload or a crash.
 *
 * The workspace state would not do: it is written late, is not meant for images, and all windows
 * on a folder share it. Each file here is named after the extension host that owns it.
 */

import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { uptime } from "node:os";
import { join } from "node:path";
import { type Disposable, type LogOutputChannel, type Uri, workspace } from "vscode";
import { type Draft, isEmpty } from "./draft";
import { errorMessage } from "./text";

const FILE_NAME = /^(?<owner>(?<pid>\d+)-\d+)\..+\.json$/;
// After a reload, the window's previous extension host can take some seconds to end.
const SEARCH_MS = 60_000;
const SEARCH_PAUSE_MS = 500;

export class DraftFiles {
  private readonly folder: string;
  private readonly owner = `${process.pid}-${Date.now()}`;

  constructor(
    storage: Uri,
    private readonly log: LogOutputChannel,
  ) {
    const project = workspace.workspaceFile ?? workspace.workspaceFolders?.[0]?.uri ?? "";
    const digest = createHash("sha256").update(project.toString()).digest("hex");
    this.folder = join(storage.fsPath, "drafts", digest.slice(0, 16));
  }

  /** Writes a draft at once, or removes its file if it is empty. Names give the order. */
  save(name: string, draft: Draft): void {
    const path = join(this.folder, `${this.owner}.${name}.json`);
    this.logFailure(() => {
      if (isEmpty(draft)) return fs.rmSync(path, { force: true });
      fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      fs.writeFileSync(`${path}.new`, JSON.stringify(draft), { mode: 0o600 });
      fs.renameSync(`${path}.new`, path);
    });
  }

  /** Hands over the drafts of this project's windows that are gone, and removes their files. */
  adoptOrphans(take: (draft: Draft) => void): Disposable {
    const search = () => this.logFailure(() => this.takeOrphans(take));
    search();
    const timer = setInterval(search, SEARCH_PAUSE_MS);
    setTimeout(() => clearInterval(timer), SEARCH_MS);
    return { dispose: () => clearInterval(timer) };
  }

  private takeOrphans(take: (draft: Draft) => void): void {
    if (!fs.existsSync(this.folder)) return;
    const orphans = fs.readdirSync(this.folder).filter((name) => this.isOrphan(name));
    for (const name of orphans.sort()) {
      const path = join(this.folder, name);
      this.logFailure(() => take(JSON.parse(fs.readFileSync(path, "utf8"))));
      fs.rmSync(path, { force: true });
    }
  }

  private isOrphan(name: string): boolean {
    const { owner, pid } = FILE_NAME.exec(name)?.groups ?? {};
    if (!owner || owner === this.owner) return false;
    // The id of a process that has ended may have gone to another.
    const bootedAt = Date.now() - uptime() * 1000;
    const isFromEarlierBoot = fs.statSync(join(this.folder, name)).mtimeMs < bootedAt;
    return isFromEarlierBoot || Number(pid) === process.pid || !isRunning(Number(pid));
  }

  /** A full disk must not keep the user from writing a message. */
  private logFailure(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.log.warn(`Could not keep a draft: ${errorMessage(error)}`);
    }
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0); // signal 0 only asks
  } catch {
    return false;
  }
}
