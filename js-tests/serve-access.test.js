// Who may do what on `swy serve`: tokens, scopes, tenants, grants and sessions.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { test } from "node:test";
import { exec, Swytchcode } from "@swytchcode/runtime";
import { KEY, shop } from "./support/project.js";
import { checkout, GET, ORDER, order, servedShop, startServe, token } from "./support/serve.js";
import { entry, manifest } from "./support/setup.js";
import { swy, swyError, swyJson } from "./support/surfaces.js";

const MCP_CALL = {
  jsonrpc: "2.0",
  id: 1,
  method: "tools/call",
  params: { name: "shop_order_get", arguments: { id: "7" } },
};
/** The scopes that open each route, and what to send it. The test fails until a new route has its row. */
const ROUTES = {
  "POST /v1/exec": ["exec", GET],
  "POST /mcp": ["exec", MCP_CALL],
  "GET /v1/tools": ["read exec"],
  "GET /v1/permissions": ["read"],
  "GET /v1/approvals": ["read approve"],
  "GET /v1/approvals/{id}": ["read approve"],
  "POST /v1/approvals/{id}/approve": ["approve"],
  "POST /v1/approvals/{id}/deny": ["approve"],
  "GET /v1/audit": ["read"],
  "GET /v1/audit/series": ["read"],
  "GET /v1/registry/integrations": ["read"],
  "GET /v1/registry/bundles/{integration}": ["read"],
  "GET /v1/registry/discover": ["read", undefined, "?q=order"],
  "GET /v1/whoami": ["read exec approve"],
  "POST /v1/session": ["read approve"],
  "DELETE /v1/session": ["read approve"],
  "GET /health": ["read exec approve"],
  "GET /metrics": ["read"],
};
const MCP_HEADERS = { accept: "application/json, text/event-stream", "content-type": "application/json" };

async function signIn(server, secret, headers) {
  const reply = await server.send(secret, "POST", "/v1/session", undefined, { headers });
  const [setCookie] = reply.headers["set-cookie"];
  return { setCookie, headers: { cookie: setCookie.split(";")[0], "x-csrf-token": reply.json.csrf } };
}

test("every route against every scope", async (t) => {
  const { project, api, server, queue } = await servedShop(t);
  const served = await swyJson(project, "serve", "routes");
  const open = served.filter(({ scopes }) => scopes.length === 0);
  const guarded = served.filter(({ scopes }) => scopes.length > 0).map(({ method, path }) => `${method} ${path}`);
  assert.deepEqual(guarded.toSorted(), Object.keys(ROUTES).toSorted());

  const revoked = await token(project, "gone", "read,exec");
  await swyJson(project, "serve", "token", "revoke", "gone");
  const callers = [{ name: "nobody" }, { name: "revoked", secret: revoked }, { name: "wrong", secret: `${revoked}0` }];
  for (const scopes of ["read", "exec", "approve", "read,exec", "read,approve"]) {
    const secret = await token(project, scopes.replace(",", "-"), scopes);
    callers.push({ name: scopes, secret, scopes: scopes.split(",") });
    const inBrowser = scopes.split(",").filter((scope) => scope !== "exec");
    if (inBrowser.length > 0) callers.push({ name: `a session of ${scopes}`, signsInAs: secret, scopes: inBrowser });
  }
  for (const [route, [needed, body, query = ""]] of Object.entries(ROUTES)) {
    for (const { name, secret, signsInAs, scopes } of callers) {
      const [method, template] = route.split(" ");
      const id = template.includes("{id}") && (await queue(order(`${route} ${name}`)));
      const path = template.replace("{id}", id).replace("{integration}", "shop.api@v1") + query;
      const headers = { ...MCP_HEADERS, ...(signsInAs && (await signIn(server, signsInAs)).headers) };
      const traces = () => [api.hits.length, project.audit.length];
      const before = traces();
      const reply = await server.send(secret, method, path, body, { headers });
      const isOpen = scopes?.some((own) => needed.includes(own)) && !(signsInAs && route === "POST /v1/session");
      assert.equal(reply.status, isOpen ? 200 : scopes ? 403 : 401, `${route} as ${name}: ${reply.text}`);
      assert.match(reply.headers["content-security-policy"], /^default-src 'none';/);
      if (!isOpen) assert.deepEqual([reply.json.category, ...traces()], ["auth", ...before]);
      else if (needed === "exec") assert.equal(api.hits.length, before[0] + 1);
    }
  }

  // What needs no token is the page's own files, byte for byte.
  const page = new URL("../crates/server/page/", import.meta.url);
  const names = open.map(({ path }) => (path === "/" ? "index.html" : path.replace("/page/", "")));
  assert.deepEqual(names.toSorted(), fs.readdirSync(page).toSorted());
  for (const [index, { method, path }] of open.entries()) {
    assert.equal((await server.send(null, method, path)).text, fs.readFileSync(new URL(names[index], page), "utf8"));
  }
  assert.equal((await server.send(null, "GET", "/v1/other")).status, 404);
  assert.equal((await server.send(null, "GET", "/v1/exec")).status, 405);
  assert.equal((await server.send(null, "HEAD", "/health")).status, 401);
});

