/* What the BPF program tells the guest's init. */
#pragma once

#define ADDEND 41

struct results {
	int calls;
	int sum;	 /* from the module's kfunc */
	int running_pid; /* from a per-CPU variable */
};
