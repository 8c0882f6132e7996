/*
 * The events of a PMU, as sysfs describes them. cpu/events/mem-loads may hold "event=0xcd,umask=0x1,ldlat=3",
 * and cpu/format/umask "config:8-15".
 */
#pragma once

#include "base/arena.h"
#include "perf/session.h"

#define PMU_DIRECTORY "/sys/bus/event_source/devices"

typedef VECTOR(struct session_event) event_list;

/* Set the type, configs and CPUs of @event from the PMU @name and its @terms, such as "mem-loads,ldlat=30".
 * Strings go in @arena.
 */
struct dwarves_error *pmu_event(const char *directory, const char *name, const char *terms,
				struct arena *arena, struct session_event *event);

/*
 * Append the events that sample loads and stores precisely: Intel's PEBS, on each kind of core, or AMD's IBS.
 * A machine that has neither adds none.
 */
struct dwarves_error *pmu_memory_events(const char *directory, struct arena *arena, event_list *events);
