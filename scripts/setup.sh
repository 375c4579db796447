# shellcheck shell=bash
# Sourced from the repository's root: installs the tools that the tests and the lints need.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/cadastre
venv=$cache/venv
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$cache/target}

die() {
  echo "$*" >&2
  exit 1
}

for program in cargo python3 npm; do
  command -v "$program" >/dev/null || die "Install $program first: this needs Rust, Python 3.11 and Node.js 20, or later."
done

# A copy of each list marks what is installed, so that later runs need no network.
if ! cmp -s e2e/requirements.txt "$venv/installed.txt"; then
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --no-compile --disable-pip-version-check --requirement e2e/requirements.txt
  cp e2e/requirements.txt "$venv/installed.txt"
fi
for package in e2e/node ui; do
  if ! cmp -s $package/package-lock.json $package/node_modules/.installed.json; then
    npm ci --prefix $package --ignore-scripts --no-audit --no-fund --loglevel error
    cp $package/package-lock.json $package/node_modules/.installed.json
  fi
done
