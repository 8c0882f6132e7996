/*
 * A client of libdwarves-trace, which prints a line for each record.
 *
 *	trace_client KINDS PERF_DATA
 *	trace_client KINDS PID [EVENT]	live, until that process ends; "watching" comes first
 *	trace_client KINDS 0		the whole system, until a task called "last" exits
 */
#include <dwarves_trace.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void check(struct dwarves_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "%d %s\n", dwarves_error_code(error), dwarves_error_message(error));
	dwarves_error_free(error);
	exit(EXIT_FAILURE);
}

static void print_field(const struct dwarves_field *field)
{
	if (field->kind == DWARVES_FIELD_STRING)
		printf(" %s=%.*s", field->name, (int)field->size, (const char *)field->bytes);
	else if (field->kind == DWARVES_FIELD_ARRAY)
		printf(" %s=[%zu]", field->name, field->size / field->element_size);
	else if (field->kind == DWARVES_FIELD_SIGNED)
		printf(" %s=%" PRId64, field->name, (int64_t)field->number);
	else
		printf(" %s=%" PRIu64, field->name, field->number);
}

static void print_sample(const struct dwarves_record *record)
{
	const struct dwarves_access *access = record->access;

	printf("sample %s %s ", record->comm ?: "?", record->event->name);
	if (access->type)
		printf("%s.%s@%" PRIu64 "/%" PRIu64, access->type_name, access->member, access->offset,
		       dwarves_type_size(access->type));
	else
		printf("%s", access->reason ?: access->outcome);
	for (size_t i = 0; i < record->frame_count; i++)
		printf("%s%s", i ? "<" : " ", record->frames[i]->symbol ?: "?");
	printf(" line=%" PRIu64, record->frames[0]->line);
	for (size_t i = 0; i < record->field_count; i++)
		print_field(record->fields[i]);
	putchar('\n');
}

static void print_record(const struct dwarves_record *record)
{
	const char *comm = record->comm ?: "?", *whose = record->pid == record->tid ? "process" : "thread";

	if (record->kind == DWARVES_RECORD_SAMPLE)
		print_sample(record);
	else if (record->kind == DWARVES_RECORD_FORK)
		printf("fork %s %s of %d\n", whose, comm, record->parent_pid);
	else if (record->kind == DWARVES_RECORD_COMM)
		printf("%s %s\n", record->flags & DWARVES_RECORD_IS_EXEC ? "exec" : "comm", comm);
	else if (record->kind == DWARVES_RECORD_EXIT)
		printf("exit %s %s\n", whose, comm);
	else
		printf("lost %" PRIu64 "\n", record->lost);
}

static struct dwarves_profile *open_profile(int argc, char **argv)
{
	const struct dwarves_profile_opts opts = { .size = sizeof(opts),
						   .kinds = strtoul(argv[1], NULL, 0),
						   .parts = DWARVES_SAMPLE_SYMBOLS | DWARVES_SAMPLE_LINES |
							    DWARVES_SAMPLE_CALLERS | DWARVES_SAMPLE_ACCESS |
							    DWARVES_SAMPLE_FIELDS };
	char *end;
	const int32_t pid = (int32_t)strtol(argv[2], &end, 10);
	const struct dwarves_live_opts live = { .size = sizeof(live),
						.pids = &pid,
						.pid_count = pid != 0,
						.events = (const char *const *)argv + 3,
						.event_count = argc - 3,
						.flags = pid ? 0 : DWARVES_LIVE_SYSTEM_WIDE };
	struct dwarves_profile *profile = NULL;

	check(*end ? dwarves_profile_open(argv[2], &opts, &profile)
		   : dwarves_profile_open_live(&live, &opts, &profile));
	if (dwarves_profile_descriptor(profile) >= 0)
		puts("watching");
	return profile;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return EXIT_FAILURE;

	struct dwarves_profile *profile = open_profile(argc, argv);
	const struct dwarves_record *record = NULL;

	while (!dwarves_profile_info(profile)->has_ended) {
		fflush(stdout);
		check(dwarves_profile_wait(profile, -1));
		for (check(dwarves_profile_next(profile, &record)); record;
		     check(dwarves_profile_next(profile, &record))) {
			print_record(record);
			if (record->kind == DWARVES_RECORD_EXIT && record->comm &&
			    strcmp(record->comm, "last") == 0)
				dwarves_profile_stop(profile);
		}
	}
	for (size_t i = 0; dwarves_profile_error(profile, i); i++)
		printf("error %s\n", dwarves_error_message(dwarves_profile_error(profile, i)));
	for (size_t i = 0; dwarves_profile_remark(profile, i); i++)
		printf("remark %s\n", dwarves_profile_remark(profile, i));
	dwarves_profile_close(profile);
	return EXIT_SUCCESS;
}
