import {
  keepPreviousData,
  QueryClient,
  useInfiniteQuery,
  useMutation,
  useQuery,
} from "@tanstack/react-query";
import { createContext, use, useMemo } from "react";
import { ApiError, type Page, type Query, type Request, request } from "./http";

/** The samples on `/events` put a stand-in here, so that their buttons send nothing. */
export const ApiContext = createContext<Request>(request);

export function createQueryClient(): QueryClient {
  const mayPass = (error: Error) => error instanceof ApiError && (error.status === 0 || error.status >= 500);
  return new QueryClient({
    defaultOptions: {
      // Events say when something has changed. The server may be on this machine, so offline means nothing.
      queries: {
        staleTime: 30_000,
        networkMode: "always",
        retry: (count, error) => count < 1 && mayPass(error),
      },
      mutations: { networkMode: "always" },
    },
  });
}

interface Reading {
  query?: Query;
  enabled?: boolean;
  refetchInterval?: number | false;
}

/** The key is the path's segments, so refreshing `["approvals"]` refreshes all that is below it. */
function keyOf(path: string): string[] {
  return path.split("/").slice(1);
}

export function useGet<T>(path: string, { query, ...options }: Reading = {}) {
  const api = use(ApiContext);
  return useQuery({
    queryKey: [...keyOf(path), query],
    queryFn: () => api<T>("GET", path, { query }),
    ...options,
  });
}

export function usePages<T>(path: string, { query, ...options }: Reading = {}) {
  const api = use(ApiContext);
  const pages = useInfiniteQuery({
    queryKey: [...keyOf(path), "pages", query],
    queryFn: ({ pageParam }) => api<Page<T>>("GET", path, { query: { ...query, cursor: pageParam } }),
    initialPageParam: "",
    getNextPageParam: (page) => page.next,
    placeholderData: keepPreviousData,
    ...options,
  });
  const items = useMemo(() => pages.data?.pages.flatMap((page) => page.items), [pages.data]);
  const { error, refetch, hasNextPage, isFetching, fetchNextPage } = pages;
  const loadMore = () => hasNextPage && !isFetching && !error && fetchNextPage();
  return { items, error, refetch, hasMore: hasNextPage, loadMore };
}

/** Page after page, up to a limit. */
export async function readPages<T>(api: Request, path: string, query: Query, maxPages: number) {
  const items: T[] = [];
  let cursor: string | null = "";
  for (let pages = 0; cursor !== null && pages < maxPages; pages++) {
    const page: Page<T> = await api("GET", path, { query: { ...query, cursor } });
    items.push(...page.items);
    cursor = page.next;
  }
  return { items, hasMore: cursor !== null };
}

/** Nothing is optimistic: a command's event is what changes the screen. */
export function useCommand<Input = void, Output = unknown>(
  send: (api: Request, input: Input) => Promise<Output>,
) {
  const api = use(ApiContext);
  return useMutation({ mutationFn: (input: Input) => send(api, input) });
}
