/** All that the browser keeps: a few preferences, and drafts. */

import { useSyncExternalStore } from "react";

type Theme = "system" | "light" | "dark";
const DEFAULTS = {
  theme: "system" as Theme,
  sidebarCollapsed: false,
  workbenchWidth: 520,
  singleKeys: true,
  notifications: false,
};
type Preferences = typeof DEFAULTS;

const changes = new EventTarget();
/** Stands in where the browser allows no storage. */
const unstored = new Map<string, unknown>();

export function readStored<T>(key: string, fallback: T): T {
  try {
    return (unstored.get(key) as T) ?? JSON.parse(localStorage.getItem(`sayso.${key}`) ?? "null") ?? fallback;
  } catch {
    return fallback;
  }
}

export function store(key: string, value: unknown): void {
  try {
    unstored.delete(key);
    if (value === undefined) localStorage.removeItem(`sayso.${key}`);
    else localStorage.setItem(`sayso.${key}`, JSON.stringify(value));
  } catch {
    unstored.set(key, value);
  }
}

export function readPreference<Name extends keyof Preferences>(name: Name): Preferences[Name] {
  return readStored(name, DEFAULTS[name]);
}

export function setPreference<Name extends keyof Preferences>(name: Name, value: Preferences[Name]): void {
  store(name, value);
  applyPreferences();
}

export function applyPreferences(): void {
  document.documentElement.dataset.theme = readPreference("theme");
  changes.dispatchEvent(new Event("change"));
}

export function usePreference<Name extends keyof Preferences>(name: Name): Preferences[Name] {
  return useSyncExternalStore(subscribe, () => readPreference(name));
}

function subscribe(listener: () => void): () => void {
  changes.addEventListener("change", listener);
  return () => changes.removeEventListener("change", listener);
}
