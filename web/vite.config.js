import { defineConfig } from "vite";
import { compression } from "vite-plugin-compression2";

export default defineConfig({
  plugins: [compression({ algorithms: ["gzip"], include: /assets\/.*\.(js|css|svg)$/ })],
  build: {
    license: { fileName: "licences.txt" },
    // The content security policy allows no inline fonts or scripts.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    chunkSizeWarningLimit: 700,
    rolldownOptions: {
      onLog(level, log, print) {
        // Libraries mark modules "use client" for frameworks that render on a server.
        if (log.code !== "MODULE_LEVEL_DIRECTIVE") print(level, log);
      },
    },
  },
});
