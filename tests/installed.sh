#!/usr/bin/env bash
# The main job of each installed command that needs no guest, in an empty directory. scripts/bare-trial runs this.
# usage: installed.sh SAMPLES VMLINUX    a copy of tests/samples, and a kernel with debug information
set -euo pipefail
samples=$(realpath "$1")
vmlinux=$(realpath "$2")
cd "$(mktemp -d)"

# The command after the pattern must succeed, and print it.
expect() {
	"${@:2}" >said || { echo "installed: ${*:2}: status $?" >&2 && exit 1; }
	grep -q -- "$1" said || { echo "installed: ${*:2}: no '$1' in: $(head -n 5 said)" >&2 && exit 1; }
	echo "ok: ${*:2:2}"
}

cp /usr/share/doc/dwarves-tools/examples/server.c .
cc -O2 -g -o server server.c
seq 200000 >requests

expect 'saved 24 bytes' pahole -k server session
expect '^+.*is_open' pahole --patch server session
expect 'struct session' pdwtags server
expect 'sessions' pglobal --totals server
expect 'int main' pfunct -P server
expect 'sessions closed' pheat record -- ./server <requests
expect 'session.is_open' pheat report
expect 'is_open' pheat layout session
expect 'main' pprobe -x server -F
expect '^p:probe_server/main' pprobe -x server -D main
expect 'openat(' stracer -i "$samples"/stracer-v1.data
ostra-cg "$samples"/ostra-v2.trace
expect 'index.html' find . -name index.html
expect '168' python3 -c 'import dwarves; print(dwarves.load("server")["session"].size)'

cp server server.old
pheat repack --patch | patch -p1
cc -O2 -g -o server server.c
expect 'session' codiff server.old server
cp server.old with-btf
pahole -J with-btf
expect 'is_open' pahole -F btf with-btf session
btfdiff with-btf

cat >counter.c <<-END
	struct counter { int hits; } counter;
	void hit(struct counter *counter) { counter->hits++; }
	int main(void) { hit(&counter); }
END
cc -g -o counter counter.c
expect '^#function:hit:' ctracer --record counter.log --dry_run -x counter counter

# Building the module would take the headers of that kernel, and the compiler that they ask for.
mkdir trace && cd trace && ln -s /usr/lib/ctracer/* .
expect '^sock: .* probes' ./ctracer "$vmlinux" sock
expect 'tcp_sendmsg' cat ctracer_methods.c
make ctracer2ostra
