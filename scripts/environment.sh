# shellcheck shell=bash
# Sourced by the other scripts: creates the environment of environment.yml if it is missing,
# and puts it on PATH. It lives outside the checkout, so that a fresh clone reuses it.

if [ "$(uname -s)" != Linux ]; then
  echo "streammill builds on Linux only. Use a Linux container, or WSL on Windows." >&2
  exit 1
fi

STREAMMILL_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
STREAMMILL_CACHE=$(realpath -m "${STREAMMILL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/streammill}")
STREAMMILL_ENV=$STREAMMILL_CACHE/env-$(sha256sum <"$STREAMMILL_ROOT/environment.yml" | cut -c1-12)

# once FOLDER COMMAND...   Has COMMAND make FOLDER in the cache, unless it has done so before.
# Callers wait for each other, and what an interrupted one left is made anew.
once() {
  local folder=$1
  shift
  [ ! -e "$folder/.complete" ] || return 0
  mkdir -p "$STREAMMILL_CACHE"
  (
    flock 9 || exit
    [ ! -e "$folder/.complete" ] || exit 0
    rm -rf "$folder" && "$@" </dev/null >&2 9>&- && touch "$folder/.complete"
  ) 9>"$folder.lock" || exit 1
}

# create_environment FOLDER FILE   Installs the packages that FILE lists.
create_environment() {
  local tool
  # A shell that is set up for one of these may have it as a function only, and its path here.
  tool=$(type -P micromamba mamba "${MAMBA_EXE:-}" conda "${CONDA_EXE:-}" | head -n 1)
  if [ -z "$tool" ]; then
    echo "streammill needs micromamba, mamba or conda. Install one: \"\$SHELL\" <(curl -L micro.mamba.pm/install.sh)"
    return 1
  fi
  echo "Installing packages from conda-forge in $1 (once, up to a few minutes)"
  # Not every version of conda has --yes here. Pip must not count the caller's packages as present.
  env -u PYTHONPATH -u PYTHONHOME PYTHONNOUSERSITE=1 CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
    "$tool" env create --quiet --prefix "$1" --file "$2"
}

once "$STREAMMILL_ENV" create_environment "$STREAMMILL_ENV" "$STREAMMILL_ROOT/environment.yml"

export STREAMMILL_ROOT STREAMMILL_CACHE STREAMMILL_ENV
export PATH=$STREAMMILL_ENV/bin:$PATH
export JAVA_HOME=$STREAMMILL_ENV/lib/jvm
export CCACHE_DIR=$STREAMMILL_CACHE/ccache CCACHE_BASEDIR=$STREAMMILL_ROOT CCACHE_NOHASHDIR=1
