// A temporary project with one imported description, whose calls can reach only Prism.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { exec } from "../../dist/esm/index.js";
import { type Arguments, KEY } from "./arguments.ts";

export interface Reply {
  status_code: number;
  body: string;
}

export interface Project {
  /** Tool ids by `Operation.key`. */
  ids: Map<string, string>;
  send(id: string, args: Arguments, baseUrl: string): Promise<Reply>;
}

interface Method {
  canonical_id: string;
  http_method: string;
  endpoint: string;
}

/** A bundle writes `{+path}` for a parameter that may hold slashes. */
const keyOf = ({ http_method, endpoint }: Method) => `${http_method} ${endpoint.replaceAll("{+", "{")}`;

const SWY = fileURLToPath(new URL("../../target/release/swy", import.meta.url));

// Whatever the developer has set must not steer a call, least of all to a real host.
for (const name of Object.keys(process.env)) {
  if (/^SWYTCHCODE_|_API_KEY$|_proxy$/i.test(name)) delete process.env[name];
}

export function importProject(cwd: string, file: string, url: string): Project {
  const env = { SWYTCHCODE_HOME: path.join(cwd, "home"), JUDGED_API_KEY: KEY };
  const swy = (...args: string[]) =>
    execFileSync(SWY, args, { cwd, env, encoding: "utf8", stdio: "pipe", maxBuffer: Infinity });
  swy("init");
  swy("get", file, "--name", "judged", "--base-url", url);
  swy("add", "--all", "judged", "--approval", "auto");
  const toolingFile = path.join(cwd, ".swytchcode", "tooling.json");
  const tooling = JSON.parse(fs.readFileSync(toolingFile, "utf8"));
  fs.writeFileSync(toolingFile, JSON.stringify({ ...tooling, permissions: { network: ["127.0.0.1"] } }));
  // A request that makes Prism fail would do so again, after a pause.
  const manifestFile = path.join(cwd, ".swytchcode", "integrations", "manifest.json");
  const manifest: Record<string, { execution_policy?: object }> = JSON.parse(fs.readFileSync(manifestFile, "utf8"));
  for (const entry of Object.values(manifest)) entry.execution_policy = { max_retries: 0 };
  fs.writeFileSync(manifestFile, JSON.stringify(manifest));

  const methods: Method[] = JSON.parse(swy("list", "methods", "--json"));
  return {
    ids: new Map(methods.map((method) => [keyOf(method), method.canonical_id])),
    send: async (id, args, baseUrl) =>
      JSON.parse(await exec(id, args, { cwd, env: { ...env, SWYTCHCODE_BASE_URL_JUDGED: baseUrl }, raw: true })),
  };
}
