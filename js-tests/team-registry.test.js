// login, and the commands that then use a team's `swy serve`.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { BUNDLE, emptyFolder, filesOf, KEY, projectWith, SHOP, shop, ZOO } from "./support/project.js";
import { startServe, token as tokenOf } from "./support/serve.js";
import { reply, startServer } from "./support/server.js";
import { MANIFEST, manifest } from "./support/setup.js";
import { SURFACES, swy, swyError, swyJson } from "./support/surfaces.js";
import { needsTerminal, onTerminal } from "./support/terminal.js";

const GET = "shop.order.get";
const WORKFLOWS = BUNDLE.replace("wrekenfile.yaml", "workflows.json");

/** The real server, on the shop's project. */
async function startTeam(t) {
  const { project, api } = await shop(t);
  const token = await tokenOf(project, "ada", "read");
  const { url, child, ended } = await startServe(t, project);
  return { project, api, token, url, stop: () => child.kill("SIGKILL") && ended };
}

function member(team, files) {
  const project = projectWith(files);
  project.env.SWYTCHCODE_HOME = path.join(emptyFolder(), "home");
  return team ? withVariables(project, { SWYTCHCODE_URL: team.url, SWYTCHCODE_TOKEN: team.token }) : project;
}
function withVariables(project, variables) {
  Object.assign(project.env, variables);
  return project;
}
const login = (project, url, stdin) => swy(project, ["login", url, "--json"], { stdin });
const loginsOf = (project) => path.join(project.env.SWYTCHCODE_HOME, "servers.json");
const removeBundles = (project, name = "shop") => fs.rmSync(project.path(`integrations/${name}`), { recursive: true });
const manifestOf = (project) => JSON.parse(project.read(MANIFEST));

test("without a server, the three commands explain themselves, and a token alone is ignored", async () => {
  const project = withVariables(member(), { SWYTCHCODE_TOKEN: "of the hosted CLI" });
  for (const command of ["login", "whoami"]) {
    const { code, stdout } = await swy(project, [command]);
    assert.deepEqual([code, /Local use needs no account/.test(stdout)], [0, true]);
  }
  assert.deepEqual(await swyJson(project, "logout"), { server: null });
  assert.equal((await swy(project, ["search", "github", "--json"])).stderr, "");
  assert.equal(fs.existsSync(loginsOf(project)), false);
});

test("login checks the token, stores it for its owner alone, and logout forgets it", async (t) => {
  const [team, project] = [await startTeam(t), member()];
  for (const [token, pattern] of [
    ["swy_wrong", /does not accept/],
    [await tokenOf(team.project, "bot", "exec"), /may not read/],
    ["", /is empty/],
    ["two words", /has spaces/],
  ]) {
    const { code, stderr } = await login(project, team.url, token);
    assert.match(stderr, pattern);
    assert.ok(code !== 0 && !fs.existsSync(loginsOf(project)));
  }
  const saved = Buffer.from(`\ufeff${team.token}\r\n`, "utf16le");
  const { stdout, stderr } = await login(project, `${team.url}/`, saved);
  const identity = { server: team.url, token_from: "login", name: "ada", scopes: ["read"], grants: null, tenant: null };
  assert.deepEqual([stderr, JSON.parse(stdout), await swyJson(project, "whoami")], ["", identity, identity]);
  assert.equal(JSON.parse(fs.readFileSync(loginsOf(project))).version, 1);
  assert.equal(fs.statSync(loginsOf(project)).mode & 0o777, 0o600);

  fs.chmodSync(loginsOf(project), 0o644);
  assert.match((await swyError(project, ["whoami"])).error, /other users may read/);
  fs.chmodSync(loginsOf(project), 0o600);
  await swyJson(team.project, "serve", "token", "revoke", "ada");
  assert.equal((await swyError(project, ["whoami"])).category, "auth");
  assert.deepEqual(await swyJson(project, "logout"), { server: team.url });
  assert.deepEqual(await swyJson(project, "whoami"), { server: null });
  assert.ok(!fs.readFileSync(loginsOf(project), "utf8").includes(team.token));

  fs.writeFileSync(loginsOf(project), '{"version": 2}');
  assert.match((await login(project, team.url, await tokenOf(team.project, "bob", "read"))).stderr, /newer release/);
  assert.equal(fs.readFileSync(loginsOf(project), "utf8"), '{"version": 2}');
});

