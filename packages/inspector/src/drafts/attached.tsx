import type { ImagePart } from "@turnwise/core";
import { type ReactNode, useEffect, useState } from "react";
import { sourceOf } from "../text/images.tsx";
import { plural } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { Problem } from "../ui/use-action.tsx";
import type { Draft } from "./draft.ts";
import { keyOf, storeImage } from "./stored-images.ts";

interface AttachedImageProps {
  image: ImagePart;
  number: number;
  onRemove(): void;
}

/** It spins until the browser has stored the image, or has refused it. */
export function AttachedImage({ image, number, onRemove }: AttachedImageProps): ReactNode {
  const [written, setWritten] = useState<ImagePart>();
  useEffect(() => void storeImage(image).then(() => setWritten(image)), [image]);
  const saving = written !== image && keyOf(image) === undefined;
  return (
    <button type="button" aria-label={`Remove image ${number}${saving ? " (saving)" : ""}`} onClick={onRemove}>
      <img src={sourceOf(image)} alt="" />
      {saving ? <span className="spinner" /> : <Icon name="close" />}
    </button>
  );
}

export function LostImages({ draft, onDismiss }: { draft: Draft; onDismiss?(): void }): ReactNode {
  if (!draft.lostImages) return null;
  const message = `The browser did not keep ${plural(draft.lostImages, "image")} of this prompt.`;
  return <Problem message={message} onDismiss={onDismiss} />;
}
