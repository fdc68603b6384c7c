// What only a long-lived JavaScript host can show.
import assert from "node:assert/strict";
import fs from "node:fs";
import { createRequire } from "node:module";
import { describe, test } from "node:test";
import { exec, isSwytchcodeError, SwytchcodeError } from "@swytchcode/runtime";
import { BUNDLE, KEY, Project, SHOP, shop } from "./support/project.js";
import { hang, reply } from "./support/server.js";
import { ROOT, run, TRANSPORTS } from "./support/surfaces.js";

const STATUS = "shop.status.get";
const category = (expected) => (error) => {
  assert.ok(error instanceof SwytchcodeError, error);
  assert.equal(error.details.category, expected, error.message);
  return true;
};

/** Runs a module in a new Node process, which has to end by itself. */
function node(source, env) {
  return run(
    process.execPath,
    ["--input-type=module", "-e", `import { exec } from "@swytchcode/runtime";\n${source}`],
    { cwd: ROOT, env },
  );
}

for (const [transport, optionsOf] of Object.entries(TRANSPORTS)) {
  describe(transport, { timeout: 60_000 }, () => {
    test("an edit of any project file takes effect on the next call", async (t) => {
      const { project, api } = await shop(t);
      const call = () => exec(STATUS, {}, optionsOf(project));
      const edits = [
        ["tooling.json", project.read("tooling.json").replace(STATUS, "shop.status.gex"), "not_found"],
        ["integrations/manifest.json", "{", "config"],
        ["integrations/policies.json", '{"policies": [{}]}', "policy_error"],
        [BUNDLE, SHOP.replace(STATUS, "shop.status.gex"), "not_found"],
      ];
      project.write("integrations/policies.json", "{}");
      for (const [name, content, refusal] of [...edits, ...edits]) {
        const [before, hits] = [project.read(name), api.hits.length];
        await call();
        project.write(name, content);
        await assert.rejects(call(), category(refusal));
        assert.equal(api.hits.length, hits + 1);
        project.write(name, before);
      }
    });

    test("a project that appears nearer takes over", async (t) => {
      const { project } = await shop(t);
      const inner = new Project(`${project.cwd}/inner`);
      fs.mkdirSync(inner.cwd);
      await exec(STATUS, {}, optionsOf(inner));
      inner.write("tooling.json", { tools: {} });
      await assert.rejects(exec(STATUS, {}, optionsOf(inner)), category("not_found"));
    });

    test("process.env counts as it is at each call, and one call's env reaches no other", async (t) => {
      const { project, api } = await shop(t);
      t.after(() => delete process.env.SHOP_API_KEY);
      const call = (id, env) => exec("shop.order.get", { id }, optionsOf({ cwd: project.cwd, env }));
      for (const round of ["cold", "warm"]) {
        const calls = Array.from({ length: 6 }, (_, n) => {
          process.env.SHOP_API_KEY = `${round}${n}`;
          return n % 2 ? call(`${round}${n}`, {}) : call(`own${n}`, { SHOP_API_KEY: `own${n}` });
        });
        await Promise.all(calls);
      }
      assert.equal(api.hits.length, 12);
      for (const hit of api.hits) assert.equal(hit.headers.authorization, `Bearer ${hit.url.split("/")[2]}`);
      await assert.rejects(call("x", { SHOP_API_KEY: undefined }), category("auth"));
    });

    test("a variable that earlier calls never needed is read", async (t) => {
      const { project, api } = await shop(t);
      project.env.SWYTCHCODE_BASE_URL_SHOP_SANDBOX = `${api.url}/sandbox`;
      await exec(STATUS, {}, optionsOf(project));
      project.edit((file) => Object.assign(file, { mode: "sandbox" }));
      await exec(STATUS, {}, optionsOf(project));
      assert.deepEqual(
        api.hits.map((hit) => hit.url),
        ["/status", "/sandbox/status"],
      );
      assert.equal(project.audit.length, 2);
    });

    for (const [id, args, expected, outcome] of [
      [STATUS, {}, "network", "error"],
      ["shop.order.star", { id: "7" }, "outcome_unknown", "unknown"],
    ]) {
      test(`an abort closes the connection of ${id} and is recorded`, async (t) => {
        const [never, controller] = [hang(), new AbortController()];
        const { project } = await shop(t, never);
        const call = exec(id, args, { ...optionsOf(project), signal: controller.signal });
        const hit = await never.arrived;
        controller.abort("enough");
        await assert.rejects(
          call,
          (error) => category(expected)(error) && error.cause === "enough" && !error.details.retryable,
        );
        await hit.closed;
        assert.equal(project.audit.at(-1).outcome, outcome);
      });
    }

    test("a signal that has already fired sends nothing", async (t) => {
      const { project, api } = await shop(t);
      await assert.rejects(
        exec("shop.order.star", { id: "7" }, { ...optionsOf(project), signal: AbortSignal.abort() }),
        category("network"),
      );
      assert.deepEqual([api.hits.length, project.audit.map((record) => record.outcome)], [0, ["refused"]]);
    });

    test("bytes and dates are sent as such", async (t) => {
      const { project, api } = await shop(t);
      await exec("shop.file.put", { name: "a", body: Buffer.from([9, 0, 255]).subarray(1) }, optionsOf(project));
      await exec("shop.order.star", { id: "7", body: { at: new Date(0), skipped: undefined } }, optionsOf(project));
      assert.deepEqual([[...api.hits[0].bytes], api.hits[1].body], [[0, 255], '{"at":"1970-01-01T00:00:00.000Z"}']);
    });

    test("hostile input is refused, sends nothing, and leaves the host running", async (t) => {
      const { project, api } = await shop(t);
      const circular = {};
      circular.a = circular.b = circular;
      const deep = Array.from({ length: 100_000 }).reduce((inner) => [inner], []);
      const thrower = {
        get x() {
          throw new Error("no");
        },
      };
      const bodies = [
        circular,
        deep,
        thrower,
        NaN,
        2 ** 60,
        new Map([[1, 2]]),
        new Date(NaN),
        () => {},
        Symbol(),
        "\ud800",
        "x".repeat(65 << 20),
      ];
      for (const value of bodies) {
        await assert.rejects(
          exec("shop.order.star", { id: "7", body: { value } }, optionsOf(project)),
          category("validation"),
        );
      }
      for (const id of [undefined, 7, {}, "", "a\0b", "\ud800", "__proto__", "x".repeat(1e6)]) {
        await assert.rejects(exec(id, {}, optionsOf(project)), isSwytchcodeError);
      }
      for (const cwd of [`${project.cwd}/missing`, "a\0b", project.path("tooling.json/x")]) {
        await assert.rejects(exec(STATUS, {}, { ...optionsOf(project), cwd }), category("config"));
      }
      assert.equal(api.hits.length, 0);
      assert.equal((await exec(STATUS, {}, { ...optionsOf(project), timeoutMs: Infinity })).ok, true);
    });

    test("throwOnError keeps the provider's reply", async (t) => {
      const { project } = await shop(t, reply(404, { message: "Gone" }));
      const error = await exec(STATUS, {}, { ...optionsOf(project), throwOnError: true }).catch((thrown) => thrown);
      assert.deepEqual(
        [error.cause, error.details.category, error.details.result.data],
        [8, "not_found", { message: "Gone" }],
      );
    });

    test("debug lines go to stderr and hold no secret", async (t) => {
      const { project } = await shop(t, reply(401, { message: `Bad key ${KEY}` }));
      const source = `await exec("shop.order.get", { id: "7" }, ${JSON.stringify(optionsOf(project))});`;
      const [quiet, loud] = [await node(source), await node(source, { SWYTCHCODE_RUNTIME_DEBUG: "true" })];
      assert.deepEqual([quiet.stderr, loud.stdout], ["", ""]);
      assert.match(
        loud.stderr,
        new RegExp(
          `transport: ${transport}[^]*GET http://\\S+/orders/7[^]*credential: SHOP_API_KEY[^]*outcome: failed`,
        ),
      );
      assert.ok(!loud.stderr.includes(KEY));
    });

    test("SWYTCHCODE_AUDIT=stderr needs no writable folder", async (t) => {
      const { project } = await shop(t);
      project.write("state", "not a folder");
      const { stderr } = await node(
        `await exec("shop.order.star", { id: "7" }, ${JSON.stringify(optionsOf(project))});`,
        { SWYTCHCODE_AUDIT: "stderr" },
      );
      assert.deepEqual(
        stderr
          .trim()
          .split("\n")
          .map((line) => JSON.parse(line).outcome),
        ["intent", "ok"],
      );
    });

    test("a large reply arrives under fake timers", async (t) => {
      const { project } = await shop(t, reply(200, { text: "a".repeat(2_000_000) }));
      const { stdout, code } = await node(`
        import { createRequire } from "node:module";
        import { mock } from "node:test";
        mock.timers.enable();
        for (const call of [exec, createRequire(process.cwd() + "/")("@swytchcode/runtime").exec]) {
          console.log((await call("${STATUS}", {}, ${JSON.stringify(optionsOf(project))})).data.text.length);
        }`);
      assert.deepEqual([stdout, code], ["2000000\n2000000\n", 0]);
    });

    test("Node waits for a call and then exits by itself, also from workers", async (t) => {
      const slowly = (hit, response) => hit.url === "/status" && setTimeout(reply(200, {}), 50, hit, response);
      const { project } = await shop(t, slowly);
      const options = JSON.stringify(optionsOf(project));
      const worker = (code) => JSON.stringify(`import("@swytchcode/runtime").then(async ({ exec }) => { ${code} })`);
      const { stdout, stderr, code } = await node(`
        import { Worker } from "node:worker_threads";
        import { once } from "node:events";
        const start = (code, SHOP_API_KEY) => new Worker(code, { eval: true, env: { ...process.env, SHOP_API_KEY } });
        for (const key of ["a", "b"]) {
          await once(start(${worker(`console.log((await exec("${STATUS}", {}, ${options})).ok)`)}, key), "exit");
        }
        const ended = start(${worker(`for (let n = 0; n < 4; n++) exec("${STATUS}", {}, ${options}); setTimeout(process.exit, 20)`)}, "c");
        await once(ended, "exit");
        await exec("shop.order.get", { id: "7" }, { ...${options}, signal: AbortSignal.timeout(200) }).catch(() => console.log("aborted"));
        exec("${STATUS}", {}, ${options}).then(() => console.log("last"));`);
      assert.deepEqual([stdout, stderr, code], ["true\ntrue\naborted\nlast\n", "", 0]);
    });
  });
}

