// Written by `npm run generate` from the server's declarations. Do not edit.

export type NubEvent =
  | TurnStarted
  | Steered
  | TextDelta
  | ReasoningDelta
  | Retrying
  | Replied
  | ToolStarted
  | ToolOutput
  | ToolEnded
  | TodosChanged
  | PromptChanged
  | QueueChanged
  | ChangesChanged
  | SessionChanged
  | Notice
  | PlanReady
  | TurnEnded
  | ItemChanged
  | ItemText
  | Activity
  | ParallelChanged
  | Settled;

export interface Protocol {
  server: ServerRequests;
  client: ClientRequests;
  event: NubEvent;
}
export interface ServerRequests {
  "nub/prompt": {
    params: PromptParams;
    result: PromptResult;
  };
  "nub/cancel": {
    params: CancelParams;
    result: Returned;
  };
  "nub/answer": {
    params: AnswerParams;
    result: AnswerResult;
  };
  "nub/state": {
    params: InSession;
    result: State;
  };
  "nub/dequeue": {
    params: DequeueParams;
    result: Returned;
  };
  "nub/history": {
    params: HistoryParams;
    result: HistoryResult;
  };
  "nub/transcript": {
    params: TranscriptParams;
    result: TranscriptResult;
  };
  "nub/sessions": {
    params: Nothing;
    result: SessionsResult;
  };
  "nub/tree": {
    params: InSession;
    result: TreeResult;
  };
  "nub/complete": {
    params: CompleteParams;
    result: CompleteResult;
  };
  "nub/review": {
    params: ReviewParams;
    result: Nothing;
  };
  "nub/original": {
    params: OriginalParams;
    result: OriginalResult;
  };
  "nub/instruct": {
    params: InstructParams;
    result: PromptResult;
  };
}
export interface PromptParams {
  /**
   * Without it, the current session.
   */
  sessionId?: string | null;
  text: string;
  /**
   * For the submission; without it, nub makes one. A session takes each once.
   */
  id?: string | null;
  attachments?: Attachment[];
  /**
   * In an input box, so a leading `!` is `/run`.
   */
  typed?: boolean;
  /**
   * If a turn is running. Steering answers an open question.
   */
  delivery?: "steer" | "followUp";
  /**
   * The current file and selection, where the client knows best.
   */
  focus?: Attachment | null;
}
/**
 * A file or a range of it, a text, or an image.
 */
