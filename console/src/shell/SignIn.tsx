import { useEffect, useState } from "react";
import { useLocation } from "wouter";
import { useCommand, useGet } from "../api/hooks";
import { ApiError, apiUrl } from "../api/http";
import { Button, buttonLook } from "../ui/Button";
import { ErrorNote } from "../ui/States";
import { Logo } from "./Logo";

const FAULTS: Record<string, string> = {
  link: "That link has been used, or is over an hour old. Paste a key instead.",
  expired: "The sign-in took too long. Try again.",
  refused: "The identity provider did not sign you in. The server's log has the reason.",
  issuer_unavailable: "The identity provider cannot be reached. Try again shortly.",
};

export function SignIn({ fault, onSignedIn }: { fault: string | null; onSignedIn: () => unknown }) {
  const [key, setKey] = useState("");
  const [path] = useLocation();
  const hasOidc = useGet<{ oidc: boolean }>("/sign-in-methods").data?.oidc;
  const signIn = useCommand(async (api) => {
    const refusal = new Error("That key is not valid. It may have been revoked, or be cut short.");
    if (!/^[!-~]+$/.test(key.trim())) throw refusal;
    await api("POST", "/session", { headers: { Authorization: `Bearer ${key.trim()}` } }).catch(
      (error: unknown) => {
        throw error instanceof ApiError && error.status === 401 ? refusal : error;
      },
    );
    await onSignedIn();
  });
  useEffect(() => {
    document.title = "Sign in · Sayso";
  }, []);

  const explanation =
    signIn.isIdle && fault && Object.hasOwn(FAULTS, fault) ? new Error(FAULTS[fault]) : null;
  return (
    <main className="flex min-h-dvh justify-center bg-side px-4 pt-[18dvh]">
      <div className="w-full max-w-90 space-y-5">
        <Logo />
        <form
          className="space-y-4 rounded-md border bg-page p-5"
          onSubmit={(event) => {
            event.preventDefault();
            signIn.mutate();
          }}
        >
          <h1 className="font-semibold text-[1rem]">Sign in</h1>
          <ErrorNote error={signIn.error ?? explanation} />
          {hasOidc && (
            <>
              <a
                href={apiUrl("/sign-in", { to: path + location.search + location.hash })}
                className={`${buttonLook("primary")} w-full`}
              >
                Continue with single sign-on
              </a>
              <hr />
            </>
          )}
          <label className="block space-y-1">
            <span className="font-medium">Key</span>
            <input
              type="password"
              required
              autoComplete="current-password"
              className="field mono"
              value={key}
              onChange={(event) => setKey(event.target.value)}
            />
          </label>
          <Button
            type="submit"
            look={hasOidc ? "plain" : "primary"}
            className="w-full"
            busy={signIn.isPending}
          >
            Sign in with key
          </Button>
        </form>
        <p className="text-muted">
          If you run this server, <code className="mono text-ink">sayso keys admin</code> prints your key.
          Otherwise, ask whoever does.
        </p>
      </div>
    </main>
  );
}
