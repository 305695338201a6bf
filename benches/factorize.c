/* Spends its time in many functions of OpenBLAS, a library of 35 MB. */
#include <stdlib.h>

enum { N = 500 };
void dgesvd_(const char *, const char *, int *, int *, double *, int *, double *, double *, int *,
    double *, int *,
             double *, int *, int *, size_t, size_t);

int main(void) {
    static double a[N * N], u[N * N], v[N * N], values[N], work[100 * N];
    int n = N, room = 100 * N, info = 0;
    for (int round = 0; round < 4 && info == 0; round++) {
        for (int i = 0; i < N * N; i++)
            a[i] = (double)rand() / RAND_MAX;
        dgesvd_("A", "A", &n, &n, a, &n, values, u, &n, v, &n, work, &room, &info, 1, 1);
    }
    return info;
}