export interface Attachment {
  uri?: string | null;
  range?: Range | null;
  /**
   * The whole lines of `range`, when they were attached. Without it, as sent.
   */
  content?: string | null;
  text?: string | null;
  image?: Image | null;
}
export interface Range {
  start: Position;
  end: Position;
}
export interface Position {
  line: number;
  character: number;
}
export interface Image {
  mediaType: string;
  /**
   * Base64.
   */
  data: string;
}
export interface PromptResult {
  sessionId: string;
  submissionId: string;
  /**
   * It will be named in a `settled` event, or be handed back.
   */
  held: boolean;
}
export interface CancelParams {
  /**
   * Without it, the current session.
   */
  sessionId?: string | null;
}
export interface Returned {
  /**
   * The queued texts, which will not be sent.
   */
  returned: string[];
  /**
   * Their submissions' ids.
   */
  returnedIds: string[];
}
export interface AnswerParams {
  promptId: string;
  /**
   * One of its choices or, for a question, any text.
   */
  answer: string;
  /**
   * With `Deny`: the model is told.
   */
  reason?: string | null;
  /**
   * With `Always allow`: in place of the prompt's `editableRule`.
   */
  rule?: string | null;
}
export interface AnswerResult {
  /**
   * False when that prompt is no longer pending.
   */
  accepted: boolean;
}
export interface InSession {
  /**
   * Without it, the current session.
   */
  sessionId?: string | null;
}
export interface State {
  status: "idle" | "running" | "waiting";
  /**
   * The status in a few words, such as `running, queued: 1`.
   */
  summary: string;
  /**
   * Such as `waiting for the model, 12 s`.
   */
  activity: string;
  /**
   * `/retry` would go on with the last turn.
   */
  canRetry: boolean;
  session: SessionInfo;
  /**
   * Null until one is chosen.
   */
  model: string | null;
  profile: string | null;
  effort: string | null;
  /**
   * For a status line: the profile, effort, cost and context's fill.
   */
  facts: string[];
  /**
   * Such as `12.3k tokens, 75% cached`.
   */
  usageSummary: string;
  /**
   * `/auto` is on.
   */
  auto: boolean;
  /**
   * The file of a plan that awaits `/approve`.
   */
  plan: string | null;
  queues: Queues;
  /**
   * The pending one, whichever session asks.
   */
  prompt: Prompt | null;
  todos: Todo[];
  usage: Usage;
  context: ContextUse | null;
  /**
   * nub's changes that are not yet kept.
   */
  changes: ChangedFile[];
  /**
   * The project's background tasks.
   */
  tasks: ParallelWork[];
  /**
   * Other sessions and subagents.
   */
  running: ParallelWork[];
}
export interface SessionInfo {
  id: string;
  title: string;
  head: string | null;
}
export interface Queues {
  steer: Queued[];
  followUp: Queued[];
}
export interface Queued {
  id: string;
  text: string;
  delivery: "steer" | "followUp";
  submissionId: string;
}
export interface Prompt {
  id: string;
  /**
   * Only a question takes free text.
   */
  kind: "permission" | "question" | "choice";
  title: string;
  /**
   * What a permission is for, in one line.
   */
  subject: string;
  /**
   * The whole command or diff.
   */
  detail: string;
  detailFormat: "text" | "diff";
  /**
   * What `Always allow` would remember.
   */
  rule: string;
  /**
   * That rule's glob, if it may be changed.
   */
  editableRule: string;
  /**
   * The first is the safe one.
   */
  choices: string[];
  /**
   * The session that asks.
   */
  sessionId: string | null;
  /**
   * Its subagent, if that is who asks.
   */
  askerId: string | null;
}
export interface Todo {
  text: string;
  status: "pending" | "in_progress" | "done";
}
export interface Usage {
  /**
   * All prompt tokens, the cached ones too.
   */
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /**
   * US dollars, where the price is known.
   */
  cost: number | null;
}
export interface ContextUse {
  tokens: number;
  window: number | null;
}
/**
 * A file with changes under review. It has no hunks if it is binary, or was only moved.
 */
export interface ChangedFile {
  /**
   * Absolute, with links followed; or an untitled buffer's URI.
   */
  path: string;
  hunks: Hunk[];
  kind: "edited" | "created" | "deleted" | "moved";
  /**
   * Of a moved file.
   */
  from: string | null;
  /**
   * Found by comparison after a command.
   */
  byCommand: boolean;
}
/**
 * One of nub's changes that the user has not yet kept, where it is now.
 */
export interface Hunk {
  id: string;
  /**
   * Its first line, from 0.
   */
  line: number;
  /**
   * How many lines; 0 where lines were removed before `line`.
   */
  count: number;
  /**
   * The lines that it replaced; cut past 100,000 characters a file.
   */
  old: string;
  /**
   * How many those are, if `old` is cut.
   */
  oldCount: number | null;
  /**
   * In a notebook, its cell, from 0.
   */
  cell: number | null;
  /**
   * Its first line in that cell.
   */
  cellLine: number | null;
}
/**
 * A running session or subagent, or a background task.
 */
