/* Times our spmv and hypre's in turns, on the same arrays. Prints the seconds of each, a pair a
   line. */
#include "../kernels/harness/harness.h"

#include <seq_mv.h>

_Static_assert(sizeof(HYPRE_Int) == sizeof(Index), "hypre must have indices as wide as ours");

static hypre_Vector *as_hypre(double *data, Index length) {
    hypre_Vector *vector = hypre_SeqVectorCreate(length);
    hypre_VectorData(vector) = data;
    hypre_SeqVectorInitialize(vector);
    return vector;
}

static void expect_product(const Csr *a, const double *x, const double *y) {
    for (Index i = 0; i < a->rows; i++)
        expect_close("element", i, y[i], row_times(a, i, x));
}

int main(int count, char **arguments) {
    if (count != 3)
        fail("usage: %s GRID ROUNDS", arguments[0]);
    omp_set_num_threads(1);
    HYPRE_Init();
    const Csr a = load_matrix((Source){NULL, atoi(arguments[1])}, EQUAL_ENTRIES);
    double *x = seeded_by_column(&a, EQUAL_ENTRIES, 1);
    double *y = allocate_by_row(&a, EQUAL_ENTRIES, sizeof(double));
    hypre_CSRMatrix *their_a = hypre_CSRMatrixCreate(a.rows, a.columns, a.start[a.rows]);
    hypre_CSRMatrixI(their_a) = a.start;
    hypre_CSRMatrixJ(their_a) = a.column;
    hypre_CSRMatrixData(their_a) = a.value;
    hypre_Vector *their_x = as_hypre(x, a.columns), *their_y = as_hypre(y, a.rows);

    spmv(&a, x, unwritten(y, a.rows));
    expect_product(&a, x, y);
    unwritten(y, a.rows);
    hypre_CSRMatrixMatvec(1, their_a, their_x, 0, their_y);
    expect_product(&a, x, y);

    for (int round = 0; round < atoi(arguments[2]); round++) {
        double seconds[2];
        for (int turn = 0; turn < 2; turn++) {
            const int is_theirs = (round + turn) % 2;
            const double start = omp_get_wtime();
            if (is_theirs)
                hypre_CSRMatrixMatvec(1, their_a, their_x, 0, their_y);
            else
                spmv(&a, x, y);
            seconds[is_theirs] = omp_get_wtime() - start;
        }
        printf("%.9f %.9f\n", seconds[0], seconds[1]);
    }
    return 0;
}
