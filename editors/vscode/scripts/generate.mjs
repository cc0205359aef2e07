// Writes src/generated.ts from the server's own declarations; with --print, to stdout.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { compile } from "json-schema-to-typescript";

const PROVIDERS = `
import json
from nub_lsp.model.presets import PRESETS
print(json.dumps({p.name: p.key_variables[0] for p in PRESETS.values() if p.key_variables}))`;

const python = (...args) =>
  JSON.parse(execFileSync(process.env.PYTHON ?? "../../.venv/bin/python", args));
const record = (properties) => ({ type: "object", properties, required: Object.keys(properties) });

const { methods, events, $defs } = python("-m", "nub_lsp.lsp.schema");

function referredTo(shape, found = new Set()) {
  for (const [, name] of JSON.stringify(shape).matchAll(/"#\/\$defs\/(\w+)"/g)) {
    if (!found.has(name)) referredTo($defs[name], found.add(name));
  }
  return found;
}

// A field with a default may be left out of what we send, but the server always writes it.
const ours = referredTo(
  Object.values(methods).map((each) => (each.receiver === "server" ? each.params : each.result)),
);
for (const [name, shape] of Object.entries($defs)) {
  if (!shape.properties) continue;
  if (!ours.has(name)) shape.required = Object.keys(shape.properties);
  for (const field of Object.values(shape.properties)) {
    // Either would give the field a named type of its own.
    delete field.title;
    if (field.$ref) delete field.description;
  }
}

function requests(receiver, title) {
  const entries = Object.entries(methods)
    .filter(([, each]) => each.receiver === receiver)
    .map(([name, { params, result }]) => [name, record({ params, result })]);
  return { title, ...record(Object.fromEntries(entries)) };
}

const protocol = record({
  server: requests("server", "ServerRequests"),
  client: requests("client", "ClientRequests"),
  event: { title: "NubEvent", anyOf: events },
});
const types = await compile({ ...protocol, $defs }, "Protocol", {
  additionalProperties: false,
  bannerComment: "// Written by `npm run generate` from the server's declarations. Do not edit.",
});
const keys = JSON.stringify(python("-c", PROVIDERS), null, 2);
const text = `${types}\nexport const KEY_VARIABLES = ${keys};\n`;

if (process.argv.includes("--print")) process.stdout.write(text);
else writeFileSync("src/generated.ts", text);
