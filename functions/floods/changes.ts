import { createMiddleware } from "hono/factory";
import type { AppEnv } from "../pipeline/app.ts";
import { askGuestList } from "./guest-list.ts";

/** The watched requests under way, by id, and whether an admin sent them. */
const sentByAdmin = new Map<string, boolean>();

export function noteAdmin(requestId: string): void {
  if (sentByAdmin.has(requestId)) sentByAdmin.set(requestId, true);
}

/** Outdates the guest list after whatever an admin posts, so that no operation has to remember to. */
export const announceChanges = createMiddleware<AppEnv>(async (c, next) => {
  const { requestId } = c.var;
  sentByAdmin.set(requestId, false);
  try {
    await next();
    // A failure is logged. The change itself stands, so its reply does too.
    if (sentByAdmin.get(requestId)) await askGuestList(c.env, (guestList) => guestList.noteChange()).catch(() => {});
  } finally {
    sentByAdmin.delete(requestId);
  }
});
