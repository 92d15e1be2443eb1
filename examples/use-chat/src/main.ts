import { claude } from "@turnwise/adapter-claude";
import { openSession } from "@turnwise/core/node";
import { serveChat } from "./server.ts";

const session = await openSession(claude());
const server = await serveChat(session);
console.log(`Open ${server.url}`);
process.once("SIGINT", () => session.close().finally(server.close));
