import assert from "node:assert/strict";
import fs from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { exec, Swytchcode } from "@swytchcode/runtime";
import { DATABASE, KEY, shop } from "./support/project.js";
import { race, until } from "./support/racers.js";
import { hang, reply } from "./support/server.js";
import { entry, env, POLICIES, policies, steps } from "./support/setup.js";
import { queued, SURFACES, swy, swyError, swyJson, TRANSPORTS } from "./support/surfaces.js";
import { needsTerminal, onTerminal } from "./support/terminal.js";

const ID = "shop.order.create";
const TEA = { body: { item: "tea", quantity: 1 } };
const asks = (extra) => ({
  id: "ask",
  target: [ID],
  when: { field: "item", operator: "exists" },
  action: { type: "REQUIRES_APPROVAL", message: "Order {{item}}?" },
  ...extra,
});
const category = (expected) => (error) => error.details?.category === expected;

async function guarded(t, respond, id = ID) {
  const { project, api } = await shop(t, respond);
  entry(id, { approval: "humanOnly", risk: "funds" })(project);
  const { approvals } = new Swytchcode(undefined, project.options);
  const queue = (args = TEA, options = {}) => queued(exec(id, args, { ...project.options, ...options }));
  return { project, api, approvals, queue };
}

for (const [surface, call] of Object.entries(SURFACES)) {
  test(`a call waits, and once approved runs exactly once, through the ${surface}`, async (t) => {
    const { project, api, approvals } = await guarded(t);
    const { error } = await call(project, ID, TEA);
    assert.deepEqual([error.code, error.category, api.hits.length], [7, "approval_required", 0]);
    assert.equal((await call(project, ID, TEA)).error.approval_id, error.approval_id);
    const [waiting, ...others] = await swyJson(project, "approvals");
    assert.deepEqual(
      [waiting.id, waiting.risk, waiting.request.body, others],
      [error.approval_id, "funds", TEA.body, []],
    );

    await approvals.approve(waiting.id, { approver: "ada" });
    assert.equal((await call(project, ID, { body: { item: "gin", quantity: 1 } })).error.category, "approval_required");
    assert.equal((await call(project, ID, TEA, { tenantId: "bob" })).error.category, "approval_required");
    assert.equal((await call(project, ID, TEA, { dryRun: true })).value.approval_required, `${ID} is humanOnly`);
    assert.equal(api.hits.length, 0);
    assert.equal((await call(project, ID, { quantity: "1", item: "tea" }, { idempotencyKey: "new" })).value.ok, true);
    const { outcome, rule, approver, approval_id } = project.audit.at(-1);
    assert.deepEqual([outcome, rule, approver, approval_id], ["ok", "humanOnly", "ada", waiting.id]);
    assert.notEqual((await call(project, ID, TEA)).error.approval_id, waiting.id);
    assert.equal(api.hits.length, 1);
  });
}

test("of racing calls, one gets the approval", async (t) => {
  const { project, api, approvals, queue } = await guarded(t);
  await approvals.approve(await queue());
  const outcomes = await race(project, [ID, TEA], 4, 5);
  assert.deepEqual(
    [api.hits.length, outcomes.filter(({ ok }) => ok).length, (await approvals.list()).length],
    [1, 1, 1],
  );
});

test("a denied call stays refused, and an approval can be taken back", async (t) => {
  const { project, api, approvals, queue } = await guarded(t);
  const id = await queue();
  await approvals.approve(id);
  await approvals.deny(id, { approver: "ada" });
  await assert.rejects(exec(ID, TEA, { ...project.options, onApproval: () => true }), /a person denied/);
  await assert.rejects(approvals.approve(id), /was denied/);
  assert.deepEqual(
    project.audit.map(({ outcome }) => outcome),
    ["refused", "approved", "denied", "refused"],
  );
  assert.deepEqual([api.hits.length, await approvals.list()], [0, []]);
});

test("an approval expires", async (t) => {
  const { project, api, approvals, queue } = await guarded(t);
  policies(asks({ approval_timeout: "2s" }))(project);
  const [approved, waiting] = [await queue(), await queue({ body: { item: "gin" } })];
  assert.equal((await approvals.approve(approved)).reason, "Order tea?");
  await sleep(2_050);
  await assert.rejects(approvals.approve(waiting), category("not_found"));
  assert.notEqual(await queue(), approved);
  assert.equal(api.hits.length, 0);
});

