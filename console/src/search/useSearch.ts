import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { use } from "react";
import { ApiContext } from "../api/hooks";
import { useSettled } from "../ui/hooks";

const MIN_QUERY_CHARS = 2;
export const MAX_QUERY_CHARS = 200;
const TYPING_PAUSE_MS = 150;
const WHILE_INDEXING_MS = 1500;

/** Asks once the typing pauses. The last answer stays meanwhile, and none outlives its dialog. */
export function useSearch<T extends object>(path: string, text: string, limit: number, enabled = true) {
  const [api, q] = [use(ApiContext), useSettled(text.trim(), TYPING_PAUSE_MS)];
  const isSearch = enabled && isLongEnough(text.trim());
  const { data, error, isFetching, isPlaceholderData, refetch } = useQuery({
    queryKey: ["search", path, q, limit],
    queryFn: () => api<T>("GET", path, { query: { q, limit } }),
    enabled: enabled && isLongEnough(q),
    gcTime: 0,
    staleTime: 0,
    refetchOnWindowFocus: false,
    placeholderData: keepPreviousData,
    refetchInterval: ({ state: { data } }) =>
      data && "indexing" in data && data.indexing ? WHILE_INDEXING_MS : false,
  });
  const isBehind = isSearch && (q !== text.trim() || isPlaceholderData || (isFetching && !data));
  return { isSearch, isBehind, found: isSearch ? data : undefined, error: isSearch ? error : null, refetch };
}

function isLongEnough(text: string): boolean {
  return [...text].length >= MIN_QUERY_CHARS;
}
