# shellcheck shell=bash
# What the programs in bin/ share: find a JDK, build d2o if need be, and become the JVM.
#
#   JAVA_HOME   the JDK to try first
#   JAVA_OPTS   more flags for the JVM; they override bin/jvm.options
#   D2O_CACHE   the folder for the ahead-of-time cache, or "off"
#   D2O_BUILD   a Maven build folder to run as it is, in place of the launcher's own build

# These scripts keep to what macOS has: bash 3.2, where an empty array counts as unset, and BSD's tools.
set -euo pipefail

readonly MINIMUM_JDK=25
readonly SIZES_THE_HEAP='-Xm[nsx]|RAM|HeapSize|NewSize|NewRatio|Use[A-Za-z0-9]+GC|VMOptionsFile|(^| )@'
home=$(CDPATH='' cd -- "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
user_cache=${XDG_CACHE_HOME:-${HOME:-$home/target}/.cache}/d2o
conda_prefix=$user_cache/openjdk-$MINIMUM_JDK

# A package (bin/package) comes built, and so needs no compiler.
jdk_tool=javac
[[ ! -f $home/jars/order ]] || jdk_tool=java

# shellcheck source=bin/aot.bash
source "$home/bin/aot.bash"

say() {
  echo "d2o: $*" >&2
}

die() {
  say "$@"
  exit 1
}

has() {
  command -v "$1" >/dev/null
}

# Prints the folders that may hold a JDK, best first.
jdk_candidates() {
  local tool
  printf '%s\n' "$home/jdk" "${JAVA_HOME:-}"
  type -aP "$jdk_tool" | while read -r tool; do
    tool=$(readlink -f "$tool")
    echo "${tool%/bin/*}"
  done || true
  printf '%s\n' /usr/lib{,64}/jvm/* /usr/java/* /opt/java/* /opt/*jdk* \
    {,~}/Library/Java/JavaVirtualMachines/*/Contents/Home \
    {/opt/homebrew,/usr/local}/opt/openjdk*/libexec/openjdk.jdk/Contents/Home \
    ~/.sdkman/candidates/java/* ~/.jdks/* ~/.asdf/installs/java/* ~/.local/share/mise/installs/java/* \
    "$conda_prefix/lib/jvm"
}

# Reads the version from the JDK's release file, which is far quicker than starting it.
is_recent_jdk() {
  [[ -x $1/bin/$jdk_tool && -r $1/release && $(<"$1/release") =~ JAVA_VERSION=\"([0-9]+) ]] &&
    ((BASH_REMATCH[1] >= MINIMUM_JDK))
}

# Exports JAVA_HOME.
find_jdk() {
  local candidate
  while read -r candidate; do
    if is_recent_jdk "$candidate"; then
      export JAVA_HOME=$candidate
      return
    fi
  done <<<"$(jdk_candidates)"
  install_jdk
  export JAVA_HOME=$conda_prefix/lib/jvm
}

install_jdk() {
  local conda advice="install one (https://adoptium.net) and set JAVA_HOME"
  conda=$(command -v micromamba || command -v conda) || die "JDK $MINIMUM_JDK or later is needed: $advice"
  say "found no JDK $MINIMUM_JDK or later; installing conda-forge's openjdk into $conda_prefix"
  if ! "$conda" create --yes --quiet --prefix "$conda_prefix" --override-channels --channel conda-forge \
    "openjdk=$MINIMUM_JDK" </dev/null >&2 || ! is_recent_jdk "$conda_prefix/lib/jvm"; then
    die "could not install JDK $MINIMUM_JDK with $conda: $advice"
  fi
}

maven() {
  (cd "$home" && mvn --batch-mode --no-transfer-progress "$@" </dev/null)
}

# A checksum of all that goes into a build. Modification times would miss a restored or deleted file.
fingerprint() {
  local input
  for input in pom.xml lib ruby; do
    [[ ! -e $home/$input ]] || (cd "$home" && find "$input" -type f -exec cksum {} +)
  done | LC_ALL=C sort | cksum | tr ' ' -
}

# Whether the build with this name is there, with every library that it needs.
is_built() {
  local library libraries
  [[ -f $1.jar && -f $1.classpath ]] || return 1
  IFS=: read -ra libraries <<<"$(<"$1.classpath")"
  for library in "${libraries[@]}"; do
    [[ -f $library ]] || return 1
  done
}

# Works in a folder of its own and publishes by renaming, so that it disturbs no running server, test or other build.
build() (
  has mvn || die "Maven is needed to build d2o: install it (apt install maven, brew install maven) and try again"
  say "building, as the sources are new or have changed (the first build also downloads libraries)"
  { mkdir -p "${1%/*}" && work=$(mktemp -d "$1.XXXXXX"); } || die "cannot build: ${1%/*} is not writable"
  trap 'rm -rf "$work"' EXIT
  if ! maven --quiet "-Dd2o.build=$work" compile >"$work/log" 2>&1; then
    cat "$work/log" >&2
    die "the build failed"
  fi
  "$JAVA_HOME/bin/java" -cp "$work/classes:$(<"$work/classpath")" d2o.ruby.runtime.JRubyPatches "$work/classes" ||
    die "the build failed"
  "$JAVA_HOME/bin/jar" --create --file "$work/d2o.jar" -C "$work/classes" .
  mv -f "$work/d2o.jar" "$1.jar"
  mv -f "$work/classpath" "$1.classpath"
)

# Sets classpath.
find_classes() {
  local name
  if [[ -f $home/jars/order ]]; then
    classpath=
    while read -r name; do classpath+=${classpath:+:}$home/jars/$name; done <"$home/jars/order"
  elif [[ -n ${D2O_BUILD:-} ]]; then
    classpath=$D2O_BUILD/classes:$(<"$D2O_BUILD/classpath")
  else
    name=$home/target/launcher/$(fingerprint)
    is_built "$name" || build "$name"
    classpath=$name.jar:$(<"$name.classpath")
  fi
}

# The JVM takes the encoding of file names from the locale, and services and containers usually have none.
use_utf8() {
  [[ $OSTYPE == darwin* || $(locale charmap 2>/dev/null) == UTF-8 ]] || export LC_ALL=C.UTF-8
}

# Under a sudden load the collector would grow its young generation to several times what that load goes on to need.
# This stops it at 64 MB for each of its threads, if the heap is the JVM's default and has more than that.
limit_young_generation() {
  local defaults threads limit
  [[ ! "${JAVA_TOOL_OPTIONS:-} ${JDK_JAVA_OPTIONS:-} ${JAVA_OPTS:-} ${_JAVA_OPTIONS:-}" =~ $SIZES_THE_HEAP ]] || return 0
  defaults=$(env -i "$JAVA_HOME/bin/java" -XX:+UseParallelGC -XX:-UsePerfData -XX:+PrintFlagsFinal -version 2>&1) || return 0
  [[ $defaults =~ \ ParallelGCThreads\ +=\ ([0-9]+) ]] || return 0
  threads=${BASH_REMATCH[1]}
  limit=$(((threads < 2 ? 2 : threads) * 64 << 20))
  [[ $defaults =~ \ MaxNewSize\ +=\ ([0-9]+) ]] && ((BASH_REMATCH[1] > limit)) || return 0
  jvm_flags+=("-XX:MaxNewSize=$limit")
}

# Sets jvm_flags. Without a cache, starts making one for the next time; the subshell keeps that from being our child.
choose_flags() {
  # jvm.options is also for programs that embed d2o, whose process is not ours to end.
  jvm_flags=("@$home/bin/jvm.options" -XX:+ExitOnOutOfMemoryError "-Dd2o.home=$home")
  # glibc would keep what the compiler has freed.
  [[ $OSTYPE != linux-gnu* ]] || jvm_flags+=(-XX:TrimNativeHeapInterval=5000)
  # Huge pages save a few percent of a request's time. This is the mode in which Linux waits to be asked for them.
  local huge_pages=/sys/kernel/mm/transparent_hugepage/enabled
  [[ ! -r $huge_pages || $(<"$huge_pages") != *'[madvise]'* ]] || jvm_flags+=(-XX:+UseTransparentHugePages)
  limit_young_generation
  name_cache "$classpath" || return 0
  if [[ -f $cache ]]; then
    # A JVM that rejects the cache runs without it, but would say so on standard output.
    jvm_flags+=("-XX:AOTCache=$cache" '-Xlog:aot*=off,cds*=off')
    # The profiles of the training run would mislead the optimiser, and cost scripts a few percent for good.
    jvm_flags+=(-XX:+UnlockDiagnosticVMOptions -XX:-AOTReplayTraining)
  elif [[ -w ${cache%/*} && ! -e $cache.failed ]]; then
    ("$home/bin/aot-cache" --beside "$$" "$classpath" </dev/null &>/dev/null &)
  fi
}

# launch MAIN [ARGUMENT...]: replaces this shell, so that signals reach the JVM.
launch() {
  find_jdk
  find_classes
  use_utf8
  choose_flags
  set -o noglob
  # shellcheck disable=SC2086 # JAVA_OPTS is a list of words.
  exec "$JAVA_HOME/bin/java" "${jvm_flags[@]}" ${JAVA_OPTS:-} -cp "$classpath" "$@"
}
