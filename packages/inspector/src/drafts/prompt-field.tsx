import type { ImagePart } from "@turnwise/core";
import { type ComponentProps, type KeyboardEvent, type ReactNode, useRef } from "react";
import { useServer } from "../shell/server.ts";
import { Icon } from "../ui/icon.tsx";
import { Failed, useAction } from "../ui/use-action.tsx";
import { AttachedImage, LostImages } from "./attached.tsx";
import type { ChangeDraft, Draft } from "./draft.ts";

const TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** Puts the cursor in the prompt's field, except on a touch screen, where a keyboard would cover the page. */
export function focusPrompt(): void {
  if (matchMedia("(pointer: fine)").matches) document.getElementById("prompt")?.focus();
}

/** Enter sends, except with Shift, while an input method composes, and on a touch keyboard, which has no Shift+Enter. */
export function isSendKey({ key, shiftKey, ctrlKey, metaKey, nativeEvent }: KeyboardEvent): boolean {
  if (key !== "Enter" || shiftKey || nativeEvent.isComposing) return false;
  return ctrlKey || metaKey || !matchMedia("(pointer: coarse)").matches;
}

function read(file: File): Promise<ImagePart> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () =>
      resolve({ type: "image", mediaType: file.type, data: String(reader.result).split(",")[1] ?? "" });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

function AttachButton({ onPick }: { onPick(files: File[]): void }): ReactNode {
  const input = useRef<HTMLInputElement>(null);
  const label = "Attach images";
  return (
    <>
      <button
        type="button"
        className="quiet square"
        aria-label={label}
        title={label}
        onClick={() => input.current?.click()}
      >
        <Icon name="image" />
      </button>
      <input
        ref={input}
        type="file"
        accept={TYPES.join()}
        multiple
        hidden
        onChange={({ target }) => {
          onPick([...(target.files ?? [])]);
          target.value = "";
        }}
      />
    </>
  );
}

interface Props extends ComponentProps<"textarea"> {
  draft: Draft;
  change: ChangeDraft;
  canAttach: boolean;
  /** Called for Enter, unless `onKeyDown` has prevented its default. */
  onSend(event: KeyboardEvent<HTMLTextAreaElement>): void;
  /** Drawn above the text. The children are the controls below it. */
  above?: ReactNode;
}

/** The box in which a prompt is written, with its images. */
export function PromptField({ draft, change, canAttach, onSend, above, children, ...field }: Props): ReactNode {
  const { bodyBytes } = useServer().config.limits;
  const adding = useAction();
  const add = (files: File[]): void =>
    adding.run(async () => {
      for (const file of files) {
        if (!TYPES.includes(file.type)) throw new Error(`${file.name} is not a PNG, JPEG, GIF or WebP image.`);
        // Base64 takes four bytes for three.
        if ((file.size * 4) / 3 > bodyBytes) throw new Error(`${file.name} is too large to send.`);
        const image = await read(file);
        change((held) => ({ ...held, images: [...held.images.filter(({ data }) => data !== image.data), image] }));
      }
    });
  return (
    <div className="composer">
      {above}
      {(draft.images.length + (draft.lostImages ?? 0) > 0 || adding.error) && (
        <div className="attached">
          {draft.images.map((image, index) => (
            <AttachedImage
              key={index}
              image={image}
              number={index + 1}
              onRemove={() => change((held) => ({ ...held, images: held.images.toSpliced(index, 1) }))}
            />
          ))}
          <LostImages draft={draft} onDismiss={() => change((held) => ({ ...held, lostImages: 0 }))} />
          <Failed action={adding} />
        </div>
      )}
      <textarea
        {...field}
        id="prompt"
        rows={1}
        aria-label="Prompt"
        value={draft.text}
        onChange={({ target }) => change((held) => ({ ...held, text: target.value }))}
        onKeyDown={(event) => {
          field.onKeyDown?.(event);
          if (event.defaultPrevented || !isSendKey(event)) return;
          event.preventDefault();
          onSend(event);
        }}
        // Text that comes with a picture of itself, as from a spreadsheet, is pasted as text.
        onPaste={({ clipboardData: { types, files } }) => canAttach && !types.includes("text/plain") && add([...files])}
      />
      <div className="composer-bar">
        {canAttach && <AttachButton onPick={add} />}
        {children}
      </div>
    </div>
  );
}
