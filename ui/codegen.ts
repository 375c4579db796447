import type { CodegenConfig } from "@graphql-codegen/cli";

export default {
  // The SDL ends in a federation `@link`, a directive that it does not declare.
  schema: { "../schema.graphql": { assumeValidSDL: true } },
  documents: "src/**/*.graphql",
  generates: {
    "src/generated/": {
      preset: "client",
      presetConfig: { fragmentMasking: false },
      config: {
        // Plain strings keep a GraphQL parser out of the browser.
        documentMode: "string",
        enumsAsTypes: true,
        skipTypename: true,
        useTypeImports: true,
        strictScalars: true,
        scalars: { ID: "string", DateTime: "string", JSON: "unknown", Revision: "number" },
      },
    },
  },
} satisfies CodegenConfig;
