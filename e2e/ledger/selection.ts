/** Which literals of a published union to read. */
export interface Selection {
  /** Such as `type` or `message.content[].type`. Members that lack it are left out. The default is the union itself. */
  path?: string;
  /** Keeps the members that can have these values, by path: `{ type: "system" }`. */
  where?: Record<string, string>;
}

/** The property names of a path, with `[]` for the elements of an array. */
export function stepsOf(path: string): string[] {
  return path.match(/\[\]|[^.[\]]+/g) ?? [];
}
