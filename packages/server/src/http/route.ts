import type * as z from "zod";
import type { Access, User } from "../access.ts";

type ParamsOf<Path> = Path extends `${string}:${infer Name}/${infer Rest}`
  ? Name | ParamsOf<Rest>
  : Path extends `${string}:${infer Name}`
    ? Name
    : never;

/** A request, once it has been checked. */
export interface Call<Path, Query, Body> {
  params: Record<ParamsOf<Path>, string>;
  query: Query;
  body: Body;
  /** The `Idempotency-Key` header. */
  key: string | undefined;
  user: User | undefined;
  request: Pick<Request, "method" | "headers" | "signal">;
}

/** One operation. The same entry serves it and documents it. */
export interface Route<Path = string, Query = unknown, Body = unknown, Result = unknown> {
  name: string;
  summary: string;
  method: "GET" | "POST" | "PUT" | "DELETE";
  path: Path;
  /** What a user needs of the session `:id`. The default is `read` for a `GET`, and otherwise `drive`. */
  access?: Access;
  query?: z.ZodType<Query>;
  body?: z.ZodType<Body>;
  /** The body is plain text, not JSON. */
  text?: boolean;
  status?: 201 | 202;
  /** The answer, or each event of a stream. */
  result: z.ZodType<Result>;
  stream?: boolean;
  handle(call: Call<Path, Query, Body>): Promise<NoInfer<Result> | Response>;
}

/** Types a handler by its entry's path and schemas. */
export function route<const Path extends string, Query, Body, Result>(entry: Route<Path, Query, Body, Result>): Route {
  return entry;
}

export function accessFor({ access, method }: Route): Access {
  return access ?? (method === "GET" ? "read" : "drive");
}
