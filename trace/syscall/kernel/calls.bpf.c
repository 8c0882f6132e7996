/* Records every selected call. */
#define IS_FILTERING false

#include "syscall/kernel/calls.bpf.h"
