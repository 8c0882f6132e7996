/* The only process of the guest that test_btf_kernel.py boots. It hands the kernel each file of /btf. */
#include <bpf/bpf.h>
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/reboot.h>
#include <termios.h>
#include <unistd.h>

static char bytes[16 << 20], log_text[16 << 20];

static void judge(const char *name)
{
	LIBBPF_OPTS(bpf_btf_load_opts, opts, .log_buf = log_text, .log_size = sizeof(log_text) - 1);
	FILE *file = fopen(name, "rbe");

	if (!file)
		return;
	log_text[0] = '\0';

	int descriptor = bpf_btf_load(bytes, fread(bytes, 1, sizeof(bytes), file), &opts);
	size_t length = strlen(log_text);

	for (char *newline = log_text; (newline = strchr(newline, '\n'));)
		*newline = ' ';
	if (descriptor >= 0)
		printf("judge: %s taken\n", name);
	else
		printf("judge: %s rejected: %s\n", name, log_text + (length > 100 ? length - 100 : 0));
	close(descriptor);
	fclose(file);
}

int main(void)
{
	if (getpid() != 1) {
		fputs("judge: this runs only as the first process of a guest\n", stderr);
		return EXIT_FAILURE;
	}

	DIR *directory = chdir("/btf") == 0 ? opendir(".") : NULL;

	for (const struct dirent *entry; directory && (entry = readdir(directory));)
		if (entry->d_name[0] != '.')
			judge(entry->d_name);
	fflush(stdout);
	tcdrain(STDOUT_FILENO);
	reboot(RB_AUTOBOOT);
	return EXIT_FAILURE;
}
