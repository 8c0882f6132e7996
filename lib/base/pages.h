/* Memory for big tables that are read at random, where small pages would add a TLB miss to each cache miss.
 */
#pragma once

#include <stddef.h>

#define HUGE_PAGE_SIZE ((size_t)2 << 20)

/* Like malloc(), and given back by free(). */
void *pages_alloc(size_t size);

/* Likewise, but zeroed. */
void *pages_zalloc(size_t size);
