// Every interface on small and large inputs, beside the peers. It also draws docs/performance.svg.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { setDefaultCACertificates } from "node:tls";
import { exec } from "@swytchcode/runtime";
import { compare, printTable } from "../measure.ts";
import { clearVariables, startApi } from "../workbench.ts";
import { chart } from "./chart.ts";
import { type Contender, OURS, PEERS } from "./contenders.ts";
import { SCENARIOS, type Setting, setUp } from "./scenarios.ts";

/** Each turn of a contender lasts about this long. */
const TURN_MS = 100;

clearVariables();
const api = await startApi();
setDefaultCACertificates([api.cert]);
const wanted = SCENARIOS.filter(({ name }) => name.includes(process.argv[2] ?? ""));

async function measure(setting: Setting): Promise<Record<string, number>> {
  const contenders: Record<string, Contender & { calls: number }> = {};
  for (const [name, open] of Object.entries({ ...OURS, ...(!setting.scenario.isOursAlone && PEERS) })) {
    const contender = await open(setting);
    await contender?.time(1);
    if (contender) contenders[name] = { ...contender, calls: Math.ceil(TURN_MS / (await contender.time(3))) };
  }
  const figures = await compare(contenders, ({ time, calls }) => time(calls));
  for (const contender of Object.values(contenders)) await contender.close?.();
  return figures;
}

/** From nothing compiled to the end of the first call, with the start of a server where there is one. */
async function cold(): Promise<Record<string, number>> {
  const figures: Record<string, number> = {};
  for (const [name, open] of Object.entries(OURS)) {
    const setting = setUp({ name, tools: 5_000 }, api);
    rmSync(setting.env.SWYTCHCODE_HOME ?? "", { recursive: true });
    const began = performance.now();
    const contender = await open(setting);
    await contender?.time(1);
    figures[name] = performance.now() - began;
    await contender?.close?.();
  }
  return figures;
}

/** The longest that the event loop stands still while `work` runs. */
async function stall(work: () => unknown): Promise<number> {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  await sleep(5);
  await work();
  await sleep(5);
  delays.disable();
  return delays.max / 1e6;
}

async function stalls(): Promise<void> {
  const { id, args, cwd, env, url } = setUp({ name: "", repo: "large" }, api);
  const text = await (await fetch(`${url}/large`)).text();
  const works = {
    "`exec()`": () => exec(id, args, { cwd, env }),
    "`JSON.parse` alone": () => JSON.parse(text),
    "`fetch`": async () => (await fetch(`${url}/large`)).json(),
  };
  const figures = await compare(works, stall, 21);
  printTable("The event loop's longest stall for a reply of 10 MB, in milliseconds", Object.keys(figures), [
    Object.values(figures),
  ]);
}

// The peers that are written in JavaScript reach their speed only after some thousands of calls.
await measure(setUp({ name: "warm-up" }, api));

const rows: [string, Record<string, number>][] = [];
for (const scenario of wanted) {
  console.error(`Timing ${scenario.name}`);
  const setting = setUp(scenario, api);
  // A file that was written just now is compared by its content, since its timestamp proves nothing yet.
  await sleep(2_500);
  rows.push([scenario.name, await measure(setting)]);
}
const table = (title: string, names: string[], shown: typeof rows): void =>
  printTable(
    title,
    ["", ...names],
    shown.map(([name, figures]) => [name, ...names.map((own) => figures[own] ?? "")]),
  );
if (wanted.length === SCENARIOS.length) {
  writeFileSync(join(import.meta.dirname, "../../docs/performance.svg"), chart(rows[0]?.[1] ?? {}, Object.keys(OURS)));
  rows.push(["the first call, with 5,000 tools and a cold cache", await cold()]);
}
table("Milliseconds a call, by interface", Object.keys(OURS), rows);
table(
  "Milliseconds a call, by peer",
  Object.keys(PEERS),
  rows.filter(([, figures]) => "fetch" in figures),
);
await stalls();
