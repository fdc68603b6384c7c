import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { exec, isSwytchcodeError, Swytchcode } from "@swytchcode/runtime";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const BINARY = `${ROOT}target/release/swytchcode`;

/** Runs a program to its end. `stdin: null` leaves stdin open. */
export function run(command, args, { cwd, env, stdin = "" } = {}) {
  const child = spawn(command, args, { cwd, env: { ...process.env, ...env } });
  child.stdin.on("error", () => {});
  if (stdin !== null) child.stdin.end(stdin);
  const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return Object.assign(
    ended.then(([stdout, stderr, [code]]) => ({ stdout, stderr, code })),
    { child },
  );
}

export function swy(project, args, options) {
  return run(BINARY, args, { ...project.options, ...options });
}

/** What a command that must succeed prints with --json. */
export async function swyJson(project, ...args) {
  const { stdout, stderr, code } = await swy(project, [...args, "--json"]);
  assert.equal(code, 0, stderr);
  return JSON.parse(stdout);
}

/** The exit code and the error object of a command that must fail. */
export async function swyError(project, args, options) {
  const { stdout, stderr, code } = await swy(project, args, options);
  assert.equal(stdout, "");
  return { code, ...JSON.parse(stderr) };
}

/** The id of the approval that a JavaScript call must be waiting for. */
export const queued = (call) => call.then(assert.fail, (error) => error.details.approvalId ?? assert.fail(error));

/** The options that send a JavaScript call through each transport. */
export const TRANSPORTS = {
  addon: ({ cwd, env }) => ({ cwd, env, transport: "addon" }),
  subprocess: (project) => ({ cwd: project.cwd, env: { ...project.env, SWYTCHCODE_BIN: BINARY } }),
};

const throughRuntime =
  (optionsOf) =>
  async (project, id, args, { model, fields, ...rest } = {}) => {
    const options = { ...optionsOf(project), ...rest };
    try {
      if (!model) return { value: await exec(id, args, options) };
      const client = new Swytchcode(undefined, options);
      if (fields) await client.tools.get({ tools: [id], fields });
      return { value: await client.tools.execute(id, args) };
    } catch (error) {
      assert.ok(isSwytchcodeError(error), error);
      const { category, retryable, suggestedAction, approvalId, runId } = error.details;
      const ids = { ...(approvalId && { approval_id: approvalId }), ...(runId && { run_id: runId }) };
      const report = { error: error.message, category, retryable, suggested_action: suggestedAction, ...ids };
      return { error: { code: error.cause, ...report } };
    }
  };

async function throughCli(project, id, args, options = {}) {
  const { model, fields, raw, dryRun, allowRaw, timeoutMs, throwOnError, idempotencyKey, tenantId } = options;
  const flags = [
    model && "--origin=model",
    fields && `--fields=${fields}`,
    raw && "--raw",
    dryRun && "--dry-run",
    allowRaw && "--allow-raw",
    throwOnError && "--fail",
    timeoutMs && `--timeout=${timeoutMs}ms`,
    idempotencyKey && `--idempotency-key=${idempotencyKey}`,
    options.grants && `--grant=${options.grants}`,
    options.resume && `--resume=${options.resume}`,
    options.ifUnknown && `--if-unknown=${options.ifUnknown}`,
    tenantId !== undefined && `--tenant=${tenantId}`,
  ];
  const stdin = JSON.stringify(args, (_, value) => (typeof value === "bigint" ? JSON.rawJSON(`${value}`) : value));
  const { stdout, stderr, code } = await swy(project, ["exec", "--json", ...flags.filter(Boolean), "--", id], {
    stdin,
  });
  if (code !== 0) {
    if (code !== 8) assert.equal(stdout, "", "a refusal prints nothing on stdout");
    return { error: { code, ...JSON.parse(stderr) } };
  }
  assert.equal(stderr, "");
  // The CLI prints every digit as a number, where JavaScript gets a string.
  const keepDigits = (_, value, { source }) =>
    Math.abs(value) > Number.MAX_SAFE_INTEGER && /^-?\d+$/.test(source) ? source : value;
  return { value: raw ? stdout.trimEnd() : JSON.parse(stdout, keepDigits) };
}

/** Each makes one call and gives `{value}` or `{error}`, in the same form. */
export const SURFACES = {
  addon: throughRuntime(TRANSPORTS.addon),
  subprocess: throughRuntime(TRANSPORTS.subprocess),
  cli: throughCli,
};
