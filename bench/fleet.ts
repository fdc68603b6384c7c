// Calls a second of 1, 2, 4 and 8 worker processes that share one PostgreSQL, which SWYTCHCODE_TEST_STATE names:
//   node js-tests/support/with-postgres.js node bench/fleet.ts [seconds for each figure]
import { type ChildProcess, execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { exec } from "@swytchcode/runtime";
import { callsPerSecond, latency, printTable } from "./measure.ts";
import { BINARY, clearVariables, scratchFolder, startApi } from "./workbench.ts";

const WORKERS = [1, 2, 4, 8];
const IN_FLIGHT = 16;
const LIMITED = "shop.charge.create";

interface Job {
  id: string;
  args: Record<string, unknown>;
  hasTenants?: boolean;
}

const JOBS: Record<string, Job> = {
  read: { id: "shop.status.get", args: {} },
  write: { id: "shop.order.star", args: { id: "1" } },
  "write under one `sum` limit": { id: LIMITED, args: { amount: 1 } },
  "the same, each worker for a tenant with a stored account": { id: LIMITED, args: { amount: 1 }, hasTenants: true },
};

function callOf({ id, args, hasTenants }: Job, worker: string): () => Promise<unknown> {
  return () => exec(id, args, hasTenants ? { tenantId: worker } : {});
}

async function setUp(database: string): Promise<void> {
  const cwd = scratchFolder();
  const write = (name: string, value: object): void =>
    writeFileSync(join(cwd, ".swytchcode", name), JSON.stringify(value));
  const bundle = join(cwd, ".swytchcode/integrations/shop/api/v1/wrekenfile.yaml");
  cpSync(join(import.meta.dirname, "../js-tests/fixtures/shop.yaml"), bundle);
  write("integrations/manifest.json", { "shop.api": { version: "v1", production_endpoint: (await startApi()).url } });
  const tools = Object.fromEntries(Object.values(JOBS).map(({ id }) => [id, { integration: "shop.api@v1" }]));
  write("tooling.json", { mode: "production", integrations: { "shop.api": { version: "v1" } }, tools });
  const when = { operator: "sum", field: "amount", window: "1h", max: 1e12 };
  const limit = { id: "limit", target: [LIMITED], when, action: { type: "QUOTA_EXCEEDED", message: "Too much" } };
  write("integrations/policies.json", { version: 2, policies: [limit] });

  clearVariables();
  const url = new URL(database);
  url.searchParams.set("schema", `bench_${process.pid}`);
  Object.assign(process.env, {
    SWYTCHCODE_STATE: url.href,
    SWYTCHCODE_HOME: join(cwd, "home"),
    SWYTCHCODE_MASTER_KEY: "a key for this benchmark only",
    SHOP_API_KEY: "sk_benchmark_only",
  });
  process.chdir(cwd);
}

async function rate(workers: ChildProcess[], job: Job, durationMs: number): Promise<number> {
  const rates = workers.map(async (worker) => {
    worker.send({ job, durationMs });
    return (await once(worker, "message"))[0] as number;
  });
  return (await Promise.all(rates)).reduce((sum, one) => sum + one);
}

async function measure(database: string, durationMs: number): Promise<void> {
  await setUp(database);
  const workers = Array.from({ length: Math.max(...WORKERS) }, (_, number) => {
    execFileSync(BINARY, ["auth", "connect", "shop", "--tenant", `${number}`], { input: "sk_benchmark_only" });
    return fork(import.meta.filename, [`${number}`]).on("exit", (code) => code && process.exit(code));
  });
  const rows: (string | number)[][] = [];
  for (const [name, job] of Object.entries(JOBS)) {
    await rate(workers, job, 300);
    const rates: number[] = [];
    for (const count of WORKERS) rates.push(await rate(workers.slice(0, count), job, durationMs));
    rows.push([name, ...rates, await latency(callOf(job, "0"), 200)]);
  }
  for (const worker of workers) worker.disconnect();
  const header = ["call", ...WORKERS.map((count) => `${count} worker${count > 1 ? "s" : ""}`), "one call alone, ms"];
  printTable(`Calls a second on PostgreSQL, with ${IN_FLIGHT} in flight in each worker`, header, rows);
  // Every record of every worker is in one chain, or this fails.
  execFileSync(BINARY, ["audit", "verify"], { stdio: "inherit" });
}

const [argument] = process.argv.slice(2);
const database = process.env.SWYTCHCODE_TEST_STATE;
if (process.send) {
  process.on("message", async ({ job, durationMs }: { job: Job; durationMs: number }) => {
    process.send?.(await callsPerSecond(callOf(job, argument ?? ""), IN_FLIGHT, durationMs));
  });
} else if (database) await measure(database, Number(argument ?? 3) * 1000);
else throw new Error("Install PostgreSQL, and run `npm run bench:fleet`.");
