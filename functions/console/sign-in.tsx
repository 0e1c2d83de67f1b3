/** @jsxRuntime automatic @jsxImportSource hono/jsx */

import type { Handler } from "hono";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Proof } from "../../shared/access/identify.ts";
import { GateError } from "../../shared/errors.ts";
import { refuseUnlessAdmin } from "../admin/require-admin.ts";
import type { AppContext, AppEnv } from "../pipeline/app.ts";
import { audit } from "../pipeline/audit.ts";
import { keyReferenceOf, openSession } from "../pipeline/session.ts";
import { endCookie, giveCookie, readCookie } from "./cookie.ts";
import { failurePage } from "./home.tsx";
import { readPass } from "./passes.ts";
import { PlainPage, SECTIONS } from "./ui/layout.tsx";
import { Failure } from "./ui/parts.tsx";
import { readForm } from "./visit.tsx";

export const showSignIn: Handler<AppEnv> = async (c) => {
  const { token, next } = c.req.query();
  if (token === undefined) return c.html(<SignIn next={next} />);
  const pass = await readPass("link", token, c.env);
  if (pass) return enter(c, { keyReference: pass.keyReference });
  if (await readCookie(c)) return c.redirect("/console", 303);
  const expired = new GateError("unauthorized", "This link has expired, or is for another server.");
  return failurePage(c, expired, <SignIn failure={expired} />);
};

export const signIn: Handler<AppEnv> = async (c) => {
  const form = new URLSearchParams(await c.req.text());
  return enter(c, { key: form.get("key")?.trim() ?? "" }, form.get("next") ?? undefined);
};

export const signOut: Handler<AppEnv> = async (c) => {
  const pass = await readCookie(c);
  if (pass) {
    await readForm(c, pass);
    await endCookie(c, pass);
  }
  return c.redirect("/console/sign-in", 303);
};

async function enter(c: AppContext, proof: Proof, next?: string): Promise<Response> {
  const call = { action: `${c.req.method} /console/sign-in`, startedAt: Date.now() };
  try {
    const session = await openSession(c, [], proof);
    await refuseUnlessAdmin(session, call);
    await giveCookie(c, await keyReferenceOf(session));
    audit(session, { ...call, outcome: "ok" });
    return c.redirect(Object.values(SECTIONS).find((path) => path === `/console/${next}`) ?? "/console", 303);
  } catch (error) {
    if (!(error instanceof GateError)) throw error;
    return failurePage(c, error, <SignIn next={next} failure={error} />);
  }
}

function SignIn({ next, failure }: { next?: string; failure?: GateError }): JSX.Element {
  return (
    <PlainPage title="Sign in">
      <h1>Sign in to the console</h1>
      {failure && <Failure error={failure} />}
      <form method="post" action="/console/sign-in" class="card stack">
        <input type="hidden" name="next" value={next} />
        <label class="field">
          <span>Admin key</span>
          <input name="key" type="password" autocomplete="current-password" required autofocus />
        </label>
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
      <p class="muted">
        Or run <code>askgate console</code>, which prints a link that signs you in.
      </p>
    </PlainPage>
  );
}
