/*
 * The way out for records: a relay buffer and a debugfs file for each CPU.
 *
 * The files do not use relay's own read(). Each opening yields a header and then just the records that were
 * there at that moment. So the counters reach the log, a file always ends with a whole record, and `cat`
 * ends even when its own writes are being traced.
 */
#include "ctracer_module.h"

#include <linux/debugfs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/relay.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/utsname.h>

#define SUBBUFFERS 64
#define RECORD_SIZE CTRACER_RECORD_SIZE(ctracer_state_size)

static unsigned int buffer_mb;
module_param(buffer_mb, uint, 0444);
MODULE_PARM_DESC(buffer_mb, "MiB of records for each CPU (default: 64, or less to stay in 1/8 of memory)");

/* Sub-buffers hold a whole number of records, so the buffer is a plain ring. Positions are in bytes. */
struct ring {
	unsigned long written, read;
	atomic_long_t dropped;
	bool is_writing;
	atomic_t is_open;
};

struct reading {
	struct mutex lock;
	struct rchan_buf *buffer;
	unsigned long end;
	size_t prologue_size;
	struct ctracer_header header;
	struct ctracer_probe_status statuses[];
};

static DEFINE_PER_CPU(struct ring, rings);
static struct rchan *channel;
static atomic_t file_count;
static u64 session;

struct ctracer_record *ctracer_reserve(void)
{
	struct ring *ring = this_cpu_ptr(&rings);
	struct rchan_buf *buffer = *this_cpu_ptr(channel->buf);

	/* An NMI can arrive in the middle of a record. */
	if (buffer && !READ_ONCE(ring->is_writing)) {
		WRITE_ONCE(ring->is_writing, true);
		barrier();
		if (buffer->offset + RECORD_SIZE <= channel->subbuf_size ||
		    relay_switch_subbuf(buffer, RECORD_SIZE))
			return memset(buffer->data + buffer->offset, 0, RECORD_SIZE);
		barrier();
		WRITE_ONCE(ring->is_writing, false);
	}
	atomic_long_inc(&ring->dropped);
	return NULL;
}

void ctracer_commit(void)
{
	struct ring *ring = this_cpu_ptr(&rings);

	(*this_cpu_ptr(channel->buf))->offset += RECORD_SIZE;
	smp_store_release(&ring->written, ring->written + RECORD_SIZE);
	barrier();
	WRITE_ONCE(ring->is_writing, false);
}

static void write_prologue(struct reading *reading, struct ring *ring)
{
	unsigned int i;

	reading->header = (struct ctracer_header){
		.magic = CTRACER_MAGIC,
		.byte_order = CTRACER_BYTE_ORDER,
		.version = CTRACER_LOG_VERSION,
		.layout = ctracer_layout,
		.session = session,
		.first_record = ring->read / RECORD_SIZE,
		.record_count = (reading->end - ring->read) / RECORD_SIZE,
		.dropped = atomic_long_read(&ring->dropped),
		.cpu = reading->buffer->cpu,
		.cpu_count = atomic_read(&file_count),
		.record_size = RECORD_SIZE,
		.probe_count = ctracer_method_count,
	};
	memcpy(reading->header.release, init_utsname()->release, sizeof(reading->header.release) - 1);
	for (i = 0; i < ctracer_method_count; i++)
		ctracer_get_status(i, &reading->statuses[i]);
	reading->prologue_size = sizeof(reading->header) + i * sizeof(reading->statuses[0]);
}

static int log_open(struct inode *inode, struct file *file)
{
	struct rchan_buf *buffer = inode->i_private;
	struct ring *ring = per_cpu_ptr(&rings, buffer->cpu);
	struct reading *reading = kvzalloc(struct_size(reading, statuses, ctracer_method_count), GFP_KERNEL);

	if (!reading)
		return -ENOMEM;
	if (atomic_xchg(&ring->is_open, 1)) {
		kvfree(reading);
		return -EBUSY;
	}
	mutex_init(&reading->lock);
	reading->buffer = buffer;
	/* A reader that stopped inside a record leaves all of it to the next. */
	ring->read -= ring->read % RECORD_SIZE;
	reading->end = smp_load_acquire(&ring->written);
	write_prologue(reading, ring);
	file->private_data = reading;
	return nonseekable_open(inode, file);
}

