import { Menu } from "lucide-react";
import { createContext, type ReactNode, use, useEffect } from "react";
import { useWaiting } from "../approval/records";
import { IconButton } from "../ui/Button";

export const OpenDrawerContext = createContext(() => {});

export function PageHeader({
  title,
  onRename,
  children,
}: {
  title: string;
  onRename?: () => void;
  children?: ReactNode;
}) {
  const [openDrawer, { total }] = [use(OpenDrawerContext), useWaiting()];
  useEffect(() => {
    document.title = `${total ? `(${total}) ` : ""}${title} · Sayso`;
  }, [title, total]);
  return (
    <header className="flex h-11 shrink-0 items-center gap-2 border-b pr-2 md:gap-3 md:pl-4">
      <span className="relative -mr-2 md:hidden">
        <IconButton label="Open menu" icon={Menu} onClick={openDrawer} />
        {total > 0 && (
          <span className="pointer-events-none absolute top-2.5 right-2 size-2 rounded-full bg-amber-line" />
        )}
      </span>
      <h1 dir="auto" className="flex min-w-0 flex-1 font-medium text-base">
        {onRename ? (
          <button
            type="button"
            title="Rename"
            className="-ml-1.5 truncate rounded-md px-1.5 py-0.5 hover:bg-tint"
            onClick={onRename}
          >
            {title}
          </button>
        ) : (
          <span className="truncate">{title}</span>
        )}
      </h1>
      {children}
    </header>
  );
}
