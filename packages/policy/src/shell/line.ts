/** Reads a line of bash as the actions that it may take. */
import { posix } from "node:path";
import { type AndOr, type Command, forEachChild, parse, type Redirect, type SyntaxNode } from "unbash";
import { type Action, type Arg, type CommandAction, type Folders, isLiteral, unclear } from "../action.ts";
import { namedBy, within } from "./named-files.ts";
import { unclearSettings } from "./settings.ts";
import { unclearSyntax } from "./syntax.ts";
import { argOf, programName, wordSet } from "./words.ts";
import { innerOf } from "./wrappers.ts";

/** Past one of these, the rest of a line is not read, and no rule allows it. */
const LIMITS = { characters: 1024 * 1024, words: 10_000, commandWords: 1000, depth: 16, folders: 16 };

/** These can put a link where the policy saw none. */
const LINKERS = wordSet("cp ln mv rsync tar unzip");
const OWN_STREAMS = /^\/dev\/std(out|err)$/;

class TooLarge extends Error {}

function union(...lists: Folders[]): Folders {
  const all = [...new Set(lists.flat())];
  return all.length > LIMITS.folders ? [...all.slice(0, LIMITS.folders - 1), undefined] : all;
}

/** Where the shell is after a `cd` that worked. It takes `..` by the path's text, or by the links with `-P`. */
function destination([, ...args]: Arg[], folders: Folders): Folders {
  const [target, ...more] = args.filter(({ text }) => !/^(-[LP]|--)$/.test(text));
  if (!target || more.length > 0 || !isLiteral(target) || /^[+-]/.test(target.text)) return [undefined];
  const joined = within(folders, target.text);
  return union(
    joined,
    joined.map((folder) => folder && posix.normalize(folder)),
  );
}

function argsOf({ name, args }: Command): Arg[] {
  return name ? [name, ...args].map(argOf) : [];
}

class LineReader {
  readonly actions: Action[] = [];
  #characters = 0;
  #words = 0;
  #depth = 0;

  /** `folders` is every folder that the shell may be in at the point that has been reached. */
  constructor(private folders: Folders) {}

  script(source: string): void {
    this.#characters += source.length;
    if (this.#characters > LIMITS.characters) throw new TooLarge();
    // Bash joins the lines before it reads a word or an operator, and the parser doesn't always.
    if (/\S\\\n/.test(source)) this.actions.push(unclear("a line break inside a word"));
    this.#visit(parse(source));
  }

  #visit(node: SyntaxNode): void {
    const doubt = unclearSyntax(node);
    if (doubt) this.actions.push(doubt);
    if (node.type === "Word") this.#count(1);
    if (node.type === "AndOr") this.#chain(node);
    // A block's redirections are opened before it runs.
    else if (node.type === "Redirected") for (const each of [...node.redirects, node.command]) this.#visit(each);
    else this.#childrenFirst(node);
  }

  #childrenFirst(node: SyntaxNode): void {
    const before = this.folders;
    const visitChildren = (): void => forEachChild(node, (child) => this.#visit(child));
    visitChildren();
    if (node.type === "Command") this.#command(node);
    else if (node.type === "Redirect") this.#redirect(node);
    else if (node.type === "Subshell" || node.type === "CommandExpansion") this.folders = before;
    else if ((node.type === "For" || node.type === "While") && this.folders.length > before.length) {
      // A later round starts wherever the earlier ones have led.
      this.folders = union(this.folders, [undefined]);
      visitChildren();
    }
  }

