#!/bin/sh
# The questions of trials_stracer.py, for a guest with two CPUs. Each answer is NAME.txt, .err and .status.
# shellcheck disable=SC2016
cd /tmp || exit
S=/usr/local/bin/subject
tracer=stracer
ask() {
	name=$1
	shift
	status=0
	$tracer "$@" >"/out/$name.txt" 2>"/out/$name.err" || status=$?
	echo $status >"/out/$name.status"
}
# Each mark shows twice: as a call, and as an event.
marks() {
	name=$1
	shift
	ask "$name" -o - -e getpgid --event syscalls:sys_enter_getpgid "$@"
}
start_family() {
	rm -f go told
	mkfifo go told
	$S family 0<>go >told &
	pid=$!
	read -r tid <told
}
release='echo >go; while [ -e /proc/$0/task/$1 ]; do usleep 50000; done; sleep 1'

start_family
marks thread -t "$tid" sh -c "$release" $pid "$tid"
start_family
marks lone_thread -t "$tid" --no_inherit sh -c "$release" $pid "$tid"
start_family
marks process -p $pid sh -c "$release" $pid "$tid"
start_family
marks lone_process -p $pid --no_inherit sh -c "$release" $pid "$tid"
start_family
marks hidden -a --filter-pids $pid sh -c "$release" $pid "$tid"
marks lone_command --no_inherit sh -c "exec $S family >/dev/null"
marks user -u nobody sh -c "$S mark 0; su nobody -c '$S mark 1; $S mark 2'; $S mark 3"
marks cpu -C 1 sh -c "taskset 1 $S mark 0; taskset 2 $S mark 1"
ask no_cgroups -G /a true
mount -t cgroup2 none /sys/fs/cgroup
mkdir -p /sys/fs/cgroup/a/b /sys/fs/cgroup/c
marks no_controller -G /a true
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
marks cgroup -G /a sh -c 'i=0; for g in c a a/b .; do echo $$ >/sys/fs/cgroup/$g/cgroup.procs; $0 mark $((i++)); done' $S
marks filter --filter 'pid == 5000002' sh -c "$S family >/dev/null"
marks bad_filter --filter 'nothing == 1' true
ask most -o - -e getpgid --max_events 3 sh -c "$S flood 1; sleep 1000"
ask most_json -o - --json --max_events 3 sleep 1000
ask duration -o - --duration 900 -e '*nanosleep' sh -c 'usleep 1000; usleep 1000000; sleep 1000 & usleep 2000000'
ask killed -o - -e kill sh -c 'kill -SEGV $$'
ask missing -o - /no/such
# The trace ends with its target, which waits until its blocked call has been shown.
start_family
(until grep -qs 'read(' /out/attached.txt; do usleep 100000; done; echo >go) &
ask attached -o - -e read,getpgid -p $pid
ask callers -o - -g -e getsid $S chain

# The shell outside makes its marks while the tracer inside waits.
mkfifo inside outside
(read -r _ <inside; $S mark 9; echo >outside) &
tracer="unshare -pf --mount-proc stracer"
marks namespace sh -c "$S family >/dev/null"
marks whole_namespace -a sh -c "echo >inside; read _ <outside; $S mark 0"
ask namespace_chain -o - --max-stack 3 -e getsid $S chain
tracer="unshare -pf stracer"
marks foreign_proc sh -c "$S family >/dev/null"
ask foreign_process -p 1 true
tracer=stracer
marks into_namespace unshare -pf sh -c "$S family >/dev/null"

tracer="$S interrupt nanosleep stracer"
ask interrupt -S sleep 1000
tracer="$S interrupt nanosleep stracer"
(while :; do usleep 100000; done) &
ask interrupt_all -S -e '*nanosleep'
kill $!
tracer="$S interrupt ready stracer"
ask interrupt_record record -o interrupted sh -c 'trap "exit 9" INT; echo ready; read _'
tracer=stracer
ask interrupted -i interrupted

# 128 is CAP_BPF, and 64 CAP_PERFMON.
cp "$(readlink -f /usr/local/bin/stracer)" capable
as_nobody() { su -s /tmp/capable -- nobody "$@"; }
tracer=as_nobody
ask no_capability true
$S setcap 128 capable
ask one_capability true
$S setcap 192 capable
ask two_capabilities -o - -e openat,read cat /etc/passwd
ask closed_tracefs --event sched:sched_switch true
mount -o remount,mode=755 /sys/kernel/tracing
chmod -R a+rX /sys/kernel/tracing/events/sched /sys/kernel/tracing/events/header_page
chmod a+rx /sys/kernel/tracing/events
ask paranoid --event sched:sched_switch true
tracer=stracer

pprobe -a icmp_rcv >/dev/null
ask probe -o - --no-syscalls --event probe:icmp_rcv/max-stack=5/ -a sh -c 'ping -c 1 127.0.0.1 >/dev/null'
pprobe -x $S -a 'mark number' >/dev/null
ask user_probe -o - -e getpgid --event 'probe_subject:*/max-stack=2/' $S mark 5

ask failing_flood -o - --json --failure -m 32K -e getpgid $S flood 100
memory='for calls in 50 50 1000 1 1 1 1 50; do $0 flood $calls; sleep 0.2; grep RssAnon /proc/$PPID/status; done'
ask memory -m 32K -e getpgid -o /out/memory.trace sh -c "$memory" $S
ask memory_events -m 32K --no-syscalls --event syscalls:sys_enter_getpgid -o /out/memory_events.trace sh -c "$memory" $S

umount /sys/kernel/tracing /sys/kernel/debug/tracing /sys/kernel/debug 2>/dev/null || true
ask no_tracefs --event sched:sched_switch true
