import type { ImagePart } from "@turnwise/core";
import { type ClipboardEvent, type ReactNode, useRef, useState } from "react";
import { useServer } from "../shell/server.ts";
import { Icon } from "../ui/icon.tsx";
import { Problem, useAction } from "../ui/use-action.tsx";

const TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

export interface Attachments {
  images: ImagePart[];
  setImages(change: (images: ImagePart[]) => ImagePart[]): void;
  add(files: File[]): void;
  /** For the prompt's field. Text that comes with a picture of itself, as from a spreadsheet, is pasted as text. */
  onPaste(event: ClipboardEvent): void;
  error: string | undefined;
}

export function sourceOf({ mediaType, data }: ImagePart): string {
  return `data:${mediaType};base64,${data}`;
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

/** The images that go with the next prompt. */
export function useAttachments(): Attachments {
  const { bodyBytes } = useServer().config.limits;
  const [images, setImages] = useState<ImagePart[]>([]);
  const { error, run } = useAction();
  const add = (files: File[]): void =>
    run(async () => {
      for (const file of files) {
        if (!TYPES.includes(file.type)) throw new Error(`${file.name} is not a PNG, JPEG, GIF or WebP image.`);
        // Base64 takes four bytes for three.
        if ((file.size * 4) / 3 > bodyBytes) throw new Error(`${file.name} is larger than this server takes.`);
        const image = await read(file);
        setImages((held) => [...held.filter(({ data }) => data !== image.data), image]);
      }
    });
  const onPaste = ({ clipboardData }: ClipboardEvent): void => {
    if (!clipboardData.types.includes("text/plain")) add([...clipboardData.files]);
  };
  return { images, setImages, add, onPaste, error };
}

export function AttachedImages({ of: { images, setImages, error } }: { of: Attachments }): ReactNode {
  if (images.length === 0 && !error) return null;
  return (
    <div className="attached">
      {images.map((image, index) => (
        <button
          key={image.data}
          type="button"
          aria-label={`Remove image ${index + 1}`}
          onClick={() => setImages((held) => held.filter((each) => each !== image))}
        >
          <img src={sourceOf(image)} alt="" />
          <Icon name="close" />
        </button>
      ))}
      <Problem message={error} />
    </div>
  );
}

export function AttachButton({ to }: { to: Attachments }): ReactNode {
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
          to.add([...(target.files ?? [])]);
          target.value = "";
        }}
      />
    </>
  );
}
