import { ROOT_CONTEXT, trace } from "@opentelemetry/api";
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from "@opentelemetry/sdk-trace-base";
import { traceSession } from "@turnwise/bridge-otel";
import type { Adapter } from "@turnwise/core";
import { openSession } from "@turnwise/core/node";

/** Runs one prompt, and the background work that it starts, as one trace. What needs approval is denied. */
export async function runTraced(adapter: Adapter, prompt: string, exporter: SpanExporter): Promise<void> {
  const provider = new BasicTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] });
  const tracer = provider.getTracer("example");
  const job = tracer.startSpan("job");

  const session = await openSession(adapter, { onApproval: () => "deny", onQuestion: () => "deny" });
  traceSession(session, { tracer, parent: () => trace.setSpan(ROOT_CONTEXT, job) });
  try {
    await session.prompt(prompt);
    await session.idle();
  } finally {
    await session.close();
    job.end();
    await provider.forceFlush();
  }
}
