import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { corpusProject, needsCorpus, shop } from "./support/project.js";
import { reply, startServer } from "./support/server.js";
import { SURFACES } from "./support/surfaces.js";
import { runTable } from "./support/table.js";

const FILE = "integrations/policies.json";
const CHARGE = "shop.charge.create";
const OVER = { field: "amount", operator: ">", value: 100 };
const ALWAYS = { field: "$tool", operator: "exists" };

const rule = (type, when, message = "{{amount}} is too much", target = "shop.*") => ({
  id: type.toLowerCase(),
  target: [target],
  when,
  action: { type, message, hint: "Ask for less." },
});
const policies =
  (...rules) =>
  (project) =>
    project.write(FILE, { version: 2, policies: rules });
const denying =
  (...rules) =>
  (project) =>
    project.write(FILE, { version: 2, defaults: { on_no_match: "deny" }, policies: rules });
const blocks = (when) => policies(rule("POLICY_BLOCKED", when, "no"));
const DENIED = ["policy_denied", /^blocked by policy "policy_blocked": no/];

const byType = (type, category, retryable) => ({
  setUp: policies(rule(type, OVER)),
  call: [CHARGE, { amount: 101 }],
  refused: [category, new RegExp(`^blocked by policy "${type.toLowerCase()}": 101 is too much Ask for less`)],
  check: ({ error, project }) => {
    assert.equal(error.retryable, retryable);
    assert.equal(project.audit.at(-1).rule.includes(type.toLowerCase()), true);
  },
});

const fromVariable = (value) => (project) => {
  blocks({ ...OVER, value: { $env_var: "SHOP_LIMIT" } })(project);
  if (value) project.env.SHOP_LIMIT = value;
};

const uploading = (text) => (project) => {
  blocks({ field: "$strings", operator: "contains", value: "secret" })(project);
  fs.writeFileSync(`${project.cwd}/note.txt`, text);
};
const UPLOAD = ["shop.message.send", { to: "a", file: { $file: "note.txt" } }];

