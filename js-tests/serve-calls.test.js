// Calls through `swy serve`: over HTTP and MCP, within its limits, and while it stops.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { connectOver, LINES } from "./support/mcp.js";
import { BUNDLE, KEY, needsLocalState, SHOP } from "./support/project.js";
import { until } from "./support/racers.js";
import { checkout, GET, ORDER, order, servedShop, token } from "./support/serve.js";
import { hang, reply, startServer } from "./support/server.js";
import { entry, POLICIES } from "./support/setup.js";
import { swyJson } from "./support/surfaces.js";

const CHARGE = { tool: "shop.charge.create", arguments: { amount: 5 } };
const headers = { accept: "application/json, text/event-stream", "content-type": "application/json" };
const WAITING = { wait_ms: 120_000 };
const firstWaiting = async (server, ada) => {
  await until(async () => (await server.get(ada, "/v1/approvals")).length > 0);
  return (await server.get(ada, "/v1/approvals"))[0].id;
};

/** A provider that answers once it is told to. */
function held() {
  const [arrived, released] = [Promise.withResolvers(), Promise.withResolvers()];
  const respond = (hit, response) => {
    arrived.resolve(hit);
    released.promise.then(() => reply(200, { done: true })(hit, response));
  };
  return Object.assign(respond, { arrived: arrived.promise, release: released.resolve });
}

test("a call is a model's, with the server's key and every digit", async (t) => {
  const body = `{"id":123456789012345678901,"echo":"${KEY}"}`;
  const respond = reply(200, body, { "content-type": "application/json" });
  const { project, api, server, agent } = await servedShop(t, { respond });
  const answer = await server.exec(agent, '{"tool": "shop.charge.create", "arguments": {"amount": 9007199254740993}}');
  assert.deepEqual([answer.status, api.hits[0].body], [200, "amount=9007199254740993"]);
  assert.match(answer.text, /123456789012345678901/);
  assert.ok(!answer.text.includes(KEY));
  assert.equal(project.audit.at(-1).origin, "model");

  // As a vendor hands a tool call over: by the model's name for it, with the arguments as text.
  await server.exec(agent, { tool: "shop_order_get", arguments: '{"id": "7"}' });
  await server.exec(agent, Buffer.from(`\ufeff${JSON.stringify(GET)}\r\n`, "utf16le"));
  assert.deepEqual(
    api.hits.slice(1).map((hit) => [hit.url.split("?")[0], hit.headers.authorization.includes(KEY)]),
    Array(2).fill(["/orders/7", true]),
  );
  const keyed = { ...CHARGE, idempotency_key: "once" };
  assert.deepEqual([(await server.exec(agent, keyed)).status, (await server.exec(agent, keyed)).status], [200, 200]);
  assert.equal(api.hits.length, 4);
});

test("what a model may not ask for is refused, and nothing is sent", async (t) => {
  const { api, server, agent } = await servedShop(t);
  for (const [body, status] of [
    [{ ...GET, arguments: { id: "7", headers: { Authorization: "mine" } } }, 400],
    [{ ...GET, origin: "program" }, 400],
    [{ ...GET, grants: ["*"] }, 400],
    [{ ...GET, wait_ms: 3_600_001 }, 400],
    [{ tool: "raw.shop.request", arguments: { path: "x" } }, 403],
    [{ tool: "shop.other" }, 404],
    [order(), 428],
    ['{"tool": "shop.order.get", "arguments": {"id": "7", "id": "8"}}', 400],
    ['{"tool": "shop.status.get", "tool": "shop.order.get"}', 400],
    [`{"tool": "shop.order.get", "arguments": ${"[".repeat(100_000)}${"]".repeat(100_000)}}`, 400],
    ['["shop.status.get"]', 400],
    ["{", 400],
    ["", 400],
    [Buffer.from([0x7b, 0xff]), 400],
  ]) {
    const answer = await server.exec(agent, body);
    assert.equal(answer.status, status, answer.text);
    assert.ok(answer.json.error && answer.json.suggested_action);
  }
  assert.equal(api.hits.length, 0);
});

