/** Keeps API keys in SecretStorage, and gives them to the server as environment variables. */

import { type SecretStorage, window } from "vscode";
import { KEY_VARIABLES } from "./generated";
import { notify } from "./notify";

const SECRET = "nub.keys";

export class Keys {
  constructor(private readonly secrets: SecretStorage) {}

  async environment(): Promise<Record<string, string>> {
    return JSON.parse((await this.secrets.get(SECRET)) ?? "{}");
  }

  /** Asks for a key and stores it. Tells whether anything changed. */
  async set(): Promise<boolean> {
    const variable = await chooseVariable();
    if (!variable) return false;
    const key = await window.showInputBox({
      title: variable,
      prompt: "The key is kept in the editor's secret storage.",
      password: true,
      ignoreFocusOut: true,
      validateInput: (text) => (/^\s*[!-~]*\s*$/.test(text) ? null : "A key is one word of ASCII."),
    });
    if (!key?.trim()) return false;
    await this.store({ ...(await this.environment()), [variable]: key.trim() });
    return true;
  }

  /** Asks which key to delete. Tells whether anything changed. */
  async forget(): Promise<boolean> {
    const keys = await this.environment();
    if (!Object.keys(keys).length) {
      void notify("info", "no key is stored.");
      return false;
    }
    const variable = await window.showQuickPick(Object.keys(keys), { title: "Forget a key" });
    if (!variable) return false;
    delete keys[variable];
    await this.store(keys);
    return true;
  }

  private async store(keys: Record<string, string>): Promise<void> {
    await this.secrets.store(SECRET, JSON.stringify(keys));
  }
}

async function chooseVariable(): Promise<string | undefined> {
  const other = { label: "Another endpoint…", description: 'api_key = "env:NAME" in config.toml' };
  const providers = Object.entries(KEY_VARIABLES).map(([label, description]) => ({
    label,
    description,
  }));
  const picked = await window.showQuickPick([...providers, other], { title: "Whose key?" });
  if (picked !== other) return picked?.description;
  return window.showInputBox({
    title: "The NAME in env:NAME",
    validateInput: (text) => (/^[A-Za-z_]\w*$/.test(text) ? null : "Use letters, digits and _."),
  });
}
