import type { ImagePart } from "@turnwise/core";
import type { ReactNode } from "react";

export function sourceOf({ mediaType, data }: ImagePart): string {
  return `data:${mediaType};base64,${data}`;
}

/** Images that came with their data, so that showing them loads nothing. */
export function Images({ images = [], label }: { images: ImagePart[] | undefined; label: string }): ReactNode {
  if (images.length === 0) return null;
  return (
    <div className="images">
      {images.map((image, index) => (
        <img key={index} src={sourceOf(image)} alt={label} />
      ))}
    </div>
  );
}
