#!/usr/bin/env bash
# Rebuilds assets/vendor.js.gz, vendor.css.gz and LICENSES.txt from the published packages.
# The results are committed, so building Cadastre does not need this script. Needs npm, tar and gzip.
set -euo pipefail

# The last releases that run from a plain script tag: GraphiQL 5 needs web workers, React 19 has no UMD build.
graphiql=4.1.2
react=18.3.1

assets=$(cd "$(dirname "$0")/assets" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

packages=("react@$react" "react-dom@$react" "graphiql@$graphiql")
for package in "${packages[@]}"; do
  name=${package%@*}
  mkdir "$name"
  tar -xzf "$(npm pack --silent "$package")" -C "$name" --strip-components=1
done

for script in react/umd/react.production.min.js react-dom/umd/react-dom.production.min.js graphiql/graphiql.min.js; do
  cat "$script"
  echo # A file may end in a line comment.
done | gzip -9n >"$assets/vendor.js.gz"

gzip -9n <graphiql/graphiql.min.css >"$assets/vendor.css.gz"

{
  cat <<'NOTICE'
vendor.js and vendor.css are the published builds of the packages below, unmodified.
GraphiQL's build bundles its dependencies (among them CodeMirror and graphql-js) and the
fonts Roboto and Fira Code, each under its own licence. The source map in its package,
graphiql.min.js.map, lists the bundled code.
NOTICE
  for package in "${packages[@]}"; do
    printf '\n---- %s\n\n' "$package"
    cat "${package%@*}/LICENSE"
  done
} >"$assets/LICENSES.txt"
