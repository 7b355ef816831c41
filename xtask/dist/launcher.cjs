#!/usr/bin/env node
// Runs the binary from this platform's package, and ends as it ends.

const { spawn } = require("node:child_process");

const platform = `${process.platform.replace("win32", "windows")}-${process.arch}`;
const file = process.platform === "win32" ? "mcp-conform.exe" : "mcp-conform";
const COULD_NOT_RUN = 3;

function giveUp(why) {
  console.error(`error: ${why}`);
  process.exit(COULD_NOT_RUN);
}

function programIn(name) {
  try {
    return require.resolve(`${name}/${file}`);
  } catch {
    return undefined;
  }
}

// Some package managers install both Linux packages, and the static one runs on any Linux.
const binary = programIn(`mcp-conform-${platform}-musl`) ?? programIn(`mcp-conform-${platform}`);
if (!binary) {
  giveUp(
    `the package mcp-conform-${platform} is missing. Install again with optional dependencies. ` +
      "If this platform has no such package, build mcp-conform with cargo.",
  );
}

const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
const signals = ["SIGHUP", "SIGINT", "SIGTERM"];
for (const signal of signals) {
  // A terminal sends Ctrl-C to the child too, and a second one would cut its clean-up short.
  process.on(signal, () => (signal === "SIGINT" && process.stdin.isTTY) || child.kill(signal));
}
child.on("error", (error) => giveUp(`cannot start ${binary}: ${error.message}`));
child.on("exit", (code, signal) => {
  if (!signal) process.exit(code);
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});