export interface ParallelWork {
  /**
   * What `/tasks ACTION KEY` takes.
   */
  key: string;
  kind: "session" | "subagent" | "task";
  /**
   * Of a task, from 1.
   */
  number: number | null;
  sessionId: string | null;
  /**
   * The session of a subagent's parent.
   */
  parentId: string | null;
  title: string;
  status: "running" | "waiting" | "ready" | "failed" | "applied";
  /**
   * Its present call, or why it has failed.
   */
  doing: string;
  model: string | null;
  usage: Usage1;
  /**
   * The likeliest first.
   */
  actions: ("open" | "show" | "apply" | "redo" | "stop" | "drop")[];
  /**
   * Its status, present call and cost, in words.
   */
  summary: string;
  /**
   * All of it in one line.
   */
  line: string;
}
export interface Usage1 {
  /**
   * All prompt tokens, the cached ones too.
   */
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /**
   * US dollars, where the price is known.
   */
  cost: number | null;
}
export interface DequeueParams {
  /**
   * Without it, the current session.
   */
  sessionId?: string | null;
  /**
   * Without it, all.
   */
  id?: string | null;
}
export interface HistoryParams {
  /**
   * Without it, the current session.
   */
  sessionId?: string | null;
  /**
   * A node; without it, the latest page.
   */
  before?: string | null;
  limit?: number;
}
export interface HistoryResult {
  /**
   * The oldest first.
   */
  entries: HistoryEntry[];
  more: boolean;
}
export interface HistoryEntry {
  node: string;
  message: UserMessage | AssistantMessage | ToolResult;
}
export interface UserMessage {
  role: "user";
  /**
   * What the user typed; empty in a note from nub.
   */
  text: string;
  /**
   * Attachments and nub's notes.
   */
  context: string[];
  images: Image[];
  /**
   * The date and git's state, when they are news.
   */
  situation: string;
}
export interface AssistantMessage {
  role: "assistant";
  text: string;
  reasoning: string;
  calls: ToolCall[];
  stop: "done" | "length" | "refused" | "cancelled" | "unknown";
  /**
   * ENDPOINT/MODEL; only it gets `opaque` back.
   */
  model: string;
  /**
   * The provider's reasoning blocks.
   */
  opaque: {
    [k: string]: unknown;
  }[];
  usage: Usage | null;
}
export interface ToolCall {
  id: string;
  name: string;
  /**
   * As the model wrote them, so perhaps not valid JSON.
   */
  arguments: string;
  /**
   * What the provider wants back on this call.
   */
  opaque: {
    [k: string]: unknown;
  };
}
export interface ToolResult {
  role: "tool";
  callId: string;
  name: string;
  text: string;
  isError: boolean;
  images: Image[];
  /**
   * For display; the model does not get it.
   */
  diff: string;
  /**
   * The file that the call edited.
   */
  changed: string;
  /**
   * The first 200 files that it changed, by a command too.
   */
  changedFiles: string[];
  /**
   * Set when the list changed.
   */
  todos: Todo[] | null;
  /**
   * Of the call's subagent.
   */
  childSession: string | null;
  /**
   * Of a command that has ended.
   */
  exitStatus: number | null;
}
export interface TranscriptParams {
  /**
   * Without it, the current session.
   */
  sessionId?: string | null;
  /**
   * An item; without it, the latest page.
   */
  before?: string | null;
  limit?: number;
}
export interface TranscriptResult {
  /**
   * The oldest first.
   */
  items: (UserItem | ReplyItem | ReasoningItem | CallItem | CheckItem | OutputItem | NoticeItem | ErrorItem)[];
  more: boolean;
}
/**
 * What the user sent. Its id is that of the submission.
 */
export interface UserItem {
  /**
   * The same while it is live and after the session is reopened.
   */
  id: string;
  text: string;
  /**
   * A reopened session will not have it.
   */
  transient: boolean;
  kind: "user";
  /**
   * Their names.
   */
  attachments: string[];
  /**
   * It was handed back without being sent.
   */
  returned: boolean;
  node: string | null;
}
/**
 * What the model answered, in Markdown.
 */