test("the prompt hides the token", needsTerminal, async (t) => {
  const team = await startTeam(t);
  const { stdout } = await onTerminal(member(), `login ${team.url}`, [["Token for", `${team.token}\r`]]);
  assert.deepEqual([/Logged in to .* as ada/.test(stdout), stdout.includes(team.token)], [true, false]);
});

test("a token goes only to the server that it is for", async (t) => {
  const [team, other, project] = [await startTeam(t), await startServer(t), member()];
  const refused = await swyError(project, ["login", other.url, "canary"]);
  assert.match(refused.error, /not taken from the command line/);
  const withPassword = other.url.replace("//", "//me:canary@");
  for (const url of ["canary", other.url.replace("http", "ftp"), withPassword, `${other.url}?token=canary`]) {
    const { code, stderr } = await login(project, url, team.token);
    assert.deepEqual([code, stderr.includes("canary")], [1, false]);
  }
  const moved = await startServer(t, reply(307, "", { location: `${other.url}/v1/whoami` }));
  assert.match((await login(project, moved.url, team.token)).stderr, /follows no redirect/);

  await login(project, team.url, team.token);
  await swyJson(project, "get", "shop");
  const elsewhere = { env: { ...project.env, SWYTCHCODE_URL: other.url } };
  assert.match((await swyError(project, ["whoami"], elsewhere)).error, /there is no token/);
  project.edit((file) => Object.assign(file["shop.api"], { source: `team:${other.url}#shop.api` }), MANIFEST);
  removeBundles(project);
  for (const variables of [{}, { SWYTCHCODE_TOKEN: team.token }, { SWYTCHCODE_URL: team.url }]) {
    withVariables(project, variables);
    for (const command of ["sync", "bootstrap"])
      assert.match((await swyError(project, [command])).error, /where you are not logged in/);
  }
  assert.deepEqual(other.hits, []);
});