test("a provider's failure is an answer, and a write in doubt is no status that clients repeat", async (t) => {
  const { api, server, agent } = await servedShop(t, { respond: reply(404, { message: "none" }) });
  const failed = await server.exec(agent, GET);
  assert.deepEqual([failed.status, failed.json.ok, failed.json.status_code], [200, false, 404]);
  api.respond = (_hit, response) => response.destroy();
  const unknown = await server.exec(agent, CHARGE);
  assert.deepEqual([unknown.status, unknown.json.category], [424, "outcome_unknown"]);
});

test("a call that waits goes on when it is approved, and ends when it is denied", async (t) => {
  const { project, api, server, agent, ada } = await servedShop(t);
  assert.equal((await server.exec(agent, order("gin", { wait_ms: 30 }))).status, 428);
  const denied = server.exec(agent, order("gin", WAITING));
  await server.send(ada, "POST", `/v1/approvals/${await firstWaiting(server, ada)}/deny`);
  assert.deepEqual([(await denied).json.category, api.hits.length], ["policy_denied", 0]);

  const approved = server.exec(agent, order("tea", WAITING));
  await server.send(ada, "POST", `/v1/approvals/${await firstWaiting(server, ada)}/approve`);
  assert.deepEqual([(await approved).json.ok, api.hits.map((hit) => hit.body)], [true, ['{"item":"tea"}']]);
  const { outcome, approver } = project.audit.at(-1);
  assert.deepEqual([outcome, approver], ["ok", "ada"]);
  assert.equal((await server.exec(agent, order())).status, 428);
});

test("a wait ends with an approval that expires before the first pause is over", async (t) => {
  const { project, api, server, agent } = await servedShop(t);
  const rule = { id: "r", target: [order().tool], when: { field: "item", operator: "exists" } };
  const action = { type: "REQUIRES_APPROVAL", message: "?" };
  project.write(POLICIES, { version: 2, policies: [{ ...rule, action, approval_timeout: "200ms" }] });
  const { json } = await server.exec(agent, order("tea", { wait_ms: 3_000 }));
  assert.match(json.error, /has expired/);
  assert.equal(api.hits.length, 0);
});

test("a workflow that waits at a step goes on from that step", async (t) => {
  const { project, api, server, agent, ada } = await servedShop(t, { respond: reply(200, { id: "ch_1" }) });
  checkout()(project);
  const rule = { id: "r", target: [GET.tool], when: { field: "id", operator: "==", value: "ch_1" } };
  project.write(POLICIES, { version: 2, policies: [{ ...rule, action: { type: "REQUIRES_APPROVAL", message: "?" } }] });
  const running = server.exec(agent, { tool: "shop.checkout", arguments: { cents: 5 }, ...WAITING });
  await server.send(ada, "POST", `/v1/approvals/${await firstWaiting(server, ada)}/approve`);
  assert.equal((await running).status, 200);
  assert.deepEqual(
    api.hits.map((hit) => hit.method),
    ["POST", "GET"],
  );
});

test("a workflow that an approver sends gives its result to the caller that waits", async (t) => {
  const { project, api, server, agent, ada } = await servedShop(t, { respond: reply(200, { id: "ch_1" }) });
  checkout({ approval: "humanOnly" })(project);
  const running = server.exec(agent, { tool: "shop.checkout", arguments: { cents: 5 }, ...WAITING });
  await server.send(ada, "POST", `/v1/approvals/${await firstWaiting(server, ada)}/approve`, { run: true });
  const { status, json } = await running;
  assert.deepEqual([status, json.ok, api.hits.length], [200, true, 2]);
});

