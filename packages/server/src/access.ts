/** Who may do what with a session. Throughout the server, an `undefined` user is the holder of the token. */
import type { SessionSummary } from "./schemas.ts";

const ACCESS_LEVELS = ["read", "drive", "own"] as const;

/** `read` sees a session, `drive` also sends it commands, and `own` also forks and deletes it. */
export type Access = (typeof ACCESS_LEVELS)[number];

/** A person or a program, as the app's `authenticate` names them. */
export interface User {
  id: string;
}

/** Says what a user may do with a session that is not theirs. With `undefined`, it doesn't exist for them. */
export type Grant<Person extends User = User> = (context: {
  user: Person;
  session: SessionSummary;
}) => Access | undefined | Promise<Access | undefined>;

export function allows(access: Access, needed: Access): boolean {
  return ACCESS_LEVELS.indexOf(access) >= ACCESS_LEVELS.indexOf(needed);
}

/** The summary as this user gets it, or `undefined` if the session doesn't exist for them. */
export async function visibleTo(
  user: User | undefined,
  session: SessionSummary,
  grant: Grant | undefined,
): Promise<SessionSummary | undefined> {
  if (!user) return session;
  const access = session.user === user.id ? "own" : await grant?.({ user, session });
  return access && ACCESS_LEVELS.includes(access) ? { ...session, access } : undefined;
}

/** Whose keys, folders and limits a session runs with: its own user's, whoever drives it. */
export function runsAs(session: Pick<SessionSummary, "user">, asker: User | undefined): User | undefined {
  return session.user === undefined || session.user === asker?.id ? asker : { id: session.user };
}
