/* Code for which counting costs most: PROGRAM CASE. Each case takes a few seconds. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noipa))
enum { N = 1024 };
double x[N], y[N];
unsigned numbers[N];

/* One cycle a pass. */
APART static double tight(void) {
    long sum = 0;
    for (long i = 0; i < 4000000000; i++) {
        sum ^= i;
        __asm__ volatile("" : "+r"(sum));
    }
    return sum;
}

APART static void rows(int length) {
    for (int row = 0; row < N - 4; row += 4)
        for (int i = 0; i < length; i++)
            x[row + i] += y[i];
}

static double short_trips(void) {
    for (int call = 0; call < 2000000; call++)
        rows(3);
    return x[0];
}

APART static double branches(void) {
    long sum = 0;
    for (int round = 0; round < 1500000; round++)
        for (int i = 0; i < N; i++) {
            if (numbers[i] & 1)
                __asm__ volatile("add $3, %0" : "+r"(sum));
            if (numbers[i] & 2)
                __asm__ volatile("xor $5, %0" : "+r"(sum));
        }
    return sum;
}

APART static long next(long i) {
    return i + 1;
}

APART static double tiny_calls(void) {
    long i = 0;
    while (i < 1200000000)
        i = next(i);
    return i;
}

APART static long fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static double recursion(void) {
    return fibonacci(43);
}

APART static double library_calls(void) {
    double sum = 0;
    for (int i = 0; i < 250000000; i++)
        sum += exp(i * 1e-9);
    return sum;
}

APART static double switches(void) {
    long sum = 0;
    for (int round = 0; round < 600000; round++)
        for (int i = 0; i < N; i++)
            switch (numbers[i] % 8) {
            case 0: sum += 3; break;
            case 1: sum ^= i; break;
            case 2: sum -= round; break;
            case 3: sum <<= 1; break;
            case 4: sum >>= 1; break;
            case 5: sum |= 8; break;
            default: sum = ~sum;
            }
    return sum;
}

int main(int count, char **arguments) {
    const struct {
        const char *name;
        double (*run)(void);
    } cases[] = {{"tight", tight},           {"short-trips", short_trips},
                 {"branches", branches},     {"tiny-calls", tiny_calls},
                 {"recursion", recursion},   {"library-calls", library_calls},
                 {"switches", switches}};
    for (int i = 0; i < N; i++)
        numbers[i] = i;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strcmp(arguments[count - 1], cases[i].name) == 0)
            return printf("%g\n", cases[i].run()) < 0;
    return 1;
}