test("approvals and the audit log name the token that called, whoever sends the call", async (t) => {
  const { project, server, ada } = await servedShop(t, { respond: reply(200, { id: "ch_1" }) });
  checkout({ approval: "humanOnly" })(project);
  const bot = await token(project, "checkout-bot", "exec");
  await server.exec(bot, { tool: "shop.checkout", arguments: { cents: 5 } });
  const [{ id, caller }] = await server.get(ada, "/v1/approvals");
  assert.equal(caller, "checkout-bot");
  await server.send(ada, "POST", `/v1/approvals/${id}/approve`, { run: true });
  const tools = (records) => new Set(records.map((record) => record.tool)).size;
  assert.deepEqual([[...new Set(project.audit.map((record) => record.caller))], tools(project.audit)], [[caller], 3]);
  await swyJson(project, "exec", GET.tool, "--input", "id=1");
  assert.ok(!("caller" in project.audit.at(-1)));
});

test("a token that is revoked while its call waits sends nothing", async (t) => {
  const { project, api, server, agent, ada } = await servedShop(t);
  const waiting = server.exec(agent, order("tea", WAITING));
  const id = await firstWaiting(server, ada);
  await swyJson(project, "serve", "token", "revoke", "agent");
  await server.send(ada, "POST", `/v1/approvals/${id}/approve`);
  assert.deepEqual([(await waiting).status, api.hits.length], [401, 0]);
});

test("an approver can have it sent at once, and only its caller gets the reply", async (t) => {
  const { api, server, agent, ada, queue } = await servedShop(t, { respond: reply(200, { receipt: "r_1" }) });
  const decided = await server.send(ada, "POST", `/v1/approvals/${await queue()}/approve`, { run: true });
  assert.deepEqual([decided.json.run, decided.text.includes("receipt"), api.hits.length], [{ ok: true }, false, 1]);
  assert.deepEqual([(await server.exec(agent, order())).json.data, api.hits.length], [{ receipt: "r_1" }, 1]);
});

for (const [name, line] of Object.entries(LINES)) {
  test(`the MCP client ${name} works with a token alone`, async (t) => {
    const { project, api, server, ada } = await servedShop(t);
    entry(GET.tool, { permission: "orders:read" })(project);
    const headers = { authorization: `Bearer ${await token(project, "bot", "exec", "--grant", "orders:*")}` };
    const transport = new line.Http(new URL(`${server.url}/mcp`), { requestInit: { headers } });
    // The client offers to approve, and is never asked.
    const client = await connectOver(transport, line, t, () => ({ action: "accept", content: { approve: true } }));
    assert.deepEqual((await client.names()).toSorted(), ["shop_order_create", "shop_order_get"]);
    assert.equal((await client.call("swytchcode_list", { subject: "tooling" })).isError, true);
    const { approval_id } = await client.call("shop_order_create", order().arguments);
    assert.equal(api.hits.length, 0);
    await server.send(ada, "POST", `/v1/approvals/${approval_id}/approve`);
    assert.equal((await client.call("shop_order_create", order().arguments)).ok, true);
    assert.deepEqual([api.hits.length, project.audit.at(-1).tool, project.audit.at(-1).origin], [1, ORDER, "model"]);
  });
}

/** Resolves with the head of the reply, whose body lasts as long as the subscription. */
function subscribe(server, secret) {
  const [method, version] = ["subscriptions/listen", "2026-07-28"];
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": version,
    "io.modelcontextprotocol/clientInfo": { name: "test", version: "1" },
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const params = { notifications: { toolsListChanged: true }, _meta };
  return fetch(`${server.url}/mcp`, {
    method: "POST",
    headers: { ...headers, authorization: `Bearer ${secret}`, "mcp-method": method, "mcp-protocol-version": version },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
  });
}

test("an MCP subscription ends with its token", async (t) => {
  const { project, server, agent } = await servedShop(t);
  const response = await subscribe(server, agent);
  await swyJson(project, "serve", "token", "revoke", "agent");
  assert.match(await response.text(), /acknowledged/);
});

