/* For SECONDS, send requests over TCP on loopback and answer them: short ones, and now and then a long one.
 */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static void pass(int from, int to, size_t size)
{
	static char bytes[32768];

	if (send(from, bytes, size, 0) != (ssize_t)size ||
	    recv(to, bytes, size, MSG_WAITALL) != (ssize_t)size)
		err(EXIT_FAILURE, "transfer");
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	time_t end = time(NULL) + (argc > 1 ? strtol(argv[1], NULL, 10) : 1);
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0), on = 1;

	if (bind(listener, (struct sockaddr *)&address, size) || listen(listener, 1) ||
	    getsockname(listener, (struct sockaddr *)&address, &size) ||
	    connect(client, (struct sockaddr *)&address, size))
		err(EXIT_FAILURE, "connect");

	int server = accept(listener, NULL, NULL);

	setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	for (unsigned round = 0; time(NULL) < end; round++) {
		pass(client, server, 100);
		pass(server, client, round % 8 ? 1000 : 32768);
	}
	return EXIT_SUCCESS;
}