test("a token is shown once, stored hashed, and ends at once in every instance", async (t) => {
  const { project } = await shop(t);
  const servers = [await startServe(t, project), await startServe(t, project)];
  const flags = ["--scope", "exec", "--scope", "read", "--grant", "shop:*", "--tenant", "acme"];
  const secret = (await swy(project, ["serve", "token", "create", "bot", ...flags])).stdout.trim();
  assert.match(secret, /^swy_[0-9a-f]{64}$/);
  const known = { name: "bot", scopes: ["read", "exec"], grants: ["shop:*"], tenant: "acme" };
  for (const server of servers) assert.deepEqual(await server.get(secret, "/v1/whoami"), known);
  const [{ created_at, ...listed }] = await swyJson(project, "serve", "token", "list");
  assert.deepEqual(listed, known);
  assert.match((await swy(project, ["serve", "token", "list"])).stdout, /bot +read, exec +shop:\* +acme/);
  const hash = createHash("sha256").update(secret).digest("hex");
  assert.deepEqual([project.stored.includes(hash), project.stored.includes(secret.slice(4))], [true, false]);
  for (const other of [hash, `swy_${hash}`]) assert.equal((await servers[0].send(other, "GET", "/health")).status, 401);
  assert.equal((await servers[0].send(null, "GET", `/health?token=${secret}&access_token=${secret}`)).status, 401);
  assert.ok(!(await swyError(project, ["serve", "token", "revoke", secret])).error.includes(secret.slice(4)));

  await swyJson(project, "serve", "token", "revoke", "bot");
  for (const server of servers) assert.equal((await server.send(secret, "GET", "/health")).status, 401);
  assert.deepEqual(await swyJson(project, "serve", "token", "list"), []);
});

test("what no token may be is refused", async (t) => {
  const { project } = await shop(t);
  await token(project, "ada", "read");
  for (const [args, cause] of [
    [["both", "--scope", "exec,approve"], /cannot both make calls and approve/],
    [["ADA", "--scope", "read"], /already/],
    [["a\u202eb", "--scope", "read"], /name is 1 to 64/],
    [["x", "--scope", "admin"], /invalid value/],
    [["x"], /--scope/],
    [["x", "--scope", "read", "--tenant", " "], /empty/],
    [["x", "--scope", "read", "--grant", ""], /empty/],
  ]) {
    assert.match((await swyError(project, ["serve", "token", "create", ...args])).error, cause);
  }
  assert.equal((await swyJson(project, "serve", "token", "list")).length, 1);
  assert.equal((await swyError(project, ["serve", "token", "revoke", "adda"])).code, 2);
});

test("a token's tenant binds its calls, and what it sees and decides", async (t) => {
  const { project, api, server, agent, ada, queue } = await servedShop(t);
  await new Swytchcode(undefined, project.options).auth.saveKey("shop", "acme", "acme_own_key_0123");
  const bot = await token(project, "bot", "exec", "--tenant", "acme");
  const other = await token(project, "other", "exec", "--tenant", "bolt");
  const boss = await token(project, "boss", "read,approve", "--tenant", "acme");
  await server.exec(bot, GET);
  await server.send(bot, "POST", "/mcp", MCP_CALL, { headers: MCP_HEADERS });
  await server.exec(agent, GET);
  assert.deepEqual(
    api.hits.map((hit) => hit.headers.authorization.split(" ")[1]),
    ["acme_own_key_0123", "acme_own_key_0123", KEY],
  );
  assert.equal((await server.exec(other, GET)).json.category, "tenant_not_connected");
  assert.equal((await server.exec(agent, { ...GET, tenant: "acme" })).status, 400);

  const [own, ...foreign] = [await queue(order(), bot), await queue(order(), other), await queue()];
  assert.equal((await server.get(ada, "/v1/approvals")).length, 3);
  assert.deepEqual(
    (await server.get(boss, "/v1/approvals")).map(({ id }) => id),
    [own],
  );
  const unknown = (await server.send(boss, "GET", "/v1/approvals/apr_0")).text;
  for (const id of foreign) {
    for (const [method, action] of [
      ["GET", ""],
      ["POST", "/approve"],
      ["POST", "/deny"],
    ]) {
      const { status, text } = await server.send(boss, method, `/v1/approvals/${id}${action}`);
      assert.deepEqual([status, text], [404, unknown.replace("apr_0", id)]);
    }
  }
  assert.equal((await server.send(boss, "POST", `/v1/approvals/${own}/deny`)).json.approver, "boss");
  assert.equal((await server.get(ada, "/v1/approvals")).length, 2);

  assert.deepEqual(
    (await server.get(boss, "/v1/audit")).map(({ tenant }) => tenant),
    ["acme", "acme", "acme", "acme"],
  );
  assert.deepEqual(await server.get(boss, "/v1/audit?tenant=bolt"), []);
  const calls = async (query) =>
    (await server.get(boss, `/v1/audit/series${query}`)).buckets.reduce((sum, bucket) => sum + bucket.calls, 0);
  assert.deepEqual([await calls(""), await calls("?tenant=bolt")], [3, 0]);
  assert.equal((await server.send(boss, "GET", "/metrics")).status, 403);
  assert.equal(api.hits.length, 3);
});

