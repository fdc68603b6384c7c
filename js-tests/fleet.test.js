// Many processes on one PostgreSQL, and what happens when it fails them.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, before, describe, test } from "node:test";
import { exec, Swytchcode } from "@swytchcode/runtime";
import { carried, isolate, saveKey } from "./support/accounts.js";
import { CHARGE, flakyWayTo, share, sharedShop, sumLimit } from "./support/fleet.js";
import { dump, needsPostgres, newSchema, PASSWORD, sql, startPostgres } from "./support/postgres.js";
import { emptyFolder, Project, shop } from "./support/project.js";
import { race, until } from "./support/racers.js";
import { entry } from "./support/setup.js";
import { BINARY, ROOT, run, SURFACES, swy, swyError, swyJson } from "./support/surfaces.js";

const outcomes = (project) => project.audit.map(({ outcome }) => outcome);
const count = (values, value) => values.filter((one) => one === value).length;
const charge = (project, amount, options) =>
  exec(CHARGE, { amount }, { ...project.options, ...options }).then(
    () => "sent",
    (error) => error.details.category,
  );

/** Makes each of 120 charges under a key of its own, as every other worker does, and tries again while it is told to. */
const WORKER = `
  import { exec } from "@swytchcode/runtime";
  const [options, first] = [JSON.parse(process.argv[1]), Number(process.argv[2])];
  const make = (number) =>
    exec("${CHARGE}", { amount: number }, { ...options, idempotencyKey: "charge " + number }).then(
      () => "ok",
      async ({ details }) => {
        if (!details.retryable) return details.category;
        await new Promise((resolve) => setTimeout(resolve, 50));
        return make(number);
      },
    );
  const lane = async (start) => {
    const ends = [];
    for (let step = 0; step < 30; step++) ends.push(await make(1 + start * 30 + ((first + step) % 30)));
    return ends;
  };
  console.log(JSON.stringify((await Promise.all([0, 1, 2, 3].map(lane))).flat()));
`.trim();

