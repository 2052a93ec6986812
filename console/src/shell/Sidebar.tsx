import { type LucideIcon, PanelLeft, Search, SquarePen, X } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { useCaller, useCanChat } from "../api/caller";
import { useWaiting } from "../approval/records";
import { ThreadList } from "../elements/ThreadList";
import { IconButton } from "../ui/Button";
import { classes } from "../ui/format";
import { MOD } from "../ui/keyboard";
import { AccountMenu } from "./AccountMenu";
import { Logo } from "./Logo";
import { usePlaces } from "./places";

const ENTRY =
  "relative flex h-8 w-full items-center gap-2 rounded-md px-2 text-left -outline-offset-2 max-md:h-11";

interface Props {
  isCollapsed: boolean;
  isDrawer: boolean;
  onToggle: () => void;
  onSearch: () => void;
  onShortcuts: () => void;
}

export function Sidebar({ isCollapsed, isDrawer, onToggle, onSearch, onShortcuts }: Props) {
  const [[path], places, { total }, canChat] = [useLocation(), usePlaces(), useWaiting(), useCanChat()];
  const isUser = useCaller().has("user");
  const label = (Icon: LucideIcon, name: string, extra?: ReactNode) => (
    <>
      <Icon className="text-muted" />
      <span className={isCollapsed ? "sr-only" : "flex-1"}>{name}</span>
      {extra}
    </>
  );
  const link = (href: string, name: string, isCurrent: boolean) => ({
    href,
    title: isCollapsed ? name : undefined,
    "aria-current": isCurrent ? ("page" as const) : undefined,
    className: classes(ENTRY, "hover:bg-hover", isCurrent && "bg-hover font-medium"),
  });
  const waiting = total > 0 && (
    <span
      className={classes(
        "min-w-5 rounded-full border border-amber-line bg-amber-soft px-1 text-center font-medium text-amber text-xs leading-4.5",
        isCollapsed && "absolute -top-1 -right-1.5",
      )}
    >
      {total}
      <span className="sr-only"> waiting</span>
    </span>
  );
  return (
    <nav aria-label="Main" className="flex h-full flex-col">
      <div
        className={classes(
          "flex h-11 shrink-0 items-center",
          isCollapsed ? "justify-center" : "justify-between pr-2 pl-3.5",
        )}
      >
        {!isCollapsed && <Logo />}
        <IconButton
          label={isDrawer ? "Close menu" : isCollapsed ? "Expand sidebar" : "Collapse sidebar"}
          icon={isDrawer ? X : PanelLeft}
          onClick={onToggle}
        />
      </div>
      <div className="space-y-px px-2 pt-1">
        {isUser && canChat !== false && (
          <Link {...link("/", "New thread", path === "/")}>{label(SquarePen, "New thread")}</Link>
        )}
        <button
          type="button"
          title={isCollapsed ? "Search" : undefined}
          className={classes(ENTRY, "hover:bg-hover")}
          onClick={onSearch}
        >
          {label(
            Search,
            "Search",
            !isCollapsed && <kbd className="font-sans text-muted text-xs max-md:hidden">{MOD} K</kbd>,
          )}
        </button>
        {places.map(({ path: href, name, icon, refusal }) =>
          refusal ? (
            <button
              key={href}
              type="button"
              disabled
              title={refusal}
              className={classes(ENTRY, "opacity-50")}
            >
              {label(icon, name)}
            </button>
          ) : (
            <Link key={href} {...link(href, name, path.startsWith(href))}>
              {label(icon, name, href === "/approvals" && waiting)}
            </Link>
          ),
        )}
      </div>
      <div className="flex min-h-0 flex-1 flex-col pt-1">
        {isUser && canChat !== false && !isCollapsed && <ThreadList />}
      </div>
      <div className="border-t p-2">
        <AccountMenu isCollapsed={isCollapsed} onShortcuts={onShortcuts} />
      </div>
    </nav>
  );
}
