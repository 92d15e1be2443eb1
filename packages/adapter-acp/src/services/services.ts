import { TurnwiseError } from "@turnwise/core";
import type { ConnectContext, Connection } from "@turnwise/core/adapter";
import { RPC_ERROR, type RpcId } from "@turnwise/core/kit";
import { ACP_ERROR, errorLine, resultLine } from "../link.ts";
import type { AcpOptions } from "../options.ts";
import { readTextFile, writeTextFile } from "./files.ts";
import { Terminals } from "./terminals.ts";

/** What the decoder hands to `serve`. */
interface ServiceRequest {
  id: RpcId;
  method: string;
  params: unknown;
}

const CODES = new Map<string, number>([
  ["not_found", ACP_ERROR.resourceNotFound],
  ["invalid_argument", RPC_ERROR.invalidParams],
  ["malformed_message", RPC_ERROR.invalidParams],
]);

/** Adds the client's `fs/*` and `terminal/*` services to a connection. Every request gets an answer. */
export function withServices(connection: Connection, context: ConnectContext, options: AcpOptions): Connection {
  const roots = [context.cwd, ...(options.additionalDirectories ?? [])];
  const terminals = new Terminals(context, roots);

  function run({ method, params }: ServiceRequest): Promise<object> {
    if (method === "fs/read_text_file") return readTextFile(context.host, roots, params);
    if (method === "fs/write_text_file") return writeTextFile(context.host, roots, params);
    return method === "terminal/create" ? terminals.create(params) : terminals.use(method, params);
  }

  return {
    ...connection,
    async serve(value) {
      const request = value as ServiceRequest;
      try {
        return [resultLine(request.id, await run(request))];
      } catch (error) {
        const code = (error instanceof TurnwiseError && CODES.get(error.code)) || RPC_ERROR.internal;
        return [errorLine(request.id, code, error instanceof Error ? error.message : String(error))];
      }
    },
    async close() {
      await Promise.all([terminals.close(), connection.close()]);
    },
  };
}