test("a worker's own process.env is the one that counts", async (t) => {
  const { project, api } = await shop(t);
  const code = `import("@swytchcode/runtime").then(({ exec }) => exec("${STATUS}", {}, { cwd: ${JSON.stringify(project.cwd)} }))`;
  const source = `import { Worker } from "node:worker_threads";
    new Worker(${JSON.stringify(code)}, { eval: true, env: { ...process.env, SHOP_API_KEY: "worker" } });`;
  await node(source, { SHOP_API_KEY: "main" });
  assert.equal(api.hits[0].headers.authorization, "Bearer worker");
});

test("the addon reuses its connection", async (t) => {
  const { project, api } = await shop(t);
  for (let call = 0; call < 20; call++) await exec(STATUS, {}, project.options);
  assert.ok(api.connections <= 2, `${api.connections} connections`);
});

test("options are strict", async (t) => {
  const { project, api } = await shop(t);
  for (const options of [
    { dryrun: true },
    { dryRun: "true" },
    { timeoutMs: 0 },
    { env: { A: 1 } },
    { transport: "pigeon" },
    { tenantLabel: "Ada" },
  ]) {
    await assert.rejects(exec(STATUS, {}, { ...project.options, ...options }), category("validation"));
  }
  await assert.rejects(exec(STATUS, {}, { ...project.options, output: "stream" }), (error) =>
    /--stream/.test(error.details.suggestedAction),
  );
  assert.equal(api.hits.length, 0);
});

test("CommonJS has the same exports, and each build knows the other's errors", async (t) => {
  const { project } = await shop(t);
  const require = createRequire(import.meta.url);
  const common = require("@swytchcode/runtime");
  assert.deepEqual(Object.keys(common).sort(), Object.keys(await import("@swytchcode/runtime")));
  assert.equal(typeof require("@swytchcode/runtime/providers/anthropic").AnthropicProvider, "function");
  assert.equal((await common.exec(STATUS, {}, project.options)).ok, true);
  await assert.rejects(
    common.exec("none", {}, project.options),
    (error) => isSwytchcodeError(error) && !(error instanceof SwytchcodeError),
  );
  assert.equal(isSwytchcodeError(new Error("other")), false);
});
