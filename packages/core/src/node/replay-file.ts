import type { Adapter } from "../contract/adapter.ts";
import { type RecordingHeader, RecordingReader } from "../recording/format.ts";
import { createPlayer, type Player, type ReplayOptions } from "../recording/replay.ts";
import type { SessionState } from "../state/state.ts";
import { fileLines } from "./file-lines.ts";
import { TOO_LONG, TOO_LONG_REASON } from "./lines.ts";

/** Replays a recording as it is read, however large it is. `pick` gives the adapter for its header. */
export async function replayFile(
  path: string,
  pick: (header: RecordingHeader) => Adapter | Promise<Adapter>,
  options?: ReplayOptions,
): Promise<SessionState> {
  const reader = new RecordingReader(path);
  let player: Player | undefined;
  for await (const lines of fileLines(path)) {
    for (const line of lines) {
      if (line === TOO_LONG && !player) reader.refuse("its first line is far too long");
      const frame = line === TOO_LONG ? reader.skip(TOO_LONG_REASON) : reader.read(line);
      if (frame) player?.push(frame);
      else if (!player && reader.header) player = createPlayer(await pick(reader.header), reader.header, options);
    }
  }
  return player?.state ?? reader.refuse("it is empty");
}