  /** After `cd src &&`, the shell is in `src` alone. After anything else, it may also be where it was. */
  #chain({ commands, operators }: AndOr): void {
    let all = this.folders;
    for (const [index, command] of commands.entries()) {
      const afterFailure = operators[index - 1] === "||";
      if (afterFailure) this.folders = all;
      const before = this.folders;
      this.#visit(command);
      all = union(all, this.folders);
      const args = command.type === "Command" ? argsOf(command) : [];
      if (args[0]?.text === "cd" && !afterFailure) this.folders = destination(args, before);
    }
    this.folders = all;
  }

  #command(node: Command): void {
    const args = argsOf(node);
    // A shell without `&>` ends the command at the `&`, and runs what follows as another.
    const split = node.redirects.find(({ operator }) => operator.startsWith("&"));
    if (split && [node.name, ...node.args].some((word) => word && word.pos > split.pos)) {
      this.actions.push(unclear("words after &>"));
    }
    const input = node.redirects.flatMap((each) => {
      if (each.type === "HereDoc") return [each.body.text];
      return each.type === "HereString" ? [each.target?.value ?? ""] : [];
    });
    this.#run(args, [], input);
  }

  #run(args: Arg[], wrappers: CommandAction["wrappers"], input: string[]): void {
    const [program] = args;
    if (!program) return;
    this.#count(wrappers.length > 0 ? args.length : 0);
    if (args.length > LIMITS.commandWords || ++this.#depth > LIMITS.depth) throw new TooLarge();
    const { folders, actions } = this;
    const name = programName(program.text);
    actions.push({ type: "command", args, folders, wrappers }, ...unclearSettings(name, args));
    if (!isLiteral(program) && program.form !== "home") actions.push(unclear(`the command ${program.text}`));
    if (/^(cd|pushd|popd)$/.test(name)) this.folders = union(folders, destination(args, folders));

    const inner = innerOf(name, args);
    if (inner.length === 0 || name === "source" || name === ".") actions.push(...namedBy(name, args, folders));
    for (const each of inner) {
      if (each.type === "unclear") actions.push(each);
      else if (each.type === "script") this.script(each.source);
      else if (each.type === "input") for (const source of input) this.script(source);
      else {
        if (each.elsewhere) this.folders = union(this.folders, [undefined]);
        const outer = wrappers.map((wrapper) => ({ ...wrapper, start: wrapper.start + each.start }));
        this.#run(each.args, [...outer, { args, start: each.start }], input);
      }
    }
    this.#depth--;
  }

  #redirect({ operator, target }: Redirect): void {
    if (!target) return;
    const path = argOf(target);
    const isStream = operator.endsWith("&") && /^(\d+-?|-)$/.test(path.text);
    if (isLiteral(path) && (isStream || path.text === "/dev/null")) return;
    if (target.parts?.length === 1 && target.parts[0]?.type === "ProcessSubstitution") return;
    // Bash expands the word after `>&` a second time.
    if (operator.endsWith("&") && !(isLiteral(path) && /^[\w./-]+$/.test(path.text))) {
      this.actions.push(unclear(`the redirection ${operator}${target.text}`));
    }
    const { folders } = this;
    if (operator.includes("<")) this.actions.push({ type: "read", path, folders, use: "certain" });
    if (operator.includes(">")) this.actions.push({ type: "write", path, folders, use: "certain" });
  }

  #count(words: number): void {
    this.#words += words;
    if (this.#words > LIMITS.words) throw new TooLarge();
  }
}

/** What only shows in the line as a whole. */
function asWhole(actions: Action[]): Action[] {
  const files = actions.flatMap((action) => ("path" in action && action.use === "certain" ? [action] : []));
  // Where a file is open for reading, `/dev/stdout` can be made to reopen it for writing.
  const reads = files.some(({ type }) => type === "read");
  const harmless = new Set<Action>(reads ? [] : files.filter(({ path }) => OWN_STREAMS.test(path.text)));
  const links = actions.some((action) => "args" in action && LINKERS.has(programName(action.args[0]?.text ?? "")));
  const racing = links && files.length > harmless.size;
  return [
    ...actions.filter((action) => !harmless.has(action)),
    ...(racing ? [unclear("a redirection in a line that may also make a link", false)] : []),
  ];
}

/** Everything that a line may do when a shell runs it in `folder`. */
export function readLine(line: string, folder: string): Action[] {
  const reader = new LineReader([folder]);
  try {
    reader.script(line);
  } catch (error) {
    if (!(error instanceof TooLarge)) throw error;
    reader.actions.push(unclear("a line of this size"));
  }
  // An agent that has not told its command yet gives an empty one.
  const unreadable = line.trim() === "" || line.includes("\0");
  return asWhole(unreadable ? [unclear("an empty or binary command"), ...reader.actions] : reader.actions);
}
