/* The class Reader: a profile's records as tuples. python/dwarves/_profile.py makes objects of them, and
 * locks. */
#include "classes.h"
#include "dwarves_trace.h"

static struct dwarves_profile *profile_of(PyObject *self)
{
	return (struct dwarves_profile *)pointer_of(self);
}

static void release_profile(void *profile)
{
	dwarves_profile_close(profile);
}

/* For "O&": (kinds, parts, symfs, buildid_dir, vmlinux, kallsyms), with b"" for a path that is not given. */
static int read_options(PyObject *tuple, void *out)
{
	struct dwarves_profile_opts *opts = out;
	const char **paths[] = { &opts->symfs, &opts->buildid_dir, &opts->vmlinux, &opts->kallsyms };

	*opts = (struct dwarves_profile_opts){ .size = sizeof(*opts) };
	if (!PyArg_Parse(tuple, "(IIyyyy)", &opts->kinds, &opts->parts, paths[0], paths[1], paths[2],
			 paths[3]))
		return false;
	for (size_t i = 0; i < sizeof(paths) / sizeof(paths[0]); i++)
		*paths[i] = **paths[i] ? *paths[i] : NULL;
	return true;
}

PyObject *reader_open(PyObject *module, PyObject *arguments)
{
	struct dwarves_profile_opts opts;
	struct dwarves_profile *profile = NULL;
	const char *path;

	(void)module;
	if (!PyArg_ParseTuple(arguments, "yO&", &path, read_options, &opts))
		return NULL;

	PyThreadState *thread = PyEval_SaveThread();
	struct dwarves_error *error = dwarves_profile_open(path, &opts, &profile);

	PyEval_RestoreThread(thread);
	return error ? raise_error(error) : view_owning(&reader_class, NULL, profile, release_profile);
}

static bool read_targets(PyObject *pid_tuple, PyObject *event_tuple, int32_t *pids, const char **events)
{
	for (Py_ssize_t i = 0; i < PyTuple_Size(pid_tuple); i++)
		if (!PyArg_Parse(PyTuple_GetItem(pid_tuple, i), "i", &pids[i]))
			return false;
	for (Py_ssize_t i = 0; i < PyTuple_Size(event_tuple); i++)
		if (!PyArg_Parse(PyTuple_GetItem(event_tuple, i), "s", &events[i]))
			return false;
	return true;
}

PyObject *reader_open_live(PyObject *module, PyObject *arguments)
{
	struct dwarves_profile_opts opts;
	struct dwarves_profile *profile = NULL;
	uint64_t frequency, period;
	unsigned flags;
	PyObject *pid_tuple, *event_tuple, *reader = NULL;

	(void)module;
	if (!PyArg_ParseTuple(arguments, "O!O!O&O&IO&", &PyTuple_Type, &pid_tuple, &PyTuple_Type,
			      &event_tuple, read_uint64, &frequency, read_uint64, &period, &flags,
			      read_options, &opts))
		return NULL;

	int32_t *pids = calloc(PyTuple_Size(pid_tuple) + 1, sizeof(*pids));
	const char **events = calloc(PyTuple_Size(event_tuple) + 1, sizeof(*events));
	struct dwarves_live_opts live = { .size = sizeof(live),
					  .pids = pids,
					  .pid_count = PyTuple_Size(pid_tuple),
					  .events = events,
					  .event_count = PyTuple_Size(event_tuple),
					  .frequency = frequency,
					  .period = period,
					  .flags = flags };

	if (!pids || !events) {
		PyErr_NoMemory();
	} else if (read_targets(pid_tuple, event_tuple, pids, events)) {
		PyThreadState *thread = PyEval_SaveThread();
		struct dwarves_error *error = dwarves_profile_open_live(&live, &opts, &profile);

		PyEval_RestoreThread(thread);
		reader = error ? raise_error(error)
			       : view_owning(&reader_class, NULL, profile, release_profile);
	}
	free(pids);
	free(events);
	return reader;
}

static PyObject *frames_of(const struct dwarves_record *record)
{
	PyObject *list = PyList_New(0);

	for (size_t i = 0; list && i < record->frame_count; i++) {
		const struct dwarves_frame *frame = record->frames[i];

		list_take(&list,
			  Py_BuildValue("(NNNNNNNNN)", number_if(true, frame->ip),
					number_if(frame->flags & DWARVES_FRAME_LOCATED, frame->address),
					text_of(frame->dso), text_of(frame->path), text_of(frame->symbol),
					number_if(frame->symbol, frame->symbol_offset), text_of(frame->file),
					number_if(frame->file, frame->line),
					PyBool_FromLong(frame->flags & DWARVES_FRAME_KERNEL)));
	}
	return list;
}

static PyObject *access_of(struct view *reader, const struct dwarves_access *access)
{
	if (!access)
		Py_RETURN_NONE;
	return Py_BuildValue("(NNNNNNNNINNN)", text_of(access->outcome), text_of(access->reason),
			     number_if(true, access->address), type_view(reader, access->type),
			     text_of(access->type_name), text_of(access->member),
			     number_if(access->type, access->offset), text_of(access->variable),
			     access->width, PyBool_FromLong(access->flags & DWARVES_ACCESS_READ),
			     PyBool_FromLong(access->flags & DWARVES_ACCESS_WRITE),
			     PyBool_FromLong(access->flags & DWARVES_ACCESS_ATOMIC));
}