test("it covers a file's content, and not the boundary", async (t) => {
  const { project, api, approvals, queue } = await guarded(t, undefined, "shop.message.send");
  const args = { to: "ada", file: { $file: "a.txt" } };
  project.write("../a.txt", "first");
  const id = await queue(args);
  await approvals.approve(id);
  project.write("../a.txt", "other");
  assert.notEqual(await queue(args), id);
  await assert.rejects(approvals.run(id), /would not be the request/);
  assert.equal(api.hits.length, 0);
  project.write("../a.txt", "first");
  assert.equal((await exec("shop.message.send", args, project.options)).ok, true);
});

test("an approval is not lost to a call that could not be made", async (t) => {
  const { project, api, approvals, queue } = await guarded(t);
  await approvals.approve(await queue());
  await assert.rejects(
    exec(ID, TEA, { cwd: project.cwd, env: { ...project.env, SHOP_API_KEY: "" } }),
    category("auth"),
  );
  assert.equal((await exec(ID, TEA, project.options)).ok, true);
  assert.equal(api.hits.length, 1);
});

test("no secret is stored, so such a call is only its caller's to repeat", async (t) => {
  const { project, approvals, queue } = await guarded(t);
  const args = { ...TEA, Authorization: `Bearer ${KEY}` };
  const id = await queue(args);
  await approvals.approve(id);
  await assert.rejects(approvals.run(id), /hold a secret/);
  assert.notEqual(await queue({ ...TEA, Authorization: "Bearer somebody-else" }), id);
  assert.ok(!project.stored.includes(KEY));
  assert.equal((await exec(ID, args, project.options)).ok, true);
});

test("a no that is given inline also denies the same call in the queue", async (t) => {
  const { project, api, approvals, queue } = await guarded(t);
  const id = await queue();
  await assert.rejects(exec(ID, TEA, { ...project.options, onApproval: () => false }), category("policy_denied"));
  await assert.rejects(approvals.approve(id), /was denied/);
  assert.equal(api.hits.length, 0);
});

test("nothing that a model sends approves", async (t) => {
  const { project, api, approvals, queue } = await guarded(t);
  const [id, swx] = [await queue(), new Swytchcode(undefined, project.options)];
  entry(ID, { expose: ["quantity"] })(project);
  for (const extra of [{ approved: true }, { approval_id: id }, { onApproval: true }]) {
    await assert.rejects(swx.tools.execute(ID, { ...TEA, ...extra }), category("validation"));
  }
  await assert.rejects(swx.tools.execute(ID, TEA, { onApproval: () => true }), category("approval_required"));
  const stdin = JSON.stringify({
    task: { approvals: { decide: { id, approved: true, approver: "me" } } },
    options: {},
  });
  for (const command of [["approve", id], ["deny", id], ["task"], ["task", "--runtime-protocol=1"]]) {
    assert.equal(
      (await swyError(project, command, { stdin: command[0] === "task" ? stdin : "y\n" })).category,
      "validation",
    );
  }
  assert.deepEqual([api.hits.length, (await approvals.list()).length], [0, 1]);
});

