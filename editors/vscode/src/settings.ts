/** Reads the extension's settings, and opens the server's own configuration file. */

import { mkdir, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { Uri, window, workspace } from "vscode";
import { expanded, isFile } from "./paths";

const SERVER_KEYS = {
  model: "model",
  compactionModel: "compaction_model",
  effort: "effort",
  profile: "default_profile",
  maxSteps: "max_steps",
  permissions: "permissions",
};

const FIRST_CONFIG = `version = 1

# model = "local/MODEL"
#
# [[endpoint]]
# name = "local"
# base_url = "http://localhost:8080/v1"
# api_key = "env:LOCAL_API_KEY"  # "nub: Set API Key" can keep its value
`;

/** Returns only what the user has set, since a default would override `config.toml`. */
export function serverSettings(): Record<string, unknown> {
  const settings = workspace.getConfiguration("nub");
  const isSet = (value: unknown) => Boolean(value) && JSON.stringify(value) !== "{}";
  const entries = Object.entries(SERVER_KEYS).map(([ours, theirs]) => [theirs, settings.get(ours)]);
  return Object.fromEntries(entries.filter(([, value]) => isSet(value)));
}

export function configuredProgram(): string {
  return expanded(workspace.getConfiguration("nub").get("server.path", "").trim());
}

/** Finds `nub-lsp`, but never relative to the project, whose files came with a clone. */
export function findProgram(): string | undefined {
  const name = configuredProgram() || "nub-lsp";
  const folders = [...(process.env.PATH ?? "").split(delimiter), join(homedir(), ".local", "bin")];
  const places = isAbsolute(name) ? [name] : folders.map((folder) => join(folder, name));
  return places
    .filter((place) => isAbsolute(place))
    .flatMap((place) => [place, `${place}.exe`])
    .find(isFile);
}

export async function openConfigFile(): Promise<void> {
  const usual = process.platform === "win32" ? process.env.APPDATA : undefined;
  const base = process.env.XDG_CONFIG_HOME || usual || join(homedir(), ".config");
  const path = join(base, "nub", "config.toml");
  if (!isFile(path)) {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, FIRST_CONFIG, { flag: "wx", mode: 0o600 });
  }
  await window.showTextDocument(Uri.file(path));
}
