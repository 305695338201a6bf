#include "../harness.h"

static Csr a, s;
static Index *kept, *totals;

void case_prepare(Source source) {
    a = load_matrix(source, EQUAL_ROWS);
    kept = allocate_by_entry(&a, EQUAL_ROWS, sizeof(Index));
    totals = allocate_for_each_thread(1, sizeof(Index));
    s = (Csr){a.rows, a.rows, allocate_by_row(&a, EQUAL_ROWS, sizeof(Index)), NULL, NULL};
    /* Left for the first call to touch: only the kernel knows which thread writes where. */
    s.column = allocate((size_t)a.start[a.rows], sizeof(Index));
}

void case_call(void) {
    strength(&a, STRENGTH_THRESHOLD, kept, totals, &s);
}

/* The size of entry k if it lies beside the diagonal and has the opposite sign, else 0. */
static double pull(Index i, Index k) {
    const int opposes = (a.value[k] < 0) != (a.value[a.start[i]] < 0);
    return a.column[k] != i && opposes ? fabs(a.value[k]) : 0;
}

void case_check(void) {
#pragma omp parallel for
    for (Index i = 0; i < a.rows; i++) {
        double strongest = 0;
        for (Index k = a.start[i]; k < a.start[i + 1]; k++)
            strongest = pull(i, k) > strongest ? pull(i, k) : strongest;
        Index next = s.start[i];
        for (Index k = a.start[i]; k < a.start[i + 1]; k++)
            if (pull(i, k) > STRENGTH_THRESHOLD * strongest)
                expect_equal("a strong column of row", i, s.column[next++], a.column[k]);
        expect_equal("the end of row", i, s.start[i + 1], next);
    }
}

Work case_work(void) {
    return strength_work(&a, &s);
}
