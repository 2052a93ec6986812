// Writes src/api/types.gen.ts from the server's own OpenAPI document.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { compile } from "json-schema-to-typescript";

const python = fileURLToPath(new URL("../../.venv/bin/python", import.meta.url));
const printed = execFileSync(python, ["-m", "sayso.server.api.routers"], { encoding: "utf8" });
const { schemas } = JSON.parse(printed.replaceAll("#/components/schemas/", "#/$defs/")).components;

// The compiler takes a schema without keywords for an object, where JSON Schema means any value.
function withUnknowns(node, key) {
  if (Array.isArray(node)) return node.map((item) => withUnknowns(item));
  if (node === null || typeof node !== "object" || key === "default") return node;
  if (Object.keys(node).length === 0) return { tsType: "unknown" };
  if (node.type === "object" && !node.properties) return { tsType: "Record<string, unknown>" };
  return Object.fromEntries(Object.entries(node).map(([name, value]) => [name, withUnknowns(value, name)]));
}

const wanted = Object.entries(schemas).filter(([name]) => !name.startsWith("Page_"));
const ServerEvent = schemas.History.properties.events.items;
const $defs = Object.fromEntries([...wanted, ["ServerEvent", ServerEvent]]);
const root = { type: "object", properties: { event: { $ref: "#/$defs/ServerEvent" } }, $defs };
const types = await compile(withUnknowns(root), "Root", {
  additionalProperties: false,
  unreachableDefinitions: true,
  ignoreMinAndMaxItems: true,
  bannerComment: "// Generated from the server's schema by `make console`. Do not edit.",
  style: { printWidth: 110 },
});
const withoutBackReferences = types
  .replace(/ \* This interface was referenced by .*\n \* via the .*\n/g, "")
  .replaceAll("/**\n */\n", "")
  .replaceAll(" *\n */", " */");
writeFileSync(new URL("../src/api/types.gen.ts", import.meta.url), withoutBackReferences);
