/** The id of a call on the wire. Its type is part of it, and 0 is a valid one. */
export type RpcId = string | number;

/** Whether an unchecked value can be the id of a call. */
export function isRpcId(id: unknown): id is RpcId {
  return typeof id === "string" || typeof id === "number";
}

/** JSON-RPC's own error codes. */
export const RPC_ERROR = {
  parse: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internal: -32603,
} as const;
