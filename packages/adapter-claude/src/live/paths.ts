import type { Init } from "../wire.ts";

const MAX_SLUG = 200;

/** The name of a project's folder under `projects`. A long one is cut, and told apart by a hash of the whole path. */
export function projectSlug(cwd: string): string {
  const slug = cwd.replace(/[^a-zA-Z0-9]/g, "-");
  if (slug.length <= MAX_SLUG) return slug;
  let hash = 0;
  for (let index = 0; index < cwd.length; index++) hash = (Math.imul(hash, 31) + cwd.charCodeAt(index)) | 0;
  return `${slug.slice(0, MAX_SLUG)}-${Math.abs(hash).toString(36)}`;
}

/** The folder of the session's subagent transcripts. A replay has no `projects`, and infers it from the line. */
export function subagentFolder(init: Init, projects: string | undefined): string | undefined {
  const root = projects ?? /^(.*[\\/]projects)[\\/][^\\/]+[\\/]memory[\\/]?$/.exec(init.memory_paths?.auto ?? "")?.[1];
  const cwd = init.original_cwd ?? init.cwd;
  return root && cwd && init.session_id ? within(root, projectSlug(cwd), init.session_id, "subagents") : undefined;
}

/** The root's transcript. */
export const transcriptOf = (projects: string, cwd: string, session: string): string =>
  within(projects, projectSlug(cwd), `${session}.jsonl`);

export const transcriptIn = (folder: string, agentId: string): string => within(folder, `agent-${agentId}.jsonl`);

export const agentIdOfPath = (path: string): string | undefined =>
  /(?:^|[\\/])(?:agent-([^\\/]+)\.jsonl|([^\\/]+)\.output)$/.exec(path)?.slice(1).find(Boolean);

/** The paths are the agent's, whose system need not be this one. */
function within(folder: string, ...names: string[]): string {
  return [folder, ...names].join(folder.startsWith("/") ? "/" : "\\");
}
