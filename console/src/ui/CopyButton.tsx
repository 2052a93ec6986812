import { Check, Copy } from "lucide-react";
import { useState } from "react";
import { IconButton } from "./Button";
import { toast } from "./toast";

export function CopyButton({
  text,
  label,
  icon = Copy,
}: {
  text: string;
  label: string;
  icon?: typeof Copy;
}) {
  const [isDone, setDone] = useState(false);
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setDone(true);
      setTimeout(() => setDone(false), 1500);
    } catch {
      toast("The browser allows copying only over HTTPS. Select the text instead.");
    }
  }
  return <IconButton label={isDone ? "Copied" : label} icon={isDone ? Check : icon} onClick={copy} />;
}
