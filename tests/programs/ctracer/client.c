/* A program that uses library.c. Given a file's name, it says that it runs, and waits until that file has
 * bytes. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conn.h"

APART long conn_request(struct conn *conn)
{
	return library_send_twice(conn, 10);
}

int main(int argc, char **argv)
{
	struct conn conn = { .id = 5 };
	struct stat status;

	puts("running");
	fflush(stdout);
	while (argc > 1 && (stat(argv[1], &status) != 0 || !status.st_size))
		usleep(50000);
	library_send_twice(&conn, 0);
	for (int i = 0; i < 3; i++)
		printf("%ld\n", conn_request(&conn));
	return 0;
}
