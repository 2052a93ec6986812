import { existsSync, readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { expect, test } from "vitest";
import { SAMPLES } from "./samples";

/** The sources that the console is made of when the catalogue itself is left out. */
function reachableFrom(file: string, found = new Map<string, string>()): Map<string, string> {
  if (found.has(file) || dirname(file) === import.meta.dirname) return found;
  const source = readFileSync(file, "utf8");
  found.set(file, source);
  for (const [, path] of source.matchAll(/(?:from |import\()"(\.[^"]*)"/g)) {
    const module = [".ts", ".tsx"].map((ending) => resolve(dirname(file), path + ending)).find(existsSync);
    if (module) reachableFrom(module, found);
  }
  return found;
}

test("the catalogue names exactly the elements that the console uses", () => {
  const sources = [...reachableFrom(resolve(import.meta.dirname, "../../main.tsx")).values()].join("\n");
  const used = [...sources.matchAll(/data-element=(?:\{[^"}]*)?"(\w+)"/g)].map(([, name]) => name);
  const named = Object.values(SAMPLES).flatMap((sample) => sample.elements);

  expect(new Set(named)).toEqual(new Set(used));
  expect(Object.values(SAMPLES).filter((sample) => !sample.elements.length)).toEqual([]);
});
