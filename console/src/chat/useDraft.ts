import { useEffect, useRef, useState } from "react";
import { useAgent, useCaller } from "../api/caller";
import { BASE_PATH, uploadFile } from "../api/http";
import type { Upload } from "../api/types.gen";
import { bytes } from "../ui/format";
import { readStored, store } from "../ui/preferences";

export interface Draft {
  text: string;
  files: Upload[];
  /** Sent as the Idempotency-Key. It changes with the draft, so only a retry repeats it. */
  id: string;
}

export interface Uploading {
  id: string;
  name: string;
  share: number;
  cancel: () => void;
}

// `crypto.randomUUID` is missing on plain HTTP.
const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** What a person is writing in one thread. It outlasts a reload and a new sign-in. */
export function useDraft(threadId: string | undefined) {
  const [{ tenant, user }, agent] = [useCaller(), useAgent()];
  // Agents that are mounted side by side share an origin, and so its storage.
  const key = `draft${BASE_PATH}.${JSON.stringify([tenant, user, threadId])}`;
  const [draft, setDraft] = useState(() => readStored<Draft>(key, { text: "", files: [], id: newId() }));
  const [uploading, setUploading] = useState<Uploading[]>([]);
  const [uploadError, setUploadError] = useState<Error | null>(null);
  const latest = useRef(draft);
  const leaving = useRef<AbortController[]>([]);
  useEffect(() => () => leaving.current.forEach((upload) => void upload.abort()), []);

  function change(changes: Partial<Draft>) {
    const next = { ...latest.current, ...changes, id: newId() };
    latest.current = next;
    store(key, next.text || next.files.length ? next : undefined);
    setDraft(next);
  }

  /** What was typed while the message was on its way stays. */
  function clear(sent: Draft) {
    const { text, files } = latest.current;
    change({
      text: text.startsWith(sent.text) ? text.slice(sent.text.length) : text,
      files: files.filter((file) => !sent.files.includes(file)),
    });
  }

  async function upload(file: File) {
    const [id, stop] = [newId(), new AbortController()];
    leaving.current.push(stop);
    setUploading((all) => [...all, { id, name: file.name, share: 0, cancel: () => stop.abort() }]);
    try {
      if (agent && file.size > agent.maxFileBytes)
        throw new Error(`It is over ${bytes(agent.maxFileBytes)}.`);
      const stored = await uploadFile(file, stop.signal, (share) =>
        setUploading((all) => all.map((one) => (one.id === id ? { ...one, share } : one))),
      );
      change({ files: [...latest.current.files, stored] });
    } catch (error) {
      if (!stop.signal.aborted)
        setUploadError(new Error(`${file.name} was not attached. ${(error as Error).message}`));
    } finally {
      leaving.current = leaving.current.filter((one) => one !== stop);
      setUploading((all) => all.filter((one) => one.id !== id));
    }
  }

  function attach(files: Iterable<File>) {
    const [wanted, most] = [[...files], agent?.maxFilesPerMessage ?? 0];
    const room = Math.max(most - latest.current.files.length - uploading.length, 0);
    setUploadError(
      wanted.length > room
        ? new Error(`A message takes ${most} files at most. Send the rest in another.`)
        : null,
    );
    for (const file of wanted.slice(0, room)) void upload(file);
  }

  return { draft, change, clear, attach, uploading, uploadError, setUploadError };
}
