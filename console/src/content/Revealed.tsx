/** Text in which no character can hide, or reorder its neighbours. */

const HIDDEN = /([\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]|(?! )\p{Zs})/u;
const NAMED: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };
// Past this many, marks become plain text, since each is an element.
const MAX_MARKS = 2000;

export function escapeOf(char: string): string {
  const hex = (char.codePointAt(0) ?? 0).toString(16).toUpperCase();
  return NAMED[char] ?? (hex.length > 4 ? `\\u{${hex}}` : `\\u${hex.padStart(4, "0")}`);
}

export function hasHidden(text: string): boolean {
  return HIDDEN.test(text.replace(/[\n\t]|\r\n/g, ""));
}

/** For where only a string will do. */
export function revealed(text: string): string {
  return text.replace(new RegExp(HIDDEN, "gu"), escapeOf);
}

/** With `formatted`, line breaks are the layout of the text and not part of it. */
export function Revealed({ text, formatted }: { text: string; formatted?: boolean }) {
  const pieces = text.split(HIDDEN).map((piece, index) => {
    if (index % 2 === 0 || (formatted && piece === "\n")) return piece;
    const lineEnd = piece === "\n" ? "\n" : "";
    if (index > 2 * MAX_MARKS) return escapeOf(piece) + lineEnd;
    const look =
      piece in NAMED ? "text-muted" : "rounded-xs bg-red-soft px-0.5 text-red outline outline-red/40";
    return (
      <span key={index} className={look}>
        {escapeOf(piece) + lineEnd}
      </span>
    );
  });
  return <bdi dir="ltr">{pieces}</bdi>;
}
