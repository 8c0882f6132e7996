#include "query/slab_names.h"

#include <string.h>

#include "model/names.h"

/* An object is rounded up to a cacheline, and may be followed by a free pointer or a small mask. */
#define MOST_OVERHEAD 192

/* The common caches whose names do not lead to their structs. */
static const struct {
	const char *cache, *type;
} known_caches[] = {
	{ "TCP", "tcp_sock" },
	{ "TCPv6", "tcp6_sock" },
	{ "UDP", "udp_sock" },
	{ "UDPv6", "udp6_sock" },
	{ "RAW", "raw_sock" },
	{ "RAWv6", "raw6_sock" },
	{ "UNIX", "unix_sock" },
	{ "UNIX-STREAM", "unix_sock" },
	{ "tw_sock_TCP", "tcp_timewait_sock" },
	{ "request_sock_TCP", "tcp_request_sock" },
	{ "sock_inode_cache", "socket_alloc" },
	{ "skbuff_head_cache", "sk_buff" },
	{ "skbuff_fclone_cache", "sk_buff_fclones" },
	{ "filp", "file" },
	{ "radix_tree_node", "xa_node" },
	{ "ip_dst_cache", "rtable" },
	{ "ip6_dst_cache", "rt6_info" },
	{ "nf_conntrack", "nf_conn" },
	{ "eventpoll_epi", "epitem" },
	{ "eventpoll_pwq", "eppoll_entry" },
	{ "mnt_cache", "mount" },
	{ "net_namespace", "net" },
};

static const struct dwarves_type *fitting_struct(const struct dwarves_model *model, const char *name,
						 uint64_t least, uint64_t most)
{
	for (const struct dwarves_type *type = NULL; (type = names_find(model, name, type));)
		if (type->key.kind == DWARVES_STRUCT && type->key.size >= max_u64(least, 1) &&
		    type->key.size <= most)
			return type;
	return NULL;
}

/* `ext4_inode_cache` holds ext4_inode_info: struct ext4_inode exists too, but is far smaller. */
const struct dwarves_type *slab_type(const struct dwarves_model *model, const char *cache,
				     uint64_t object_size)
{
	static const char *const cache_endings[] = { "", "_cache", "_cachep", "_jar", "_slab" };
	static const char *const type_endings[] = { "_struct", "_info", "" };
	uint64_t least = max_u64(object_size / 2, object_size - min_u64(object_size, MOST_OVERHEAD));
	const struct dwarves_type *type = fitting_struct(model, cache, 0, object_size);
	size_t length = strlen(cache);

	for (size_t i = 0; i < ARRAY_SIZE(known_caches) && !type; i++)
		if (strcmp(cache, known_caches[i].cache) == 0)
			type = fitting_struct(model, known_caches[i].type, 0, object_size);
	for (size_t i = 0; i < ARRAY_SIZE(cache_endings); i++) {
		size_t stem = length - min_u64(length, strlen(cache_endings[i]));

		for (size_t j = 0;
		     j < ARRAY_SIZE(type_endings) && !type && strcmp(cache + stem, cache_endings[i]) == 0;
		     j++) {
			char name[128];

			if (snprintf(name, sizeof(name), "%.*s%s", (int)stem, cache, type_endings[j]) <
			    (int)sizeof(name))
				type = fitting_struct(model, name, least, object_size);
		}
	}
	return type;
}
