import { readFileSync } from "node:fs";
import tailwindcss from "@tailwindcss/vite";
import react from "@vitejs/plugin-react";
import { defineConfig, type Plugin } from "vite";

/** A module would run too late for the first paint, and the CSP allows no inline script. */
function themeScript(): Plugin {
  let reference = "";
  let fileName = "";
  return {
    name: "theme-script",
    apply: "build",
    buildStart() {
      reference = this.emitFile({ type: "asset", name: "theme.js", source: readFileSync("static/theme.js") });
    },
    generateBundle() {
      fileName = this.getFileName(reference);
    },
    transformIndexHtml: () => [{ tag: "script", attrs: { src: `./${fileName}` }, injectTo: "head" }],
  };
}

export default defineConfig({
  base: "./",
  plugins: [react(), tailwindcss(), themeScript()],
  build: {
    outDir: "../src/sayso/server/console/built",
    emptyOutDir: true,
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    chunkSizeWarningLimit: 800,
    license: { fileName: "licenses.md" },
  },
  server: { proxy: { "/api": "http://127.0.0.1:3000" } },
});
