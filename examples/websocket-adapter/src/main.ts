import { startWren } from "./wren.ts";

const { url } = await startWren(Number(process.argv[2] ?? 7450));
console.log(`Wren listens at ${url}`);
