#include "../kernels/harness/harness.h"

Csr pattern(const char *name);
