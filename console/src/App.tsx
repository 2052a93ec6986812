import { useQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { Toaster } from "sonner";
import { CallerContext } from "./api/caller";
import { ApiError, request, sessionEvents } from "./api/http";
import type { Me } from "./api/types.gen";
import { Shell } from "./shell/Shell";
import { SignIn } from "./shell/SignIn";
import { usePreference } from "./ui/preferences";
import { Pending } from "./ui/States";

const TOAST = {
  background: "var(--color-overlay)",
  color: "var(--color-ink)",
  borderColor: "var(--color-line)",
  borderRadius: 6,
  fontFamily: "var(--font-sans)",
};

/** Signing in happens at the address that was asked for, so it leads straight back there. */
export function App({ signInFault }: { signInFault: string | null }) {
  const [cache, theme] = [useQueryClient(), usePreference("theme")];
  const [fault, setFault] = useState(signInFault);
  const me = useQuery({ queryKey: ["me"], queryFn: whoAmI });

  useEffect(() => {
    function forget() {
      if (!cache.getQueryData(["me"])) return;
      setFault(null);
      cache.setQueryData(["me"], null);
      cache.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== "me" });
    }
    sessionEvents.addEventListener("signedout", forget);
    return () => sessionEvents.removeEventListener("signedout", forget);
  }, [cache]);

  if (me.data === undefined) return <main className="column">{me.error && <Pending of={me} />}</main>;
  if (me.data === null) return <SignIn fault={fault} onSignedIn={me.refetch} />;
  return (
    <CallerContext value={me.data}>
      <Shell key={JSON.stringify(me.data)} />
      <Toaster theme={theme} position="top-center" toastOptions={{ style: TOAST }} />
    </CallerContext>
  );
}

async function whoAmI(): Promise<Me | null> {
  try {
    return await request<Me>("GET", "/me");
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) return null;
    throw error;
  }
}