export interface ReplyItem {
  /**
   * The same while it is live and after the session is reopened.
   */
  id: string;
  text: string;
  /**
   * A reopened session will not have it.
   */
  transient: boolean;
  kind: "reply";
  streaming: boolean;
  node: string | null;
}
/**
 * What the model thought before it answered.
 */
export interface ReasoningItem {
  /**
   * The same while it is live and after the session is reopened.
   */
  id: string;
  text: string;
  /**
   * A reopened session will not have it.
   */
  transient: boolean;
  kind: "reasoning";
  streaming: boolean;
}
/**
 * A tool call. Its text is the live output while it runs, and then the result.
 */
export interface CallItem {
  /**
   * The same while it is live and after the session is reopened.
   */
  id: string;
  text: string;
  /**
   * A reopened session will not have it.
   */
  transient: boolean;
  kind: "call";
  name: string;
  /**
   * One line, such as `read a.py`.
   */
  title: string;
  /**
   * The title without the name.
   */
  subject: string;
  arguments: string;
  effect: "read" | "edit" | "run" | "ask" | "none";
  /**
   * Absolute; what it reads or writes.
   */
  paths: string[];
  status: "pending" | "running" | "done" | "failed" | "interrupted";
  diff: string;
  /**
   * Set if it rewrote the list.
   */
  todos: Todo[] | null;
  /**
   * Of its subagent, once it ends.
   */
  childSession: string | null;
  /**
   * Of a command that has ended.
   */
  exitStatus: number | null;
}
/**
 * A run of one of the project's checks. Its text is the command's output.
 */
export interface CheckItem {
  /**
   * The same while it is live and after the session is reopened.
   */
  id: string;
  text: string;
  /**
   * A reopened session will not have it.
   */
  transient: boolean;
  kind: "check";
  command: string;
  status: "pending" | "running" | "done" | "failed" | "interrupted";
  exitStatus: number | null;
}
/**
 * What a slash command printed. The text is preformatted, and holds a table's rows too.
 */
export interface OutputItem {
  /**
   * The same while it is live and after the session is reopened.
   */
  id: string;
  text: string;
  /**
   * A reopened session will not have it.
   */
  transient: boolean;
  kind: "output";
  format: "text" | "table" | "diff";
  rows: string[][];
}
/**
 * Something that nub itself tells the user.
 */
export interface NoticeItem {
  /**
   * The same while it is live and after the session is reopened.
   */
  id: string;
  text: string;
  /**
   * A reopened session will not have it.
   */
  transient: boolean;
  kind: "notice";
  level: "info" | "warning";
  /**
   * `cancelled` or `interrupted`.
   */
  code: string | null;
}
/**
 * Why a turn failed.
 */
