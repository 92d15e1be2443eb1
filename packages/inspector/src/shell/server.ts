import type { Client } from "@turnwise/client";
import { createContext, useContext } from "react";

/** What the command line tells the page, in `inspector.json`. */
export interface PageSettings {
  /** The model is scripted, and this is the prompt that its script expects. */
  demo?: { prompt: string };
}

export interface Server extends PageSettings {
  client: Client;
  config: Awaited<ReturnType<Client["config"]>>;
  /** Has the session list read again now, and not at its next poll. */
  refresh(): void;
  openDrawer(): void;
}

export const ServerContext = createContext<Server | undefined>(undefined);

export function useServer(): Server {
  const server = useContext(ServerContext);
  if (!server) throw new Error("This component must be inside the App.");
  return server;
}