test("over MCP, integers keep their digits, and a malformed call is recorded", async (t) => {
  const { project, api, server, agent } = await servedShop(t);
  for (const args of ['{"amount": 9007199254740993}', "[]"]) {
    const params = `{"name": "shop_charge_create", "arguments": ${args}}`;
    const message = `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": ${params}}`;
    await server.send(agent, "POST", "/mcp", message, { headers });
  }
  await until(() => project.audit.at(-1).outcome === "refused");
  assert.deepEqual(
    api.hits.map((hit) => hit.body),
    ["amount=9007199254740993"],
  );
});

for (const [path, body] of [
  ["/v1/exec", CHARGE],
  [
    "/mcp",
    { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "shop_charge_create", arguments: { amount: 5 } } },
  ],
]) {
  const isRefused = (port) =>
    new Promise((resolve) => {
      const socket = net.connect(port, "127.0.0.1", () => resolve(!socket.destroy()));
      socket.on("error", () => resolve(true));
    });

  test(`a call to ${path} goes on with its caller's trace`, async (t) => {
    const [collector, trace] = [await startServer(t), "0af7651916cd43dd8448eb211c80319c"];
    const env = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_EXPORTER_OTLP_PROTOCOL: "http/protobuf" };
    const { server, agent } = await servedShop(t, { env });
    const traceparent = `00-${trace}-b7ad6b7169203331-01`;
    await server.send(agent, "POST", path, body, { headers: { ...headers, traceparent } });
    server.child.kill("SIGTERM");
    await server.ended;
    assert.ok(collector.hits.some((hit) => hit.bytes.includes(Buffer.from(trace, "hex"))));
  });

  test(`a client of ${path} that leaves aborts its call, whose outcome is recorded`, async (t) => {
    const [respond, leaving] = [hang(), new AbortController()];
    const { project, server, agent } = await servedShop(t, { respond });
    const left = assert.rejects(server.send(agent, "POST", path, body, { headers, signal: leaving.signal }));
    const hit = await respond.arrived;
    leaving.abort();
    await Promise.all([left, hit.closed]);
    await until(() => project.audit.at(-1).outcome === "unknown");
  });

  test(`a call to ${path} finishes while the server stops`, async (t) => {
    const respond = held();
    const { project, server, agent, ada } = await servedShop(t, { respond });
    const waiting = server.exec(agent, order("tea", WAITING));
    await firstWaiting(server, ada);
    const running = server.send(agent, "POST", path, body, { headers });
    await respond.arrived;
    server.child.kill("SIGTERM");
    assert.equal((await waiting).status, 428);
    await until(() => isRefused(server.port));
    respond.release();
    assert.match((await running).text, /done/);
    assert.deepEqual([(await server.ended).code, project.audit.at(-1).outcome], [0, "ok"]);
  });

  test(`a call to ${path} that outlasts the grace is aborted, and its caller is told`, async (t) => {
    const respond = hang();
    const { project, server, agent } = await servedShop(t, { respond, flags: ["--grace", "0"] });
    const running = server.send(agent, "POST", path, body, { headers });
    await respond.arrived;
    server.child.kill("SIGTERM");
    assert.match((await running).text, /outcome_unknown/);
    assert.deepEqual([(await server.ended).code, project.audit.at(-1).outcome], [0, "unknown"]);
  });
}

test("calls past the limit are refused, and a person can still decide", async (t) => {
  const { api, server, agent, ada } = await servedShop(t, { flags: ["--max-calls", "1"] });
  const waiting = server.exec(agent, order("tea", WAITING));
  const id = await firstWaiting(server, ada);
  for (const path of ["/v1/exec", "/mcp"]) {
    const { status, headers, json } = await server.send(agent, "POST", path, GET);
    assert.deepEqual([status, headers["retry-after"], json.retryable, api.hits.length], [503, "1", true, 0]);
  }
  await server.send(ada, "POST", `/v1/approvals/${id}/approve`);
  assert.deepEqual([(await waiting).status, (await server.exec(agent, GET)).status], [200, 200]);
});

