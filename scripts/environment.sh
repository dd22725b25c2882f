# shellcheck shell=bash
# Sourced by the other scripts: creates the environment of environment.yml if it is missing,
# and puts it on PATH. It lives outside the checkout, so that a fresh clone reuses it.

STREAMMILL_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
STREAMMILL_CACHE=${STREAMMILL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/streammill}
STREAMMILL_ENV=$STREAMMILL_CACHE/env-$(sha256sum <"$STREAMMILL_ROOT/environment.yml" | cut -c1-12)

create_environment() {
  local tool
  tool=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "streammill needs micromamba, mamba or conda. Install one: \"\$SHELL\" <(curl -L micro.mamba.pm/install.sh)" >&2
    return 1
  }
  echo "Creating the build environment in $STREAMMILL_ENV (once, a few minutes)" >&2
  rm -rf "$STREAMMILL_ENV"
  "$tool" env create --yes --quiet --prefix "$STREAMMILL_ENV" \
    --file "$STREAMMILL_ROOT/environment.yml" >&2 && touch "$STREAMMILL_ENV/.complete"
}

if [ ! -e "$STREAMMILL_ENV/.complete" ]; then
  mkdir -p "$STREAMMILL_CACHE"
  (flock 9 && { [ -e "$STREAMMILL_ENV/.complete" ] || create_environment; }) \
    9>"$STREAMMILL_CACHE/environment.lock" || exit 1
fi

export STREAMMILL_ROOT STREAMMILL_CACHE STREAMMILL_ENV
export PATH=$STREAMMILL_ENV/bin:$PATH
export JAVA_HOME=$STREAMMILL_ENV/lib/jvm
export CCACHE_DIR=$STREAMMILL_CACHE/ccache CCACHE_BASEDIR=$STREAMMILL_ROOT CCACHE_NOHASHDIR=1
