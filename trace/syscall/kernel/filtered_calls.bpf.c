/* Records the calls that fail, or that last. Its own object spares the other one the stash's code and tests.
 */
#define IS_FILTERING true

#include "syscall/kernel/calls.bpf.h"
