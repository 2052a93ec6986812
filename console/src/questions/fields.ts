/** An MCP server's flat form: its fields, what is typed into them, and the values that makes. */

import { type ExactNumber, parseJson, toNumber } from "../api/json";
import { localTime } from "../ui/format";

type Bound = number | ExactNumber;
interface Choices {
  enum?: string[];
  enumNames?: string[];
  oneOf?: { const: string; title: string }[];
  anyOf?: { const: string; title: string }[];
}
/** As the server has checked it. A `pattern` is left to the server, since it could freeze the page. */
interface FieldSchema extends Choices {
  type: "string" | "number" | "integer" | "boolean" | "array";
  title?: string;
  description?: string;
  default?: unknown;
  format?: "email" | "uri" | "date" | "date-time";
  items?: Choices;
  minimum?: Bound;
  maximum?: Bound;
  minLength?: Bound;
  maxLength?: Bound;
  minItems?: Bound;
  maxItems?: Bound;
}

export interface Field extends FieldSchema {
  name: string;
  label: string;
  isRequired: boolean;
  choices: { value: string; title: string }[];
}
/** Null is a checkbox that nobody has touched. */
export type Entry = string | string[] | boolean | null;
export type Reading = { value?: unknown; problem?: string };

const NUMBER = /^-?(\d+(\.\d+)?|\.\d+)([eE][-+]?\d{1,3})?$/;

export function fieldsOf(schema: Record<string, unknown>): Field[] {
  const { properties, required } = schema as { properties: Record<string, FieldSchema>; required: string[] };
  return Object.entries(properties).map(([name, field]) => ({
    ...field,
    name,
    label: field.title || name,
    isRequired: required.includes(name),
    choices: choicesOf(field.items ?? field),
  }));
}

function choicesOf({ enum: values = [], enumNames, oneOf, anyOf }: Choices): Field["choices"] {
  const titled = (oneOf ?? anyOf)?.map((one) => ({ value: one.const, title: one.title }));
  return titled ?? values.map((value, index) => ({ value, title: enumNames?.[index] ?? value }));
}

/** A choice is entered by its place, since its value may be empty. */
export function firstEntry({ type, format, choices, default: given }: Field): Entry {
  if (type === "boolean") return typeof given === "boolean" ? given : null;
  if (type === "array") return (given as string[] | undefined) ?? [];
  if (given === undefined) return "";
  if (choices.length) return String(choices.findIndex(({ value }) => value === given));
  if (typeof given !== "string") return JSON.stringify(given);
  return format === "date-time" ? localTime(given) : given;
}

export function read(field: Field, entry: Entry): Reading {
  if (field.type === "boolean") return { value: entry ?? (field.isRequired ? false : undefined) };
  if (Array.isArray(entry)) {
    if (!(entry.length || field.isRequired || (field.default && !field.minItems))) return {};
    return within(entry, entry.length, field.minItems, field.maxItems, "Choose %.");
  }
  const text = String(entry);
  if (!text.trim()) return field.isRequired ? { problem: "This is required." } : {};
  if (field.choices.length) return { value: field.choices[Number(text)]?.value };
  return field.type === "string" ? readText(field, text) : readNumber(field, text.trim());
}

function readText({ format, minLength, maxLength }: Field, text: string): Reading {
  const value = format ? text.trim() : text;
  if (format === "date-time") return { value: new Date(value).toJSON() ?? value };
  if (format === "email" && !/^[^@]+@[^@\s]+$/.test(value)) return { problem: "Enter an email address." };
  if (format === "uri" && !URL.canParse(value)) return { problem: "Enter a whole address, with its scheme." };
  return within(value, [...value].length, minLength, maxLength, "Use % characters.");
}

function readNumber({ type, minimum, maximum }: Field, text: string): Reading {
  if (type === "integer" && !/^-?\d+$/.test(text)) return { problem: "Enter a whole number." };
  if (!NUMBER.test(text)) return { problem: "Enter a number, with a point before any decimals." };
  const json = text.replace(/^(-?)0*(?=\d)/, "$1").replace(/(?<!\d)\./, "0.");
  try {
    return within(parseJson(json), Number(json), minimum, maximum, "Enter %.");
  } catch (error) {
    return { problem: (error as Error).message };
  }
}

function within(
  value: unknown,
  size: number,
  least: Bound | undefined,
  most: Bound | undefined,
  words: string,
): Reading {
  if (least !== undefined && size < toNumber(least))
    return { problem: words.replace("%", `at least ${JSON.stringify(least)}`) };
  if (most !== undefined && size > toNumber(most))
    return { problem: words.replace("%", `at most ${JSON.stringify(most)}`) };
  return { value };
}

/** What the server's refusal says of one field. */
export function problemIn(refusal: string, { name }: Field): string | undefined {
  return refusal.split(`$.${name}: `)[1]?.split(/; \$|\.$/)[0];
}

export function shown({ choices }: Field, value: unknown): string {
  const titleOf = (one: unknown) => choices.find((choice) => choice.value === one)?.title ?? String(one);
  if (Array.isArray(value)) return value.map(titleOf).join(", ") || "None";
  if (typeof value === "boolean") return value ? "Yes" : "No";
  return typeof value === "string" ? titleOf(value) : JSON.stringify(value);
}
