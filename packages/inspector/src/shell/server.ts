import type { Client, ServerConfig } from "@turnwise/client";
import { createContext, useContext } from "react";

/** What the command line tells the page, in `inspector.json`. */
export interface PageSettings {
  /** The model is scripted, and this is the prompt that its script expects. */
  demo?: { prompt: string };
  /** The other servers on the same store, to which the commands for their sessions go. */
  peers?: string[];
}

export interface Server extends PageSettings {
  client: Client;
  config: ServerConfig;
  openDrawer(): void;
}

export const ServerContext = createContext<Server | undefined>(undefined);

export function useServer(): Server {
  const server = useContext(ServerContext);
  if (!server) throw new Error("This component must be inside the App.");
  return server;
}

/** The agent of this name, if the server offers it. */
export function useAgent(name: string | undefined): ServerConfig["agents"][number] | undefined {
  return useServer().config.agents.find((agent) => agent.name === name);
}
