import { claude } from "@turnwise/adapter-claude";
import { claudeCodeSetup, installAgent, type Rig, resolveAgent, startRig } from "@turnwise/testkit";
import { adapterOfRecording } from "../agents/catalog.ts";
import { DEMO_PROMPT, stageDemo } from "../demo-script.ts";
import { drive } from "../drive.ts";
import { EXIT } from "../exit.ts";
import type { OutputFlags, WebFlags } from "../flags.ts";
import { abortable, aborted } from "../signals.ts";
import { withStore } from "../store.ts";
import { eventPrinter } from "../view/output.ts";

async function inBrowser(
  { adapter, options: { cwd, ...options } }: Rig,
  { port = 0, open }: WebFlags,
): Promise<number> {
  const { serveInspector } = await import("../web/serve.ts");
  const agents = { claude: { adapter, label: "Claude Code (scripted model)", options } };
  const token = process.env.TURNWISE_TOKEN || undefined;
  const fixed = {
    agents,
    cwds: [cwd],
    port,
    open,
    token,
    adapterFor: adapterOfRecording,
    demo: { prompt: DEMO_PROMPT },
  };
  return withStore({ store: ":memory:" }, (store) =>
    abortable(async (signal) => {
      const server = await serveInspector({ ...fixed, store });
      await aborted(signal);
      await server.close();
      return EXIT.success;
    }),
  );
}

export async function demo(flags: OutputFlags & WebFlags & { web?: boolean }): Promise<number> {
  const onProgress = (message: string): void => void process.stderr.write(`${message}\n`);
  await abortable((signal) => installAgent("claude", { onProgress, signal }));
  (flags.json || flags.events ? process.stderr : process.stdout).write(
    `This is the real Claude Code ${resolveAgent("claude").version}, but its model is scripted: no key, no account, no network.\n` +
      "It works in a temporary project and HOME. Watch the subagent outlive the turn that starts it.\n\n",
  );
  const rig = await startRig(claudeCodeSetup(claude));
  try {
    await stageDemo(rig);
    if (flags.web) return await inBrowser(rig, flags);
    const session = await abortable((signal) =>
      rig.open({ signal, onApproval: undefined, onEvent: eventPrinter(flags) }),
    );
    return await drive(session, { parts: [{ type: "text", text: DEMO_PROMPT }] }, { ...flags, approve: "allow" });
  } finally {
    await rig.close();
  }
}