test("MCP subscriptions leave connections for calls and people", async (t) => {
  const { server, agent, ada } = await servedShop(t, { flags: ["--max-calls", "1", "--max-connections", "3"] });
  const [first, second] = [await subscribe(server, agent), await subscribe(server, agent)];
  assert.deepEqual([first.status, second.status, await server.get(ada, "/v1/approvals")], [200, 503, []]);
  await first.body.cancel();
});

test("a body past the limit is refused, with or without its length", async (t) => {
  const { api, server, agent } = await servedShop(t, { flags: ["--max-body", "100"] });
  const padded = (length) => JSON.stringify(GET).padEnd(length);
  for (const headers of [{}, { "transfer-encoding": "chunked" }]) {
    assert.equal((await server.exec(agent, padded(101), { headers })).status, 413);
    assert.equal((await server.exec(agent, padded(100), { headers })).status, 200);
  }
  assert.equal(api.hits.length, 2);
});

test("a client that stalls loses its connection, and the next one gets the place", async (t) => {
  const flags = ["--client-timeout", "1", "--max-connections", "1"];
  const { project, api, server, agent, ada } = await servedShop(t, { flags });
  const start = async (request) => {
    const socket = net.connect(server.port, "127.0.0.1").on("error", () => {});
    t.after(() => socket.destroy());
    await once(socket, "connect");
    socket.write(request);
    return socket;
  };
  const head = (line, secret) => `${line} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ${secret}\r\n`;
  const halves = [head("POST /v1/exec", agent), `${head("POST /v1/exec", agent)}content-length: 99\r\n\r\n{`];
  const [inHead, inBody] = await Promise.all(halves.map(async (half) => text(await start(half))));
  assert.deepEqual([inHead, inBody.slice(0, 12), api.hits.length], ["", "HTTP/1.1 408", 0]);

  // More than the sockets' buffers hold, for a client that reads none of it.
  project.write(BUNDLE, `${SHOP}#${"x".repeat(2 << 20)}\n`);
  await start(`${head("GET /v1/registry/bundles/shop.api@v1", ada)}\r\n`.repeat(40));
  assert.equal((await server.get(agent, "/health")).status, "ok");
});

test("health tells of a broken project, and metrics count what happened", async (t) => {
  const { project, server, agent, ada, queue } = await servedShop(t);
  await server.exec(agent, GET);
  await server.exec(null, GET);
  await queue();
  const lines = (await server.send(ada, "GET", "/metrics")).text.trimEnd().split("\n");
  for (const line of lines) assert.match(line, /^# (HELP|TYPE) swytchcode_\w+ .+$|^swytchcode_\w+(\{.+"\})? [\d.]+$/);
  for (const expected of [
    "approvals_waiting 1",
    "calls_in_flight 0",
    'calls_total{surface="exec",outcome="ok"} 1',
    'calls_total{surface="exec",outcome="approval_required"} 1',
    'http_requests_total{method="POST",route="/v1/exec",status="401"} 1',
    'http_request_duration_seconds_bucket{method="POST",route="/v1/exec",le="+Inf"} 3',
    'http_request_duration_seconds_count{method="POST",route="/v1/exec"} 3',
  ]) {
    assert.ok(lines.includes(`swytchcode_${expected}`), expected);
  }
  const good = project.read("tooling.json");
  project.write("tooling.json", "{");
  assert.equal((await server.send(agent, "GET", "/health")).status, 503);
  project.write("tooling.json", good);
  assert.equal((await server.get(agent, "/health")).status, "ok");
});

test("without its state, it lets nobody in and tells strangers nothing", needsLocalState, async (t) => {
  const { project, api, server, agent } = await servedShop(t);
  fs.renameSync(project.path("state"), project.path("away"));
  project.write("state", "");
  const { status, text } = await server.exec(agent, GET);
  assert.deepEqual([status, text.includes(project.cwd), api.hits.length], [503, false, 0]);
  fs.rmSync(project.path("state"));
  fs.renameSync(project.path("away"), project.path("state"));
  assert.equal((await server.exec(agent, GET)).status, 200);
});
