CFLAGS ?= -O2 -g
OPENMP ?= -fopenmp

cg: cg.c
	$(CC) $(CFLAGS) $(OPENMP) -o $@ cg.c -lm
