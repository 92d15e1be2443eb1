import { setTimeout as sleep } from "node:timers/promises";
import { type Adapter, type Frame, type RecordingHeader, type SessionState, TurnwiseError } from "@turnwise/core";
import { replayFile } from "@turnwise/core/node";
import { adapterOfRecording } from "../agents/catalog.ts";
import { EXIT } from "../exit.ts";
import type { OutputFlags } from "../flags.ts";
import { eventPrinter, printFinal, type Watch, watch } from "../view/output.ts";

interface ReplayFlags extends OutputFlags {
  adapter?: string;
  speed?: number;
}

async function pick(header: RecordingHeader, specifier: string | undefined): Promise<Adapter> {
  if (specifier === undefined) return adapterOfRecording(header);
  const adapter = await (await import("../agents/third-party.ts")).loadAdapter(specifier, header.options);
  if (adapter.protocol === header.protocol) return adapter;
  const message = `The recording's protocol is "${header.protocol}", and ${specifier} reads "${adapter.protocol}".`;
  throw new TurnwiseError("invalid_argument", message);
}

/** A replay succeeds if the recording could be read, however its turns went. */
export async function replay(file: string, flags: ReplayFlags): Promise<number> {
  const { speed } = flags;
  let view: Watch | undefined;
  let start = 0;
  const beforeFrame = async ({ t }: Frame, state: SessionState): Promise<void> => {
    if (!view) {
      view = await watch(state, flags);
      start = performance.now();
    }
    const wait = start + t / (speed ?? 1) - performance.now();
    if (wait > 1) await sleep(wait);
  };
  try {
    const options = { onEvent: eventPrinter(flags), beforeFrame: speed === undefined ? undefined : beforeFrame };
    const state = await replayFile(file, (header) => pick(header, flags.adapter), options);
    if (!view) printFinal(state, flags);
  } finally {
    view?.close();
  }
  return EXIT.success;
}