static ssize_t read_records(struct reading *reading, char __user *to, size_t size)
{
	struct rchan_buf *buffer = reading->buffer;
	struct ring *ring = per_cpu_ptr(&rings, buffer->cpu);
	size_t capacity = buffer->chan->subbuf_size * SUBBUFFERS, start = ring->read % capacity;

	size = min3(size, (size_t)(reading->end - ring->read), capacity - start);
	if (copy_to_user(to, buffer->start + start, size))
		return -EFAULT;
	ring->read += size;
	/* The copy must be over before the writer learns that it may reuse the bytes. */
	smp_mb();
	relay_subbufs_consumed(buffer->chan, buffer->cpu,
			       ring->read / buffer->chan->subbuf_size - buffer->subbufs_consumed);
	return size;
}

static ssize_t log_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	struct reading *reading = file->private_data;
	const char *prologue = (char *)reading + offsetof(struct reading, header);
	ssize_t done;

	if (*position < reading->prologue_size)
		return simple_read_from_buffer(to, size, position, prologue, reading->prologue_size);
	mutex_lock(&reading->lock);
	done = read_records(reading, to, size);
	mutex_unlock(&reading->lock);
	return done;
}

static int log_release(struct inode *inode, struct file *file)
{
	struct reading *reading = file->private_data;

	atomic_set_release(&per_cpu_ptr(&rings, reading->buffer->cpu)->is_open, 0);
	kvfree(reading);
	return 0;
}

static const struct file_operations log_operations = {
	.owner = THIS_MODULE,
	.open = log_open,
	.read = log_read,
	.release = log_release,
};

static struct dentry *create_file(const char *name, struct dentry *parent, umode_t mode,
				  struct rchan_buf *buffer, int *is_global)
{
	struct dentry *file = debugfs_create_file(name, mode, parent, buffer, &log_operations);

	if (IS_ERR(file))
		return NULL;
	atomic_inc(&file_count);
	return file;
}

static int remove_file(struct dentry *file)
{
	debugfs_remove(file);
	return 0;
}

/* Not const, as relay_open() in Linux 5.10 writes to it. */
static struct rchan_callbacks callbacks = {
	.create_buf_file = create_file,
	.remove_buf_file = remove_file,
};

int ctracer_relay_open(void)
{
	unsigned long memory_mb = totalram_pages() >> (20 - PAGE_SHIFT);
	size_t records;

	if (!debugfs_initialized()) {
		pr_err("there is no debugfs: boot with debugfs=on, in a kernel with CONFIG_DEBUG_FS\n");
		return -ENODEV;
	}
	if (!buffer_mb)
		buffer_mb = clamp(memory_mb / 8 / num_online_cpus(), 1UL, 64UL);
	/* Relay takes its pages one by one, and would rouse the OOM killer before it failed. */
	if ((u64)buffer_mb * num_online_cpus() > (si_mem_available() >> (20 - PAGE_SHIFT)) * 3 / 4) {
		pr_err("%u MiB for each CPU is more than can be spared: insmod ctracer.ko buffer_mb=LESS\n",
		       buffer_mb);
		return -ENOMEM;
	}
	records = DIV_ROUND_UP(((size_t)buffer_mb << 20) / SUBBUFFERS, RECORD_SIZE);
	session = get_random_u64();
	channel = relay_open("ctracer", NULL, records * RECORD_SIZE, SUBBUFFERS, &callbacks, NULL);
	if (channel)
		return 0;
	pr_err("cannot make buffers of %u MiB in debugfs: insmod ctracer.ko buffer_mb=LESS\n", buffer_mb);
	return -ENOMEM;
}

void ctracer_relay_close(void)
{
	relay_close(channel);
}
