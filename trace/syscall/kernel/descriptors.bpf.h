/*
 * What a descriptor stands for, taken while it is open. Walking a path costs several times as much as the
 * rest of a call, so each CPU remembers what it has told the reader. A slot holds while the descriptor leads
 * to the same struct file and no call has been made that could reuse that struct or rename its file.
 */
#pragma once

#include "syscall/kernel/memory.bpf.h"

enum {
	PROCESS_EPOCHS = 1024,
	WALK_STEPS = 8, /* squared */
	NAME_SIZE = 256,
	/* Some changes come without a call that we see, as through io_uring or from a file server. */
	SLOT_NANOSECONDS = 100000000,

	SOCKFS_MAGIC = 0x534f434b,
	AF_UNIX = 1,
	AF_INET = 2,
	AF_INET6 = 10,
	UNIX_PATH_MAX = 108,
};

uint32_t paths_epoch, process_epochs[PROCESS_EPOCHS];

static __always_inline uint32_t *process_epoch(uint32_t process)
{
	return &process_epochs[process % PROCESS_EPOCHS];
}

/* With CLONE_FILES, a table of descriptors has users outside the current process. */
static __always_inline bool may_share_table(void)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();

	return BPF_CORE_READ(task, files, count.counter) != BPF_CORE_READ(task, signal, nr_threads);
}

enum walk_result {
	WALK_GOES_ON,
	WALK_IS_DONE,
	WALK_IS_CUT,
};

/* Append a name to the item that is being written, whose size is not yet in the record's. */
static __always_inline int add_name(struct draft *draft, uint64_t dentry)
{
	uint64_t at = draft ? draft->head.size : -1;

	OPAQUE(at);
	if (!draft || at > RECORD_LIMIT)
		return WALK_IS_CUT;

	struct item *item = (struct item *)(draft->bytes + at);
	uint64_t used = item->size;

	OPAQUE(used);
	if (used > ITEM_LIMIT)
		return WALK_IS_CUT;

	const unsigned char *name = BPF_CORE_READ((struct dentry *)dentry, d_name.name);
	long size = bpf_probe_read_kernel_str((char *)(item + 1) + used, NAME_SIZE, name);

	if (size <= 0)
		return WALK_IS_CUT;
	item->size = used + size;
	return WALK_GOES_ON;
}

/* Go up by one directory or one mount, towards the root of the mount namespace. */
VERIFIED_ONCE int walk_up(struct cpu_ring *ring, struct draft *draft)
{
	if (!ring)
		return WALK_IS_CUT;

	struct dentry *dentry = (struct dentry *)ring->dentry;
	struct mount *mount = (struct mount *)ring->mount;

	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		ring->mount = (uint64_t)BPF_CORE_READ(mount, mnt_parent);
		ring->dentry = (uint64_t)BPF_CORE_READ(mount, mnt_mountpoint);
		return ring->mount == (uint64_t)mount ? WALK_IS_DONE : WALK_GOES_ON;
	}
	ring->dentry = (uint64_t)BPF_CORE_READ(dentry, d_parent);
	return ring->dentry == (uint64_t)dentry ? WALK_IS_DONE : add_name(draft, (uint64_t)dentry);
}

VERIFIED_ONCE int walk_further(struct cpu_ring *ring, struct draft *draft)
{
	int result = WALK_GOES_ON;

#pragma nounroll
	for (int i = 0; i < WALK_STEPS && result == WALK_GOES_ON; i++)
		result = walk_up(ring, draft);
	return result;
}

static __always_inline bool walk_to_root(struct cpu_ring *ring, struct draft *draft)
{
	int result = WALK_GOES_ON;

#pragma nounroll
	for (int i = 0; i < WALK_STEPS && result == WALK_GOES_ON; i++)
		result = walk_further(ring, draft);
	return result == WALK_IS_DONE;
}

struct socket_draft {
	struct socket_item socket;
	char path[UNIX_PATH_MAX];
};

