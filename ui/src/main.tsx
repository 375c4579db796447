import { setNonce } from "get-nonce";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { App } from "@/app/App";
import { cspNonce } from "@/lib/nonce";
import { startTheme } from "@/lib/theme";
import "@/styles/index.css";

// Dialogs inject a style to stop the page behind them from scrolling.
setNonce(cspNonce);
startTheme();

createRoot(document.getElementById("root")!).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
