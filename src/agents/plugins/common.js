// belfry's plugin. `belfry setup` writes this file, and `belfry uninstall` removes it.

import { spawn } from "node:child_process";
import { statSync, watch } from "node:fs";
import { dirname } from "node:path";

const BELFRY = "belfry";
const KIND = "kind";
const POLL_MS = 2000;

/**
 * Runs `belfry hook`, which prints a file to watch, text to add to the turn, or text to start one with.
 * @param {Record<string, unknown>} payload
 * @returns {Promise<{ watch?: string, context?: string, wake?: string }>}
 */
export function runHook(payload) {
  return new Promise((resolve) => {
    const child = spawn(BELFRY, ["hook", KIND], { stdio: ["pipe", "pipe", "ignore"], timeout: 5000 });
    // The agent must carry on whatever has become of belfry.
    child.on("error", () => resolve({}));
    let output = "";

    child.stdout.setEncoding("utf8").on("data", (text) => {
      output += text;
    });
    child.stdin.on("error", () => {});
    child.on("close", () => {
      try {
        resolve(JSON.parse(output));
      } catch {
        resolve({});
      }
    });
    child.stdin.end(JSON.stringify(payload));
  }).catch(() => ({}));
}

/**
 * Calls `hear` once for each ring. It also polls, since a watch can fail, or end with its folder.
 * @param {string} bell
 * @param {() => void} hear
 * @returns {() => void} Stops listening.
 */
export function listen(bell, hear) {
  function lastRing() {
    try {
      const { size, mtimeMs } = statSync(bell);
      return size ? mtimeMs : undefined;
    } catch {
      return undefined;
    }
  }
  let heard = lastRing();
  function look() {
    const ring = lastRing();
    if (ring && ring !== heard) hear();
    heard = ring;
  }
  const timer = setInterval(look, POLL_MS).unref();
  /** @type {import("node:fs").FSWatcher | undefined} */
  let watcher;
  try {
    watcher = watch(dirname(bell), { persistent: false }, look).on("error", () => {});
  } catch {
    // Polling is left.
  }
  return () => {
    clearInterval(timer);
    watcher?.close();
  };
}
