import {
  createContext,
  type RefObject,
  use,
  useEffect,
  useLayoutEffect,
  useState,
  useSyncExternalStore,
} from "react";
import { useSearchParams } from "wouter";
import { serverNow } from "../api/http";

/** The server's time, anew each second. */
export function useNow(isTicking = true): number {
  const [now, setNow] = useState(serverNow);
  useEffect(() => {
    if (!isTicking) return;
    const timer = setInterval(() => setNow(serverNow()), 1000);
    return () => clearInterval(timer);
  }, [isTicking]);
  return now;
}

export function useSettled<T>(value: T, ms: number): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), ms);
    return () => clearTimeout(timer);
  }, [value, ms]);
  return settled;
}

function narrowerThan(width: string): () => boolean {
  const query = matchMedia(`(width < ${width})`);
  const watch = (listener: () => void) => {
    query.addEventListener("change", listener);
    return () => query.removeEventListener("change", listener);
  };
  return function useIsNarrower() {
    return useSyncExternalStore(watch, () => query.matches);
  };
}

export const useIsNarrow = narrowerThan("48rem");
export const useHasRoomForOnePane = narrowerThan("75rem");

/** Zero until it has been measured. */
export function useSize(of: RefObject<HTMLElement | null>) {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = of.current as HTMLElement;
    const sizes = new ResizeObserver(() =>
      setSize({ width: element.clientWidth, height: element.clientHeight }),
    );
    sizes.observe(element);
    return () => sizes.disconnect();
  }, [of]);
  return size;
}

export const hasTouchKeyboard = () => matchMedia("(pointer: coarse)").matches;

export const KeptContext = createContext<Map<string, unknown> | null>(null);

/** State that outlives its row, which a long list unmounts when it scrolls away. */
export function useKept<T>(key: string, initial: T): [T, (value: T) => void] {
  const kept = use(KeptContext);
  const [value, setValue] = useState(() => (kept?.has(key) ? (kept.get(key) as T) : initial));
  return [
    value,
    (next) => {
      kept?.set(key, next);
      setValue(next);
    },
  ];
}

/** Filters live in the address, so that any view can be linked to. */
export function useFilters<Name extends string>(...names: Name[]) {
  const [search, setSearch] = useSearchParams();
  const values = Object.fromEntries(names.map((name) => [name, search.get(name) ?? ""])) as Record<
    Name,
    string
  >;
  const set = (changes: Partial<Record<Name, string>>) => {
    const next = new URLSearchParams(search);
    for (const [name, value] of Object.entries<string | undefined>(changes)) {
      if (value) next.set(name, value);
      else next.delete(name);
    }
    setSearch(next, { replace: true });
  };
  const clear = () => set(Object.fromEntries(names.map((name) => [name, ""])) as Record<Name, string>);
  return {
    values,
    set,
    clear,
    isFiltered: names.some((name) => values[name]),
    suffix: search.size ? `?${search}` : "",
  };
}
