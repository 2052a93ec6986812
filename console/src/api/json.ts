/** JSON with every digit kept. A person must see, and send back, the very number that a tool will get. */

export interface ExactNumber {
  readonly rawJSON: string;
}

const native = JSON as JSON & {
  rawJSON?: (text: string) => ExactNumber;
  isRawJSON?: (value: unknown) => boolean;
};
const MAY_ROUND = /(?:^|[:,[])\s*-?(?:[\d.]{16}|[\d.]+[eE])/;

export function isExactNumber(value: unknown): value is ExactNumber {
  return native.isRawJSON?.(value) ?? false;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !isExactNumber(value);
}

/** A number that a double would change comes back as an `ExactNumber`, which `JSON.stringify` writes as is. */
export function parseJson(text: string): unknown {
  if (!MAY_ROUND.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value: unknown, context?: { source?: string }) => {
    if (typeof value !== "number") return value;
    const written = context?.source ?? String(value);
    if (native.rawJSON) return written === String(value) ? value : native.rawJSON(written);
    // Without the source there is only this: some number in the text is spelt just as the double is.
    if (Number.isSafeInteger(value) || new RegExp(`${written.replace("+", "\\+?")}(?![\\d.])`).test(text))
      return value;
    throw new Error("This browser would round a long number here. Use a newer one.");
  });
}

export function toNumber(value: number | ExactNumber): number {
  return isExactNumber(value) ? Number(value.rawJSON) : value;
}

export function formatJson(value: unknown): string {
  return JSON.stringify(value, null, 2) ?? "";
}
