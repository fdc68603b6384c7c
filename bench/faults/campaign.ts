// Makes seeded writes against the failing provider, kills their callers at random points, and compares three accounts:
// the provider's, the caller's and the audit log's.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { BINARY, scratchFolder } from "../workbench.ts";
import type { Report } from "./caller.ts";
import { chance } from "./random.ts";
import { type Provider, startProvider } from "./server.ts";
import { makeProject, writeOf } from "./writes.ts";

/** The share of the writes that `swy exec` makes. The addon makes the rest. */
const THROUGH_CLI = 0.05;
const MAX_REQUESTS_BEFORE_KILL = 300;

export interface Findings {
  writes: number;
  requests: number;
  effects: number;
  kills: number;
  /** How many calls ended in each way. */
  outcomes: Map<string, number>;
  struck: Map<string, number>;
  duplicates: number;
  /** Everything that went against a promise, duplicates included. */
  breaches: string[];
}

interface Stage {
  seed: number;
  provider: Provider;
  cwd: string;
  env: Record<string, string>;
  /** The last word on each call, by path. */
  reports: Map<string, Report>;
  kills: number;
}

export async function runCampaign(seed: number, writes: number): Promise<Findings> {
  const [provider, cwd] = [await startProvider(seed), scratchFolder()];
  const stage: Stage = { seed, provider, cwd, env: makeProject(cwd, provider), reports: new Map(), kills: 0 };
  try {
    const throughAddon = Math.round(writes * (1 - THROUGH_CLI));
    for (let next = 0; next < throughAddon; ) next = await runCaller(stage, next, throughAddon);
    for (let write = throughAddon; write < writes; write++) await runCli(stage, write);
  } finally {
    provider.stop();
  }
  return judge(stage);
}

/** Gives the first write that it did not begin. */
async function runCaller(stage: Stage, first: number, end: number): Promise<number> {
  const { seed, provider, cwd, env } = stage;
  const [script, path] = [join(import.meta.dirname, "caller.ts"), join(cwd, "reports")];
  const output = openSync(path, "w");
  const caller = spawn(process.execPath, [script, `${seed}`, `${first}`, `${end}`], {
    cwd,
    env,
    stdio: ["ignore", output, "inherit"],
  });
  closeSync(output);
  let requestsLeft = Math.ceil(chance(seed, "kill", stage.kills) * MAX_REQUESTS_BEFORE_KILL);
  provider.onRequest = () => {
    if (--requestsLeft === 0) setTimeout(() => caller.kill("SIGKILL"), chance(seed, "delay", stage.kills) * 5);
  };
  const [code, signal] = await once(caller, "exit");
  if (signal === "SIGKILL") stage.kills++;
  else if (code !== 0) throw new Error(`the caller ended with ${signal ?? code}`);
  const lines = readFileSync(path, "utf8").split("\n").slice(0, -1);
  const reports = lines.map((line) => JSON.parse(line) as Report);
  for (const report of reports) stage.reports.set(report.path, report);
  return reports.reduce((next, report) => Math.max(next, report.write + 1), first);
}

/** Half are killed: some time after they start, or the moment that the provider sees their request. */
async function runCli(stage: Stage, write: number): Promise<void> {
  const { seed, provider, cwd, env } = stage;
  const { tool, path, input } = writeOf(seed, write, 0);
  const cli = spawn(BINARY, ["exec", tool, "--json", "--fail"], { cwd, env, stdio: ["pipe", "ignore", "pipe"] });
  cli.stdin.on("error", () => {}).end(JSON.stringify(input));
  const [fate, kill] = [chance(seed, write, "fate"), () => void cli.kill("SIGKILL")];
  provider.onRequest = fate < 0.25 ? kill : undefined;
  if (fate > 0.75) setTimeout(kill, chance(seed, write, "delay") * 8);
  const [stderr, [code, signal]] = await Promise.all([text(cli.stderr), once(cli, "close")]);
  if (signal === "SIGKILL") stage.kills++;
  const { category = "ok", retryable = false } = code ? JSON.parse(stderr) : {};
  stage.reports.set(path, { write, path, ...(signal !== "SIGKILL" && { outcome: category, retryable }) });
}

async function judge({ provider, cwd, env, reports, kills }: Stage): Promise<Findings> {
  const swy = (...args: string[]) => promisify(execFile)(BINARY, args, { cwd, env });
  await swy("audit", "verify");
  const lines = readFileSync(join(cwd, ".swytchcode/state/audit.jsonl"), "utf8").trim().split("\n");
  // A kill can cut a line short. That is no record, so the provider must not have seen its call.
  const whole = lines.filter((line) => /"hash":"\w{64}"}$/.test(line));
  const records = whole.map((line) => JSON.parse(line) as { path: string; outcome: string; attempts: number });
  const logged = Map.groupBy(records, (record) => record.path);
  const breaches = [...provider.breaches];
  const [effects, outcomes] = [new Map<number, number>(), new Map<string, number>()];
  for (const { write, path, outcome = "killed", retryable } of reports.values()) {
    const seen = provider.calls.get(path) ?? { requests: 0, effects: 0, keys: new Set() };
    const [intent, ending] = logged.get(path) ?? [];
    const promises = {
      "the provider saw it, and no intent is on record": seen.requests === 0 || intent?.outcome === "intent",
      "it ended, and its outcome is not on record": outcome === "killed" || ending !== undefined,
      "the provider saw more attempts than are on record": seen.requests <= (ending?.attempts ?? seen.requests),
      "it was carried out, and reported as not": seen.effects === 0 || !(retryable || outcome === "network"),
      "it was not carried out, and reported as done": seen.effects > 0 || outcome !== "ok",
      "its attempts had different keys": seen.keys.size <= 1,
      "it failed for a reason of ours": !["internal", "config", "none"].includes(outcome),
    };
    for (const [breach, isKept] of Object.entries(promises)) if (!isKept) breaches.push(`${path}: ${breach}`);
    effects.set(write, (effects.get(write) ?? 0) + seen.effects);
    outcomes.set(outcome, (outcomes.get(outcome) ?? 0) + 1);
  }
  for (const path of provider.calls.keys()) if (!reports.has(path)) breaches.push(`${path}: nobody made this call`);
  const duplicates = [...effects].filter(([, count]) => count > 1);
  breaches.push(...duplicates.map(([write, count]) => `write ${write} was carried out ${count} times`));
  const total = (field: "requests" | "effects"): number =>
    [...provider.calls.values()].reduce((sum, seen) => sum + seen[field], 0);
  return {
    writes: effects.size,
    requests: total("requests"),
    effects: total("effects"),
    kills,
    outcomes,
    struck: provider.struck,
    duplicates: duplicates.length,
    breaches,
  };
}

/** The control: how many of the writes a loop around `fetch` carries out twice, when it repeats every fault and 5xx. */
export async function duplicatesOfPlainRetries(seed: number, writes: number): Promise<number> {
  const provider = await startProvider(seed);
  let next = 0;
  const lane = async (): Promise<void> => {
    for (let write = next++; write < writes; write = next++) {
      for (let attempt = 0; attempt < 4; attempt++) {
        const options = { method: "POST", body: "{}", signal: AbortSignal.timeout(300) };
        const reply = await fetch(`${provider.urls.plain}/bare/POST/${write}/0`, options).catch(() => undefined);
        await reply?.body?.cancel().catch(() => {});
        if (reply && reply.status < 500 && reply.status !== 429) break;
      }
    }
  };
  await Promise.all(Array.from({ length: 16 }, lane)).finally(provider.stop);
  return [...provider.calls.values()].filter((seen) => seen.effects > 1).length;
}
