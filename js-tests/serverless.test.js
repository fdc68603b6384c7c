// On a serverless host, what local state would make hollow is refused.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { exec } from "@swytchcode/runtime";
import { CHARGE, sumLimit } from "./support/fleet.js";
import { needsPostgres, newSchema, startPostgres } from "./support/postgres.js";
import { shop } from "./support/project.js";
import { entry } from "./support/setup.js";
import { SURFACES, swy, TRANSPORTS } from "./support/surfaces.js";

const LAMBDA = { AWS_LAMBDA_FUNCTION_NAME: "agent" };
const NETLIFY = { SITE_ID: "1", SITE_NAME: "agent", URL: "https://agent.test" };
const limited = sumLimit(100);

async function hosted(t, variables, setUp) {
  const { project, api } = await shop(t);
  Object.assign(project.env, variables);
  setUp?.(project);
  return { project, api };
}

for (const [host, variables] of [
  ["AWS Lambda", LAMBDA],
  ["Vercel", { VERCEL: "1", VERCEL_ENV: "production" }],
  ["Netlify", NETLIFY],
  ["Cloud Run", { K_SERVICE: "agent" }],
  ["Cloud Run", { CLOUD_RUN_JOB: "agent" }],
  ["Cloud Functions", { FUNCTION_TARGET: "agent" }],
  ["Azure Functions", { FUNCTIONS_WORKER_RUNTIME: "node" }],
]) {
  test(`a rule with history refuses with ${Object.keys(variables)}, and other calls run`, async (t) => {
    const { project, api } = await hosted(t, variables, limited);
    for (const call of Object.values(SURFACES)) {
      const { error } = await call(project, CHARGE, { amount: 1 });
      assert.equal(error.category, "config");
      assert.ok(error.error.includes(`need PostgreSQL on ${host}`), error.error);
    }
    assert.equal(api.hits.length, 0);
    assert.equal((await exec("shop.status.get", {}, project.options)).ok, true);
    assert.ok(!fs.existsSync(project.path("state/state.db")));
  });
}

test("a developer's machine with its host's variables keeps its state", async (t) => {
  for (const variables of [
    { VERCEL: "1", VERCEL_ENV: "development" },
    { ...NETLIFY, NETLIFY_DEV: "true" },
    { URL: "x" },
  ]) {
    const { project } = await hosted(t, variables, limited);
    assert.equal((await exec(CHARGE, { amount: 1 }, project.options)).ok, true);
  }
});

test("a queued approval, a key and a workflow are refused, and onApproval works", async (t) => {
  const { project, api } = await hosted(t, LAMBDA, entry(CHARGE, { approval: "humanOnly" }));
  project.edit(({ tools }) => {
    tools["shop.check"] = { type: "workflow", steps: [{ canonical_id: "shop.status.get" }] };
  });
  const refused = /need PostgreSQL on AWS Lambda/;
  await assert.rejects(exec(CHARGE, { amount: 1 }, project.options), refused);
  await assert.rejects(exec("shop.order.star", { id: "1" }, { ...project.options, idempotencyKey: "k" }), refused);
  await assert.rejects(exec("shop.check", {}, project.options), refused);
  assert.equal(api.hits.length, 0);
  for (const optionsOf of Object.values(TRANSPORTS)) {
    assert.equal((await exec(CHARGE, { amount: 1 }, { ...optionsOf(project), onApproval: () => true })).ok, true);
  }
  const { findings } = JSON.parse((await swy(project, ["doctor", "--json"])).stdout);
  assert.match(findings.find(({ check }) => check === "state").message, refused);
});

test("with PostgreSQL, a limit holds there and no file is written", needsPostgres, async (t) => {
  const database = await startPostgres();
  t.after(database.stop);
  const { project, api } = await hosted(t, { ...LAMBDA, SWYTCHCODE_STATE: newSchema(database.url) }, limited);
  assert.equal((await exec(CHARGE, { amount: 100 }, project.options)).ok, true);
  await assert.rejects(exec(CHARGE, { amount: 1 }, project.options), /Too much/);
  assert.deepEqual([api.hits.length, fs.existsSync(project.path("state"))], [1, false]);
});
