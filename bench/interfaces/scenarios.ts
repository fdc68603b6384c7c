// Projects that differ from the smallest one in a single way each.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { hundredPolicies } from "../hundred-policies.ts";
import { BINARY, scratchFolder, type startApi } from "../workbench.ts";

export interface Scenario {
  name: string;
  tools?: number;
  policies?: object[];
  /** The last segment of the path, by which the server chooses its reply. */
  repo?: "site" | "large";
  bodyBytes?: number;
  isSecure?: boolean;
  hasKey?: boolean;
  isWorkflow?: boolean;
  /** It uses what no peer has. */
  isOursAlone?: boolean;
}

export interface Setting {
  scenario: Scenario;
  cwd: string;
  env: Record<string, string>;
  url: string;
  id: string;
  operationId: string;
  args: { owner: string; repo: string; body?: { title: string; text: string } };
  description: { openapi: "3.0.3"; paths: Record<string, object> };
}

const thousand = (target: (index: number) => string[]): object[] =>
  Array.from({ length: 10 }, hundredPolicies)
    .flat()
    .map((rule, index) => ({ ...rule, id: `rule-${index}`, target: target(index) }));
const rate = { operator: "rate", window: "1h", max: 1e9 };

export const SCENARIOS: Scenario[] = [
  { name: "a read of 1 KB, 1 tool" },
  { name: "5,000 tools", tools: 5_000 },
  { name: "HTTPS", isSecure: true },
  { name: "a write of 1 KB", bodyBytes: 1_000 },
  { name: "1,000 policies on other tools", policies: thousand((index) => [`other.tool${index}`]), isOursAlone: true },
  { name: "1,000 policies on this tool", policies: thousand(() => ["github.*"]), isOursAlone: true },
  {
    name: "a limit with history",
    policies: [{ id: "rate", target: ["github.*"], when: rate, action: { type: "RATE_LIMITED", message: "Later." } }],
    isOursAlone: true,
  },
  { name: "a write with an idempotency key", bodyBytes: 1_000, hasKey: true, isOursAlone: true },
  { name: "a workflow of three reads", isWorkflow: true, isOursAlone: true },
  // Last, since they leave a large heap, which makes every later spawn from this process slower.
  { name: "a reply of 10 MB", repo: "large" },
  { name: "a body of 10 MB", bodyBytes: 10_000_000 },
];

function describe(url: string, { tools = 1, bodyBytes }: Scenario): Setting["description"] {
  const text = { type: "string" };
  const parameters = ["owner", "repo"].map((name) => ({ name, in: "path", required: true, schema: text }));
  const json = (schema: object): object => ({ content: { "application/json": { schema } } });
  const operation = (index: number): object => ({
    operationId: `thing${index}`,
    summary: `Thing ${index}`,
    parameters,
    responses: { 200: { description: "It", ...json({ type: "object", properties: {} }) } },
    ...(bodyBytes && {
      requestBody: {
        required: true,
        ...json({ type: "object", properties: { title: text, text }, required: ["title", "text"] }),
      },
    }),
  });
  const paths = Array.from({ length: tools }, (_, index) => [
    `/things${index}/{owner}/{repo}`,
    { [bodyBytes ? "post" : "get"]: operation(index) },
  ]);
  const security = {
    security: [{ key: [] }],
    components: { securitySchemes: { key: { type: "http", scheme: "bearer" } } },
  };
  const rest = { info: { title: "Things", version: "1" }, servers: [{ url }], ...security };
  return { openapi: "3.0.3", paths: Object.fromEntries(paths), ...rest };
}

export function setUp(scenario: Scenario, api: Awaited<ReturnType<typeof startApi>>): Setting {
  const [cwd, url] = [scratchFolder(), scenario.isSecure ? api.secureUrl : api.url];
  const env = {
    GITHUB_API_KEY: "ghp_benchmark_only",
    SWYTCHCODE_HOME: join(cwd, "home"),
    SSL_CERT_FILE: join(cwd, "ca.pem"),
  };
  const swy = (...args: string[]): { canonical_id: string }[] =>
    JSON.parse(execFileSync(BINARY, [...args, "--json"], { cwd, env, encoding: "utf8", maxBuffer: 1 << 28 }));
  const write = (name: string, value: object): void => writeFileSync(join(cwd, name), JSON.stringify(value));
  const description = describe(url, scenario);
  writeFileSync(env.SSL_CERT_FILE, api.cert);
  write("openapi.json", description);
  swy("init");
  swy("get", "openapi.json", "--name", "github");
  swy("add", "--all", "github", "--approval", "auto");
  let id = swy("info", "thing0")[0]?.canonical_id ?? "";
  if (scenario.policies) write(".swytchcode/integrations/policies.json", { version: 2, policies: scenario.policies });
  if (scenario.isWorkflow) {
    mkdirSync(join(cwd, ".swytchcode/workflows"));
    write(".swytchcode/workflows/github.thrice.json", { steps: Array(3).fill({ canonical_id: id }) });
    id = swy("add", "workflow", "github.thrice")[0]?.canonical_id ?? "";
  }
  const body = scenario.bodyBytes && { title: "Bug", text: "It broke. ".repeat(scenario.bodyBytes / 10) };
  const args = { owner: "acme", repo: scenario.repo ?? "site", ...(body && { body }) };
  write("body.json", args.body ?? {});
  return { scenario, cwd, env, url, id, operationId: "thing0", args, description };
}
