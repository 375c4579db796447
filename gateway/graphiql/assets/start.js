// @ts-check
/* global document */

// vendor.js defines these, and ships no types.
const { React, ReactDOM, GraphiQL } = /** @type {any} */ (globalThis);

const ENDPOINT = "/graphql";
const AUTHORIZATION_HINT = "Bearer YOUR_TOKEN";

const OVERVIEW = `# Five datasets: owners, schema, sources and consumers.
# Ctrl-Enter runs the query; Ctrl-Space suggests fields.
#
# If the server asks for a token, put it in Headers below,
# then press "Re-fetch GraphQL schema" at the bottom left.
query Overview {
  assets(first: 5, filter: { kinds: [TABLE, VIEW, TOPIC] }) {
    totalCount
    nodes {
      kind
      namespace
      name
      owners { name }
      slaFreshnessMinutes
      fields { path type }
      schema { number type }
      # Depth counts edges: table, job, table is 2.
      upstream(depth: 2) {
        nodes { distance asset { kind name owners { name } } }
      }
      downstream(depth: 4) {
        nodes { distance asset { kind name owners { name } } }
      }
    }
  }
}
`;

const SEARCH = `# Searches names, columns, descriptions and tags.
query Search($text: String! = "orders") {
  search(query: $text, first: 10) {
    totalCount
    nodes {
      matchedFields
      asset { kind namespace name description owners { name } }
    }
  }
}
`;

const ASSET_BY_NAME = `# One asset. This name is from \`cadastre demo\`; put in your own.
# Add \`namespace\` when several assets share the name.
query AssetByName {
  asset(name: "shop.public.orders") {
    kind
    namespace
    description
    owners { kind name }
    slaFreshnessMinutes
    fields { path type description sensitivity }
    schema { number type createdAt }
    downstream {
      truncated
      nodes { distance asset { kind name owners { name } } }
    }
  }
}
`;

const send = GraphiQL.createFetcher({
  url: ENDPOINT,
  enableIncrementalDelivery: false,
});

/**
 * Sends a request without the hint, which the server would refuse as a bad token.
 *
 * @param {object} request
 * @param {{ headers?: Record<string, string> }} [options]
 */
function fetcher(request, options) {
  const headers = Object.entries(options?.headers ?? {}).filter(([, value]) => value !== AUTHORIZATION_HINT);
  return send(request, { ...options, headers: Object.fromEntries(headers) });
}

// GraphiQL saves each query's headers in its history, even with "Persist headers" off. Keep tokens off the disk.
const HISTORY_KEYS = ["graphiql:queries", "graphiql:favorites"];
const storage = GraphiQL.createLocalStorage({ namespace: "cadastre" });
const save = storage.setItem;
storage.setItem = (/** @type {string} */ key, /** @type {string} */ text) => {
  if (!HISTORY_KEYS.includes(key)) return save(key, text);
  const withoutHeaders = JSON.stringify(JSON.parse(text), (name, value) => (name === "headers" ? undefined : value));
  return save(key, withoutHeaders);
};

ReactDOM.createRoot(document.getElementById("graphiql")).render(
  React.createElement(GraphiQL, {
    fetcher,
    storage,
    defaultTabs: [OVERVIEW, SEARCH, ASSET_BY_NAME].map((query) => ({ query })),
    defaultHeaders: JSON.stringify({ Authorization: AUTHORIZATION_HINT }, null, 2),
    defaultEditorToolsVisibility: "headers",
  }),
);
