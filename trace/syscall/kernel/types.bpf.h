/* The members that we read of the kernel's types. libbpf finds their offsets in the running kernel's BTF. */
#pragma once

#include "bpf/program.bpf.h"

#include <bpf/bpf_core_read.h>

#include "syscall/kernel/shared.h"

SETTINGS(struct tracer_settings);

/*
 * The verifier checks such a function once, whatever its callers, and assumes that its pointers may be NULL.
 * Calls may nest 8 deep, with 512 bytes of stack in all. The copying of a message for a late entry nests 7.
 *
 * Verifying is half of the start-up. A loop is walked once for each turn and each way into it, so long loops
 * are split into an outer and an inner function, and only call.
 *
 * `weak` keeps clang from leaving out an argument that the function does not use, which the verifier refuses.
 */
#define VERIFIED_ONCE __attribute__((noinline, weak))

struct pt_regs___x86 {
	unsigned long di, si, dx, r10, r8, r9, bx, cx, bp, ax, orig_ax;
} KERNEL_TYPE;

struct pt_regs___arm64 {
	uint64_t regs[31], orig_x0;
	int32_t syscallno;
} KERNEL_TYPE;

struct thread_info {
	unsigned long flags;
	uint32_t status;
} KERNEL_TYPE;

struct ns_common {
	unsigned inum;
} KERNEL_TYPE;

struct pid_namespace {
	struct ns_common ns;
} KERNEL_TYPE;

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned level;
	struct upid numbers[1];
} KERNEL_TYPE;

struct mm_struct {
	unsigned long arg_start, arg_end, env_end;
} KERNEL_TYPE;

struct super_block {
	unsigned long s_magic;
} KERNEL_TYPE;

struct inode {
	unsigned long i_ino;
	struct super_block *i_sb;
} KERNEL_TYPE;

struct qstr {
	const unsigned char *name;
} KERNEL_TYPE;

struct hlist_bl_node {
	struct hlist_bl_node **pprev;
} KERNEL_TYPE;

struct dentry {
	struct hlist_bl_node d_hash;
	struct dentry *d_parent;
	struct qstr d_name;
} KERNEL_TYPE;

struct vfsmount {
	struct dentry *mnt_root;
} KERNEL_TYPE;

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
} KERNEL_TYPE;

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
} KERNEL_TYPE;

struct file {
	struct path f_path;
	struct inode *f_inode;
	void *private_data;
} KERNEL_TYPE;

struct fdtable {
	unsigned max_fds;
	struct file **fd;
} KERNEL_TYPE;

struct signal_struct {
	int nr_threads;
} KERNEL_TYPE;

struct files_struct {
	struct {
		int counter;
	} count;
	struct fdtable *fdt;
} KERNEL_TYPE;

/* Read its pointers with BPF_CORE_READ(): for a plain load, Linux 6.12 searches its BTF for 7 ms. */
struct task_struct {
	struct thread_info thread_info;
	int pid, tgid;
	char comm[COMM_SIZE];
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct mm_struct *mm;
	struct files_struct *files;
	struct signal_struct *signal;
} KERNEL_TYPE;

struct in6_addr {
	uint8_t bytes[16];
};

struct sock_common {
	uint32_t skc_daddr, skc_rcv_saddr;
	uint16_t skc_dport, skc_num, skc_family;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
} KERNEL_TYPE;

struct sock {
	struct sock_common __sk_common;
	uint16_t sk_type, sk_protocol;
} KERNEL_TYPE;

struct socket {
	struct sock *sk;
} KERNEL_TYPE;

/* The kernel's has not changed since Linux 2.6. A struct sockaddr_un follows. */
struct unix_address {
	int references, length;
};

struct unix_sock {
	struct unix_address *addr;
} KERNEL_TYPE;
