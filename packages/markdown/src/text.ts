export { type Description, describeItem, describeTurn, describeUnsent } from "./describe.ts";
export { count, linesOf, oneLine, printable } from "./printable.ts";
