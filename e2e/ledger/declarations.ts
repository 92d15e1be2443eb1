import ts from "typescript";
import { type Selection, stepsOf } from "./selection.ts";

const programs = new Map<string, ts.Program>();

function programOf(file: string): ts.Program {
  const program =
    programs.get(file) ??
    ts.createProgram([file], {
      strict: true,
      module: ts.ModuleKind.ESNext,
      moduleResolution: ts.ModuleResolutionKind.Bundler,
      lib: ["lib.es2022.d.ts"],
      types: [],
    });
  programs.set(file, program);
  return program;
}

const membersOf = (type: ts.Type): ts.Type[] => (type.isUnion() ? type.types : [type]);

/**
 * The string literals of the type `name`, which `file` declares or exports. It throws if there is none, or if a type on
 * the way can't be resolved, since the list would then be short without a sign.
 */
export function declaredValues(file: string, name: string, { path = "", where = {} }: Selection = {}): string[] {
  const program = programOf(file);
  const checker = program.getTypeChecker();
  const source = program.getSourceFile(file);
  if (!source) throw new Error(`${file} is missing. Install it with: tsx e2e/install.ts`);
  const module = checker.getSymbolAtLocation(source);
  const symbol = [
    ...(module ? checker.getExportsOfModule(module) : []),
    ...checker.getSymbolsInScope(source, ts.SymbolFlags.Type),
  ].find((each) => each.name === name);
  if (!symbol) throw new Error(`${file} declares no type ${name}.`);

  function follow(types: ts.Type[], steps: string[]): ts.Type[] {
    const [step, ...rest] = steps;
    if (step === undefined) return types;
    const next = types.flatMap((type) => {
      if (type.flags & ts.TypeFlags.Any) throw new Error(`${name} in ${file} has an unresolved type before "${step}".`);
      if (step === "[]") return type.flags & ts.TypeFlags.Object ? (type.getNumberIndexType() ?? []) : [];
      const property = type.getProperty(step);
      return property ? checker.getTypeOfSymbol(property) : [];
    });
    return follow(next.flatMap(membersOf), rest);
  }

  function literals(types: ts.Type[], at: string): string[] {
    return follow(types, stepsOf(at)).flatMap((type) => {
      if (type.flags & ts.TypeFlags.Any) throw new Error(`${name} in ${file} has an unresolved type at "${at}".`);
      return type.isStringLiteral() ? type.value : [];
    });
  }

  const selected = membersOf(checker.getDeclaredTypeOfSymbol(symbol)).filter((member) =>
    Object.entries(where).every(([at, value]) => literals([member], at).includes(value)),
  );
  const values = [...new Set(literals(selected, path))].sort();
  if (values.length === 0) throw new Error(`${name} in ${file} has no string literal at "${path}".`);
  return values;
}
