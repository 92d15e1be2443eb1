"use client";

export { type SessionOverview, useItem, useRequests, useSelector, useSession, useThread } from "./hooks.ts";
export type { ThreadOutline, TurnOutline } from "./outline.ts";
