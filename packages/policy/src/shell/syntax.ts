/** The pieces of shell syntax whose effect can't be read from the line. */
import type { ParameterExpansionPart, SyntaxNode } from "unbash";
import { type UnclearAction, unclear } from "../action.ts";

/** Variables that choose what runs, or whose value the shell evaluates. */
const POWERFUL =
  /^(BASH|LD_|DYLD_|GIT_(?!AUTHOR|COMMITTER)|PS\d|(ENV|IFS|HOME|PWD|ZDOTDIR|SHELL(OPTS)?|OPTIND|S?RANDOM|HISTCMD|SECONDS|GLOBIGNORE|POSIXLY_CORRECT)$)|(^|CD|F)PATH$|(PAGER|EDITOR|VISUAL|COMMAND|ASKPASS)$/i;

export function assignment(name: string): UnclearAction {
  return unclear(`an assignment to ${name}`, !/^\w+$/.test(name) || POWERFUL.test(name));
}

/** Arithmetic evaluates a variable's value as an expression, in which an array's index can run a command. */
function isPlainArithmetic(text: string): boolean {
  return /^\$?[\d\s()+*/%<>=!&|^~?:,-]*$/.test(text);
}

function isPlainParameter({ prefix, index, operation, text }: ParameterExpansionPart): boolean {
  if (prefix === "!" || (index && !/^(\d+|[@*])$/.test(index.text))) return false;
  // Whether a quote inside the braces quotes anything depends on the shell, and on the quotes around them.
  if (/['"`\\(]/.test(text)) return false;
  if (operation?.type === "Slice") return /^\$\{\w+:[\d :-]+\}$/.test(text);
  if (operation?.type === "Default") return !operation.operator.endsWith("=");
  return operation === undefined || ["Remove", "Replace", "CaseModification"].includes(operation.type);
}

/** Why no rule can allow this node, whatever is inside it. */
export function unclearSyntax(node: SyntaxNode): UnclearAction | undefined {
  const when = (found: unknown, what: string): UnclearAction | undefined => (found ? unclear(what) : undefined);
  switch (node.type) {
    case "Script":
      return when(node.errors?.length, `a line that doesn't parse (${node.errors?.[0]?.message})`);
    case "Assignment":
      return assignment(node.index || node.value.type === "ArrayValue" ? node.text : node.name);
    case "For":
      // A name in lower case is the script's own, and no program reads it.
      return /^[a-z]+$/.test(node.name.text) && !POWERFUL.test(node.name.text) ? undefined : assignment(node.name.text);
    case "ParameterExpansion":
      return when(!isPlainParameter(node), `the expansion ${node.text}`);
    case "ArithmeticExpansion":
      return when(!isPlainArithmetic(node.text), `the arithmetic ${node.text}`);
    case "CommandExpansion":
    case "ProcessSubstitution":
      return when(!node.script || node.text.startsWith("${"), `the substitution ${node.text}`);
    case "AnsiCQuoted":
      // A shell without this kind of quote ends it at the escaped one.
      return when(node.text.includes("\\'"), `the quote ${node.text}`);
    case "HereDoc":
      if (!node.delimiter?.quoted && node.body.text.includes("\\\n")) return unclear("joined lines in a here-document");
      return when(!node.closing || !/^[\w.'"\\-]+$/.test(node.delimiter?.text ?? ""), "a here-document's end");
    case "TestCommand":
      return unclear("a [[ ]] test", false);
    case "TestUnary":
    case "TestBinary":
      return when(/^-(v|R|eq|ne|lt|le|gt|ge)$/.test(node.operator), `a test with ${node.operator}`);
    case "Function":
      return unclear("a function");
    case "ArithmeticCommand":
    case "ArithmeticFor":
    case "Coproc":
    case "Select":
    case "ExtendedGlob":
    case "LocaleString":
    case "FileDescriptorVariable":
      return unclear(`shell syntax of the kind ${node.type}`);
    default:
      return undefined;
  }
}