static PyObject *value_of(const struct dwarves_field *field)
{
	switch (field->kind) {
	case DWARVES_FIELD_UNSIGNED:
		return PyLong_FromUnsignedLongLong(field->number);
	case DWARVES_FIELD_SIGNED:
		return PyLong_FromLongLong((int64_t)field->number);
	case DWARVES_FIELD_STRING:
		return PyUnicode_DecodeUTF8(field->bytes ?: "", (Py_ssize_t)field->size, "backslashreplace");
	default:
		return call_in_package("_profile", "array_of", "(y#nN)", field->bytes ?: "",
				       (Py_ssize_t)field->size, (Py_ssize_t)field->element_size,
				       PyBool_FromLong(field->has_signed_elements));
	}
}

static PyObject *fields_of(const struct dwarves_record *record)
{
	PyObject *list = PyList_New(0);

	for (size_t i = 0; list && i < record->field_count; i++)
		list_take(&list, Py_BuildValue("(NN)", text_of(record->fields[i]->name),
					       value_of(record->fields[i])));
	return list;
}

static PyObject *details_of(struct view *reader, const struct dwarves_record *record)
{
	if (record->kind != DWARVES_RECORD_SAMPLE)
		return Py_BuildValue("(ii)", record->parent_pid, record->parent_tid);
	return Py_BuildValue("(NNNNNNNN)", text_of(record->event->name), number_if(true, record->period),
			     number_if(record->data_address, record->data_address),
			     number_if(record->data_source, record->data_source),
			     number_if(record->weight, record->weight), frames_of(record),
			     access_of(reader, record->access), fields_of(record));
}

static PyObject *next_record(PyObject *self, PyObject *unused)
{
	const struct dwarves_record *record = NULL;
	PyThreadState *thread = PyEval_SaveThread();
	struct dwarves_error *error = dwarves_profile_next(profile_of(self), &record);

	(void)unused;
	PyEval_RestoreThread(thread);
	if (error)
		return raise_error(error);
	if (!record)
		Py_RETURN_NONE;
	return Py_BuildValue("(II(NiiNN)N)", record->kind, record->flags, number_if(true, record->time),
			     record->pid, record->tid, number_if(record->cpu >= 0, record->cpu),
			     text_of(record->comm), details_of((struct view *)self, record));
}

static PyObject *wait_for_record(PyObject *self, PyObject *argument)
{
	int milliseconds;

	if (!PyArg_Parse(argument, "i", &milliseconds))
		return NULL;

	PyThreadState *thread = PyEval_SaveThread();
	struct dwarves_error *error = dwarves_profile_wait(profile_of(self), milliseconds);

	PyEval_RestoreThread(thread);
	return error ? raise_error(error) : Py_NewRef(Py_None);
}

static PyObject *stop(PyObject *self, PyObject *unused)
{
	(void)unused;
	dwarves_profile_stop(profile_of(self));
	Py_RETURN_NONE;
}

GETTER(get_info)
{
	const struct dwarves_profile_info *info = dwarves_profile_info(profile_of((PyObject *)self));

	return Py_BuildValue("(NNNNN)", text_of(info->host), text_of(info->kernel_release),
			     text_of(info->machine), number_if(true, info->lost),
			     PyBool_FromLong(info->has_ended));
}

GETTER(get_descriptor)
{
	return PyLong_FromLong(dwarves_profile_descriptor(self->pointer));
}

GETTER(get_problems)
{
	const struct dwarves_error *error;
	PyObject *list = PyList_New(0);

	for (size_t i = 0; list && (error = dwarves_profile_error(self->pointer, i)); i++)
		list_take(&list, exception_of(error));
	return list;
}

static const char *event_name(const struct dwarves_profile *profile, size_t index)
{
	const struct dwarves_event *event = dwarves_profile_event(profile, index);

	return event ? event->name : NULL;
}

LIST_GETTER(get_events, TEXTS, event_name)
LIST_GETTER(get_remarks, TEXTS, dwarves_profile_remark)

struct view_class reader_class = {
	.name = "dwarves.Reader",
	.doc = "An open profile, for one thread at a time. See Profile and Live.",
	.attributes =
		(PyGetSetDef[]){
			{ "info", get_info, NULL,
			  "The host, its release and machine, the lost records, and whether it has ended." },
			{ "descriptor", get_descriptor, NULL,
			  "Readable when a live profile has new records." },
			{ "events", get_events, NULL, "Their names." },
			{ "problems", get_problems, NULL, "An Error for each part that was cut or damaged." },
			{ "remarks", get_remarks, NULL, "What else the user should know." },
			{ 0 },
		},
	.methods =
		(PyMethodDef[]){
			{ "next", next_record, METH_NOARGS,
			  "next($self, /)\n--\n\nIts kind, flags, task and details; or None." },
			{ "wait", wait_for_record, METH_O,
			  "wait($self, milliseconds, /)\n--\n\nSleep until there may be one." },
			{ "stop", stop, METH_NOARGS, "stop($self, /)\n--\n\nEnd a live profile." },
			{ 0 },
		},
};
