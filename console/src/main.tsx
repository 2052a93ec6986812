import "./styles.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { Router } from "wouter";
import { App } from "./App";
import { createQueryClient } from "./api/hooks";
import { BASE_PATH, request } from "./api/http";
import { applyPreferences } from "./ui/preferences";

/** The one-time link's token, and the outcome of a single sign-on, come in the fragment. No log sees that. */
async function readFragment(): Promise<string | null> {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const [token, fault] = [fragment.get("token"), fragment.get("fault")];
  if (token || fault) history.replaceState(null, "", location.pathname + location.search);
  if (!token) return fault;
  return request("POST", "/session", { headers: { Authorization: `Bearer ${token}` } }).then(
    () => null,
    () => "link",
  );
}

// A link that is pasted into an open tab changes only the fragment, which loads nothing anew.
window.addEventListener("hashchange", () => location.hash.startsWith("#token=") && location.reload());
window.addEventListener("storage", applyPreferences);

void readFragment().then((fault) =>
  createRoot(document.getElementById("root") as HTMLElement).render(
    <StrictMode>
      <QueryClientProvider client={createQueryClient()}>
        <Router base={BASE_PATH}>
          <App signInFault={fault} />
        </Router>
      </QueryClientProvider>
    </StrictMode>,
  ),
);