runTable({
  "POLICY_BLOCKED refuses": byType("POLICY_BLOCKED", "policy_denied", false),
  "QUOTA_EXCEEDED refuses": byType("QUOTA_EXCEEDED", "policy_denied", false),
  "AUTH_FAILED refuses": byType("AUTH_FAILED", "policy_denied", false),
  "RATE_LIMITED refuses for now": byType("RATE_LIMITED", "rate_limit", true),
  "REQUIRES_APPROVAL waits for a person": {
    setUp: policies(rule("ALLOW", ALWAYS), rule("REQUIRES_APPROVAL", OVER, "Charge {{amount}} with {{password}}?")),
    call: [CHARGE, { amount: 101, password: "hunter2" }],
    refused: ["approval_required", /Charge 101 with \[REDACTED\]\?/],
  },
  "a rule without a message gives its description": {
    setUp: policies({ ...rule("REQUIRES_APPROVAL", OVER, null), name: "Large", description: "Finance checks these" }),
    call: [CHARGE, { amount: 101 }],
    refused: ["approval_required", /Finance checks these/],
  },
  "a rule without a message or a description gives its name": {
    setUp: policies({ ...rule("POLICY_BLOCKED", OVER, null), name: "Large charges" }),
    call: [CHARGE, { amount: 101 }],
    refused: ["policy_denied", /^blocked by policy "policy_blocked": Large charges/],
  },
  "a block beats an approval": {
    setUp: policies(rule("REQUIRES_APPROVAL", OVER), rule("POLICY_BLOCKED", OVER, "no")),
    call: [CHARGE, { amount: 101 }],
    refused: DENIED,
  },
  "a call within every rule is sent": {
    setUp: policies(...["POLICY_BLOCKED", "RATE_LIMITED", "REQUIRES_APPROVAL"].map((type) => rule(type, OVER))),
    call: [CHARGE, { amount: 100 }],
    sent: { body: "amount=100" },
  },
  "ALLOW satisfies on_no_match": { setUp: denying(rule("ALLOW", OVER)), call: [CHARGE, { amount: 101 }] },
  "on_no_match refuses the rest": {
    setUp: denying(rule("ALLOW", OVER)),
    call: [CHARGE, { amount: 1 }],
    refused: ["policy_denied", /blocked by policy "on_no_match"/],
  },
  "a model's call is judged": {
    setUp: blocks(OVER),
    call: [CHARGE, { amount: 101 }, { model: true }],
    refused: DENIED,
  },
  "a dry run is judged": { setUp: blocks(OVER), call: [CHARGE, { amount: 101 }, { dryRun: true }], refused: DENIED },
  "a missing amount is not a small one": {
    setUp: blocks(OVER),
    call: ["shop.status.get", {}],
    refused: [...DENIED, /amount is missing/],
  },
  "a name in the query does not hide the one in the body": {
    setUp: blocks(OVER),
    call: [CHARGE, { params: { amount: 1 }, body: { amount: 101 } }],
    refused: DENIED,
  },
  "a value that a default fills in is judged": {
    setUp: blocks({ field: "shop-version", operator: "==", value: "2030-01-01" }),
    call: ["shop.order.create", { item: "a" }],
    refused: DENIED,
  },
  "a bound value is judged": {
    setUp: (project) => {
      blocks({ field: "id", operator: "==", value: "7" })(project);
      project.edit(({ tools }) => Object.assign(tools["shop.order.get"], { bind: { id: "7" } }));
    },
    call: ["shop.order.get", {}],
    refused: DENIED,
  },
  "a path goes into JSON that a form field holds": {
    setUp: blocks({ field: "blocks[*].type", operator: "==", value: "image" }),
    call: ["shop.message.send", { to: "a", blocks: [{ type: "text" }, { type: "image" }] }],
    refused: DENIED,
  },
  "a cookie is judged in its header too": {
    setUp: blocks({ field: "region", operator: "==", value: "e u" }),
    call: ["shop.order.get", { id: "1", headers: { cookie: "a=1; region=e%20u" } }],
    refused: DENIED,
  },
  "a text body is judged when it is given as bytes": {
    setUp: blocks({ field: "body", operator: "starts_with", value: "DROP" }),
    call: ["shop.note.create", { body: { $base64: btoa("DROP it") } }],
    refused: DENIED,
  },
  "$strings reads an uploaded file": { setUp: uploading("a secret"), call: UPLOAD, refused: DENIED },
  "$strings lets a clean file through": { setUp: uploading("a note"), call: UPLOAD },
  "a limit comes from the call's variables": {
    setUp: fromVariable("5"),
    call: [CHARGE, { amount: 6 }],
    refused: DENIED,
  },
  "a call within a variable's limit is sent": { setUp: fromVariable("6"), call: [CHARGE, { amount: 6 }] },
  "an unset variable refuses": {
    setUp: fromVariable(),
    call: [CHARGE, { amount: 6 }],
    refused: ["policy_error", /SHOP_LIMIT is not set/],
  },
  "a malformed rule refuses the calls of other tools too": {
    setUp: policies(rule("ALLOW", { operator: "sometimes" }, "", CHARGE)),
    call: ["shop.status.get", {}],
    refused: ["policy_error", /policies.json: policy "allow": unknown operator/],
  },
  "a policy file saved as UTF-16 is enforced": {
    setUp: (project) => {
      blocks(OVER)(project);
      project.write(FILE, Buffer.from(`\ufeff${project.read(FILE).replaceAll("\n", "\r\n")}`, "utf16le"));
    },
    call: [CHARGE, { amount: 101 }],
    refused: DENIED,
  },
});

