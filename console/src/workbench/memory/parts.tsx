import { useQueryClient } from "@tanstack/react-query";
import { type ComponentProps, type ReactNode, useId } from "react";
import { useCommand } from "../../api/hooks";
import type { Request } from "../../api/http";
import { reread } from "../../live/refresh";
import { FormDialog } from "../../ui/FormDialog";

/** It ends once the screen shows what the server now has, also after a refusal. */
export function useMemoryCommand<Input = void>(send: (api: Request, input: Input) => Promise<unknown>) {
  const cache = useQueryClient();
  return useCommand((api, input: Input) =>
    send(api, input).finally(() => reread(cache, { queryKey: ["memory"] })),
  );
}

export function Section({
  title,
  actions,
  children,
}: {
  title: string;
  actions?: ReactNode;
  children: ReactNode;
}) {
  const id = useId();
  return (
    <section aria-labelledby={id} className="space-y-1 px-3 py-2">
      <div className="flex min-h-7 items-center gap-1">
        {/* The focus comes here when the note that had it is deleted. */}
        <h2 id={id} tabIndex={-1} className="caption flex-1 outline-none">
          {title}
        </h2>
        {actions}
      </div>
      {children}
    </section>
  );
}

interface DialogProps extends Omit<ComponentProps<typeof FormDialog>, "command" | "onSubmit"> {
  send: (api: Request) => Promise<unknown>;
  onDone?: () => void;
}

export function MemoryDialog({ send, onDone, ...form }: DialogProps) {
  const command = useMemoryCommand(send);
  const submit = () => command.mutate(undefined, { onSuccess: onDone ?? form.onClose });
  return <FormDialog {...form} command={command} onSubmit={submit} />;
}