for (const [name, optionsOf] of Object.entries(TRANSPORTS)) {
  describe(name, () => {
    test("onApproval decides inline, once, and only `true` is a yes", async (t) => {
      const { project, api } = await guarded(t);
      const decide = (onApproval) => exec(ID, TEA, { ...optionsOf(project), onApproval });
      for (const no of [false, "yes", 1, undefined, {}])
        await assert.rejects(
          decide(async () => no),
          category("policy_denied"),
        );
      await assert.rejects(
        decide(() => Promise.reject(new Error("no screen"))),
        /asking for approval failed: no screen/,
      );
      assert.equal(api.hits.length, 0);
      const yes = t.mock.fn(async () => ({ approved: true, approver: "ada" }));
      assert.equal((await decide(yes)).ok, true);
      assert.deepEqual(
        yes.mock.calls.map(({ arguments: [{ tool, request }] }) => [tool, request.body]),
        [[ID, TEA.body]],
      );
      assert.deepEqual([api.hits.length, project.audit.at(-1).approver], [1, "ada"]);
      assert.ok(!fs.existsSync(project.path("state/state.db")));
    });

    test("the gates are passed again after the wait", async (t) => {
      const { project, api } = await guarded(t);
      const block = policies({ ...asks(), action: { type: "POLICY_BLOCKED", message: "No more" } });
      const onApproval = () => {
        block(project);
        return true;
      };
      await assert.rejects(exec(ID, TEA, { ...optionsOf(project), onApproval }), /blocked by policy "ask"/);
      assert.equal(api.hits.length, 0);
    });

    test("a person's time is not the request's, and an abort ends the wait", async (t) => {
      const { project, api } = await guarded(t);
      const [controller, asked] = [new AbortController(), hang()];
      const onApproval = (_, { signal }) => new Promise(() => asked(signal));
      const call = exec(ID, TEA, { ...optionsOf(project), onApproval, signal: controller.signal, timeoutMs: 1 });
      const signal = await asked.arrived;
      await sleep(name === "subprocess" ? 2_200 : 20);
      controller.abort();
      await assert.rejects(call, /aborted before it was sent/);
      assert.deepEqual([api.hits.length, signal.aborted], [0, true]);
    });

    test("run sends the stored request, and the caller gets its result once", async (t) => {
      const { project, api, queue } = await guarded(t, reply(201, { id: 7, echo: KEY }));
      policies({
        id: "one",
        target: [ID],
        when: { operator: "rate", window: "1h", max: 1 },
        action: { type: "RATE_LIMITED", message: "One" },
      })(project);
      const { approvals } = new Swytchcode(undefined, optionsOf(project));
      const id = await queue();
      await assert.rejects(approvals.run(id), /has not been approved/);
      await approvals.approve(id);
      assert.equal((await approvals.run(id)).data.id, 7);
      await assert.rejects(approvals.run(id), /used already/);
      const kept = await exec(ID, TEA, optionsOf(project));
      assert.deepEqual(
        [kept.status_code, kept.data, project.audit.at(-1).outcome],
        [201, { id: 7, echo: "[REDACTED]" }, "replayed"],
      );
      await assert.rejects(exec(ID, TEA, optionsOf(project)), category("rate_limit"));
      assert.equal(api.hits.length, 1);
    });

    test("a tenant's client knows only that tenant's approvals", async (t) => {
      const { project, queue } = await guarded(t);
      const [ada, bob] = [
        await queue(TEA, { tenantId: "ada", tenantLabel: "Ada L." }),
        await queue(TEA, { tenantId: "bob" }),
      ];
      const { approvals } = new Swytchcode(undefined, { ...optionsOf(project), tenantId: "ada" });
      assert.deepEqual(
        (await approvals.list()).map(({ id, tenant_label }) => [id, tenant_label]),
        [[ada, "Ada L."]],
      );
      await assert.rejects(approvals.approve(bob), category("not_found"));
    });
  });
}

const above = (value) => policies(asks({ when: { field: "quantity", operator: ">", value } }));
/** Why a call needs a person, and what then makes it need none. */
const RELEASES = {
  "its entry is made auto": [entry(ID, { approval: "humanOnly" }), entry(ID, { approval: "auto" })],
  "its threshold is raised": [above(0), above(9)],
  "its threshold's variable is raised": [steps(above({ $env_var: "MOST" }), env({ MOST: "0" })), env({ MOST: "9" })],
};

