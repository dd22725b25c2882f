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
STREAMMILL_ENV=$(realpath -m "$STREAMMILL_ENV") # It may be a link, as to another disk.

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

# install_packages FOLDER PACKAGE...   Creates an environment from conda-forge alone.
install_packages() {
  local tool
  # A shell that is set up for one of these may have it as a function only, and its path here.
  tool=$(type -P micromamba mamba "${MAMBA_EXE:-}" conda "${CONDA_EXE:-}" | head -n 1)
  if [ -z "$tool" ]; then
    echo "streammill needs micromamba, mamba or conda. Install one: \"\$SHELL\" <(curl -L micro.mamba.pm/install.sh)"
    return 1
  fi
  echo "Installing packages from conda-forge in $1 (once, up to a few minutes)"
  "$tool" create --yes --quiet --override-channels --channel conda-forge --prefix "$@"
}

# listed INDENT   Prints the dependencies that environment.yml has at that indentation.
listed() {
  sed -nE "s/ *#.*//; /^dependencies:/,\$ s/^ {$1}- ([^:]+)\$/\1/p" "$STREAMMILL_ROOT/environment.yml"
}

# Not `env create`, whose options and handling of `nodefaults` vary between tools and versions.
create_environment() {
  local from_conda from_pip
  mapfile -t from_conda < <(listed 2)
  mapfile -t from_pip < <(listed 6)
  install_packages "$STREAMMILL_ENV" "${from_conda[@]}" &&
    PIP_REQUIRE_VIRTUALENV=false "$STREAMMILL_ENV/bin/python" -I -m pip install --quiet --no-user \
      --root-user-action=ignore "${from_pip[@]}"
}

once "$STREAMMILL_ENV" create_environment

export STREAMMILL_ROOT STREAMMILL_CACHE STREAMMILL_ENV
export PATH=$STREAMMILL_ENV/bin:$PATH
export JAVA_HOME=$STREAMMILL_ENV/lib/jvm
export CCACHE_DIR=$STREAMMILL_CACHE/ccache CCACHE_BASEDIR=$STREAMMILL_ROOT CCACHE_NOHASHDIR=1
# What ccache needs to work with precompiled headers, and without preprocessing each source.
export CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_DEPEND=1
