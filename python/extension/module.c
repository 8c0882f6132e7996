/* The extension dwarves._dwarves. Its stubs are in python/dwarves/_dwarves.pyi. */
#include "classes.h"

static struct view_class *const classes[] = {
	&model_class,	&type_class,   &member_class,  &summary_class,	 &position_class,
	&path_class,	&plan_class,   &step_class,    &function_class,	 &variable_class,
	&copy_class,	&place_class,  &symbol_class,  &diff_class,	 &change_class,
	&finding_class, &budget_class, &verdict_class, &violation_class, &reader_class,
};

static PyMethodDef functions[] = {
	{ "load", KEYWORDS(model_load),
	  "load(paths, types_only, declarations, short_names, format, btf_base, word_size, jobs, "
	  "abandoned)\n--\n\n"
	  "See dwarves.load()." },
	{ "diff", KEYWORDS(diff_models),
	  "diff(old, new, *, types_only=False, abi=False, is_public=None, waivers=None)\n--\n\n"
	  "Compare two models, as codiff does.\n\n"
	  "With abi=True, find the changes that break callers of exported symbols. is_public(path) tells "
	  "whether\n"
	  "callers see what a source file defines. waivers is the text of a file that accepts known "
	  "breaks." },
	{ "open_profile", reader_open, METH_VARARGS,
	  "open_profile(path, options, /)\n--\n\nSee dwarves.Profile." },
	{ "open_live", reader_open_live, METH_VARARGS,
	  "open_live(pids, events, frequency, period, flags, options, /)\n--\n\nSee dwarves.Live." },
	{ 0 },
};

static struct PyModuleDef definition = {
	.m_base = PyModuleDef_HEAD_INIT,
	.m_name = "dwarves._dwarves",
	.m_doc = "The part of the package dwarves that is written in C.",
	.m_size = -1,
	.m_methods = functions,
};

PyMODINIT_FUNC PyInit__dwarves(void);

PyMODINIT_FUNC PyInit__dwarves(void)
{
	PyObject *module = PyModule_Create(&definition);

	for (size_t i = 0; module && i < sizeof(classes) / sizeof(classes[0]); i++)
		if (!view_class_add(module, classes[i]))
			Py_CLEAR(module);
	if (module && PyModule_AddStringConstant(module, "release", dwarves_release()) != 0)
		Py_CLEAR(module);
	return module;
}
