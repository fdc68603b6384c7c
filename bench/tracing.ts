// What tracing adds to a call. The collector is a loopback server that accepts anything.
import { exec } from "@swytchcode/runtime";
import { callsPerSecond, compare, latency, printTable, processTime } from "./measure.ts";
import { BINARY, setUp, startApi } from "./workbench.ts";

const [{ cwd }, collector] = [await setUp(), await startApi()];
const on = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url };
const call = (env: Record<string, string>) => () =>
  exec("repos.repo.get", { owner: "acme", repo: "site" }, { cwd, env });
const command = [BINARY, "exec", "repos.repo.get", "--input", "owner=acme", "--input", "repo=site", "--json"];

// Off comes first and alone: once a tool has been traced, the addon passes every OTEL_* variable with its calls.
const rows: (string | number)[][] = [];
for (const [name, env] of Object.entries({ off: {}, on })) {
  const figures = await compare(
    {
      latency: () => latency(call(env), 500),
      rate: () => callsPerSecond(call(env), 32),
      process: () => processTime(command, { cwd, env: { ...process.env, ...env } }, 20),
    },
    (measure) => measure(),
  );
  rows.push([name, ...Object.values(figures)]);
}
printTable("Tracing", ["tracing", "one call, ms", "calls a second, 32 in flight", "swy exec, ms"], rows);
