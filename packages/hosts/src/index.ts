export { type CommandHostOptions, commandHost, type LinkOptions } from "./command-host.ts";
export { type ContainerHostOptions, containerHost, type SshHostOptions, sshHost } from "./presets.ts";
export { type SandboxHostOptions, sandboxHost } from "./sandbox/sandbox-host.ts";
export type { ClosableHost } from "./shell-host.ts";