test("a token's grants bind its calls, and what it sees and decides", async (t) => {
  const { project, api, server, agent, ada, queue } = await servedShop(t);
  entry(GET.tool, { permission: "orders:read" })(project);
  entry("shop.charge.create", { permission: "money:move", approval: "humanOnly" })(project);
  checkout({ permission: "money:move" })(project);
  entry("shop.checkout", { permission: "orders:checkout" })(project);
  const bot = await token(project, "bot", "exec", "--grant", "orders:*");
  const clerk = await token(project, "clerk", "read,approve", "--grant", "orders:*");
  const charge = { tool: "shop.charge.create", arguments: { amount: 5 } };
  for (const call of [charge, { tool: "shop.checkout", arguments: { cents: 5 } }]) {
    assert.equal((await server.exec(bot, call)).json.category, "policy_denied");
  }
  assert.equal((await server.exec(bot, { tool: charge.tool })).json.category, "policy_denied");
  const misspelt = await server.exec(bot, { tool: "shop.charge.creat" });
  assert.deepEqual([misspelt.status, misspelt.text.includes(charge.tool)], [404, false]);
  const overMcp = { ...MCP_CALL, params: { name: "shop_status_get" } };
  assert.equal((await server.send(bot, "POST", "/mcp", overMcp, { headers: MCP_HEADERS })).json.result.isError, true);
  assert.equal(api.hits.length, 0);
  assert.equal((await server.exec(bot, GET)).status, 200);

  const ids = (tools) => tools.map((tool) => tool.canonical_id).toSorted();
  assert.deepEqual(ids(await server.get(bot, "/v1/tools")), [ORDER, GET.tool]);
  assert.deepEqual(ids(await server.get(clerk, "/v1/permissions")), [ORDER, GET.tool]);
  assert.ok(ids(await server.get(ada, "/v1/permissions")).includes("shop.checkout"));
  const found = (await server.get(clerk, "/v1/registry/discover?q=create+a+charge+or+order,+check+out&top=30"))
    .capabilities;
  assert.deepEqual(ids(found.filter((hit) => hit.enabled)), [ORDER, GET.tool]);

  const [own, foreign] = [await queue(), await queue(charge, agent)];
  assert.deepEqual(
    (await server.get(clerk, "/v1/approvals")).map(({ id }) => id),
    [own],
  );
  assert.equal((await server.send(clerk, "POST", `/v1/approvals/${foreign}/approve`)).status, 404);
  assert.equal((await server.get(ada, `/v1/approvals/${foreign}`)).status, "pending");
  assert.deepEqual(
    (await server.get(clerk, "/v1/audit")).map(({ tool }) => tool),
    [ORDER, GET.tool],
  );
});

test("a session takes both of its halves, and ends with its token or on signing out", async (t) => {
  const { project, server, ada, queue } = await servedShop(t);
  const [first, second] = [await signIn(server, ada), await signIn(server, ada)];
  assert.match(first.setCookie, /; HttpOnly; SameSite=Strict$/);
  assert.ok(!first.setCookie.includes(ada.slice(4)));
  const id = await queue();
  const approve = (headers) => server.send(null, "POST", `/v1/approvals/${id}/approve`, undefined, { headers });
  const { cookie, ...csrf } = first.headers;
  for (const [headers, status] of [
    [{ cookie }, 401],
    [csrf, 401],
    [{ ...second.headers, cookie }, 401],
    [{ ...first.headers, origin: "https://other.test" }, 403],
    [{ ...first.headers, origin: "null" }, 403],
    [{ ...first.headers, origin: "http://127.0.0.1:1" }, 403],
    [{ ...first.headers, host: "other.test" }, 421],
  ]) {
    assert.equal((await approve(headers)).status, status, JSON.stringify(headers));
  }
  assert.equal((await server.get(ada, `/v1/approvals/${id}`)).status, "pending");
  assert.equal((await approve({ ...csrf, cookie: `other=\xe9; ${cookie}`, origin: server.url })).json.approver, "ada");

  const status = async ({ headers }) => (await server.send(null, "GET", "/v1/whoami", undefined, { headers })).status;
  await server.send(null, "DELETE", "/v1/session", undefined, first);
  assert.deepEqual([await status(first), await status(second)], [401, 200]);
  await swyJson(project, "serve", "token", "revoke", "ada");
  await token(project, "ada", "read,approve");
  assert.equal(await status(second), 401);
});

