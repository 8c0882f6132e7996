/* A shared library. Its second method reaches the first through the PLT. */
#include "conn.h"

APART long library_send(struct conn *conn, long size)
{
	return conn->sent += size;
}

long library_send_twice(struct conn *conn, long size)
{
	library_send(conn, size);
	return library_send(conn, size);
}
