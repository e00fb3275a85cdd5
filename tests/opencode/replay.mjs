// Plays opencode's recorded bus events to belfry's plugin, and compares what the plugin sends to
// `belfry hook` with the payloads that the ordinary tests replay. `--write` replaces those.
//
//   node tests/opencode/replay.mjs PLUGIN [--write]
//
// PLUGIN is src/agents/plugins/opencode.ts, which takes Node 22.18 or newer. The copy that
// `belfry setup` writes will not do, since it calls belfry by its whole path.

import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const [plugin, write] = process.argv.slice(2);
const { Belfry } = await import(pathToFileURL(plugin));
const recordings = fileURLToPath(new URL("../fixtures/recordings/opencode", import.meta.url));
const read = (path) => readFileSync(path, "utf8").split("\n").filter(Boolean).map((line) => JSON.parse(line));

const scratch = mkdtempSync(join(tmpdir(), "belfry-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));
const log = join(scratch, "log");
writeFileSync(join(scratch, "belfry"), '#!/bin/sh\n{ cat; echo; } >>"${0%/*}/log"\n', { mode: 0o755 });
process.env.PATH = `${scratch}:/usr/bin:/bin`;

async function replay(steps) {
  const client = { session: { get: async () => ({ data: { cost: 0 } }) } };
  const hooks = await Belfry({ client, directory: "/home/user/project" });
  const sent = [];
  for (const { at, event, call, input } of steps) {
    writeFileSync(log, "");
    await (event ? hooks.event({ event }) : hooks[call](input, { args: input.args, parts: [] }));
    // The plugin runs one hook at a time, so this one returns after all that the step caused.
    await hooks["tool.execute.after"]({ sessionID: "last" }, {});
    for (const hook of read(log).slice(0, -1)) {
      sent.push({ at: Math.max(at, (sent.at(-1)?.at ?? 0) + 1), hook });
    }
  }
  return sent;
}

for (const name of readdirSync(join(recordings, "bus"))) {
  const sent = await replay(read(join(recordings, "bus", name)));
  const expected = join(recordings, name);
  if (write === "--write") writeFileSync(expected, sent.map((step) => `${JSON.stringify(step)}\n`).join(""));
  assert.deepEqual(sent, read(expected));
}
