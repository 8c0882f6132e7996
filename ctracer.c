/* ctracer: generate a kernel module that traces the functions which take a pointer to one struct. */
#include "command.h"
#include "ctracer/tracer.h"

int main(int argc, char **argv)
{
	struct tracer tracer = { 0 };

	options_parse(&tracer.options, argc, argv);
	class_load(&tracer);
	images_read(&tracer);
	fields_choose(&tracer);
	methods_choose(&tracer);
	files_write(&tracer);
	tracer_free(&tracer);
	return command_status();
}