export interface ErrorItem {
  /**
   * The same while it is live and after the session is reopened.
   */
  id: string;
  text: string;
  /**
   * A reopened session will not have it.
   */
  transient: boolean;
  kind: "error";
  /**
   * `noModel` or `authentication`.
   */
  code: string | null;
}
export interface Nothing {}
export interface SessionsResult {
  /**
   * The latest first.
   */
  sessions: Summary[];
}
export interface Summary {
  id: string;
  title: string;
  time: string;
  nodes: number;
}
export interface TreeResult {
  rows: Row[];
  /**
   * The user's, the latest first, for `/rewind NODE --before`.
   */
  messages: Row[];
}
export interface Row {
  id: string;
  parent: string | null;
  /**
   * The lines and spaces that draw its place in the tree.
   */
  indent: string;
  kind: "start" | "user" | "note" | "assistant" | "tool" | "compaction";
  label: string;
  head: boolean;
  /**
   * The label, but for a call what was called.
   */
  summary: string;
}
export interface CompleteParams {
  /**
   * Without it, the current session.
   */
  sessionId?: string | null;
  /**
   * The input up to the cursor.
   */
  text: string;
}
export interface CompleteResult {
  items: Completion[];
}
export interface Completion {
  /**
   * The end of the input, which `text` takes the place of.
   */
  replaces: string;
  text: string;
  detail: string;
}
export interface ReviewParams {
  /**
   * Without it, the current session.
   */
  sessionId?: string | null;
  /**
   * The last two take a finding, with its id in `hunk`.
   */
  action: "keep" | "revert" | "fix" | "dismiss";
  /**
   * Without it, all files.
   */
  uri?: string | null;
  /**
   * Without it, all of the file's.
   */
  hunk?: string | null;
}
export interface OriginalParams {
  uri: string;
}
export interface OriginalResult {
  text: string;
}
export interface InstructParams {
  /**
   * Without it, the current session.
   */
  sessionId?: string | null;
  uri: string;
  /**
   * From 0.
   */
  line: number;
  /**
   * The comment with its delimiters.
   */
  source: string;
  instruction: string;
  /**
   * Have it done as a background task.
   */
  background?: boolean;
}
export interface ClientRequests {
  "nub/save": {
    params: Uris;
    result: Failed;
  };
  "nub/reload": {
    params: Uris;
    result: Failed;
  };
  "nub/diagnostics": {
    params: DiagnosticsParams;
    result: DiagnosticsResult;
  };
  "nub/symbols": {
    params: SymbolsParams;
    result: SymbolsResult;
  };
}
export interface Uris {
  uris: string[];
}
export interface Failed {
  failed: string[];
}
export interface DiagnosticsParams {
  /**
   * Without it, all files.
   */
  uris: string[] | null;
  /**
   * With `symbols`: have these checked too, even if they are closed.
   */
  check: string[];
  /**
   * How long those checks may take.
   */
  milliseconds: number;
}
export interface DiagnosticsResult {
  /**
   * A file left out is unknown.
   */
  files: FileDiagnostics[];
}
export interface FileDiagnostics {
  uri: string;
  version?: number | null;
  diagnostics: ForeignDiagnostic[];
}
export interface ForeignDiagnostic {
  range: Range;
  message: string;
  severity?: number | null;
  source?: string | null;
}
export interface SymbolsParams {
  /**
   * The file whose language server is to be asked.
   */
  uri: string;
  /**
   * Of LSP.
   */
  method: string;
  /**
   * Of that method, with a `position` in UTF-16.
   */
  params: {
    [k: string]: unknown;
  };
  /**
   * The position's `character` in each encoding.
   */
  columns: {
    [k: string]: number;
  };
  /**
   * How long to wait for a server that is still indexing.
   */
  milliseconds: number;
}
export interface SymbolsResult {
  /**
   * Its name. Without it, there is none.
   */
  server?: string | null;
  /**
   * As LSP defines it for the method.
   */
  result?: {
    [k: string]: unknown;
  };
  error?: string | null;
  encoding?: "utf-8" | "utf-16" | "utf-32";
  indexing?: boolean;
}
/**
 * A message or a slash command is being worked on.
 */
export interface TurnStarted {
  type: "turnStarted";
  text: string;
  submissionId: string;
}
/**
 * A steering message entered the running turn.
 */
export interface Steered {
  type: "steered";
  text: string;
  submissionId: string;
}
/**
 * More of the answer, or of a slash command's output.
 */
export interface TextDelta {
  type: "text";
  text: string;
  /**
   * Preformatted text, not Markdown.
   */
  plain: boolean;
}
/**
 * More of the model's reasoning.
 */
export interface ReasoningDelta {
  type: "reasoning";
  text: string;
}
/**
 * The request failed and will be repeated; text and reasoning of the failed reply are void.
 */
export interface Retrying {
  type: "retrying";
  reason: string;
  attempt: number;
  seconds: number;
  /**
   * What the failed reply was billed.
   */
  usage: Usage | null;
}
/**
 * One reply of the model is complete.
 */
export interface Replied {
  type: "replied";
  usage: Usage | null;
}
/**
 * The model called a tool.
 */
