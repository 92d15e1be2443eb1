/** Rollouts compress very well, so the input is taken in small pieces to bound the output that is held at once. */
const PIECE_BYTES = 4096;

/** The bytes of a `.zst` file, as Codex makes of its older rollouts. */
export async function* unzstd(compressed: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const { Decompress } = await import("fzstd");
  const ready: Uint8Array[] = [];
  const stream = new Decompress((bytes) => ready.push(bytes));
  for await (const chunk of compressed) {
    for (let at = 0; at < chunk.length; at += PIECE_BYTES) {
      stream.push(chunk.subarray(at, at + PIECE_BYTES));
      yield* ready.splice(0);
    }
  }
  stream.push(new Uint8Array(), true);
  yield* ready;
}
