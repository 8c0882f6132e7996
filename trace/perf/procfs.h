/* What the running system is like now, told in the records that the kernel would have sent. */
#pragma once

#include "perf/record.h"

/* The threads of @pid with their names, and then its mappings. DWARVES_ERROR_NOT_FOUND if it is gone. */
struct dwarves_error *procfs_describe_process(int32_t pid, perf_record_sink *sink, void *context);

/* The same for every process. Those that end meanwhile, or that we may not look at, are passed over. */
struct dwarves_error *procfs_describe_all(perf_record_sink *sink, void *context);

/* The mappings of the kernel and of its modules. If their addresses are hidden, the kernel's has none. */
struct dwarves_error *procfs_describe_kernel(perf_record_sink *sink, void *context);

/* Call @visit with each number that names an entry of @directory, such as /proc/1/task. */
struct dwarves_error *procfs_each_number(const char *directory,
					 struct dwarves_error *(*visit)(void *context, int32_t number),
					 void *context);

/* The first line of a small file, without its newline. False if it cannot be read. */
bool procfs_read_line(const char *path, char *line, size_t size);

/* The number in such a file, or @otherwise. */
long procfs_read_number(const char *path, long otherwise);

/* Of the running kernel, if @module is NULL. Its size is 0 if it is not known. */
struct build_id running_build_id(const char *module);

/* This process's vDSO, which is that of every task with the same ABI; or nothing. */
struct span running_vdso(void);
struct build_id running_vdso_build_id(void);

/* 0 if the kernel does not say. */
unsigned running_cacheline_size(void);
