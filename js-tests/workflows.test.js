import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { exec, Swytchcode } from "@swytchcode/runtime";
import { BUNDLE, filesOf, KEY, projectWith, SHOP, shop, ZOO } from "./support/project.js";
import { caller, race } from "./support/racers.js";
import { hang, reply } from "./support/server.js";
import { env, file, manifest, policies, tooling } from "./support/setup.js";
import { queued, SURFACES, swy, swyError, swyJson } from "./support/surfaces.js";

const ID = "shop.checkout";
const STEPS = [
  { canonical_id: "shop.order.create", name: "Order" },
  {
    canonical_id: "shop.charge.create",
    with: { amount: "$inputs.cents", metadata: { order: "No. {{$steps.0.data.id}}" } },
  },
  { canonical_id: "shop.order.get" },
];
const ARGS = { item: "tea", cents: 500 };
const LINES = ["POST /orders", "POST /charges", "GET /orders/ch_1"];
const linesOf = (api) => api.hits.map(({ method, url }) => `${method} ${url}`);
const answers =
  (more = {}) =>
  (hit, response) =>
    (
      ({ "/orders": reply(201, { id: 7 }), "/charges": reply(200, { id: "ch_1", echo: KEY }), ...more })[hit.url] ??
      reply(200, {})
    )(hit, response);
const rule = (target, when, type = "POLICY_BLOCKED") =>
  policies({ id: "r", target: [target], when, action: { type, message: "Stop" } });

/** A project that lists the workflow and none of its methods. */
async function checkout(t, respond = answers(), change = (steps) => steps) {
  const { project, api } = await shop(t, respond);
  const steps = structuredClone(STEPS).map((step, index) => ({
    ...step,
    index,
    integration: "shop.api@v1",
    inputs: [],
  }));
  tooling({
    tools: { [ID]: { type: "workflow", name: "Check out", integration: "shop.api@v1", steps: change(steps) ?? steps } },
  })(project);
  manifest({ execution_policy: { max_retries: 0 } })(project);
  const call = (args = ARGS, options = {}) => exec(ID, args, { ...project.options, ...options });
  return { project, api, call, approvals: new Swytchcode(undefined, project.options).approvals };
}
const humanOnly = (steps) => steps.map((step) => ({ ...step, approval: "humanOnly" }));

for (const [surface, call] of Object.entries(SURFACES)) {
  describe(surface, () => {
    test("steps run in index order, each with its own inputs", async (t) => {
      for (const model of [false, true]) {
        const { project, api } = await checkout(t, answers(), (steps) => steps.reverse());
        const { value } = await call(project, ID, ARGS, { model });
        assert.deepEqual(linesOf(api), LINES);
        assert.deepEqual(
          [api.hits[0].body, decodeURIComponent(api.hits[1].body)],
          ['{"item":"tea"}', "amount=500&metadata[order]=No. 7"],
        );
        const request = { method: "POST", url: `${api.url}/orders` };
        assert.deepEqual(value.steps[0], {
          step: 0,
          name: "Order",
          status_code: 201,
          data: { id: 7 },
          request,
          failed: false,
        });
        assert.deepEqual([value.success, value.steps[1].data.echo], [true, "[REDACTED]"]);
        const settled = project.audit.filter(({ outcome }) => outcome === "ok");
        assert.deepEqual(
          settled.map(({ tool }) => tool),
          [...STEPS.map((step) => step.canonical_id), ID],
        );
        assert.ok(
          settled.every(({ run_id, origin }) => run_id === value.run_id && origin === (model ? "model" : "program")),
        );
        assert.equal((await call(project, "shop.order.get", { id: 1 })).error.category, "not_found");
      }
    });

    test("it stops at the first failure, and a resume repeats no finished step", async (t) => {
      const { project, api } = await checkout(t, answers({ "/charges": reply(402, { message: "Declined" }) }));
      const { value } = await call(project, ID, ARGS);
      assert.deepEqual(
        [value.success, value.steps.map(({ status_code, failed }) => [status_code, failed])],
        [
          false,
          [
            [201, false],
            [402, true],
          ],
        ],
      );
      assert.match(value.error, /step 1 .* after 1 of 3 steps .*Declined/);
      api.respond = answers();
      const resume = { resume: value.run_id };
      assert.match((await call(project, ID, { ...ARGS, cents: 1 }, resume)).error.error, /other arguments/);
      assert.equal((await call(project, ID, {}, { ...resume, tenantId: "bob" })).error.category, "not_found");
      const resumed = await call(project, ID, {}, resume);
      assert.deepEqual([resumed.value.success, resumed.value.steps.length], [true, 3]);
      assert.deepEqual(await call(project, ID, ARGS, resume), resumed);
      assert.deepEqual(linesOf(api), [LINES[0], LINES[1], LINES[1], LINES[2]]);
    });

    test("a write that may have happened is repeated only on a person's word", async (t) => {
      for (const [ifUnknown, charges] of [
        ["retry", 2],
        ["skip", 1],
      ]) {
        const { project, api } = await checkout(t, answers({ "/charges": reply(500, {}) }));
        const resume = (await call(project, ID, { ...ARGS, id: 7 })).value.run_id;
        api.respond = answers();
        assert.match((await call(project, ID, {}, { resume })).value.suggested_action, /--if-unknown/);
        assert.equal(api.hits.length, 2);
        assert.equal((await call(project, ID, {}, { resume, ifUnknown })).value.success, true);
        assert.equal(api.hits.filter(({ url }) => url === "/charges").length, charges);
      }
    });
  });
}

