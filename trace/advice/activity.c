#include "advice/activity.h"

#define MILLISECOND UINT64_C(1000000)
/* After a longer pause, the next thread may as well have found the line in memory. */
#define LONGEST_HANDOFF (100 * MILLISECOND)
/* A thread runs on if its next sample is due, or nearly: some fall in the kernel, and are not recorded. */
#define INTERVALS_IN_A_RUN 3

/* The time between two samples of a thread that keeps running. Only a clock's period tells it. */
static uint64_t interval_of(const struct perf_sample *sample)
{
	const struct perf_event_attr *attr = &sample->event->attr;
	bool is_clock = attr->type == PERF_TYPE_SOFTWARE &&
			(attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);

	if (is_clock && sample->period)
		return min_u64(sample->period, 1000 * MILLISECOND);
	return attr->freq && attr->sample_freq ? 1000 * MILLISECOND / attr->sample_freq : MILLISECOND;
}

void activity_add_sample(struct activity *activity, const struct sample *sample)
{
	uint32_t tid = sample->task->tid;
	uint64_t time = sample->recorded->time;
	struct thread *thread = store_entry(activity->store, &activity->threads, tid, sizeof(*thread), NULL);

	if (!thread)
		return;
	thread->pid = sample->task->pid;
	if (activity->threads.count == 1)
		activity->first_pid = thread->pid;
	activity->has_several_processes |= thread->pid != activity->first_pid;
	thread->tid = tid;
	thread->name = sample->task->comm;
	activity->has_times |= time != 0;

	struct interval *run = thread->runs.count ? &thread->runs.items[thread->runs.count - 1] : NULL;

	if (run &&
	    (time <= run->end || time - run->end <= INTERVALS_IN_A_RUN * interval_of(sample->recorded)))
		run->end = max_u64(run->end, time);
	else
		store_push(activity->store, &thread->runs, (struct interval){ .start = time, .end = time });
}

static uint64_t line_key(const struct activity *activity, uint64_t memory, uint64_t offset)
{
	return key_of_pair(memory, offset & -activity->line_size);
}

static bool is_on_heap(struct activity *activity, const struct sample *sample,
		       struct memory_identity location)
{
	struct memory_identity as_address = sample_memory_identity(sample, location.offset);
	struct location place;

	if (as_address.owner != location.owner || as_address.offset != location.offset)
		return false;

	struct dwarves_error *error =
		system_locate_data(sample->system, sample->space, location.offset, &place);

	activity->store->has_failed |= error != NULL;
	error_free(error);
	return !error && !place.binary && !(place.mapping && strcmp(place.mapping->path, "[stack]") == 0);
}

const struct line_history *activity_add_access(struct activity *activity, const struct sample *sample,
					       struct memory_identity location)
{
	const struct perf_sample *recorded = sample->recorded;
	bool is_new;
	struct line_history *history =
		store_entry(activity->store, &activity->lines,
			    line_key(activity, location.owner, location.offset), sizeof(*history), &is_new);

	if (!history)
		return NULL;
	if (is_new) {
		history->is_on_heap = is_on_heap(activity, sample, location);
	} else if (history->tid != (uint32_t)sample->task->tid) {
		bool is_same_cpu = recorded->cpu == history->cpu && recorded->cpu >= 0;

		history->has_several_threads = true;
		history->handoffs += !is_same_cpu && recorded->time - history->time <= LONGEST_HANDOFF;
	}
	history->time = recorded->time;
	history->tid = sample->task->tid;
	history->cpu = recorded->cpu;
	return history;
}

void activity_free(struct activity *activity)
{
	map_free(&activity->threads);
	map_free(&activity->lines);
}

const struct thread *activity_thread(const struct activity *activity, uint32_t tid)
{
	return map_get(&activity->threads, tid);
}

const struct line_history *activity_line(const struct activity *activity, uint64_t memory, uint64_t offset)
{
	return map_get(&activity->lines, line_key(activity, memory, offset));
}

bool threads_coexist(const struct thread *a, const struct thread *b)
{
	return a->runs.items[0].start <= b->runs.items[b->runs.count - 1].end &&
	       b->runs.items[0].start <= a->runs.items[a->runs.count - 1].end;
}

struct edge {
	uint64_t time;
	int change; /* of the number of threads that run */
};

static int compare_edges(const void *left, const void *right)
{
	return COMPARE(((const struct edge *)left)->time, ((const struct edge *)right)->time);
}

double activity_overlap(struct activity *activity, const struct thread *const *threads, size_t count,
			struct interval window)
{
	VECTOR(struct edge) edges = { 0 };
	uint64_t any = 0, several = 0;
	int running = 0;

	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < threads[i]->runs.count; j++) {
			uint64_t start = max_u64(threads[i]->runs.items[j].start, window.start);
			uint64_t end = min_u64(threads[i]->runs.items[j].end, window.end);

			if (start < end &&
			    !(vector_push(&edges, (struct edge){ .time = start, .change = 1 }) &&
			      vector_push(&edges, (struct edge){ .time = end, .change = -1 })))
				activity->store->has_failed = true;
		}
	}
	vector_sort(&edges, compare_edges);
	for (size_t i = 0; i + 1 < edges.count; i++) {
		uint64_t length = edges.items[i + 1].time - edges.items[i].time;

		running += edges.items[i].change;
		any += running > 0 ? length : 0;
		several += running > 1 ? length : 0;
	}
	vector_free(&edges);
	return any ? (double)several / (double)any : 0;
}
