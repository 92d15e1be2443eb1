// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's codes are made of them
const TERMINAL_CODE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|\([0-B])/g;

/** Text that an agent wrote for a terminal, without its codes for colours, the cursor and links. */
export function stripColours(text: string): string {
  return text.replace(TERMINAL_CODE, "");
}