/* Returns the size. */
VERIFIED_ONCE int describe_socket(struct socket_draft *draft, uint64_t socket)
{
	struct sock *sock = BPF_CORE_READ((struct socket *)socket, sk);

	if (!draft)
		return 0;

	struct socket_item *item = &draft->socket;

	__builtin_memset(item, 0, sizeof(*item));
	bpf_core_read(&item->family, 2, &sock->__sk_common.skc_family);
	bpf_core_read(&item->type, 2, &sock->sk_type);
	bpf_core_read(&item->protocol, 2, &sock->sk_protocol);
	bpf_core_read(&item->local_port, 2, &sock->__sk_common.skc_num);
	bpf_core_read(item->peer_port, 2, &sock->__sk_common.skc_dport);
	if (item->family == AF_INET) {
		bpf_core_read(item->local_address, 4, &sock->__sk_common.skc_rcv_saddr);
		bpf_core_read(item->peer_address, 4, &sock->__sk_common.skc_daddr);
	} else if (item->family == AF_INET6 && bpf_core_field_exists(sock->__sk_common.skc_v6_daddr)) {
		bpf_core_read(item->local_address, 16, &sock->__sk_common.skc_v6_rcv_saddr);
		bpf_core_read(item->peer_address, 16, &sock->__sk_common.skc_v6_daddr);
	} else if (item->family == AF_UNIX && bpf_core_field_exists(((struct unix_sock *)sock)->addr)) {
		struct unix_address *address = BPF_CORE_READ((struct unix_sock *)sock, addr);
		int length = 0;

		bpf_probe_read_kernel(&length, sizeof(length), &address->length);

		uint64_t size = length - sizeof(item->family);

		OPAQUE(size);
		if (size <= UNIX_PATH_MAX &&
		    !bpf_probe_read_kernel(draft->path, size, (char *)(address + 1) + sizeof(item->family)))
			return sizeof(*item) + size;
	}
	return sizeof(*item);
}

/* @slot is DESCRIPTOR_SLOTS for none. */
VERIFIED_ONCE int add_open_file(struct cpu_ring *ring, struct draft *draft, uint32_t argument,
				uint64_t address, uint32_t slot)
{
	struct item *item = draft ? item_begin(draft, LABEL(ITEM_DESCRIPTOR, argument)) : NULL;

	if (!item || !ring)
		return false;

	struct descriptor_item *descriptor = (struct descriptor_item *)(item + 1);
	struct file *file = (struct file *)address;
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);
	struct vfsmount *mount = BPF_CORE_READ(file, f_path.mnt);
	void *socket = BPF_CORE_READ(file, private_data);
	bool is_own_parent = BPF_CORE_READ(dentry, d_parent) == dentry;

	item->slot = slot;
	item->flags = slot < DESCRIPTOR_SLOTS ? ITEM_HAS_SLOT : 0;
	item->size = sizeof(*descriptor);
	descriptor->inode = BPF_CORE_READ(inode, i_ino);
	descriptor->file_system = BPF_CORE_READ(inode, i_sb, s_magic);
	descriptor->flags = 0;
	if (descriptor->file_system == SOCKFS_MAGIC && socket) {
		descriptor->flags = DESCRIPTOR_IS_SOCKET;
		item->size += describe_socket((struct socket_draft *)(descriptor + 1), (uint64_t)socket);
	} else if (is_own_parent && dentry != BPF_CORE_READ(mount, mnt_root)) {
		descriptor->flags = DESCRIPTOR_IS_PSEUDO;
		add_name(draft, (uint64_t)dentry);
	} else {
		if (!is_own_parent && !BPF_CORE_READ(dentry, d_hash.pprev))
			descriptor->flags = DESCRIPTOR_IS_DELETED;
		ring->dentry = (uint64_t)dentry;
		ring->mount = (uint64_t)mount -
			      __builtin_preserve_field_info(((struct mount *)0)->mnt, BPF_FIELD_BYTE_OFFSET);
		if (!walk_to_root(ring, draft))
			item->flags |= ITEM_IS_CUT;
	}
	item_end(draft, item, item->size);
	return true;
}

