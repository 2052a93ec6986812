/** As much as the server takes. */
const MAX_CHARS = 2000;

export function ReasonField({
  label,
  value,
  onChange,
}: {
  label: string;
  value: string;
  onChange: (reason: string) => void;
}) {
  return (
    <label className="block space-y-1">
      <span className="caption">{label}</span>
      <textarea
        className="field block"
        rows={2}
        maxLength={MAX_CHARS}
        value={value}
        onChange={(event) => onChange(event.target.value)}
      />
    </label>
  );
}
