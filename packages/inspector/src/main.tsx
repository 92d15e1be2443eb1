import "./no-eval.ts";
import "./styles/index.css";
import { createRoot } from "react-dom/client";
import { drafts, edits } from "./drafts/draft.ts";
import { outbox } from "./drafts/outbox.ts";
import { forms, starts } from "./drafts/starts.ts";
import { removeUnusedImages } from "./drafts/stored-images.ts";
import { App } from "./shell/app.tsx";
import { applyTheme } from "./shell/theme.tsx";
import { watchForTokens } from "./shell/token.ts";

applyTheme();
watchForTokens();
void Promise.all([drafts, edits, outbox, forms, starts].map((saved) => saved.load())).then(() =>
  createRoot(document.getElementById("root") as HTMLElement).render(<App />),
);
removeUnusedImages().catch(console.warn);
