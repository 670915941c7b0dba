/* Runs a model under qemu-user on each sample of stdin. Writes the outputs, then the bytes of stack used. */
#include "model.h"

#ifdef __riscv
enum { READ = 63, WRITE = 64, EXIT = 93 };
#define STACK_POINTER "mv %0, sp"
static long call(long number, long file, const void *bytes, long count) {
    register long a7 __asm__("a7") = number, a0 __asm__("a0") = file, a2 __asm__("a2") = count;
    register const void *a1 __asm__("a1") = bytes;
    __asm__ volatile("ecall" : "+r"(a0) : "r"(a7), "r"(a1), "r"(a2) : "memory");
    return a0;
}
#else
enum { READ = 12, WRITE = 13, EXIT = 118 };
#define STACK_POINTER "mov %0, a1"
static long call(long number, long file, const void *bytes, long count) {
    register long a2 __asm__("a2") = number, a6 __asm__("a6") = file, a4 __asm__("a4") = count;
    register const void *a3 __asm__("a3") = bytes;
    __asm__ volatile("syscall" : "+r"(a2) : "r"(a6), "r"(a3), "r"(a4) : "memory");
    return a2;
}

/* An ESP8266 has these in ROM, so its libgcc lacks them. */
uint64_t __muldi3(uint64_t a, uint64_t b) {
    const uint32_t a0 = a & 0xffff, a1 = (uint32_t)a >> 16, b0 = b & 0xffff, b1 = (uint32_t)b >> 16;
    const uint32_t high = a1 * b1 + (uint32_t)(a >> 32) * (uint32_t)b + (uint32_t)a * (uint32_t)(b >> 32);
    return ((uint64_t)high << 32) + (((uint64_t)(a0 * b1) + a1 * b0) << 16) + a0 * b0;
}

uint32_t __udivsi3(uint32_t a, uint32_t b) {
    uint32_t quotient = 0;
    for (int bit = 31; bit >= 0; bit--) {
        if (a >> bit >= b) a -= b << bit, quotient |= 1u << bit;
    }
    return quotient;
}

int32_t __divsi3(int32_t a, int32_t b) {
    const int32_t quotient = __udivsi3(a < 0 ? -a : a, b < 0 ? -b : b);
    return (a < 0) == (b < 0) ? quotient : -quotient;
}
#endif

void _start(void) {
    volatile uint32_t *top;
    int32_t used = 8192;
    __asm__ volatile(STACK_POINTER : "=r"(top));
    for (int i = 1; i <= used / 4; i++) top[-i] = 0xdeadbeef;
    while (call(READ, 0, model_input(), MODEL_INPUT_SIZE) == MODEL_INPUT_SIZE) {
        model_invoke();
        call(WRITE, 1, model_output(), MODEL_OUTPUT_SIZE);
    }
    while (top[-used / 4] == 0xdeadbeef) used -= 4;
    call(WRITE, 1, &used, 4);
    call(EXIT, 0, 0, 0);
}
