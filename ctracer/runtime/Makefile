# Trace the functions of a kernel that take a pointer to one struct. `make help` tells how.
# Settings reach ctracer-steps through the environment, where no shell takes them apart.
.SUFFIXES:
.NOTPARALLEL:
.PHONY: module load log unload callgraphs callgraph clean help

HOSTCC ?= cc
export MAKE

module:
	+@./ctracer-steps module
	@$(MAKE) --no-print-directory ctracer2ostra

callgraphs callgraph: ctracer2ostra
	@./ctracer-steps callgraphs

# `load` at the start of a line would be a directive.
log load unload clean help:
	@./ctracer-steps $@

ctracer2ostra: ctracer2ostra.c ctracer_convert.c ctracer_convert.h ctracer_log.h
	@$(HOSTCC) -O2 -I. -o $@ ctracer2ostra.c ctracer_convert.c

ctracer2ostra.c:
	$(error nothing has been generated here yet: make CLASS=STRUCT)
