/** Every notification goes through here, so that none can hold a link. */

import { window } from "vscode";
import { errorMessage, forNotification } from "./text";

const SHOW = {
  info: window.showInformationMessage,
  warning: window.showWarningMessage,
  error: window.showErrorMessage,
};

export async function notify(level: keyof typeof SHOW, text: string, ...buttons: string[]) {
  return SHOW[level](forNotification(`nub: ${text}`), ...buttons);
}

export function report(error: unknown): void {
  void notify("error", errorMessage(error));
}

export async function confirm(question: string, verb: string, detail = ""): Promise<boolean> {
  const options = { modal: true, detail: forNotification(detail) };
  return (await window.showWarningMessage(forNotification(question), options, verb)) === verb;
}