test("get installs the team's bundle as it is, and sync and bootstrap follow it", async (t) => {
  const team = await startTeam(t);
  team.project.write(WORKFLOWS, { workflows: [] });
  const project = withVariables(member(team), { SHOP_API_KEY: KEY });
  assert.equal((await swyJson(project, "whoami")).token_from, "SWYTCHCODE_TOKEN");
  assert.match((await swyError(project, ["get", "shop", "--name", "mine"])).error, /keeps its name/);
  assert.equal((await swyError(project, ["get", "api"])).category, "not_found");
  const { stdout } = await swy(project, ["get", "Shop"]);
  assert.match(stdout, /from team:http:.*#shop\.api as shop\.api@v1.*Next: .*`swytchcode auth connect shop`/s);
  assert.deepEqual([project.read(BUNDLE), project.read(WORKFLOWS)], [SHOP, team.project.read(WORKFLOWS)]);
  await swyJson(project, "add", GET);
  assert.equal((await SURFACES.cli(project, GET, { id: 1 })).value.status_code, 200);
  assert.equal(team.api.hits.length, 1);

  const before = filesOf(project);
  await swyJson(project, "get", "shop.api@v1");
  assert.equal((await swyJson(project, "sync", "--accept"))[0].newer_version, null);
  removeBundles(project);
  assert.deepEqual(await swyJson(project, "bootstrap"), { restored: ["shop.api@v1"], adopted: [], notes: [] });
  assert.deepEqual(filesOf(project), before);
  assert.equal(fs.existsSync(loginsOf(project)), false);

  project.write(WORKFLOWS, '{"workflows": [], "mine": 1}');
  team.project.write(WORKFLOWS, "[]");
  const [{ notes }] = await swyJson(project, "sync", "--accept");
  const copy = WORKFLOWS.replace("workflows.json", notes[0].match(/workflows\.edited-\w+\.json/)[0]);
  assert.deepEqual([project.read(WORKFLOWS), project.read(copy)], ["[]", '{"workflows": [], "mine": 1}']);

  removeBundles(team.project);
  team.project.write(BUNDLE.replace("v1", "v2"), SHOP.replaceAll("/orders/{id}", "/purchases/{id}"));
  assert.equal((await swyError(project, ["get", "shop"])).category, "definition_changed");
  const [update] = await swyJson(project, "sync", "--accept");
  assert.deepEqual([update.newer_version, update.changed[0].canonical_id], ["v2", GET]);
  await SURFACES.cli(project, GET, { id: 1 });
  assert.deepEqual([project.tooling.tools[GET].integration, team.api.hits[1].url], ["shop.api@v2", "/purchases/1"]);
});

test("a base URL that the server keeps to itself is not replaced by the bundle's own", async (t) => {
  const team = await startTeam(t);
  manifest({ production_endpoint: `${team.api.url}/?key=private` })(team.project);
  const project = member(team);
  await swyJson(project, "get", "shop");
  await swyJson(project, "add", GET);
  const { category, error } = await swyError(project, ["exec", GET, "--input", "id=1", "--dry-run"]);
  assert.deepEqual([category, /production_endpoint is empty/.test(error)], ["base_url_not_set", true]);
});

test("a shared tooling.json is enough for bootstrap, unless a pinned tool differs", async (t) => {
  const team = await startTeam(t);
  await swyJson(team.project, "add", GET, "--accept");
  const [same, late] = [member(team), member(team)];
  for (const project of [same, late]) project.write("tooling.json", team.project.tooling);
  assert.equal((await swyError(same, ["bootstrap", "--no-team"])).category, "not_found");
  assert.deepEqual(await swyJson(same, "bootstrap"), { restored: ["shop.api@v1"], adopted: [], notes: [] });
  assert.deepEqual([same.tooling.tools, same.read(BUNDLE)], [team.project.tooling.tools, SHOP]);
  assert.equal((await SURFACES.cli(withVariables(same, { SHOP_API_KEY: KEY }), GET, { id: 1 })).value.status_code, 200);

  team.project.write(BUNDLE, SHOP.replaceAll("/orders/{id}", "/purchases/{id}"));
  const before = filesOf(late);
  assert.equal((await swyError(late, ["bootstrap"])).category, "definition_changed");
  assert.deepEqual(filesOf(late), before);
});

test("bootstrap takes the team's copy of a project's own import only if it is the same", async (t) => {
  const team = await startTeam(t);
  const project = member(team, { "zoo.yaml": ZOO });
  team.project.write("../zoo.yaml", ZOO);
  for (const own of [team.project, project]) await swyJson(own, "get", "zoo.yaml");
  const [before, bundle] = [filesOf(project), "integrations/zoo/zoo/1.0/wrekenfile.yaml"];
  const restores = async () => {
    removeBundles(project, "zoo");
    const { notes } = await swyJson(project, "bootstrap");
    assert.deepEqual(filesOf(project), before);
    return notes;
  };
  fs.rmSync(project.path("../zoo.yaml"));
  await restores();
  project.write("../zoo.yaml", ZOO);
  team.project.write(bundle, `${team.project.read(bundle)}\n# edited\n`);
  await restores();
  await team.stop();
  assert.match((await restores())[0], /comes from its own source: cannot reach/);
});

test("search and discover add the team's, and only warn when it is away", async (t) => {
  const team = await startTeam(t);
  const project = member(team, { "zoo.yaml": ZOO });
  await swyJson(project, "get", "zoo.yaml");
  const [first] = await swyJson(project, "search", "shop");
  assert.deepEqual([first.name, first.title, first.origin], ["shop", "shop.api@v1", "team"]);
  assert.notEqual((await swyJson(project, "search", "shop", "--no-team"))[0].origin, "team");
  const discover = async (own) =>
    (await swyJson(own, "discover", "create an order & an animal #1", "--top", "2")).capabilities.map((found) => [
      found.integration,
      found.enabled,
      found.origin,
    ]);
  assert.deepEqual(await discover(project), [
    ["zoo.zoo@1.0", false, undefined],
    ["shop.api@v1", false, "team"],
  ]);
  const installed = member(team);
  await swyJson(installed, "get", "shop");
  assert.deepEqual(await discover(installed), Array(2).fill(["shop.api@v1", false, undefined]));

  await team.stop();
  for (const args of [
    ["search", "github"],
    ["discover", "animals"],
  ]) {
    const { code, stdout, stderr } = await swy(project, [...args, "--json"]);
    assert.deepEqual([code, JSON.parse(stdout)], [0, await swyJson(project, ...args, "--no-team")]);
    assert.match(stderr, /^warning: .*cannot reach the team's server/);
  }
  const before = filesOf(project);
  const { category, suggested_action } = await swyError(project, ["get", "shop"]);
  assert.deepEqual([category, /--no-team/.test(suggested_action), filesOf(project)], ["network", true, before]);
  assert.equal((await swyError(project, ["get", "shop", "--no-team"])).category, "not_found");
  await swyJson(project, "get", "zoo.yaml");
});

test("what a server sends is checked before anything is installed", async (t) => {
  const server = await startServer(t);
  const project = member({ url: `${server.url}/behind/proxy`, token: "canary" });
  const offer = ({ ids = ["shop.api@v1"], text = SHOP, listed = text, files, manifest = {}, bundle }) => {
    const sha256 = createHash("sha256").update(listed).digest("hex");
    const routes = {
      integrations: reply(
        200,
        ids.map((integration) => ({ integration, methods: 1, sha256 })),
      ),
      bundles: bundle ?? reply(200, { integration: ids[0], manifest, files: { "wrekenfile.yaml": text, ...files } }),
    };
    server.respond = (hit, response) => routes[hit.url.split("/")[5]](hit, response);
  };
  const before = filesOf(project);
  for (const [sent, pattern] of [
    [{ text: "METHODS: [" }, /cannot use shop.api@v1/],
    [{ listed: "another" }, /not the bundle that the server lists/],
    [{ files: { "workflows.json": "{" } }, /workflows.json is not JSON/],
    [{ manifest: { headers: 1 } }, /manifest entry is wrong/],
    [{ ids: ["shop.api@../../out", "shop.api@.. ", "shop.\u001b@v1"] }, /no file or API named/],
    [{ ids: ["shop.a@v1", "shop.b@v1"] }, /several libraries/],
    [{ bundle: reply(200, "<html>") }, /not what a registry sends/],
    [{ bundle: reply(500, { error: "Bearer canary" }) }, /HTTP 500 Internal Server Error$/],
    [{ bundle: (_, response) => response.writeHead(200, { "content-length": 2 ** 30 }).write("{") }, /256 MiB/],
  ]) {
    offer(sent);
    assert.match((await swyError(project, ["get", "shop"])).error, pattern);
    assert.deepEqual(filesOf(project), before);
  }
  offer({ files: { "../../../../tooling.json": "{}" }, manifest: { source: "./elsewhere.yaml", ids: { a: "b" } } });
  assert.match((await swyJson(project, "get", "shop")).notes[0], /tooling.json.* was left out/);
  assert.deepEqual(fs.readdirSync(project.path(path.dirname(BUNDLE))), ["wrekenfile.yaml"]);
  const { source, ids } = manifestOf(project)["shop.api"];
  assert.deepEqual(
    [source, ids, project.tooling.mode],
    [`team:${server.url}/behind/proxy#shop.api`, undefined, "production"],
  );
});
