/* Open files are named as /proc/PID/fd names them, and sockets by their addresses. */
#include <arpa/inet.h>
#include <linux/magic.h>

#include "syscall/decode/values.h"

/* Since Linux 6.9. */
#ifndef PID_FS_MAGIC
#define PID_FS_MAGIC 0x50494446
#endif

void print_ip_address(struct out *out, struct span address)
{
	char text[INET6_ADDRSTRLEN];

	if (address.size == sizeof(struct in_addr) || address.size == sizeof(struct in6_addr))
		out_text(out, inet_ntop(address.size == sizeof(struct in_addr) ? AF_INET : AF_INET6,
					address.data, text, sizeof(text)));
	else
		print_quoted(out, address, QUOTE_BYTES);
}

void print_unix_path(struct out *out, struct span path)
{
	if (path.size && !path.data[0]) {
		out_char(out, '@');
		path = (struct span){ path.data + 1, path.size - 1 };
	} else if (path.size) {
		path.size = strnlen((const char *)path.data, path.size);
	}
	print_quoted(out, path, QUOTE_TEXT);
}

static void print_endpoint(struct out *out, const struct socket_item *socket, const uint8_t *address,
			   unsigned port)
{
	bool is_v6 = socket->family == AF_INET6;

	out_text(out, is_v6 ? "[" : "");
	print_ip_address(out,
			 (struct span){ address, is_v6 ? sizeof(struct in6_addr) : sizeof(struct in_addr) });
	out_text(out, is_v6 ? "]:" : ":");
	out_decimal(out, port, 0);
}

static void print_socket(const struct values *values, struct out *out, uint64_t inode, struct span bytes)
{
	const struct socket_item *socket = (const struct socket_item *)bytes.data;
	struct span path = { bytes.data + sizeof(*socket), bytes.size - sizeof(*socket) };
	bool is_ip = socket->family == AF_INET || socket->family == AF_INET6;
	unsigned peer_port = load_unsigned(socket->peer_port, sizeof(socket->peer_port), true);

	if (is_ip && socket->type == SOCK_RAW)
		out_text(out, "RAW");
	else if (is_ip)
		print_family(out, tables_family(values->tables, "ip_protocol"), socket->protocol);
	else
		print_family(out, tables_family(values->tables, "family"), socket->family);
	if (socket->family == AF_INET6)
		out_text(out, "v6");
	if (socket->family == AF_UNIX && socket->type == SOCK_STREAM)
		out_text(out, "-STREAM");
	out_text(out, ":[");
	if (is_ip && socket->local_port && socket->type != SOCK_RAW) {
		print_endpoint(out, socket, socket->local_address, socket->local_port);
		if (peer_port) {
			out_text(out, "->");
			print_endpoint(out, socket, socket->peer_address, peer_port);
		}
	} else {
		out_decimal(out, inode, 0);
	}
	if (path.size) {
		out_char(out, ',');
		print_unix_path(out, path);
	}
	out_char(out, ']');
}

/* @names are terminated, the innermost first. */
static void print_path(struct out *out, struct span names)
{
	if (!names.size)
		out_char(out, '/');
	for (size_t end = names.size; end;) {
		const uint8_t *before = memrchr(names.data, '\0', end - 1);
		size_t start = before ? (size_t)(before + 1 - names.data) : 0;

		out_char(out, '/');
		print_quoted(out, (struct span){ names.data + start, end - 1 - start }, QUOTE_PATH);
		end = start;
	}
}

static void print_pseudo_file(struct out *out, const struct descriptor_item *file, struct span name)
{
	switch (file->file_system) {
	case PIPEFS_MAGIC:
	case NSFS_MAGIC:
	case SOCKFS_MAGIC:
		out_text(out, file->file_system == PIPEFS_MAGIC ? "pipe" : "");
		out_text(out, file->file_system == NSFS_MAGIC ? "namespace" : "");
		out_text(out, file->file_system == SOCKFS_MAGIC ? "socket" : "");
		out_format(out, ":[%llu]", (unsigned long long)file->inode);
		break;
	case PID_FS_MAGIC:
		out_text(out, "anon_inode:[pidfd]");
		break;
	case ANON_INODE_FS_MAGIC:
		out_text(out, "anon_inode:");
		print_quoted(out, (struct span){ name.data, name.size - !!name.size }, QUOTE_PATH);
		break;
	default:
		print_path(out, name);
		out_text(out, " (deleted)");
	}
}

void print_open_file(const struct values *values, struct out *out, const struct item *item)
{
	const struct descriptor_item *file = (const struct descriptor_item *)(item + 1);

	if (item->size < sizeof(*file))
		return;

	struct span rest = { (const uint8_t *)(file + 1), item->size - sizeof(*file) };

	out_char(out, '<');
	if ((file->flags & DESCRIPTOR_IS_SOCKET) && rest.size >= sizeof(struct socket_item)) {
		print_socket(values, out, file->inode, rest);
	} else if (file->flags & DESCRIPTOR_IS_LINK) {
		print_quoted(out, rest, QUOTE_PATH);
	} else if (file->flags & DESCRIPTOR_IS_PSEUDO) {
		print_pseudo_file(out, file, rest);
	} else {
		out_text(out, item->flags & ITEM_IS_CUT ? "..." : "");
		print_path(out, rest);
		out_text(out, file->flags & DESCRIPTOR_IS_DELETED ? " (deleted)" : "");
	}
	out_char(out, '>');
}
