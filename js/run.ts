import { once } from "node:events";
import { resolve } from "node:path";
import { MessageChannel } from "node:worker_threads";
import { definitionsOf } from "./define-tool.js";
import { kernelError, localError, type SwytchcodeError, usageError } from "./errors.js";
import { isObject, variable } from "./options.js";
import { Questions } from "./questions.js";
import { loadAddon } from "./transports/addon.js";
import type { Ending, Job, ModelCall, Task, Transport } from "./transports/job.js";
import { subprocessTransport } from "./transports/subprocess.js";
import type { ExecOptions } from "./types.js";

const PROVIDER_FAILED = 8;
const LARGE_OUTPUT = 1 << 20;

/** Hands one task to the kernel, over whichever transport applies, and turns its ending into a value or an error. */
export async function run(
  task: Task,
  args: string,
  options: ExecOptions,
  model: ModelCall | undefined,
): Promise<unknown> {
  const debug = options.debug ?? /^(1|true)$/i.test(variable(options, "SWYTCHCODE_RUNTIME_DEBUG") ?? "");
  const raw = model === undefined && (options.raw === true || options.output === "raw");
  const questions = options.onApproval || options.tools ? new Questions(options) : undefined;
  const job: Job = {
    task,
    args,
    cwd: options.cwd === undefined ? process.cwd() : resolve(options.cwd),
    options,
    log: debug ? (line) => process.stderr.write(`[swytchcode] ${line}\n`) : undefined,
    answer: questions?.answer,
    kernelOptions: {
      origin: model && "model",
      output: raw ? "raw" : undefined,
      dryRun: options.dryRun,
      allowRaw: options.allowRaw,
      debug: debug || undefined,
      timeoutMs: options.timeoutMs && Math.ceil(Math.min(options.timeoutMs, 2 ** 30)),
      idempotencyKey: options.idempotencyKey,
      tenantId: options.tenantId,
      tenantLabel: options.tenantLabel,
      grants: options.grants,
      resumeRun: options.resume,
      ifUnknown: options.ifUnknown,
      approval: options.onApproval && "ask",
      functions: options.tools && definitionsOf(options.tools, "call" in task ? task.call : undefined),
      ...model,
    },
  };
  const ending = await chooseTransport(job)(job);
  questions?.end();
  if (ending.exitCode !== 0 && (ending.exitCode !== PROVIDER_FAILED || ending.output === ""))
    throw errorOf(ending, job);
  // Making the text took one turn of the event loop, and parsing it gets another.
  if (ending.output.length > LARGE_OUTPUT) await nextTurn();
  const result = resultOf(ending.output, raw);
  if (ending.exitCode === PROVIDER_FAILED && options.throwOnError) {
    const error = errorOf(ending, job);
    error.details.result = result;
    throw error;
  }
  return result;
}

/** By a message, since an immediate would still run in this turn, and never under a test's fake timers. */
async function nextTurn(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(null);
  await once(port1, "message");
  port1.close();
}

/** Chosen once, before the call. A refusal on one transport is never tried again on the other. */
function chooseTransport({ options, log }: Job): Transport {
  const asked =
    options.transport ??
    (variable(options, "SWYTCHCODE_BIN") ? "subprocess" : variable(options, "SWYTCHCODE_TRANSPORT"));
  if (asked === "subprocess") return subprocessTransport;
  if (asked && asked !== "addon")
    throw usageError("SWYTCHCODE_TRANSPORT must be addon or subprocess", "Correct it, or unset it.");
  const addon = loadAddon();
  if ("run" in addon) return addon.run;
  if (asked)
    throw localError(
      "config",
      "the native addon cannot load",
      "Build it, or use the subprocess transport.",
      addon.cause,
    );
  log?.(`transport: the addon cannot load (${String(addon.cause).split("\n")[0]})`);
  return subprocessTransport;
}

function resultOf(output: string, raw: boolean): unknown {
  const unusable = (what: string, cause: unknown): SwytchcodeError =>
    localError("internal", `swytchcode printed ${what}`, "Check that SWYTCHCODE_BIN is this product's CLI.", cause);
  if (output === "") throw unusable("nothing", 0);
  try {
    return raw ? output : JSON.parse(output);
  } catch (cause) {
    throw unusable("invalid JSON", cause);
  }
}

function errorOf({ exitCode, error = "" }: Ending, { options: { signal } }: Job): SwytchcodeError {
  const report = parseOrUndefined(error);
  if (!isObject(report) || typeof report.error !== "string") {
    const message = `swytchcode exited with code ${exitCode}: ${error.trim().slice(0, 500) || "no message"}`;
    return localError(
      "internal",
      message,
      "Check that the binary is this product's CLI, in this package's version.",
      exitCode,
    );
  }
  const wasAborted = signal?.aborted === true && ["network", "outcome_unknown"].includes(String(report.category));
  return kernelError(report, wasAborted ? signal.reason : exitCode);
}

function parseOrUndefined(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