for (const [surface, call] of Object.entries(SURFACES)) {
  /** Makes calls that each say whether they expect to be `sent` or a category, and checks the server's count. */
  async function withHistory(t, policy, respond) {
    const { project, api } = await shop(t, respond);
    policies(policy)(project);
    const expect = async (expected, ...args) => {
      const before = api.hits.length;
      const { error } = await call(project, ...args);
      const isSent = ["sent", "outcome_unknown"].includes(expected) && !args[2]?.dryRun;
      assert.deepEqual([error?.category ?? "sent", api.hits.length - before], [expected, Number(isSent)], error?.error);
      return error;
    };
    return { project, api, expect };
  }

  test(`${surface}: a rate counts the calls that were sent, across its tools`, async (t) => {
    const limit = (max, window) => rule("RATE_LIMITED", { operator: "rate", window, max }, "slow down");
    const { project, expect } = await withHistory(t, limit(2, "1h"));
    await expect("sent", "shop.status.get", {}, { dryRun: true });
    await expect("validation", CHARGE, {});
    await expect("sent", "shop.status.get", {});
    await expect("sent", CHARGE, { amount: 1 });
    await expect("rate_limit", "shop.status.get", {});
    await expect("rate_limit", "shop.status.get", {}, { dryRun: true });
    policies(limit(3, "2h"))(project);
    await expect("sent", "shop.status.get", {});
    await expect("rate_limit", "shop.status.get", {});
    policies(limit(1, "20ms"))(project);
    await sleep(40);
    await expect("sent", "shop.status.get", {});
  });

  test(`${surface}: a sum is spent by calls that may have happened, and never refunded`, async (t) => {
    const sum = { operator: "sum", field: "amount", window: "1d", max: 100 };
    const { api, expect } = await withHistory(t, rule("QUOTA_EXCEEDED", sum, "that makes {{$sum}}"));
    await expect("sent", CHARGE, { amount: 60 });
    assert.match((await expect("policy_denied", CHARGE, { amount: "41" })).error, /that makes 101$/);
    await expect("sent", CHARGE, { amount: -50 });
    api.respond = (_, response) => response.destroy();
    await expect("outcome_unknown", CHARGE, { amount: 39 });
    api.respond = reply(200, {});
    await expect("policy_denied", CHARGE, { amount: 2 });
    await expect("sent", CHARGE, { amount: 1 });
  });

  test(`${surface}: returned_by knows what successful replies of its tools held`, async (t) => {
    const value = { tools: ["shop.order.search"], field: "orders[*].id" };
    const found = { field: "id", operator: "returned_by", value, window: "1h" };
    const policy = rule("POLICY_BLOCKED", { operator: "not", conditions: [found] }, "no", "shop.order.star");
    const orders = { orders: [{ id: "a" }, { id: JSON.rawJSON("9007199254740993") }], id: "b" };
    const { api, expect } = await withHistory(t, policy, reply(400, orders));
    await expect("sent", "shop.order.search", {});
    api.respond = reply(200, orders);
    await expect("sent", "shop.status.get", {});
    await expect("policy_denied", "shop.order.star", { id: "a" });
    await expect("sent", "shop.order.search", {});
    await expect("sent", "shop.order.star", { id: "a" });
    await expect("sent", "shop.order.star", { id: 9007199254740993n });
    await expect("policy_denied", "shop.order.star", { id: 9007199254740992n });
    await expect("policy_denied", "shop.order.star", { id: "b" });
  });
}

/** The corpus has no Gmail bundle, so this stands in for the two methods that its policy speaks of. */
const GMAIL = `VERSION: 2.0.2
METHODS:
  gmail.user.send.create1:
    HTTP: { METHOD: POST, ENDPOINT: "/gmail/v1/users/{userId}/messages/send" }
  gmail.user.drafts.create:
    HTTP: { METHOD: POST, ENDPOINT: "/gmail/v1/users/{userId}/drafts" }
`;

async function fromCorpus(t, respond, { name }) {
  const api = await startServer(t, respond);
  const project = corpusProject(name, api);
  if (name === "gmail-no-bundles") {
    const bundle = project.tooling.tools["gmail.user.send.create1"].integration.replace(/[.@]/g, "/");
    project.write(`integrations/${bundle}/wrekenfile.yaml`, GMAIL);
  }
  return { project, api };
}

const MAIL = { userId: "me", body: { raw: "SGk" } };
runTable(
  {
    "zoom's policy blocks deleting a recording": {
      name: "zoom",
      call: ["zoom.meeting.recordings.delete", { params: { meetingId: "1" } }],
      refused: ["policy_denied", /^blocked by policy "zoom-meeting-recording-delete-approval": Deleting a Zoom/],
    },
    "zoom's policy leaves deleting a meeting alone": { name: "zoom", call: ["zoom.meeting.delete", { meetingId: 1 }] },
    "gmail's policy blocks a send": {
      name: "gmail-no-bundles",
      call: ["gmail.user.send.create1", MAIL],
      refused: ["policy_denied", /^blocked by policy "gmail-send-requires-approval": Direct sends/],
    },
    "gmail's policy leaves a draft alone": { name: "gmail-no-bundles", call: ["gmail.user.drafts.create", MAIL] },
  },
  needsCorpus,
  fromCorpus,
);
