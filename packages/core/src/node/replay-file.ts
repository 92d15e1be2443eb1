import type { Adapter } from "../contract/adapter.ts";
import type { Frame } from "../contract/frame.ts";
import { fileLines } from "../host/file-lines.ts";
import { TOO_LONG, TOO_LONG_REASON } from "../kit/lines.ts";
import { type RecordingHeader, RecordingReader } from "../recording/format.ts";
import { createPlayer, type Player, type ReplayOptions } from "../recording/replay.ts";
import type { SessionState } from "../state/state.ts";

/** Options of {@link replayFile}. */
export interface ReplayFileOptions extends ReplayOptions {
  /** Awaited before each frame, to play in time or step by step. */
  beforeFrame?: (frame: Frame, state: SessionState) => unknown;
}

/** Replays a recording as it is read, however large it is. `pick` gives the adapter for its header. */
export async function replayFile(
  path: string,
  pick: (header: RecordingHeader) => Adapter | Promise<Adapter>,
  options: ReplayFileOptions = {},
): Promise<SessionState> {
  const reader = new RecordingReader(path);
  let player: Player | undefined;
  for await (const lines of fileLines(path)) {
    for (const line of lines) {
      if (line === TOO_LONG && !player) reader.refuse("its first line is far too long");
      const frame = line === TOO_LONG ? reader.skip(TOO_LONG_REASON) : reader.read(line);
      if (frame && player && options.beforeFrame) await options.beforeFrame(frame, player.state);
      if (frame) player?.push(frame);
      else if (!player && reader.header) player = createPlayer(await pick(reader.header), reader.header, options);
    }
  }
  return player?.state ?? reader.refuse("it is empty");
}
