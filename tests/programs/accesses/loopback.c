/* Requests and replies of several sizes over one TCP connection on loopback, which uses BBR. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t length = sizeof(address);
	static char buffer[8192];

	if (argc != 2 || setsockopt(client, IPPROTO_TCP, TCP_CONGESTION, "bbr", 3) ||
	    bind(listener, (struct sockaddr *)&address, length) || listen(listener, 1) ||
	    getsockname(listener, (struct sockaddr *)&address, &length) ||
	    connect(client, (struct sockaddr *)&address, length))
		return 1;

	int server = accept(listener, NULL, NULL);

	for (long i = 0, count = strtol(argv[1], NULL, 10); i < count; i++) {
		ssize_t size = 64 << i % 8;

		if (write(client, buffer, size) != size || recv(server, buffer, size, MSG_WAITALL) != size ||
		    write(server, buffer, 64) != 64 || recv(client, buffer, 64, MSG_WAITALL) != 64)
			return 1;
	}
	return 0;
}