export interface ToolStarted {
  type: "toolStarted";
  callId: string;
  name: string;
  arguments: string;
  /**
   * One line, such as `read a.py`.
   */
  summary: string;
}
/**
 * Live output of a running command.
 */
export interface ToolOutput {
  type: "toolOutput";
  callId: string;
  text: string;
}
/**
 * A call has its result.
 */
export interface ToolEnded {
  type: "toolEnded";
  callId: string;
  name: string;
  text: string;
  isError: boolean;
  diff: string;
}
/**
 * The model rewrote its task list.
 */
export interface TodosChanged {
  type: "todos";
  items: Todo[];
}
/**
 * A prompt is pending, or (null) no longer.
 */
export interface PromptChanged {
  type: "prompt";
  prompt: Prompt | null;
}
/**
 * The messages that wait.
 */
export interface QueueChanged {
  type: "queue";
  queued: Queued[];
}
/**
 * The changes under review, after an edit, a keep or a revert, or typing that moved them.
 */
export interface ChangesChanged {
  type: "changes";
  files: ChangedFile[];
  findings: Finding[];
}
/**
 * A remark from `/review`, where its line is now.
 */
export interface Finding {
  id: string;
  path: string;
  /**
   * From 0.
   */
  line: number;
  message: string;
}
/**
 * Another session or branch is current; a client that shows the history fetches it anew.
 */
export interface SessionChanged {
  type: "session";
  /**
   * The session that was left for it.
   */
  previous: string | null;
}
/**
 * Something that the user should know, from nub itself.
 */
export interface Notice {
  type: "notice";
  level: "info" | "warning";
  text: string;
  /**
   * `brokenCode` for errors that edits left.
   */
  code: string | null;
}
/**
 * `/plan` has saved a plan, which the user may edit before `/approve`.
 */
export interface PlanReady {
  type: "planReady";
  path: string;
}
/**
 * The last event of a turn.
 */
export interface TurnEnded {
  type: "turnEnded";
  reason: "done" | "cancelled" | "error";
  error: string | null;
  /**
   * Of the error, such as `noModel`.
   */
  code: string | null;
  /**
   * Wrong usage or configuration.
   */
  usageError: boolean;
  /**
   * Texts that were not sent.
   */
  returned: string[];
  /**
   * Their submissions' ids.
   */
  returnedIds: string[];
  /**
   * By `/rewind`; it belongs in the input.
   */
  takenBack: string;
}
/**
 * An item was added at the end of the transcript, replaced in its place, or removed.
 */
export interface ItemChanged {
  type: "item";
  action: "add" | "replace" | "remove";
  item: UserItem | ReplyItem | ReasoningItem | CallItem | CheckItem | OutputItem | NoticeItem | ErrorItem;
}
/**
 * More text for the end of an item's `text`.
 */
export interface ItemText {
  type: "itemText";
  id: string;
  text: string;
}
/**
 * What a turn has been waiting for, or (empty) that it no longer waits.
 */
export interface Activity {
  type: "activity";
  text: string;
}
/**
 * What runs, and the project's tasks. Only a client that announces `sessions` gets this.
 */
export interface ParallelChanged {
  type: "parallel";
  running: ParallelWork[];
  tasks: ParallelWork[];
}
/**
 * A submission is stored, carried out or removed, so its sender may forget it.
 */
export interface Settled {
  type: "settled";
  submissionId: string;
}

export const KEY_VARIABLES = {
  "openai": "OPENAI_API_KEY",
  "anthropic": "ANTHROPIC_API_KEY",
  "gemini": "GEMINI_API_KEY",
  "openrouter": "OPENROUTER_API_KEY",
  "deepseek": "DEEPSEEK_API_KEY",
  "mistral": "MISTRAL_API_KEY",
  "groq": "GROQ_API_KEY",
  "azure": "AZURE_OPENAI_API_KEY",
  "bedrock": "AWS_BEARER_TOKEN_BEDROCK",
  "vllm": "VLLM_API_KEY"
};
