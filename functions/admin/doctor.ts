import { Hono } from "hono";
import type { AppEnv } from "../pipeline/app.ts";

export const doctor = new Hono<AppEnv>();
