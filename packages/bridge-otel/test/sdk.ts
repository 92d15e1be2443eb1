import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";

/** The OpenTelemetry SDK, with an exporter that keeps what it gets. */
export function startSdk() {
  const exporter = new InMemorySpanExporter();
  const provider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
  return { tracer: provider.getTracer("test"), spans: () => exporter.getFinishedSpans() };
}

export const msOf = ([seconds, nanos]) => seconds * 1000 + nanos / 1e6;
export const idOf = ({ attributes }) => attributes["turnwise.turn.id"] ?? attributes["gen_ai.tool.call.id"];
