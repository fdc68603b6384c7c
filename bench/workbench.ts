import { execFileSync, fork, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { generate } from "selfsigned";
import { hundredPolicies } from "./hundred-policies.ts";

export const BINARY = join(import.meta.dirname, "../target/release/swy");
const BUNDLE = ".swytchcode/integrations/github/github/1.1.4";

/** A project that lists every method of the real GitHub bundle, with each gate on and 100 policies, and the server that it calls. */
export interface Workbench {
  cwd: string;
  url: string;
  /** The same server over TLS, whose certificate is `ca.pem` in the project. */
  secureUrl: string;
  ids: string[];
}

const scratch = mkdtempSync(join(tmpdir(), "swytchcode-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

export function scratchFolder(): string {
  return mkdtempSync(join(scratch, "project-"));
}

// Read before `setUp` clears the product's variables.
const CORPUS = process.env.SWYTCHCODE_TEST_CORPUS ?? join(import.meta.dirname, "../../shared/corpus");

function corpus(): string {
  if (!existsSync(CORPUS)) throw new Error("Set SWYTCHCODE_TEST_CORPUS to the corpus; see CONTRIBUTING.md.");
  return CORPUS;
}

/** Starts the loopback API, which ends with this process. `cert` is that of `secureUrl`. */
export async function startApi(): Promise<{ url: string; secureUrl: string; cert: string }> {
  const altNames = [{ type: 7 as const, ip: "127.0.0.1" }];
  const pems = await generate([{ name: "commonName", value: "bench" }], {
    keyType: "ec",
    algorithm: "sha256",
    extensions: [
      { name: "basicConstraints", cA: false },
      { name: "subjectAltName", altNames },
    ],
  });
  const server = fork(join(import.meta.dirname, "server.ts"), [pems.private, pems.cert]);
  const [[port, securePort]] = await once(server, "message");
  server.unref();
  server.channel?.unref();
  return { url: `http://127.0.0.1:${port}`, secureUrl: `https://127.0.0.1:${securePort}`, cert: pems.cert };
}

/** Whatever the developer has set must not steer a call, or send its span to their collector. */
export function clearVariables(): void {
  for (const name of Object.keys(process.env)) if (/^SWYTCHCODE_|^OTEL_|_proxy$/i.test(name)) delete process.env[name];
}

/** Starts `swy serve`, with a token that can make calls. It ends with this process at the latest. */
export async function startServe(
  place: { cwd: string; env?: Record<string, string> },
  ...flags: string[]
): Promise<{ url: string; token: string; stop: () => unknown }> {
  const create = ["serve", "token", "create", "bench", "--scope", "exec"];
  const token = execFileSync(BINARY, create, { ...place, encoding: "utf8", stdio: "pipe" }).trim();
  const server = spawn(BINARY, ["serve", "--port", "0", "--json", ...flags], {
    ...place,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const stop = (): unknown => process.off("exit", stop) && server.kill();
  process.on("exit", stop);
  for await (const line of createInterface(server.stdout)) return { url: JSON.parse(line).url, token, stop };
  throw new Error("swy serve did not start");
}

export async function setUp(policies: object[] = hundredPolicies()): Promise<Workbench> {
  const wrekenfile = readFileSync(join(corpus(), "projects/bug-escalation", BUNDLE, "wrekenfile.yaml"));
  const { url, secureUrl, cert } = await startApi();
  const cwd = scratchFolder();
  clearVariables();
  Object.assign(process.env, { SWYTCHCODE_HOME: join(cwd, "home"), GITHUB_API_KEY: "ghp_benchmark_only" });
  mkdirSync(join(cwd, BUNDLE), { recursive: true });
  const write = (name: string, value: object): void =>
    writeFileSync(join(cwd, ".swytchcode", name), JSON.stringify(value));
  writeFileSync(join(cwd, BUNDLE, "wrekenfile.yaml"), wrekenfile);
  write("tooling.json", { mode: "production", permissions: { network: ["127.0.0.1"] } });
  write("integrations/manifest.json", { "github.github": { production_endpoint: url } });
  write("integrations/policies.json", { version: 2, policies });
  const add = ["add", "--all", "github", "--approval", "auto", "--json"];
  const added = execFileSync(BINARY, add, { cwd, encoding: "utf8" });
  writeFileSync(join(cwd, "ca.pem"), cert);
  return {
    cwd,
    url,
    secureUrl,
    ids: (JSON.parse(added) as { canonical_id: string }[]).map((tool) => tool.canonical_id),
  };
}
