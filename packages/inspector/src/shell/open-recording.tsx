import { type ReactNode, useRef } from "react";
import { codeOf, messageOf } from "../ui/errors.ts";
import { Icon } from "../ui/icon.tsx";
import { Failed, useAction } from "../ui/use-action.tsx";
import { navigate } from "./route.ts";
import { useServer } from "./server.ts";

export function OpenRecording({ onOpened }: { onOpened(): void }): ReactNode {
  const { client, config } = useServer();
  const action = useAction();
  const input = useRef<HTMLInputElement>(null);
  const open = async (file: File): Promise<void> => {
    if (file.size > config.limits.bodyBytes) {
      throw new Error(`${file.name} is too large to open here. Give its path to turnwise serve instead.`);
    }
    const { id } = await client.addRecording(await file.text(), { title: file.name.slice(0, 200) }).catch((error) => {
      const isOther = file.size === 0 || codeOf(error) === "invalid_recording";
      throw new Error(
        `${file.name} ${isOther ? "can't be read as a recording" : "was not opened"}. ${messageOf(error)}`,
      );
    });
    navigate({ session: id });
    onOpened();
  };
  return (
    <>
      <Failed action={action} />
      <button type="button" className="quiet" disabled={action.busy} onClick={() => input.current?.click()}>
        <Icon name="upload" /> Open a recording
      </button>
      <input
        ref={input}
        type="file"
        hidden
        onChange={({ target }) => {
          const file = target.files?.[0];
          if (file) action.run(() => open(file).finally(() => target.form?.reset()));
        }}
      />
    </>
  );
}