describe("before step 0", () => {
  const second = (members) => (steps) => void Object.assign(steps[1], members);
  const cases = {
    "a later step's missing input": { args: { item: "tea" }, refused: /cents: is required by step 1/ },
    "a later step's wrong type": { args: { ...ARGS, cents: "many" }, refused: /step 1 .*amount: expected an integer/ },
    "an argument that no step takes": {
      args: { ...ARGS, quantiy: 2 },
      refused: /quantiy: is no input of any step. Did you mean quantity/,
    },
    "a reference to a later step": {
      change: second({ with: { amount: "$steps.2.data.id" } }),
      refused: /no earlier step/,
    },
    "a `with` that names no input": { change: second({ with: { amuont: 1 } }), refused: /"amuont" in `with`/ },
    "a step with an empty id": { change: second({ canonical_id: "" }), refused: /step 1 has an empty id/ },
    "a step that is not granted": {
      change: second({ permission: "pay" }),
      setUp: tooling({ permissions: { grants: ["shop:*"] } }),
      refused: /step 1 .*permission pay/,
    },
    "a policy on a later step": {
      setUp: rule("shop.charge.create", { field: "amount", operator: ">", value: 100 }),
      refused: /step 1 .*blocked by policy/,
    },
    "a policy on the workflow": {
      setUp: rule(ID, { field: "cents", operator: ">", value: 100 }),
      refused: /blocked by policy/,
    },
    "a missing credential": {
      change: (steps) => [{ canonical_id: "shop.status.get", index: 0 }, steps[1]],
      args: { cents: 1 },
      setUp: env({ SHOP_API_KEY: "" }),
      refused: /step 1 .*credential/,
    },
    "a listed method's bind": {
      setUp: (project) =>
        project.edit(({ tools }) => Object.assign(tools, { "shop.charge.create": { bind: { amount: 1 } } })),
      refused: /amount: is fixed/,
    },
  };
  for (const [name, { args, change, setUp, refused }] of Object.entries(cases)) {
    test(`${name} refuses it`, async (t) => {
      const { project, api, call } = await checkout(t, answers(), change);
      setUp?.(project);
      await assert.rejects(call(args), refused);
      assert.equal(api.hits.length, 0);
    });
  }
});

test("a policy on a value from an earlier reply is judged at that step", async (t) => {
  const { project, api, call } = await checkout(t);
  rule("shop.order.get", { field: "id", operator: "!=", value: "ch_1" })(project);
  assert.equal((await call()).success, true);
  api.respond = answers({ "/charges": reply(200, { id: "other" }) });
  assert.deepEqual([(await call()).error_category, api.hits.length], ["policy_denied", 5]);
});

