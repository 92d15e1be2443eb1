export { type MarkdownOptions, toMarkdown } from "./render.ts";
