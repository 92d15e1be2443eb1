export type { HostCheck } from "./host-suite/harness.ts";
export { type Sshd, sshdMissing, startSshd } from "./host-suite/sshd.ts";
export { hostSuite } from "./host-suite/suite.ts";
