/* A QEMU plugin that counts a compiled model's instructions. Library code counts towards the layer that
 * called it, except the compiler's own routines for multiplying and dividing, which are counted apart.
 * Debian ships no header for plugins, hence the declarations. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *, void (*)(unsigned, void *), int, void *);
void qemu_plugin_register_atexit_cb(uint64_t, void (*)(uint64_t, void *), void *);
size_t qemu_plugin_tb_n_insns(void *);
void *qemu_plugin_tb_get_insn(void *, size_t);
const char *qemu_plugin_insn_symbol(void *);

int qemu_plugin_version = 1;

enum { HARNESS = 4097, ROUTINES, CALLER }; /* 0 is model_invoke, and the layers follow */
static uint64_t counts[CALLER];
static uintptr_t current = HARNESS;

static void executed(unsigned cpu, void *data) {
    uintptr_t owner = (uintptr_t)data >> 16;
    if (owner <= HARNESS) current = owner;
    counts[owner == CALLER ? current : owner] += (uintptr_t)data & 0xffff;
}

static void translated(uint64_t id, void *block) {
    const char *name = qemu_plugin_insn_symbol(qemu_plugin_tb_get_insn(block, 0));
    uintptr_t owner = !name                           ? CALLER
                      : !strncmp(name, "layer", 5)    ? atoi(name + 5)
                      : !strcmp(name, "model_invoke") ? 0
                      : !strcmp(name, "_start")       ? HARNESS
                      : !strncmp(name, "__", 2)       ? ROUTINES
                                                      : CALLER;
    qemu_plugin_register_vcpu_tb_exec_cb(block, executed, 0, (void *)(owner << 16 | qemu_plugin_tb_n_insns(block)));
}

static void report(uint64_t id, void *data) {
    for (int owner = 0; owner < HARNESS; owner++) fprintf(stderr, "%lu ", counts[owner]);
    fprintf(stderr, "%lu\n", counts[ROUTINES]);
}

int qemu_plugin_install(uint64_t id, void *info, int argc, char **argv) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
    qemu_plugin_register_atexit_cb(id, report, NULL);
    return 0;
}