/* Describe a file that is new to its slot. The slot lacks only its expiry. */
static __always_inline void fill_slot(struct cpu_ring *ring, struct draft *draft, uint32_t argument,
				      struct descriptor_slot *slot, uint64_t index)
{
	uint64_t start = draft->head.size;

	if (!add_open_file(ring, draft, argument, slot->file, IS_FILTERING ? DESCRIPTOR_SLOTS : index))
		return;
	/* A stashed entry may reach another CPU's ring, or none, so it cannot refer to an earlier record. */
	if (IS_FILTERING) {
		uint64_t size = draft->head.size - start;

		OPAQUE(size);
		OPAQUE(start);
		if (size > KEPT_ITEM_SIZE || start > RECORD_LIMIT)
			return;
		bpf_probe_read_kernel(ring->kept_items[index], size, draft->bytes + start);
		slot->kept_size = size;
	}
	slot->expiry = draft->head.time + SLOT_NANOSECONDS;
}

static __always_inline void add_from_slot(struct cpu_ring *ring, struct draft *draft, uint32_t argument,
					  uint64_t index)
{
	struct item *item = item_begin(draft, LABEL(ITEM_SAME_DESCRIPTOR, argument));
	uint64_t size = IS_FILTERING ? ring->descriptors[index].kept_size : sizeof(*item);

	if (!item)
		return;
	if (IS_FILTERING) {
		OPAQUE(size);
		if (size > KEPT_ITEM_SIZE || bpf_probe_read_kernel(item, size, ring->kept_items[index]))
			return;
		item->argument = argument;
	} else {
		item->slot = index;
	}
	draft->head.size += size;
}

/* Where the current thread's table has the file of descriptor @number, or 0. */
VERIFIED_ONCE uint64_t find_place(uint32_t number)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);

	return number < BPF_CORE_READ(table, max_fds) ? (uint64_t)(BPF_CORE_READ(table, fd) + number) : 0;
}

/* 0 if there is none, or if @place cannot be read. */
static __always_inline uint64_t file_at(uint64_t place)
{
	uint64_t file;

	bpf_probe_read_kernel(&file, sizeof(file), (void *)place);
	return file;
}

/* Add the first of a @list of the entry's arguments, unless it is not open. Returns the rest of the list. */
VERIFIED_ONCE int add_descriptor(struct cpu_ring *ring, struct draft *draft, uint32_t list)
{
	if (!ring || !draft)
		return 0;

	uint32_t argument = list % ARGUMENT_SLOTS, rest = list >> DESCRIPTOR_BITS;
	uint32_t number = *(uint32_t *)&((struct argument_slots *)&draft->entry.arguments)->slots[argument];

	/* AT_FDCWD, or -1 for none. */
	if ((int32_t)number < 0)
		return rest;

	uint32_t process = bpf_get_current_task_btf()->tgid, epoch = paths_epoch + *process_epoch(process);
	uint64_t index = (number + 8 * process) % DESCRIPTOR_SLOTS;
	struct descriptor_slot *slot = &ring->descriptors[index];

	OPAQUE(slot);
	if (slot->process != process || slot->descriptor != number || slot->epoch != epoch ||
	    draft->head.time >= slot->expiry) {
		*slot = (struct descriptor_slot){ .process = process, .descriptor = number, .epoch = epoch };
	} else if (slot->thread == draft->head.thread && file_at(slot->place) == slot->file) {
		add_from_slot(ring, draft, argument, index);
		return rest;
	}
	/* Another thread may have a table of its own, and a table that grows moves. */
	slot->thread = draft->head.thread;
	slot->place = find_place(number);

	uint64_t file = slot->place ? file_at(slot->place) : 0;

	if (file && file == slot->file) {
		add_from_slot(ring, draft, argument, index);
		return rest;
	}
	slot->file = file;
	slot->expiry = 0;
	if (file)
		fill_slot(ring, draft, argument, slot, index);
	return rest;
}
