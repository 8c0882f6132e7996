/* The machines. Only their own files and arch.c include this; all others call arch_of(). */
#pragma once

#include <elf.h>

#include "arch/arch.h"

extern const struct arch arch_x86_64;
extern const struct arch arch_i386;
extern const struct arch arch_aarch64;
extern const struct arch arch_arm;
extern const struct arch arch_riscv;
extern const struct arch arch_loongarch;
extern const struct arch arch_ppc;
extern const struct arch arch_ppc64;
extern const struct arch arch_s390;
extern const struct arch arch_mips;
extern const struct arch arch_sparc;
extern const struct arch arch_sparcv9;
extern const struct arch arch_xtensa;
extern const struct arch arch_arcompact;
extern const struct arch arch_arcv2;
extern const struct arch arch_bpf;
extern const struct arch arch_avr;
extern const struct arch arch_msp430;
extern const struct arch arch_m68k;
extern const struct arch arch_hexagon;