test("behind a proxy, its public name is allowed and its cookie is secure", async (t) => {
  const origin = "https://swy.example.test";
  const { server, ada } = await servedShop(t, { flags: ["--public-url", origin] });
  const { setCookie } = await signIn(server, ada, { origin, host: "swy.example.test" });
  assert.match(setCookie, /^swytchcode_443=.*; Secure$/);
  assert.equal((await server.send(null, "GET", "/", undefined, { headers: { host: "other.test" } })).status, 421);
});

test("it does not leave loopback unless told that a TLS proxy is in front", async (t) => {
  const { project } = await shop(t);
  const { error, suggested_action } = await swyError(project, ["serve", "--host", "0.0.0.0", "--port", "0"]);
  assert.match(error, /plain HTTP/);
  assert.match(suggested_action, /proxy that ends TLS/);
});

test("the registry has the installed bundles, and nothing of the manifest that is private", async (t) => {
  const { project, api, server, ada } = await servedShop(t);
  manifest({
    sandbox_endpoint: "https://me:private@sandbox.shop.test",
    imported_endpoint: "https://api.shop.test/?key=private",
    source: "./private/shop.yaml",
    headers: {
      "Shop-Version": "2030",
      "X-Api-Key": "private",
      "X-Shop-Auth": "private",
      "X-Upstream": "bearer private",
      Badge: "private",
    },
    auth: { type: "api_key_header", name: "Badge", client_secret: "private", token_url: "https://a:private@shop.test" },
    notes: "private",
  })(project);
  project.write("integrations/shop/api/v1/notes.txt", "private");
  const wrekenfile = project.read("integrations/shop/api/v1/wrekenfile.yaml");
  const sha256 = createHash("sha256").update(wrekenfile).digest("hex");
  const methods = (await swyJson(project, "list", "methods")).length;
  assert.deepEqual(await server.get(ada, "/v1/registry/integrations"), [
    { integration: "shop.api@v1", methods, sha256 },
  ]);
  assert.deepEqual(await server.get(ada, "/v1/registry/bundles/shop.api%40v1"), {
    integration: "shop.api@v1",
    manifest: {
      version: "v1",
      production_endpoint: api.url,
      sandbox_endpoint: "",
      headers: { "Shop-Version": "2030" },
      auth: { type: "api_key_header", name: "Badge" },
    },
    files: { "wrekenfile.yaml": wrekenfile },
  });
  for (const name of ["shop.api@v2", "..%2F..%2Ftooling.json", "%FF"]) {
    assert.equal((await server.send(ada, "GET", `/v1/registry/bundles/${name}`)).status, 404);
  }
  assert.deepEqual(
    await server.get(ada, "/v1/registry/discover?q=get+an+order&top=2"),
    await swyJson(project, "discover", "get an order", "--top", "2"),
  );
});

test("the audit log is filtered and counted, and a wrong filter is refused", async (t) => {
  const { project, server, agent, ada, queue } = await servedShop(t);
  await exec(GET.tool, GET.arguments, project.options);
  await server.exec(agent, GET);
  await server.send(ada, "POST", `/v1/approvals/${await queue()}/deny`);
  const outcomes = async (query) => (await server.get(ada, `/v1/audit?${query}`)).map(({ outcome }) => outcome);
  assert.deepEqual(await server.get(ada, "/v1/audit"), project.audit.toReversed());
  assert.deepEqual(await outcomes("limit=3"), ["denied", "refused", "ok"]);
  assert.deepEqual(await outcomes("tool=*.GET&origin=program&since=1h"), ["ok"]);
  assert.deepEqual(await outcomes("outcome=denied&outcome=refused"), ["denied", "refused"]);
  assert.deepEqual(await outcomes("until=1h"), []);
  for (const window of ["1h", "24h", "7d", "30d"]) {
    const { buckets } = await server.get(ada, `/v1/audit/series?window=${window}`);
    const sums = ["calls", "refused", "failed"].map((kind) =>
      buckets.slice(-2).reduce((sum, own) => sum + own[kind], 0),
    );
    assert.deepEqual(sums, [3, 1, 0]);
  }
  for (const query of ["?outcome=fine", "?tools=x", "?limit=0", "?since=soon", "?origin=ai", "/series?window=1y"]) {
    assert.equal((await server.send(ada, "GET", `/v1/audit${query}`)).status, 400, query);
  }
});
