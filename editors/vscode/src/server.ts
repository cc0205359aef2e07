/** Finds `nub-lsp`, keeps it running, and speaks its protocol. */

import { EventEmitter, type TextDocument, window, workspace } from "vscode";
import {
  CancellationToken,
  CloseAction,
  DidChangeConfigurationNotification,
  ErrorAction,
  LanguageClient,
  type LanguageClientOptions,
  type ShowMessageRequestParams,
  State,
  type StaticFeature,
} from "vscode-languageclient/node";
import type { Outage } from "./bridge";
import { changingLanguage, reload, save, wouldRecode } from "./buffers";
import { isSecondClick } from "./clicks";
import { diagnostics } from "./diagnostics";
import type { ClientRequests, NubEvent, ServerRequests } from "./generated";
import type { Keys } from "./keys";
import { report } from "./notify";
import { configuredProgram, findProgram, serverSettings } from "./settings";
import { symbols } from "./symbols";
import { errorMessage } from "./text";

const MAX_CRASHES = 4;
const CRASH_WINDOW_MS = 60_000;

type Handlers = {
  [M in keyof ClientRequests]: (
    params: ClientRequests[M]["params"],
  ) => ClientRequests[M]["result"] | Promise<ClientRequests[M]["result"]>;
};
const HANDLERS: Handlers = {
  "nub/save": save,
  "nub/reload": reload,
  "nub/diagnostics": diagnostics,
  "nub/symbols": symbols,
};

export type SessionEvent = NubEvent & { sessionId: string; elsewhere?: boolean };

const ANNOUNCEMENT: StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.experimental = {
      nub: {
        chat: true,
        transcript: true,
        sessions: true,
        save: true,
        diagnostics: true,
        symbols: true,
      },
    };
    // The status bar item says it all, and the editor would make links of progress messages.
    capabilities.window = { ...capabilities.window, workDoneProgress: false };
  },
  initialize() {},
  getState: () => ({ kind: "static" }),
  clear() {},
};

class QuietClient extends LanguageClient {
  /** Writes only to the log: the chat says what went wrong, and what to do about it. */
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

export class Server {
  readonly log = window.createOutputChannel("nub", { log: true });
  readonly events = new EventEmitter<SessionEvent>();
  /** Those of other sessions than the current one. The list of tasks shows what they do. */
  readonly eventsElsewhere = new EventEmitter<SessionEvent>();
  readonly outages = new EventEmitter<Outage | null>();
  readonly crashed = new EventEmitter<void>();
  /** A code action has given nub a task. */
  readonly tasked = new EventEmitter<void>();
  outage: Outage | null = { kind: "starting" };
  onQuestion?: (params: ShowMessageRequestParams) => Promise<unknown>;

  private client?: LanguageClient;
  private starting = Promise.resolve();
  private crashes: number[] = [];

  constructor(private readonly keys: Keys) {}

  /** Starts the server, in place of any that runs. One start waits for the one before it. */
  restart(): Promise<void> {
    // A start that hangs would hold up this one for ever.
    if (this.client?.state === State.Starting) {
      this.client.serverProcess?.kill("SIGKILL");
      this.client.serverProcess?.stdout?.destroy(); // a wrapper's child may hold it open
    }
    this.starting = this.starting.then(() => this.start()).catch((error) => this.fail(error));
    return this.starting;
  }

  fail(error: unknown): void {
    this.crashes = [];
    this.setOutage({ kind: "failed", detail: errorMessage(error) });
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch(() => {}); // it refuses when the process is gone already
  }

  async request<M extends keyof ServerRequests>(
    method: M,
    params: ServerRequests[M]["params"],
  ): Promise<ServerRequests[M]["result"]> {
    await this.starting;
    const { client } = this;
    if (!client || this.outage) throw new Error("the server is not running; the chat says why");
    return new Promise((resolve, reject) => {
      // The client leaves requests open when it gives up on a frozen server.
      const watch = this.outages.event(() => reject(new Error("the server did not answer")));
      client
        .sendRequest<ServerRequests[M]["result"]>(method, params)
        .then(resolve, reject)
        .finally(() => watch.dispose());
    });
  }

  async settingsChanged(): Promise<void> {
    await this.starting;
    if (this.outage) return;
    await this.client?.sendNotification(DidChangeConfigurationNotification.type, {
      settings: null,
    });
  }

  private async start(): Promise<void> {
    this.setOutage({ kind: "starting" });
    await this.stop();
    if (!workspace.isTrusted) return this.setOutage({ kind: "untrusted" });
    const command = findProgram();
    if (!command) return this.setOutage({ kind: "missing", detail: configuredProgram() });

    this.log.info(`Starting ${command}`);
    const env = { ...process.env, ...(await this.keys.environment()) };
    const program = { command, args: ["--stdio"], options: { env } };
    const client: LanguageClient = new QuietClient(
      "nub",
      program,
      this.options(() => this.recover(client)),
    );
    client.registerFeature(ANNOUNCEMENT);
    client.onNotification("nub/event", (event: SessionEvent) => {
      if (client !== this.client) return; // it is on its way out
      if (event.elsewhere) this.eventsElsewhere.fire(event);
      else this.events.fire(event);
    });
    client.onRequest("window/showMessageRequest", (params) => this.onQuestion?.(params) ?? null);
    for (const [method, handler] of Object.entries(HANDLERS))
      client.onRequest<unknown, void>(method, handler);
    this.client = client;
    await client.start().catch((error) => {
      throw new Error(`${command} did not start: ${errorMessage(error)}`);
    });
    this.setOutage(null);
  }

  private options(closed: () => void): LanguageClientOptions {
    const unlessSaving = async (
      document: TextDocument,
      next: (document: TextDocument) => Promise<void>,
    ) => (changingLanguage.has(document) ? undefined : next(document));
    return {
      documentSelector: [
        { scheme: "file" },
        { scheme: "untitled" },
        { notebook: "jupyter-notebook" },
      ],
      outputChannel: this.log,
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue }),
        closed: () => {
          setImmediate(closed); // once the client has taken its commands back
          return { action: CloseAction.DoNotRestart };
        },
      },
      middleware: {
        didOpen: unlessSaving,
        didClose: unlessSaving,
        workspace: {
          configuration: ({ items }) => items.map(serverSettings),
          handleApplyEdit: async (params, next) =>
            (await wouldRecode(params.edit))
              ? { applied: false, failureReason: "it would not take the file as UTF-8" }
              : next(params, CancellationToken.None),
        },
        executeCommand: (command, args, next) => {
          if (command === "nub.review" && isSecondClick(args[0]?.action)) return;
          if (command === "nub.prompt" || command === "nub.ask") this.tasked.fire();
          return Promise.resolve(next(command, args)).catch(report);
        },
      },
    };
  }

  /** Starts the server again after a crash, unless it has crashed too often. */
  private recover(client: LanguageClient): void {
    if (client !== this.client || this.outage) return;
    const now = Date.now();
    this.crashes = [...this.crashes.filter((time) => now - time < CRASH_WINDOW_MS), now];
    this.crashed.fire();
    if (this.crashes.length < MAX_CRASHES) void this.restart();
    else this.fail("It keeps crashing. The session is saved.");
  }

  private setOutage(outage: Outage | null): void {
    this.outage = outage;
    this.outages.fire(outage);
  }
}
