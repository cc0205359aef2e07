/** What the view says when there is no conversation, no model or no server. */

import type { Outage } from "../src/bridge";
import { Markdown } from "./markdown";
import { CommandButton, Icon } from "./parts";

const INSTALL = "```sh\nuv tool install PATH_TO_NUB\n```";

export function Welcome() {
  return (
    <section class="guide welcome">
      <h1>What shall we work on?</h1>
      <p>nub sees your unsaved text, and you can keep or revert each change that it makes.</p>
      <dl>
        <dt>
          <kbd>@</kbd>
        </dt>
        <dd>attach a file</dd>
        <dt>
          <kbd>/</kbd>
        </dt>
        <dd>commands and skills</dd>
        <dt>
          <kbd>Enter</kbd>
        </dt>
        <dd>send, or steer a running turn</dd>
        <dt>
          <kbd>Alt+Enter</kbd>
        </dt>
        <dd>queue for afterwards</dd>
      </dl>
    </section>
  );
}

export function ModelGuide() {
  return (
    <section class="guide">
      <h1>nub needs a model</h1>
      <p>
        Sign in with a ChatGPT plan or OpenRouter, give it a provider's key, or name an endpoint in
        its configuration. It also finds a running Ollama, llama.cpp or LM Studio by itself. Then
        send your message again.
      </p>
      <div class="buttons">
        <CommandButton button="nub.model.login" primary>
          Sign in
        </CommandButton>
        <CommandButton button="nub.keys.set">Set API key</CommandButton>
        <CommandButton button="nub.settings.file">Open config.toml</CommandButton>
      </div>
    </section>
  );
}

export function OutageGuide({ outage: { kind, detail } }: { outage: Outage }) {
  switch (kind) {
    case "starting":
      return (
        <div class="notice">
          <Icon name="loading" />
          Starting nub…
        </div>
      );
    case "untrusted":
      return (
        <section class="guide">
          <h1>This folder is not trusted</h1>
          <p>nub edits files and runs commands, so it does not start in Restricted Mode.</p>
          <div class="buttons">
            <CommandButton button="workbench.trust.manage" primary>
              Manage Workspace Trust
            </CommandButton>
          </div>
        </section>
      );
    case "missing":
      return (
        <section class="guide">
          <h1>nub-lsp was not found</h1>
          {detail && <p>The setting nub.server.path names {detail}, which is not there.</p>}
          <p>Install it from a checkout of nub, on the machine that has your files:</p>
          <Markdown text={INSTALL} streaming={false} />
          <div class="buttons">
            <CommandButton button="nub.server.restart" primary>
              Look again
            </CommandButton>
            <CommandButton button="nub.settings.show">Set its path</CommandButton>
          </div>
        </section>
      );
    case "failed":
      return (
        <section class="guide">
          <h1>The server has stopped</h1>
          <p>{detail}</p>
          <div class="buttons">
            <CommandButton button="nub.server.restart" primary>
              Restart
            </CommandButton>
            <CommandButton button="nub.server.log">Show log</CommandButton>
          </div>
        </section>
      );
  }
}