for (const [why, [hold, release]] of Object.entries(RELEASES)) {
  describe(`a queued call that needs nobody once ${why}`, () => {
    async function held(t, respond) {
      const { project, api, approvals, queue } = await guarded(t, respond);
      await steps(entry(ID, { approval: "auto" }), hold)(project);
      const id = await queue();
      return { project, api, approvals, id, repeat: (options) => exec(ID, TEA, { ...project.options, ...options }) };
    }

    test("gets the result of a run in its place, once, through every surface", async (t) => {
      for (const call of Object.values(SURFACES)) {
        const { project, api, approvals, id } = await held(t, reply(201, { id: 7 }));
        await approvals.approve(id);
        await approvals.run(id);
        release(project);
        const { value } = await call(project, ID, TEA);
        assert.deepEqual([value.data, project.audit.at(-1).outcome, api.hits.length], [{ id: 7 }, "replayed", 1]);
        await call(project, ID, TEA);
        assert.equal(api.hits.length, 2);
      }
    });

    test("leaves no result behind when it is repeated under a key", async (t) => {
      const { project, api, approvals, id, repeat } = await held(t);
      await approvals.approve(id);
      await approvals.run(id);
      release(project);
      await repeat({ idempotencyKey: "first" });
      assert.equal(api.hits.length, 1);
      await repeat({ idempotencyKey: "second" });
      assert.equal(api.hits.length, 2);
    });

    test("waits for a run that is under way", async (t) => {
      const { promise: arrived, resolve } = Promise.withResolvers();
      const { project, api, approvals, id, repeat } = await held(t, (_hit, response) => resolve(response));
      await approvals.approve(id);
      const [running, response] = [approvals.run(id), await arrived];
      release(project);
      await assert.rejects(repeat({ timeoutMs: 100 }), /timed out: the same call is being run/);
      const repeated = repeat();
      reply(201, { id: 7 })(undefined, response);
      assert.deepEqual([(await running).data, (await repeated).data, api.hits.length], [{ id: 7 }, { id: 7 }, 1]);
    });

    for (const [surface, call] of Object.entries(SURFACES)) {
      test(`leaves the queue when it is sent, and no other call does, through the ${surface}`, async (t) => {
        const { project, api, approvals, id } = await held(t);
        release(project);
        await call(project, ID, { body: { item: "gin", quantity: 1 } });
        assert.ok((await call(project, ID, TEA, { dryRun: true })).value);
        assert.equal((await approvals.list()).length, 1);
        assert.equal((await call(project, ID, TEA)).value.ok, true);
        await assert.rejects(approvals.approve(id), category("not_found"));
        assert.deepEqual([api.hits.length, await approvals.list()], [2, []]);
      });

      test(`spends a yes that it was given, through the ${surface}`, async (t) => {
        const { project, api, approvals, id } = await held(t);
        await approvals.approve(id, { approver: "ada" });
        release(project);
        assert.equal((await call(project, ID, TEA)).value.ok, true);
        await assert.rejects(approvals.run(id), category("not_found"));
        assert.deepEqual([api.hits.length, project.audit.at(-1).approver], [1, "ada"]);
      });

      test(`stays denied, through the ${surface}`, async (t) => {
        const { project, api, approvals, id } = await held(t);
        await approvals.deny(id);
        release(project);
        assert.match((await call(project, ID, TEA)).error.error, /a person denied/);
        assert.equal(api.hits.length, 0);
      });
    }
  });
}

test("a call that outwaits its rule's window leaves the queue", async (t) => {
  const { project, api, approvals, queue } = await guarded(t);
  entry(ID, { approval: "auto" })(project);
  policies(asks({ when: { operator: "rate", window: "2s", max: 1 } }))(project);
  await exec(ID, { body: { item: "gin" } }, project.options);
  const id = await queue();
  await sleep(2_050);
  await exec(ID, TEA, project.options);
  await assert.rejects(approvals.approve(id), category("not_found"));
  assert.equal(api.hits.length, 2);
});

test("an edit that was undone before this process saw it still counts", async (t) => {
  const { project, api } = await shop(t);
  await exec(ID, { body: { item: "gin" } }, project.options);
  policies(asks())(project);
  const { approvals } = new Swytchcode(undefined, TRANSPORTS.subprocess(project));
  const { approval_id } = (await SURFACES.cli(project, ID, TEA)).error;
  await approvals.approve(approval_id);
  await approvals.run(approval_id);
  fs.rmSync(project.path(POLICIES));
  await sleep(250);
  await exec(ID, TEA, project.options);
  assert.deepEqual([api.hits.length, project.audit.at(-1).outcome], [2, "replayed"]);
});

test("a run's result goes to the key that collects it, and never to one that has its own", async (t) => {
  const { project, api, approvals, queue } = await guarded(t, (...call) =>
    reply(201, { id: api.hits.length })(...call),
  );
  const idUnder = async (idempotencyKey) => (await exec(ID, TEA, { ...project.options, idempotencyKey })).data.id;
  const run = async (options) => {
    const id = await queue(TEA, options);
    await approvals.approve(id);
    await approvals.run(id);
  };
  await run();
  assert.deepEqual([await idUnder("a"), await idUnder("a")], [1, 1]);
  await run({ idempotencyKey: "b" });
  assert.deepEqual([await idUnder("a"), await idUnder("b"), await idUnder("b"), api.hits.length], [1, 2, 2, 2]);

  api.respond = reply(403, {});
  await run();
  assert.equal((await exec(ID, TEA, { ...project.options, idempotencyKey: "c" })).status_code, 403);
  await queue(TEA, { idempotencyKey: "c" });
  assert.equal(api.hits.length, 3);
});

