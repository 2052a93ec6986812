import { AppWindow, Brain, Ellipsis, FolderTree, Globe, SquareTerminal, Workflow } from "lucide-react";
import { type KeyboardEvent, useRef } from "react";
import { IconButton } from "../ui/Button";
import { classes } from "../ui/format";
import { useSize } from "../ui/hooks";
import { Menu, MenuItem } from "../ui/Menu";
import type { TabName } from "./useWorkbench";

const TAB_REM = 6;
const TABS = {
  files: { name: "Files", icon: FolderTree },
  terminal: { name: "Terminal", icon: SquareTerminal },
  browser: { name: "Browser", icon: Globe },
  preview: { name: "Preview", icon: AppWindow },
  memory: { name: "Memory", icon: Brain },
  graph: { name: "Graph", icon: Workflow },
};

interface Props {
  tabs: TabName[];
  current: TabName;
  active: TabName[];
  onChoose: (tab: TabName) => void;
}

export function TabBar({ tabs, current, active, onChoose }: Props) {
  const bar = useRef<HTMLDivElement>(null);
  const { width } = useSize(bar);
  const rem = Number.parseFloat(getComputedStyle(document.documentElement).fontSize);
  const room = width ? Math.floor(width / (TAB_REM * rem)) : tabs.length;
  const fitting = tabs.slice(0, Math.max(room, 1));
  const shown = fitting.includes(current) ? fitting : [...fitting.slice(0, -1), current];
  const rest = tabs.filter((tab) => !shown.includes(tab));

  function onKeyDown(event: KeyboardEvent) {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    const next = step && shown.at((shown.indexOf(current) + step) % shown.length);
    if (!next) return;
    onChoose(next);
    document.getElementById(`tab-${next}`)?.focus();
  }

  const dot = (tab: TabName) =>
    active.includes(tab) && (
      <span role="img" aria-label="has news" className="size-1.5 shrink-0 rounded-full bg-accent" />
    );
  return (
    <div ref={bar} className="flex min-w-0 flex-1 items-center self-stretch">
      <div role="tablist" aria-label="Workbench" className="flex self-stretch" onKeyDown={onKeyDown}>
        {shown.map((tab) => {
          const { name, icon: Icon } = TABS[tab];
          return (
            <button
              key={tab}
              type="button"
              role="tab"
              id={`tab-${tab}`}
              aria-selected={tab === current}
              aria-controls={tab === current ? `panel-${tab}` : undefined}
              tabIndex={tab === current ? 0 : -1}
              className={classes(
                "-mb-px flex items-center gap-1.5 border-b-2 px-2.5 -outline-offset-2",
                tab === current
                  ? "border-accent font-medium"
                  : "border-transparent text-muted hover:text-ink",
              )}
              onClick={() => onChoose(tab)}
            >
              <Icon />
              {name}
              {dot(tab)}
            </button>
          );
        })}
      </div>
      {rest.length > 0 && (
        <Menu trigger={<IconButton label="More tabs" icon={Ellipsis} />}>
          {rest.map((tab) => (
            <MenuItem key={tab} icon={TABS[tab].icon} onSelect={() => onChoose(tab)}>
              {TABS[tab].name}
              {dot(tab)}
            </MenuItem>
          ))}
        </Menu>
      )}
    </div>
  );
}
