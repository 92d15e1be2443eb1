import type { Adapter } from "@turnwise/core";
import type { Fact } from "@turnwise/core/adapter";

/** The same adapter, with a listener on its facts. A fact for which that returns `false` goes no further. */
export function observed(adapter: Adapter, onFact: (fact: Fact) => unknown): Adapter {
  const createDecoder: Adapter["createDecoder"] = (context) =>
    adapter.createDecoder({
      ...context,
      report(fact) {
        if (onFact(fact) !== false) context.report(fact);
      },
    });
  return Object.assign(Object.create(adapter), { createDecoder });
}
