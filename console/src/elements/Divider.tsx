export function Divider({ text }: { text: string }) {
  return (
    <p
      data-element="Divider"
      className="flex items-center gap-3 text-center text-muted text-xs before:h-px before:flex-1 before:bg-line after:h-px after:flex-1 after:bg-line"
    >
      {text}
    </p>
  );
}
