import { join } from "node:path";
import { defineConfig } from "vite";
import { rosterHtml } from "./roster-html.ts";

export default defineConfig({
  plugins: [
    {
      name: "roster",
      transformIndexHtml: (html: string) => html.replace("<!-- roster -->", rosterHtml),
    },
  ],
  build: {
    modulePreload: false,
    // The Worker's share pages link to the stylesheet and to share.js, so those carry no hash.
    rolldownOptions: {
      input: {
        index: join(import.meta.dirname, "index.html"),
        share: join(import.meta.dirname, "src/share.ts"),
      },
      output: {
        assetFileNames: "council[extname]",
        entryFileNames: ({ name }) => (name === "share" ? "share.js" : "assets/[name]-[hash].js"),
      },
    },
  },
});
