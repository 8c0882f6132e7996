/* Where the types of the running kernel are. */
#pragma once

#include "base/error.h"

/* The file that has its BTF, whether or not that exists. */
const char *running_kernel_btf(void);

/* A vmlinux that has its build ID, to be freed; or NULL. */
char *running_kernel_vmlinux(void);
