import "./no-eval.ts";
import "./styles/index.css";
import { createRoot } from "react-dom/client";
import { App } from "./shell/app.tsx";
import { startRouting } from "./shell/route.ts";
import { applyTheme } from "./shell/theme.tsx";

applyTheme();
startRouting();
createRoot(document.getElementById("root") as HTMLElement).render(<App />);
