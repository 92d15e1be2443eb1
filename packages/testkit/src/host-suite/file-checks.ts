import assert from "node:assert/strict";
import { AWKWARD, type Checks, Collected } from "./harness.ts";

export const fileChecks: Checks = {
  async "realpath resolves links, and gives undefined for nothing"(place) {
    const { host, cwd } = place;
    await place.output('mkdir real && : >"real/$1" && ln -s real link && ln -s nowhere dangling', AWKWARD);
    assert.equal(await host.realpath(`${cwd}/link/${AWKWARD}`), `${cwd}/real/${AWKWARD}`);
    assert.equal(await host.realpath(`${cwd}/link/.`), `${cwd}/real`);
    for (const name of ["missing", "missing/deeper", "dangling", `real/${AWKWARD}/.`]) {
      assert.equal(await host.realpath(`${cwd}/${name}`), undefined, name);
    }
  },

  async "read gives a range of bytes, of a regular file only"(place) {
    const { host, cwd } = place;
    await place.output(String.raw`printf 'ab\000\377\n\n' >file && mkfifo pipe`);
    const range = async (offset: number, length: number): Promise<number[]> => [
      ...(await host.read(`${cwd}/file`, offset, length)),
    ];
    const ranges = await Promise.all([range(0, 100), range(1, 3), range(6, 10), range(60, 10), range(0, 0)]);
    assert.deepEqual(ranges, [[97, 98, 0, 255, 10, 10], [98, 0, 255], [], [], []]);
    for (const name of ["pipe", ".", "missing"]) await assert.rejects(host.read(`${cwd}/${name}`, 0, 10), name);
  },

  async "write makes folders, replaces content, and follows no link"(place) {
    const { host, cwd } = place;
    const path = `${cwd}/new/${AWKWARD}/file`;
    for (const text of [`${AWKWARD}\0`.repeat(5000), "", "short"]) {
      await host.write(path, text);
      assert.ok((await place.output('cat "$1"', path)) === text, `${text.length} characters were changed.`);
    }
    await place.output('ln -s "$1" link && ln -s target dangling && mkfifo pipe', path);
    for (const name of ["link", "dangling", "pipe", "new"])
      await assert.rejects(host.write(`${cwd}/${name}`, "x"), name);
    assert.equal(await place.output('test ! -e target && cat "$1"', path), "short");
  },

  async "follow waits for a file, streams it, stays with it, and stops"(place) {
    const { host, cwd } = place;
    if (!host.follow) return;
    const stop = new AbortController();
    const followed = new Collected(host.follow(`${cwd}/${AWKWARD}`, 2, stop.signal));
    try {
      await place.output('printf "..one\\n" >"$1"', AWKWARD);
      await followed.reaches("one\n");
      await place.output('mv -- "$1" moved && echo "another file" >"$1" && printf two >>moved', AWKWARD);
      await followed.reaches("one\ntwo");
    } finally {
      stop.abort();
    }
    await followed.ended;
  },
};
