import { ConsoleSpanExporter } from "@opentelemetry/sdk-trace-base";
import { claude } from "@turnwise/adapter-claude";
import { runTraced } from "./run.ts";

await runTraced(claude(), process.argv.slice(2).join(" ") || "What is in this folder?", new ConsoleSpanExporter());
