/** Loaded on demand, as is each language. The JavaScript engine needs neither eval nor WebAssembly. */

import {
  createCssVariablesTheme,
  createHighlighterCoreSync,
  type LanguageInput,
  type ThemedToken,
} from "shiki/core";
import { createJavaScriptRegexEngine } from "shiki/engine/javascript";

const GRAMMARS: Record<string, LanguageInput> = {
  c: () => import("shiki/langs/c.mjs"),
  csharp: () => import("shiki/langs/csharp.mjs"),
  css: () => import("shiki/langs/css.mjs"),
  diff: () => import("shiki/langs/diff.mjs"),
  docker: () => import("shiki/langs/docker.mjs"),
  go: () => import("shiki/langs/go.mjs"),
  hcl: () => import("shiki/langs/hcl.mjs"),
  java: () => import("shiki/langs/java.mjs"),
  json: () => import("shiki/langs/json.mjs"),
  kotlin: () => import("shiki/langs/kotlin.mjs"),
  python: () => import("shiki/langs/python.mjs"),
  rust: () => import("shiki/langs/rust.mjs"),
  shellscript: () => import("shiki/langs/shellscript.mjs"),
  sql: () => import("shiki/langs/sql.mjs"),
  toml: () => import("shiki/langs/toml.mjs"),
  tsx: () => import("shiki/langs/tsx.mjs"),
  xml: () => import("shiki/langs/xml.mjs"),
  yaml: () => import("shiki/langs/yaml.mjs"),
};
const OTHER_NAMES = {
  c: "cpp c++ h",
  csharp: "cs c#",
  diff: "patch",
  docker: "dockerfile",
  hcl: "terraform tf",
  json: "jsonc jsonl",
  python: "py",
  rust: "rs",
  shellscript: "sh bash zsh shell console",
  tsx: "js javascript jsx mjs ts typescript",
  xml: "html svg",
  yaml: "yml",
};

const theme = createCssVariablesTheme();
const highlighter = createHighlighterCoreSync({
  themes: [theme],
  langs: [],
  engine: createJavaScriptRegexEngine({ forgiving: true }),
});

/** Null for a language that it does not know. */
export async function highlight(code: string, language: string): Promise<ThemedToken[][] | null> {
  const lang =
    Object.entries(OTHER_NAMES).find(([, names]) => names.split(" ").includes(language))?.[0] ?? language;
  const grammar = Object.hasOwn(GRAMMARS, lang) && GRAMMARS[lang];
  if (!grammar) return null;
  if (!highlighter.getLoadedLanguages().includes(lang)) await highlighter.loadLanguage(grammar);
  return highlighter.codeToTokensBase(code, { lang, theme, tokenizeMaxLineLength: 1000 });
}
