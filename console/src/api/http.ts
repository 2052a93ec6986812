/** The only module that talks HTTP. */

import { parseJson } from "./json";
import type { Problem, ServerEvent, Upload } from "./types.gen";

/** Scripts are served from `assets/` below the console's root, whatever prefix a proxy or a mount puts before that. */
export const BASE_PATH = import.meta.env.DEV
  ? ""
  : new URL(import.meta.url).pathname.replace(/\/assets\/[^/]*$/, "");
const SILENCE_MS = 45_000;
const CSRF = { "X-Sayso-CSRF": "1" };

export interface Page<T> {
  items: T[];
  next: string | null;
}
export type Query = Record<string, string | number | boolean | null | undefined>;
export interface Options {
  query?: Query;
  /** Goes as JSON, unless it is a `Blob`. */
  body?: unknown;
  signal?: AbortSignal;
  headers?: Record<string, string>;
}
export type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
export type Request = <T>(method: Method, path: string, options?: Options) => Promise<T>;

export class ApiError extends Error {
  constructor(
    /** 0 where no answer came. */
    readonly status: number,
    readonly code: string,
    message: string,
    readonly requestId: string | null = null,
  ) {
    super(message);
  }
}

/** Whether the thing is gone or is not for this caller, so that asking again would not help. */
export function isRefusal(error: unknown): boolean {
  return error instanceof ApiError && (error.status === 403 || error.status === 404);
}

export const sessionEvents = new EventTarget();
let clockOffset = 0;

/** The time by the server's clock, which is the one that lets approvals expire. */
export function serverNow(): number {
  return Date.now() + clockOffset;
}

export function apiUrl(path: string, query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return `${BASE_PATH}/api/v1${path}${search && `?${search}`}`;
}

/** A template whose values are each one segment, whatever characters they have. */
export function route(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

export const request: Request = async <T>(method: Method, path: string, options: Options = {}) => {
  const { body, signal } = options;
  const response = await send(apiUrl(path, options.query), {
    method,
    body: body === undefined || body instanceof Blob ? body : JSON.stringify(body),
    signal,
    headers: { ...CSRF, ...options.headers },
  });
  if (response.headers.get("Content-Type")?.startsWith("audio/")) return (await response.blob()) as T;
  const text = await response.text();
  return (text ? parseJson(text) : undefined) as T;
};

/** Resolves when the server ends the stream. `onOpen` is called once the server is listening. */
export function readEvents(
  query: Query,
  signal: AbortSignal,
  onOpen: () => void,
  onEvent: (event: ServerEvent) => void,
): Promise<void> {
  return readStream(apiUrl("/events", query), signal, (event) => onEvent(event as ServerEvent), onOpen);
}

export async function readStream(
  url: string,
  signal: AbortSignal,
  onData: (data: unknown) => void,
  onOpen?: () => void,
): Promise<void> {
  const silence = new AbortController();
  let timer = setTimeout(() => silence.abort(), SILENCE_MS);
  try {
    const response = await send(url, {
      signal: AbortSignal.any([signal, silence.signal]),
    });
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
      clearTimeout(timer);
      timer = setTimeout(() => silence.abort(), SILENCE_MS);
      const blocks = (unfinished + chunk.value).split("\n\n");
      unfinished = blocks.pop() ?? "";
      for (const block of blocks) {
        const start = block.indexOf("\ndata: ");
        if (start >= 0) onData(parseJson(block.slice(start + "\ndata: ".length)));
        else if (block === ": listening") onOpen?.();
      }
    }
  } finally {
    clearTimeout(timer);
    silence.abort();
  }
}

/** By XMLHttpRequest, because `fetch` does not tell how far an upload has got. */
export function uploadFile(
  file: File,
  signal: AbortSignal,
  onProgress: (share: number) => void,
): Promise<Upload> {
  return new Promise((resolve, reject) => {
    const upload = new XMLHttpRequest();
    upload.open("POST", apiUrl("/files", { filename: file.name.slice(-255) || "file" }));
    for (const header of Object.entries(CSRF)) upload.setRequestHeader(...header);
    upload.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    upload.onerror = upload.onabort = () => reject(unreachable());
    upload.onload = () =>
      upload.status === 201
        ? resolve(JSON.parse(upload.responseText) as Upload)
        : reject(failure(upload.status, upload.responseText, upload.getResponseHeader("X-Request-Id")));
    signal.addEventListener("abort", () => upload.abort());
    upload.send(file);
  });
}

/** Whether the server now ships another build than the one that is running here. */
export async function isOutdated(): Promise<boolean> {
  const own = document.querySelector<HTMLScriptElement>("script[type=module]")?.src.split("/").pop();
  const page = await fetch(`${BASE_PATH}/`).catch(() => null);
  return !import.meta.env.DEV && !!own && !!page?.ok && !(await page.text()).includes(own);
}

async function send(url: string, init: RequestInit): Promise<Response> {
  const response = await fetch(url, { ...init, cache: "no-store" }).catch(() => {
    throw unreachable();
  });
  // The header counts whole seconds and is renewed once in each, so a small difference says nothing.
  const offset = Date.parse(response.headers.get("Date") ?? "") + 1000 - Date.now();
  if (!Number.isNaN(offset)) clockOffset = Math.abs(offset) > 3000 ? offset : 0;
  if (!response.ok)
    throw failure(response.status, await response.text(), response.headers.get("X-Request-Id"));
  return response;
}

function failure(status: number, text: string, requestId: string | null): ApiError {
  if (status === 401) sessionEvents.dispatchEvent(new Event("signedout"));
  try {
    const problem = JSON.parse(text) as Problem;
    if (problem.detail) return new ApiError(status, problem.code, problem.detail, requestId);
  } catch {
    // A proxy's own error page.
  }
  return new ApiError(status, "http_error", `The server answered HTTP ${status}.`, requestId);
}

function unreachable(): ApiError {
  return new ApiError(0, "unreachable", "The server cannot be reached. Check your connection.");
}
