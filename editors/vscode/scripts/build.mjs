// Bundles the extension and the chat view into dist/, with the licences of all that went in.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const common = { bundle: true, minify: true, metafile: true, outdir: "dist", target: "es2023" };

rmSync("dist", { recursive: true, force: true });
const bundles = await Promise.all([
  build({ ...common, entryPoints: ["src/extension.ts"], platform: "node", external: ["vscode"] }),
  build({
    ...common,
    entryPoints: { chat: "webview/main.tsx", style: "webview/style/index.css" },
    loader: { ".ttf": "file" },
  }),
]);

const packages = bundles
  .flatMap((bundle) => Object.keys(bundle.metafile.inputs))
  .flatMap((input) => input.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);
const licences = ["../..", ...new Set(packages)].flatMap((folder) =>
  readdirSync(folder)
    .filter((name) => /^licen[cs]e/i.test(name))
    .map((name) => {
      const owner = folder === "../.." ? "nub" : folder.split("node_modules/").at(-1);
      return `== ${owner}\n\n${readFileSync(`${folder}/${name}`, "utf8")}`;
    }),
);
writeFileSync("dist/LICENSES.txt", licences.join("\n\n"));