test("a reply cannot name a file, and a value that it lacks is not left out", async (t) => {
  const upload = (steps) => [
    steps[0],
    { canonical_id: "shop.message.send", index: 1, with: { to: "ada", file: "$steps.0.data.file" } },
  ];
  for (const [data, pattern] of [
    [{ file: { $file: ".swytchcode/tooling.json" } }, /names a file/],
    [{}, /is not in that step's reply/],
  ]) {
    const { api, call } = await checkout(t, reply(200, data), upload);
    assert.match((await call({ item: "tea" })).error, pattern);
    assert.equal(api.hits.length, 1);
  }
});

test("it is a tool with a schema, the highest risk of its steps, and a plan", async (t) => {
  const { project, api, call } = await checkout(
    t,
    answers(),
    (steps) => void Object.assign(steps[1], { risk: "funds" }),
  );
  const [{ input_schema, risk }] = await swyJson(project, "tools");
  assert.deepEqual(
    [risk, Object.keys(input_schema.properties), input_schema.required],
    ["funds", ["item", "cents", "id"], ["item", "cents"]],
  );
  assert.equal(input_schema.properties.cents.type, "integer");
  const swx = new Swytchcode(undefined, project.options);
  await assert.rejects(swx.tools.execute(ID, { ...ARGS, gift: true }), /gift: is not in the tool's input schema/);
  const { stdout } = await swy(project, ["plan", ID]);
  assert.match(stdout, /amount \(body\) <- \$inputs.cents\n.*metadata \(body\) <- made of \$steps.0.data.id/);
  assert.match(stdout, /id \(path\) <- \$inputs.id, else the latest earlier reply/);
  assert.equal((await call(ARGS, { dryRun: true })).body.steps[2].url, `${api.url}/orders/~id~`);
  assert.equal(api.hits.length, 0);
});

test("humanOnly steps are asked about once, before step 0", async (t) => {
  const { api, call } = await checkout(t, answers(), humanOnly);
  const onApproval = t.mock.fn(() => api.hits.length === 0);
  assert.equal((await call(ARGS, { onApproval })).success, true);
  const [{ steps }, ...others] = onApproval.mock.calls.map(({ arguments: [asked] }) => asked.request.body);
  assert.deepEqual(
    [steps[0].body, steps[1].body.amount, Object.keys(steps[1].filled_in_later), others],
    [{ item: "tea" }, "500", ["metadata"], []],
  );
});

test("an approved workflow can be run in its caller's place", async (t) => {
  const { api, call, approvals } = await checkout(t, answers(), humanOnly);
  const id = await queued(call());
  await approvals.approve(id);
  assert.deepEqual(await approvals.run(id), await call());
  await assert.rejects(call(), /approval apr_\w+ is required/);
  assert.deepEqual(linesOf(api), LINES);
});

test("after a policy's approval it goes on, by resume, by the same call, or by run", async (t) => {
  for (const how of ["resume", "repeat", "run"]) {
    const { project, api, call, approvals } = await checkout(t);
    rule("shop.charge.create", { field: "amount", operator: ">", value: 100 }, "REQUIRES_APPROVAL")(project);
    const { approvalId, runId } = await call().catch((error) => error.details);
    assert.equal((await call().catch((error) => error.details)).approvalId, approvalId);
    await approvals.approve(approvalId);
    if (how === "run") await approvals.run(approvalId);
    const { success, run_id } = await (how === "resume" ? call({}, { resume: runId }) : call());
    assert.deepEqual([success, run_id, linesOf(api)], [true, runId, LINES]);
  }
});

test("a model's repeat goes on where its call failed", async (t) => {
  const { project, api } = await checkout(t, answers({ "/charges": reply(429, {}) }));
  const swx = new Swytchcode(undefined, project.options);
  assert.equal((await swx.tools.execute(ID, ARGS)).ok, false);
  api.respond = answers();
  assert.equal((await swx.tools.execute(ID, ARGS)).ok, true);
  assert.equal(api.hits.filter(({ url }) => url === "/orders").length, 1);
});

test("a model's result is cut to fit, and later steps still get whole replies", async (t) => {
  const { project, api } = await checkout(
    t,
    answers({ "/charges": reply(200, { rows: Array(5_000).fill("text"), id: "ch_1" }) }),
  );
  manifest({ execution_policy: { max_response_bytes: 2_000 } })(project);
  const result = await new Swytchcode(undefined, project.options).tools.execute(ID, ARGS);
  assert.ok(JSON.stringify(result).length <= 2_000 && result.steps[1].truncated && result.steps.length === 3);
  assert.deepEqual(linesOf(api), LINES);
});

test("a run's own headers are part of what it is", async (t) => {
  const { api, call } = await checkout(t, answers({ "/charges": reply(401, {}) }));
  const as = (account, token = "first") => ({ headers: { "Shop-Account": account }, Authorization: `Bearer ${token}` });
  const resume = (await call({ ...ARGS, ...as("a") }, { idempotencyKey: "k" })).run_id;
  api.respond = answers();
  for (const args of [{}, as("b")]) await assert.rejects(call(args, { resume }), /other arguments or headers/);
  for (const other of [as("b"), as("a", "another's")])
    await assert.rejects(call({ ...ARGS, ...other }, { idempotencyKey: "k" }), /other arguments or headers/);
  assert.equal((await call(as("a", "renewed"), { resume })).success, true);
  assert.deepEqual(
    api.hits.map(({ headers }) => headers["shop-account"]),
    ["a", "a", "a", "a"],
  );
});

test("a resumed run is not charged again, and the workflow's other rules hold for it", async (t) => {
  const { project, api, call } = await checkout(t, answers({ "/charges": reply(402, {}) }));
  const block = (id, when) => ({ id, target: [ID], when, action: { type: "POLICY_BLOCKED", message: "Stop" } });
  const once = block("once", { operator: "rate", window: "1d", max: 1 });
  policies(once)(project);
  const resume = (await call()).run_id;
  api.respond = answers();
  policies(once, block("small", { field: "cents", operator: ">", value: 100 }))(project);
  await assert.rejects(call({}, { resume }), /blocked by policy "small"/);
  assert.equal(api.hits.length, 2);
  policies(once)(project);
  assert.equal((await call({}, { resume })).success, true);
  await assert.rejects(call(), /blocked by policy "once"/);
});

test("two writes never share an idempotency header", async (t) => {
  const { api, call } = await checkout(t);
  await assert.rejects(call({ ...ARGS, headers: { "idempotency-key": "k" } }), /step 1 .*same Idempotency-Key/);
  assert.equal(api.hits.length, 0);
});

test("an older reply does not stand in for that of a skipped step", async (t) => {
  const { project, api, call } = await checkout(t, answers({ "/charges": reply(500, {}) }));
  const resume = (await call()).run_id;
  assert.match((await call({}, { resume, ifUnknown: "skip" })).error, /id cannot be filled: step 1 was skipped/);
  project.edit(({ tools }) => Object.assign(tools[ID].steps[2], { with: { id: "ch_1" } }));
  assert.deepEqual([(await call({}, { resume })).success, linesOf(api)], [true, LINES]);
});

test("a provider's own fault in a 200 is repeated only on a person's word, and its refusal by any resume", async (t) => {
  for (const [error, ifUnknown, charges, success] of [
    ["fatal_error", undefined, 1, false],
    ["internal_error", "skip", 1, true],
    ["internal_error", "retry", 2, true],
    ["not_in_channel", "skip", 1, true],
    ["not_in_channel", undefined, 2, true],
  ]) {
    const { project, api, call } = await checkout(t, answers({ "/charges": reply(200, { ok: false, error }) }));
    manifest({ failure: { pointer: "/ok", equals: false } })(project);
    const resume = (await call({ ...ARGS, id: 7 })).run_id;
    api.respond = answers();
    assert.equal((await call({}, { resume, ifUnknown })).success, success);
    assert.equal(api.hits.filter(({ url }) => url === "/charges").length, charges, `${error} ${ifUnknown}`);
  }
});

test("no JSON that a step is answered with loses its result", async (t) => {
  const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);
  for (const odd of ['"cut \\ud83d"', nested(110), nested(500), '1, "odd": 2']) {
    const body = `{"id": 9007199254740993, "odd": ${odd}}`;
    const { api, call } = await checkout(t, answers({ "/charges": reply(200, body) }));
    const result = await call();
    assert.deepEqual([result.success, api.hits[2].url], [true, "/orders/9007199254740993"]);
    assert.deepEqual(await call({}, { resume: result.run_id }), result);
  }
});

describe("across processes", { concurrency: true }, () => {
  test("a wait for a person does not use up the timeout", async (t) => {
    const { call } = await checkout(t, (...hit) => sleep(20).then(() => answers()(...hit)), humanOnly);
    assert.equal((await call(ARGS, { timeoutMs: 4_000, onApproval: () => sleep(4_000, true) })).success, true);
  });

  test("after a crash, a model's repeat goes on with its run", async (t) => {
    const charging = hang();
    const { project, api } = await checkout(t, answers({ "/charges": charging }));
    const call = () => swy(project, ["exec", ID, "--origin=model", "--json"], { stdin: JSON.stringify(ARGS) });
    const killed = call();
    await charging.arrived;
    killed.child.kill("SIGKILL");
    api.respond = answers();
    while ((await swyJson(project, "runs"))[0].status === "running") await sleep(500);
    assert.deepEqual([JSON.parse((await call()).stdout).error_category, api.hits.length], ["outcome_unknown", 2]);
  });

  test("after a crash, the write in flight is not sent again", async (t) => {
    const charging = hang();
    const { project, api, call } = await checkout(t, answers({ "/charges": charging }));
    const killed = caller(project, [ID, ARGS]);
    await charging.arrived;
    killed.child.kill("SIGKILL");
    const [{ run_id, done }] = await swyJson(project, "runs");
    assert.deepEqual(
      [done, (await call({}, { resume: run_id })).error_category, api.hits.length],
      [1, "outcome_unknown", 2],
    );
  });

  test("under one idempotency key there is one run", async (t) => {
    const { project, api, call } = await checkout(t);
    const outcomes = await race(project, [ID, ARGS, { idempotencyKey: "k" }], 3, 3);
    assert.deepEqual([linesOf(api), outcomes], [LINES, Array(9).fill(outcomes[0])]);
    await assert.rejects(call({ ...ARGS, cents: 1 }, { idempotencyKey: "k" }), /other arguments/);
  });
});

test("a run stores no secret", async (t) => {
  const { project, api, call } = await checkout(t, answers({ "/charges": reply(402, { echo: KEY }) }));
  const args = { ...ARGS, password: "hunter2hunter2", Authorization: `Bearer ${KEY}` };
  const resume = (await call(args)).run_id;
  await assert.rejects(call({}, { resume }), /hold a secret/);
  api.respond = answers();
  assert.equal((await call(args, { resume })).success, true);
  assert.doesNotMatch(project.stored, new RegExp(`${KEY}|hunter2`));
});

describe("add workflow", () => {
  const BUNDLED = BUNDLE.replace("wrekenfile.yaml", "workflows.json");
  const own = (id, workflow) =>
    file(
      `workflows/${id}.json`,
      Buffer.from(`\ufeff${JSON.stringify(workflow, null, 1).replaceAll("\n", "\r\n")}`, "utf16le"),
    );

  test("pins and classifies each step of the user's file, and keeps their edits", async (t) => {
    const { project, api, call } = await checkout(t);
    tooling({ tools: {} })(project);
    own(ID, { name: "Check out", steps: STEPS })(project);
    const [added] = await swyJson(project, "add", "workflow", ID);
    assert.deepEqual([added.risk, added.approval, Object.keys(project.tooling.tools)], ["funds", "humanOnly", [ID]]);
    const { type, name, integration, steps } = project.tooling.tools[ID];
    assert.deepEqual(
      [type, name, integration, steps.map(({ index }) => index)],
      ["workflow", "Check out", "shop.api@v1", [0, 1, 2]],
    );
    await swyJson(project, "add", "workflow", ID, "--approval=auto");
    await swyJson(project, "add", "workflow", ID);
    assert.deepEqual([(await call()).success, linesOf(api)], [true, LINES]);

    project.write(BUNDLE, SHOP.replace("ENDPOINT: /charges", "ENDPOINT: /gifts"));
    await assert.rejects(call(), ({ details }) => details.suggestedAction.includes(`add workflow ${ID} --accept`));
    assert.equal((await swyError(project, ["add", "workflow", ID])).category, "definition_changed");
    await swyJson(project, "add", "workflow", ID, "--accept");
    assert.equal((await call()).success, true);
  });

  test("takes a bundle's, and says why others are unusable", async (t) => {
    const { project } = await shop(t);
    const steps = [{ name: "Look", canonical_id: "shop.status.get" }];
    const workflows = [
      { name: "Good", canonical_id: "shop.good", steps },
      { name: "Nameless", canonical_id: "", steps },
      { name: "Hollow", canonical_id: "shop.hollow", steps: [{ name: "Pay", canonical_id: "" }] },
    ];
    project.write(BUNDLED, { workflows });
    own("my.typo", { steps: [{ canonical_id: "shop.order.get", wiht: {} }] })(project);
    assert.deepEqual(
      (await swyJson(project, "list", "workflows")).map(({ unusable }) => unusable),
      [
        ...[
          'step 0 has the unknown key "wiht"',
          undefined,
          "it has an empty canonical_id",
          "step 0 has an empty canonical_id",
        ],
      ],
    );
    const before = filesOf(project);
    for (const id of ["shop.hollow", "Nameless", "my.typo"])
      assert.match((await swyError(project, ["add", "workflow", id])).error, /is unusable/);
    assert.equal((await swyError(project, ["add", "workflow", "shop.none"])).code, 2);
    assert.deepEqual(filesOf(project), before);
    await swyJson(project, "add", "workflow", "shop.good");
    assert.equal((await exec("shop.good", {}, project.options)).success, true);
  });

  test("fetches a missing integration first, unless it is told not to", async () => {
    const project = projectWith({ "zoo.yaml": ZOO });
    const { example_id, integration } = await swyJson(project, "get", "zoo.yaml", "--name=zoo");
    fs.rmSync(project.path("integrations/zoo"), { recursive: true });
    own("my.visit", { steps: [{ canonical_id: example_id }] })(project);
    assert.match(
      (await swyError(project, ["add", "workflow", "my.visit", "--no-auto-install"])).error,
      /not installed: zoo/,
    );
    assert.equal((await swyJson(project, "add", "workflow", "my.visit"))[0].steps[0].integration, integration);
    own("my.other", { steps: [{ canonical_id: "nosuchapi.thing.get" }] })(project);
    assert.match(
      (await swyError(project, ["add", "workflow", "my.other"])).error,
      /neither installed nor in the catalog/,
    );
  });
});

test("a queued workflow that needs nobody any more spends its approval", async (t) => {
  const { project, api, call, approvals } = await checkout(t, answers(), humanOnly);
  const id = await queued(call());
  await approvals.approve(id);
  project.edit(({ tools }) => {
    for (const step of tools[ID].steps) step.approval = "auto";
  });
  assert.equal((await call()).ok, true);
  await assert.rejects(approvals.run(id), /there is no approval/);
  assert.deepEqual(linesOf(api), LINES);
});

for (const decision of ["none", "approve", "deny"]) {
  test(`a step whose rule is removed goes by its approval, after the decision: ${decision}`, async (t) => {
    const { project, api, call, approvals } = await checkout(t, answers(), humanOnly);
    rule("shop.charge.create", { field: "amount", operator: "exists" }, "REQUIRES_APPROVAL")(project);
    await approvals.approve(await queued(call()));
    const id = await queued(call());
    await approvals[decision]?.(id);
    policies()(project);
    const isDenied = decision === "deny";
    assert.deepEqual([(await call()).ok, linesOf(api)], [!isDenied, isDenied ? LINES.slice(0, 1) : LINES]);
    await assert.rejects(approvals.approve(id), isDenied ? /was denied/ : /there is no approval/);
  });

  test(`a repeat under its key leaves another key's approval alone, after the decision: ${decision}`, async (t) => {
    const { project, api, call, approvals } = await checkout(t);
    rule(ID, { operator: "rate", window: "1h", max: 1 }, "REQUIRES_APPROVAL")(project);
    const under = (idempotencyKey) => call(ARGS, { idempotencyKey });
    await under("first");
    const id = await queued(under("second"));
    await approvals[decision]?.(id);
    assert.deepEqual([(await under("first")).ok, linesOf(api)], [true, LINES]);
    if (decision === "none") assert.equal(await queued(under("second")), id);
    if (decision === "deny") await assert.rejects(under("second"), /a person denied/);
    if (decision === "approve") assert.equal((await under("second")).ok, true);
  });
}
