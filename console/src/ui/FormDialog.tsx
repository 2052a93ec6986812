import type { ComponentProps, FormEvent, KeyboardEvent, ReactNode } from "react";
import { Button } from "./Button";
import { hasMod } from "./keyboard";
import { Modal } from "./Modal";
import { ErrorNote } from "./States";

interface Props extends Pick<ComponentProps<typeof Modal>, "title" | "place" | "onClose"> {
  /** The words on the button that submits. */
  action: string;
  danger?: boolean;
  disabled?: boolean;
  command: { isPending: boolean; error: Error | null };
  onSubmit: () => void;
  children: ReactNode;
}

/** A form that sends one command. It stays open, with what was typed, if that is refused. */
export function FormDialog({ action, danger, disabled, command, onSubmit, children, ...modal }: Props) {
  function submit(event: FormEvent) {
    event.preventDefault();
    if (!(disabled || command.isPending)) onSubmit();
  }
  function onKeyDown(event: KeyboardEvent<HTMLFormElement>) {
    if (event.key !== "Enter" || !hasMod(event)) return;
    event.preventDefault();
    event.currentTarget.requestSubmit();
  }
  return (
    <Modal {...modal}>
      <form className="space-y-4 overflow-y-auto p-4" onSubmit={submit} onKeyDown={onKeyDown}>
        {children}
        <ErrorNote error={command.error} />
        <div className="flex justify-end gap-2">
          <Button onClick={modal.onClose}>Cancel</Button>
          <Button
            type="submit"
            look={danger ? "danger" : "primary"}
            disabled={disabled}
            busy={command.isPending}
          >
            {action}
          </Button>
        </div>
      </form>
    </Modal>
  );
}