test("a caller that waits does not queue a withdrawn approval again", async (t) => {
  const { project, api, approvals } = await guarded(t);
  const waiting = swy(project, ["exec", ID, "--wait", "--timeout=5s", "--json"], { stdin: JSON.stringify(TEA) });
  await until(async () => (await approvals.list())[0]);
  entry(ID, { approval: "auto" })(project);
  await exec(ID, TEA, project.options);
  assert.deepEqual([(await waiting).code, api.hits.length, await approvals.list()], [0, 2, []]);
});

describe("a write that needs nobody", { skip: DATABASE && "it is about state.db" }, () => {
  test("is sent although the state is damaged", async (t) => {
    const { project, api } = await shop(t);
    project.write("state/state.db", "damaged ".repeat(100));
    await steps(above({ $env_var: "MOST" }), env({ MOST: "9" }))(project);
    assert.deepEqual([(await exec(ID, TEA, project.options)).ok, api.hits.length], [true, 1]);
  });

  test("is refused while another process keeps the state locked", async (t) => {
    const { project, api } = await guarded(t);
    await SURFACES.cli(project, ID, TEA);
    entry(ID, { approval: "auto" })(project);
    const holder = new DatabaseSync(project.path("state/state.db"));
    t.after(() => holder.close());
    holder.exec("BEGIN IMMEDIATE");
    assert.match((await SURFACES.cli(project, ID, TEA)).error.error, /keeps it locked/);
    assert.equal(api.hits.length, 0);
  });
});

test("--wait goes on when a person has decided", async (t) => {
  const { project, api, approvals } = await guarded(t);
  for (const [verb, code, hits] of [
    ["approve", 0, 1],
    ["run", 0, 2],
    ["deny", 6, 2],
  ]) {
    const call = swy(project, ["exec", ID, "--wait", "--json", "--input", `item=${verb}`]);
    const { id } = await until(async () => (await approvals.list())[0]);
    await approvals[verb === "deny" ? "deny" : "approve"](id);
    // Whichever of the two comes first sends it, and the other does not.
    if (verb === "run") await approvals.run(id).catch(() => {});
    assert.deepEqual([(await call).code, api.hits.length], [code, hits]);
  }
  assert.equal((await swyError(project, ["exec", ID, "--wait", "--timeout=200ms", "--input", "item=x"])).code, 7);
});

describe("on a terminal", needsTerminal, () => {
  test("approve shows the request with its control characters escaped, and --run sends it", async (t) => {
    const { project, api, approvals, queue } = await guarded(t);
    policies(asks())(project);
    const id = await queue({ body: { item: "tea\u001b[2J\u202e\n   tool: other" } });
    const unsure = await onTerminal(project, `approve ${id}`, [["[y/N]", "\n"]]);
    assert.match(unsure.stdout, /"item": "tea\\u001b\[2J\\u202e\\n/);
    assert.ok(!["\u001b", "\u202e", "\n   tool: other"].some((text) => unsure.stdout.includes(text)));
    assert.equal((await approvals.list()).length, 1);
    assert.equal((await onTerminal(project, `approve ${id} --run`, [["[y/N]", "y\n"]])).code, 0);
    assert.equal(api.hits.length, 1);
  });

  test("deny denies", async (t) => {
    const { project, queue } = await guarded(t);
    assert.equal((await onTerminal(project, `deny ${await queue()}`, [["[y/N]", "y\n"]])).code, 0);
    await assert.rejects(exec(ID, TEA, project.options), /a person denied/);
  });

  test("exec asks, unless the call is a model's", async (t) => {
    const { project, api } = await guarded(t);
    const command = `exec ${ID} --body '{"item":"tea"}'`;
    assert.equal((await onTerminal(project, command, [["[y/N]", "n\n"]])).code, 6);
    assert.equal((await onTerminal(project, `${command} --origin model`)).code, 7);
    assert.equal(api.hits.length, 0);
    assert.equal((await onTerminal(project, command, [["[y/N]", "y\n"]])).code, 0);
    assert.deepEqual([api.hits.length, await swyJson(project, "approvals")], [1, []]);
  });
});
