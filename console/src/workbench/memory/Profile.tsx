import { Pencil, Undo2 } from "lucide-react";
import { useState } from "react";
import { useGet } from "../../api/hooks";
import type { ProfileNote } from "../../api/types.gen";
import Diff from "../../content/Diff";
import { Revealed } from "../../content/Revealed";
import { Button, IconButton } from "../../ui/Button";
import { Disclosure } from "../../ui/Disclosure";
import { Time } from "../../ui/Facts";
import { count } from "../../ui/format";
import { ErrorNote, Pending } from "../../ui/States";
import { MemoryDialog, Section, useMemoryCommand } from "./parts";

export function Profile() {
  const reading = useGet<ProfileNote>("/memory/profile");
  const [isEditing, setEditing] = useState(false);
  const profile = reading.data;
  return (
    <Section
      title="Profile note"
      actions={
        profile && <IconButton label="Edit profile note" icon={Pencil} onClick={() => setEditing(true)} />
      }
    >
      {!profile ? (
        <Pending of={reading} lines={2} />
      ) : profile.content ? (
        <p className="wrap-anywhere whitespace-pre-wrap">
          <Revealed text={profile.content} formatted />
        </p>
      ) : (
        <p className="pb-1 text-muted">Nothing yet. The agent sees what is here in every thread of yours.</p>
      )}
      {profile && <LastChange profile={profile} />}
      {profile && isEditing && <ProfileForm profile={profile} onClose={() => setEditing(false)} />}
    </Section>
  );
}

function LastChange({ profile: { content, previous, version, updatedAt } }: { profile: ProfileNote }) {
  const revert = useMemoryCommand((api) => api("POST", "/memory/profile/revert", { body: { version } }));
  if (previous === null || previous === content) return null;
  const summary = (
    <span className="text-muted text-xs">
      Last change
      {updatedAt && (
        <>
          , <Time at={updatedAt} />
        </>
      )}
    </span>
  );
  return (
    <div className="-mx-1.5">
      <Disclosure id="profile-change" summary={summary}>
        <div className="space-y-2 p-1.5">
          <Diff before={previous} after={content} />
          <ErrorNote error={revert.error} />
          <Button small icon={Undo2} busy={revert.isPending} onClick={() => revert.mutate()}>
            Revert
          </Button>
        </div>
      </Disclosure>
    </div>
  );
}

function ProfileForm({ profile, onClose }: { profile: ProfileNote; onClose: () => void }) {
  const [[opened], [content, setContent]] = [useState(profile.content), useState(profile.content)];
  const hasChanged = profile.content !== opened && profile.content !== content.trim();
  const excess = [...content].length - profile.maxChars;
  return (
    <MemoryDialog
      title="Edit profile note"
      action={hasChanged ? "Save anyway" : "Save"}
      disabled={excess > 0}
      send={(api) => api("PUT", "/memory/profile", { body: { content, version: profile.version } })}
      onClose={onClose}
    >
      <label className="block space-y-1">
        <span className="caption">What the agent knows of you in every thread</span>
        <textarea
          // biome-ignore lint/a11y/noAutofocus: the dialog is there for this field.
          autoFocus
          className="field block"
          rows={10}
          value={content}
          aria-invalid={excess > 0}
          onChange={(event) => setContent(event.target.value)}
        />
      </label>
      {excess > 0 && <ErrorNote error={new Error(`This is ${count(excess, "character")} too long.`)} />}
      {hasChanged && (
        <div role="alert" className="space-y-1">
          <p className="text-amber">
            The note was changed while you were editing. Saving replaces this change.
          </p>
          <Diff before={opened} after={profile.content} />
        </div>
      )}
    </MemoryDialog>
  );
}
