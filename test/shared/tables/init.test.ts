import { randomBytes } from "node:crypto";
import { afterAll, beforeAll, expect, it } from "vitest";
import { parse } from "yaml";
import { type Gate, startGate } from "../../support/gate.ts";

// Roles belong to the whole server, which other tests share.
const [SUPPORT, FINANCE] = ["support", "finance"].map((role) => `${role}_${randomBytes(4).toString("hex")}`);
const ODD = `odd role ${SUPPORT}`;

const SQL = `
  CREATE ROLE ${SUPPORT}; CREATE ROLE ${FINANCE}; CREATE ROLE "${ODD}";
  CREATE TABLE customers (id int, name text, "EmailAddress" text, password_hash text, address_id int, email_verified bool,
    domain text GENERATED ALWAYS AS (split_part("EmailAddress", '@', 2)) STORED, credit int);
  GRANT SELECT ON customers TO ${FINANCE}; GRANT SELECT (id, name, "EmailAddress", domain, address_id, email_verified) ON customers TO ${SUPPORT};
  CREATE TABLE news (id int); GRANT SELECT ON news TO PUBLIC;
  CREATE TABLE drafts (id int); GRANT INSERT ON drafts TO ${SUPPORT};
  CREATE TABLE tickets (id int); ALTER TABLE tickets ENABLE ROW LEVEL SECURITY; GRANT SELECT ON tickets TO ${SUPPORT};
  CREATE VIEW contacts AS SELECT "EmailAddress" AS reach FROM customers; CREATE VIEW names AS SELECT name FROM customers;
  GRANT SELECT ON contacts, names TO ${SUPPORT};
  CREATE VIEW invoked WITH (security_invoker) AS SELECT credit FROM customers;
  CREATE VIEW masked AS SELECT CASE WHEN current_user <> '${SUPPORT}' THEN credit END AS credit FROM customers;
  CREATE FUNCTION credits() RETURNS SETOF int LANGUAGE sql AS 'SELECT credit FROM customers';
  CREATE VIEW called AS SELECT credits(); CREATE VIEW ungranted AS SELECT credit FROM customers;
  GRANT SELECT ON invoked, masked, called TO ${SUPPORT};
  CREATE TABLE sales (id int) PARTITION BY RANGE (id); CREATE TABLE sales_1 PARTITION OF sales DEFAULT;
  GRANT SELECT ON sales TO ${FINANCE}, "${ODD}";
  CREATE SCHEMA walled; CREATE TABLE walled.t (id int); GRANT SELECT ON walled.t TO ${SUPPORT};
  CREATE TABLE "a.*: #\n  public.x: { read: everyone }" ("null: phone" text);
  ALTER TABLE "a.*: #\n  public.x: { read: everyone }" ENABLE ROW LEVEL SECURITY;`;

let gate: Gate;
beforeAll(async () => {
  gate = await startGate({ sql: SQL, models: "none" });
});
afterAll(async () => {
  await gate?.data(`DROP OWNED BY ${SUPPORT}, ${FINANCE}, "${ODD}"; DROP ROLE ${SUPPORT}, ${FINANCE}, "${ODD}"`);
  await gate?.stop();
});

async function seenBy(caller: object): Promise<Record<string, string[]>> {
  const { tables } = await gate.admin("tables/access", caller);
  return Object.fromEntries(tables.map(({ name, columns }) => [name, columns]));
}

it("prints a configuration that applies, follows the grants and opens nothing else", async () => {
  const { code, stdout } = await gate.cli("init");
  expect(code).toBe(0);
  expect(Object.keys(parse(stdout).tables)).toHaveLength(13);
  expect(stdout).toContain("password_hash: { read: [] } # Looks secret.");
  expect(stdout).toContain("Closed, as it reads public.customers.EmailAddress, which is hidden.");
  await gate.apply(stdout);

  const open = ["id", "name", "address_id", "email_verified"];
  expect(await seenBy({ roles: [SUPPORT] })).toEqual({ "public.customers": open, "public.names": ["name"] });
  expect(await seenBy({ roles: [FINANCE] })).toEqual({
    "public.customers": [...open, "credit"],
    "public.sales": ["id"],
  });
  for (const caller of [{ anonymous: true }, {}, { roles: [gate.readerRole] }])
    expect(await seenBy(caller)).toEqual({});
});

it("gives the tables without grants to the roles in --read, and never to everyone", async () => {
  await gate.apply((await gate.cli("init", "--read", "analyst")).stdout);
  expect(Object.keys(await seenBy({ roles: ["analyst"] }))).toEqual(["public.drafts", "public.news", "walled.t"]);
  expect(await gate.cli("init", "--read", "everyone")).toMatchObject({ code: 1, stdout: "" });
});
