import { TurnwiseError } from "../../model/errors.ts";
import type { Engine } from "../engine.ts";

/** One thing that the agent waits for from the app: a tool's result or a verdict. */
export interface Wait {
  /** The adapter's id of the call's item. It may be set late. */
  itemKey: string | undefined;
  /** Aborts when the agent withdraws it, its item ends or is interrupted, or the session closes. */
  readonly signal: AbortSignal;
  /** The agent wants no answer. */
  readonly withdrawn: boolean;
  withdraw(): void;
  end(): void;
}

/** Tells the app's code when its answer is no longer needed. */
export class AgentWaits {
  readonly #open = new Map<Wait, AbortController>();

  constructor(private readonly engine: Engine) {
    const { controls } = engine;
    engine.signal.addEventListener("abort", () => this.#abort(() => true, "The session closed."));
    engine.observe({
      interrupted: () =>
        this.#abort(
          ({ itemKey }) => !controls.itemInfo(itemKey) || controls.isCancelled(itemKey),
          "The turn was interrupted.",
        ),
      event: (event) => {
        if (event.type !== "item.ended" || this.#open.size === 0) return;
        const ended = ({ itemKey }: Wait): boolean => controls.itemInfo(itemKey)?.id === event.itemId;
        engine.later(() => this.#abort(ended, "The call has ended."));
      },
    });
  }

  open(itemKey: string | undefined): Wait {
    const controller = new AbortController();
    const wait = {
      itemKey,
      signal: controller.signal,
      withdrawn: false,
      withdraw: (): void => {
        wait.withdrawn = true;
        this.#abort((each) => each === wait, "The agent no longer waits for this.");
      },
      end: (): void => void this.#open.delete(wait),
    };
    this.#open.set(wait, controller);
    if (this.engine.closing) this.#abort(() => true, "The session closed.");
    return wait;
  }

  #abort(test: (wait: Wait) => boolean, why: string): void {
    for (const [wait, controller] of this.#open) if (test(wait)) controller.abort(new TurnwiseError("aborted", why));
  }
}