describe("a fleet", needsPostgres, () => {
  let database;
  before(async () => {
    // Defaults that some servers have, and that no guarantee may rest on.
    const settings = { default_transaction_isolation: "repeatable read", synchronous_commit: "off" };
    database = await startPostgres({ settings });
  });
  after(() => database.stop());

  test("8 processes that start on an empty database and race 1,000 calls never pass a sum", async (t) => {
    const { project, api } = await sharedShop(t, database);
    sumLimit(3_000)(project);
    const ends = (await race(project, [CHARGE, { amount: 7 }], 8, 125)).map(({ category }) => category ?? "ok");
    assert.deepEqual([api.hits.length, count(ends, "ok"), count(ends, "policy_denied")], [428, 428, 572]);
    const logged = outcomes(project);
    assert.deepEqual([count(logged, "intent"), count(logged, "ok"), count(logged, "refused")], [428, 428, 572]);
    assert.equal((await swyJson(project, "audit", "verify")).records, 1_428);
    assert.deepEqual([await charge(project, 5), await charge(project, 4)], ["policy_denied", "sent"]);
  });

  test("an approval is used once, by 8 processes that have one connection each", async (t) => {
    const { project, api } = await sharedShop(t, database, "&pool_size=1");
    entry(CHARGE, { approval: "humanOnly" })(project);
    const asked = await race(project, [CHARGE, { amount: 7 }], 8, 5);
    const ids = [...new Set(asked.map(({ approvalId }) => approvalId))];
    assert.equal(ids.length, 1);
    await new Swytchcode(undefined, project.options).approvals.approve(ids[0]);
    const ends = await race(project, [CHARGE, { amount: 7 }], 8, 5);
    assert.deepEqual([api.hits.length, ends.filter(({ approvalId }) => approvalId).length], [1, 39]);
    assert.equal(count(outcomes(project), "approved"), 1);
  });

  test("killing the database mid-run duplicates nothing and loses no record of a write", async (t) => {
    const { project, api } = await sharedShop(t, database);
    sumLimit(1e6)(project);
    const start = (first) =>
      run(process.execPath, ["--input-type=module", "-e", WORKER, JSON.stringify(project.options), first], {
        cwd: ROOT,
      });
    // Each crash comes while writes are at the provider, which answers them when the database is gone.
    const answer = api.respond;
    let [crashed, back] = [];
    api.respond = async (...exchange) => {
      if ([20, 70].includes(api.hits.indexOf(exchange[0]))) {
        crashed = Promise.resolve(back).then(database.crash);
        back = crashed.then(database.start);
      }
      await crashed;
      answer(...exchange);
    };
    const workers = await Promise.all(["0", "7", "15", "22"].map(start));
    await back;
    for (const { code, stderr } of workers) assert.equal(code, 0, stderr);
    const ends = workers.flatMap(({ stdout }) => JSON.parse(stdout));
    assert.deepEqual(new Set([...ends, "outcome_unknown"]), new Set(["ok", "outcome_unknown"]));

    const bodies = api.hits.map(({ body }) => body);
    assert.ok(bodies.length > 70);
    assert.equal(new Set(bodies).size, bodies.length);
    const log = project.audit;
    const callsWith = (wanted) => log.filter(({ outcome }) => outcome === wanted).map(({ call }) => call);
    const [intents, done] = [callsWith("intent"), callsWith("ok")];
    assert.deepEqual(
      [done.length, new Set(done).size, new Set(intents).size],
      [bodies.length, bodies.length, intents.length],
    );
    assert.ok(done.every((call) => intents.includes(call)));
    assert.ok(callsWith("refused").length > 0);
    assert.equal((await swyJson(project, "audit", "verify")).records, log.length);
  });

  test("while it is away every surface refuses, and the same process goes on when it is back", async (t) => {
    const { project, api } = await sharedShop(t, database);
    sumLimit(10)(project);
    assert.equal(await charge(project, 5), "sent");
    await database.crash();
    try {
      for (const call of Object.values(SURFACES)) {
        for (const [id, args] of [
          [CHARGE, { amount: 1 }],
          ["shop.order.star", { id: "1" }],
          ["shop.status.get", {}],
        ]) {
          const { error } = await call(project, id, args);
          assert.deepEqual([error.category, error.retryable], ["network", true]);
          assert.match(error.error, /cannot use the state: postgres:\/\/127.0.0.1/);
        }
      }
      assert.match((await swy(project, ["doctor"])).stdout, /cannot use the state: postgres/);
    } finally {
      await database.start();
    }
    assert.equal(api.hits.length, 1);
    assert.deepEqual([await charge(project, 6), await charge(project, 5)], ["policy_denied", "sent"]);
    assert.equal(count(outcomes(project), "refused"), 4, "the three of this process were kept");
  });

  test("while it is away and the log goes to stderr, reads run and writes do not", async (t) => {
    const { project, api } = await sharedShop(t, database);
    project.env.SWYTCHCODE_AUDIT = "stderr";
    await database.crash();
    try {
      assert.equal((await swy(project, ["exec", "shop.status.get"])).code, 0);
      assert.match((await swy(project, ["exec", CHARGE, "--input", "amount=1"])).stderr, /cannot use the state/);
    } finally {
      await database.start();
    }
    assert.deepEqual(
      api.hits.map(({ method }) => method),
      ["GET"],
    );
  });

  test("a commit whose answer is lost counts once, and one that is lost itself not at all", async (t) => {
    const way = await flakyWayTo(t, database);
    const { project, api } = await sharedShop(t, way);
    const direct = new Project(project.cwd);
    share(direct, project.env.SWYTCHCODE_STATE.replace(way.url, database.url));
    sumLimit(4)(project);
    const ends = [];
    for (const outcome of ["intent", "ok"]) {
      for (const lose of ["answer", "commit"]) {
        way.loseNext(lose, `"outcome":"${outcome}"`);
        ends.push(await charge(project, 1));
      }
    }
    assert.deepEqual([ends, way.cuts], [["sent", "network", "sent", "sent"], 4]);
    assert.deepEqual(outcomes(direct), ["intent", "ok", "refused", "intent", "ok", "intent", "ok"]);
    assert.deepEqual(
      [await charge(project, 2), await charge(project, 1), api.hits.length],
      ["policy_denied", "sent", 4],
    );
  });

  test("limits go by the database's clock, and a machine whose own is far from it is refused", async (t) => {
    const { project, api, url } = await sharedShop(t, database);
    sumLimit(10)(project);
    project.edit(({ policies }) => Object.assign(policies[0].when, { window: "50s" }), "integrations/policies.json");
    const setClock = (ahead) =>
      sql(
        url,
        `CREATE OR REPLACE FUNCTION {schema}.clock() RETURNS bigint LANGUAGE sql
        AS 'SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint + ${ahead}'`,
      );
    assert.deepEqual([await charge(project, 10), await charge(project, 10)], ["sent", "policy_denied"]);
    setClock(55_000);
    assert.deepEqual([await charge(project, 10), await charge(project, 10)], ["sent", "policy_denied"]);
    assert.match((await swy(project, ["doctor"])).stdout, /has a clock \d+ s from this machine's/);
    setClock(600_000);
    await assert.rejects(exec(CHARGE, { amount: 1 }, project.options), /clocks .* are \d+ s apart/);
    assert.equal(api.hits.length, 2);
  });

  test("a later schema is refused, also by a process that is running", async (t) => {
    const { project, api, url } = await sharedShop(t, database);
    assert.equal(await charge(project, 1), "sent");
    sql(url, "UPDATE {schema}.schema_version SET version = 99");
    await assert.rejects(exec(CHARGE, { amount: 1 }, project.options), /schema version 99, which only a later/);
    assert.equal(api.hits.length, 1);
  });

  test("a role that owns nothing but its schema is enough", async (t) => {
    const { project, url } = await sharedShop(t, database);
    sql(url, `CREATE ROLE worker LOGIN PASSWORD '${PASSWORD}'`);
    share(project, url.replace("//app:", "//worker:"));
    await assert.rejects(exec(CHARGE, { amount: 1 }, project.options), /permission denied for database/);
    sql(url, "CREATE SCHEMA {schema} AUTHORIZATION worker");
    assert.equal(await charge(project, 1), "sent");
    const { findings } = JSON.parse((await swy(project, ["doctor", "--json"])).stdout);
    assert.deepEqual(
      findings.filter(({ check }) => check === "state"),
      [],
    );
    assert.equal((await swyJson(project, "audit", "verify")).records, project.audit.length);
  });

  test("no message or file holds the URL's password", async (t) => {
    const { project, api } = await shop(t);
    const url = newSchema(database.url);
    for (const [wrong, cause] of [
      [url.replace("//app:", "//nobody:"), /password authentication failed/],
      [url.replace("/postgres?", "/other?"), /other.{1,2} does not exist/],
      [url.replace(PASSWORD, `a@${PASSWORD}`), /must be written %40/],
      [url.replace("postgres://", "postgres:/"), /neither a folder nor a URL/],
      [`host=127.0.0.1 password=${PASSWORD}`, /neither a folder nor a URL/],
      [url.replace("postgres://", ""), /neither a folder nor a URL/],
      ["$DATABASE_URL", /neither a folder nor a URL/],
      [`\${env:DATABASE_URL}`, /neither a folder nor a URL/],
    ]) {
      share(project, wrong);
      for (const args of [["exec", "shop.status.get"], ["doctor"], ["audit"], ["state", "migrate"]]) {
        const { stdout, stderr, code } = await swy(project, args);
        assert.notEqual(code, 0);
        assert.match(stdout + stderr, cause);
        assert.ok(!(stdout + stderr).includes(PASSWORD), stdout + stderr);
      }
    }
    share(project, url);
    project.env.HOME = emptyFolder();
    await swyJson(project, "init", "--editor", "claude");
    assert.ok(!fs.readFileSync(`${project.cwd}/.mcp.json`, "utf8").includes(PASSWORD));
    assert.equal(api.hits.length, 0);
  });

  test("an account serves every machine that has the key, until one of them disconnects it", async (t) => {
    const here = await sharedShop(t, database);
    const there = { api: here.api, project: new Project() };
    fs.cpSync(here.project.cwd, there.project.cwd, { recursive: true });
    for (const { project } of [here, there]) share(isolate(project), here.url);
    const keyless = { env: { ...here.project.env, SWYTCHCODE_MASTER_KEY: "" }, stdin: "sk_first_0123456789" };
    assert.match((await swyError(here.project, ["auth", "connect", "shop", "--json"], keyless)).error, /MASTER_KEY/);

    for (const key of ["sk_first_0123456789", "sk_second_0123456789"]) {
      await saveKey(here.project, key, "--tenant", "ada@example.test");
      assert.equal(await carried(there, { tenantId: "ada@example.test" }), `Bearer ${key}`);
    }
    assert.doesNotMatch(dump(here.url), /sk_second|ada@/);
    const stranger = { api: here.api, project: Object.assign(new Project(there.project.cwd), { env: keyless.env }) };
    assert.match((await carried(stranger, { tenantId: "ada@example.test" })).error, /MASTER_KEY, which is not set/);
    await swyJson(here.project, "auth", "disconnect", "shop", "--tenant", "ada@example.test");
    assert.equal((await carried(there, { tenantId: "ada@example.test" })).category, "tenant_not_connected");
  });

  test("swy audit --follow shows each record once, through a prune and a crash", async (t) => {
    const { project } = await sharedShop(t, database);
    const read = (id) => exec("shop.order.get", { id }, project.options);
    await read("1");
    const follower = run(BINARY, ["audit", "--follow", "--json"], project.options);
    t.after(() => follower.child.kill());
    let shown = "";
    follower.child.stdout.on("data", (bytes) => (shown += bytes));
    const seen = (id) => until(() => shown.includes(`/${id}"`));
    await seen("1");
    await read("2").then(() => seen("2"));
    await swyJson(project, "audit", "prune", "--keep", "0");
    await database.crash().then(database.start);
    await read("3").then(() => seen("3"));
    assert.deepEqual(
      shown
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).path.at(-1)),
      ["1", "2", "3"],
    );
  });
});
