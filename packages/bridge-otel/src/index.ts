export { type TraceOptions, traceSession } from "./trace.ts";
