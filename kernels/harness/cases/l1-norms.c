#include "../harness.h"

static Csr a;
static double *norm;

void case_prepare(Source source) {
    a = load_matrix(source, EQUAL_ROWS);
    norm = unwritten(allocate_by_row(&a, EQUAL_ROWS, sizeof(double)), a.rows);
}

void case_call(void) {
    l1_norms(&a, norm);
}

void case_check(void) {
#pragma omp parallel for
    for (Index i = 0; i < a.rows; i++) {
        Sum want = {0, 0, 0};
        for (Index k = a.start[i]; k < a.start[i + 1]; k++)
            add_term(&want, a.value[k] < 0 ? -a.value[k] : a.value[k]);
        expect_close("the norm of row", i, norm[i], want);
    }
}

Work case_work(void) {
    return l1_norms_work(&a);
}
