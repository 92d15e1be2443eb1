import { realpathSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { localHost } from "@turnwise/core/node";
import { type ClosableHost, commandHost, sandboxHost, sshHost } from "@turnwise/hosts";
import { hostSuite, type Sshd, sshdMissing, startSshd } from "@turnwise/testkit/hosts";
import { afterAll, beforeAll, describe, test } from "vitest";
import { bubblewrapMissing } from "./helpers.ts";

let sshd: Sshd | undefined;
afterAll(() => sshd?.stop());

const hosts = {
  localHost: { open: () => localHost },
  // Debian's sh is dash, and that of macOS and Fedora is bash.
  "commandHost on bash": {
    skip: bubblewrapMissing(),
    open: () =>
      commandHost({ prefix: ["bwrap", "--dev-bind", "/", "/", "--bind", "/bin/bash", realpathSync("/bin/sh")] }),
  },
  sshHost: {
    skip: sshdMissing(),
    async open() {
      sshd = await startSshd();
      return sshHost(sshd);
    },
  },
  sandboxHost: { skip: bubblewrapMissing(), open: (folder) => sandboxHost({ writable: [folder] }) },
};

for (const [title, { open, skip }] of Object.entries(hosts)) {
  describe.skipIf(skip)(title, () => {
    let folder: string;
    let host: ClosableHost;
    beforeAll(async () => {
      folder = await mkdtemp(join(tmpdir(), "turnwise-hosts-"));
      host = await open(folder);
    });
    afterAll(async () => {
      await host?.close?.();
      await rm(folder, { recursive: true, force: true });
    });
    for (const { name, run } of hostSuite) test.concurrent(name, () => run(host, folder));
  });
}
