import { Command } from "cmdk";
import { Check, ChevronDown } from "lucide-react";
import { Popover } from "radix-ui";
import { useState } from "react";
import type { ModelChoice } from "../api/types.gen";
import { Button } from "../ui/Button";
import { tokens } from "../ui/format";
import { PopoverPanel } from "../ui/PopoverPanel";

interface Props {
  models: ModelChoice[];
  current: string;
  onChoose: (name: string) => void;
}

export function ModelPicker({ models, current, onChoose }: Props) {
  const [open, setOpen] = useState(false);
  const shown = <span className="truncate">{current || models[0]?.provider}</span>;
  if (models.length < 2) {
    return (
      <span data-element="ModelPicker" className="flex min-w-0 px-2 text-muted">
        {shown}
      </span>
    );
  }
  return (
    <Popover.Root open={open} onOpenChange={setOpen}>
      <Popover.Trigger asChild>
        <Button
          data-element="ModelPicker"
          look="quiet"
          small
          aria-label={`Model: ${current}`}
          className="min-w-0 shrink! font-normal"
        >
          {shown}
          <ChevronDown />
        </Button>
      </Popover.Trigger>
      <PopoverPanel label="Choose a model" align="start" className="w-80">
        <Command label="Search models" defaultValue={current}>
          <Command.Input
            placeholder="Search models"
            className="h-9 w-full border-b px-3 outline-none max-md:text-[1rem]"
          />
          <Command.Empty className="p-3 text-muted">No model matches.</Command.Empty>
          <Command.List className="max-h-64 overflow-y-auto p-1">
            {models.map(({ name, provider, contextWindow }) => (
              <Command.Item
                key={name}
                value={name}
                keywords={[provider]}
                className="option"
                onSelect={() => {
                  setOpen(false);
                  onChoose(name);
                }}
              >
                <Check className={name === current ? undefined : "invisible"} />
                <span className="min-w-0 flex-1 truncate">{name}</span>
                <span className="text-muted text-xs">{contextWindow ? tokens(contextWindow) : provider}</span>
              </Command.Item>
            ))}
          </Command.List>
        </Command>
      </PopoverPanel>
    </Popover.Root>
  );
}
