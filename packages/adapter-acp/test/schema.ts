import { createRequire } from "node:module";
import { Ajv2020 } from "ajv/dist/2020.js";

const require = createRequire(import.meta.url);
const ajv = new Ajv2020({ strict: false, validateFormats: false });
const schemas = {
  1: require("@agentclientprotocol/sdk/schema/v1/schema.unstable.json"),
  2: require("@agentclientprotocol/sdk/schema/v2/schema.unstable.json"),
};
ajv.addSchema(schemas[1], "v1").addSchema(schemas[2], "v2");

/** Methods that agents implement and the schema lacks: an extension, and one that the protocol has since dropped. */
const OUTSIDE_SCHEMA = ["_session/steering", "session/set_model"];

function faults(version, definition, value) {
  const validate = ajv.getSchema(`v${version}#/$defs/${definition}`);
  return validate(value)
    ? []
    : [`v${version} ${definition}: ${ajv.errorsText(validate.errors)} in ${JSON.stringify(value)}`];
}

function definitionOf(version, method, suffix) {
  const entries = Object.entries<object>(schemas[version].$defs);
  return entries.find(([name, definition]) => definition["x-method"] === method && name.endsWith(suffix))?.[0];
}

/**
 * What the protocol's JSON schema finds wrong with a message of the client's. The schema of a whole message accepts
 * any parameters as an extension's, so this checks against the definition for the method. `asked` is the method that a
 * response answers.
 */
export function schemaFaults(version, message, asked?) {
  const { jsonrpc, id, method, params, result, error, ...rest } = message;
  if (jsonrpc !== "2.0" || Object.keys(rest).length > 0) return [`not JSON-RPC: ${JSON.stringify(message)}`];
  if (error) return [...faults(version, "RequestId", id), ...faults(version, "Error", error)];
  // An extension's answers are its vendor's to define.
  if (asked && !/^(?:session|elicitation|fs|terminal)\//.test(asked)) return [];
  if (method === "_session/steering") return faults(version, "PromptRequest", params);
  if (OUTSIDE_SCHEMA.includes(method)) return faults(version, "ClientRequest", { id, method, params });
  const suffix = method === undefined ? "Response" : id === undefined ? "Notification" : "Request";
  const definition = definitionOf(version, method ?? asked, suffix);
  if (!definition) return [`v${version} has no ${suffix} for ${method ?? asked}`];
  return [
    ...(id === undefined ? [] : faults(version, "RequestId", id)),
    ...faults(version, definition, params ?? result),
  ];
}
