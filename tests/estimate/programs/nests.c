/* Loop nests over N by N matrices. main() runs each once, from a cache that holds none of them. */
#define KERNEL __attribute__((noinline, used))
#define FOR_EACH(i, first, end) for (int i = (first); i < (end); i++)
enum { TILE = 8, RAGGED = 14, TAPS = 48, FLUSHED_WORDS = 8192 };

int a[N][N], b[N][N], c[N][N], taps[TAPS];
volatile int other[FLUSHED_WORDS];

KERNEL void ijk(void)
{
    FOR_EACH (i, 0, N)
        FOR_EACH (j, 0, N) {
            int sum = 0;
            FOR_EACH (k, 0, N)
                sum += a[i][k] * b[k][j];
            c[i][j] = sum;
        }
}

KERNEL void ikj(void)
{
    FOR_EACH (i, 0, N)
        FOR_EACH (k, 0, N)
            FOR_EACH (j, 0, N)
                c[i][j] += a[i][k] * b[k][j];
}

KERNEL void jki(void)
{
    FOR_EACH (j, 0, N)
        FOR_EACH (k, 0, N)
            FOR_EACH (i, 0, N)
                c[i][j] += a[i][k] * b[k][j];
}

KERNEL void tiled(void)
{
    for (int jj = 0; jj < N; jj += TILE)
        for (int kk = 0; kk < N; kk += TILE)
            FOR_EACH (i, 0, N)
                FOR_EACH (k, kk, kk + TILE)
                    FOR_EACH (j, jj, jj + TILE)
                        c[i][j] += a[i][k] * b[k][j];
}

/* Its last tiles are cut short. */
KERNEL void ragged(void)
{
    for (int jj = 0; jj < N; jj += RAGGED)
        for (int kk = 0; kk < N; kk += RAGGED)
            FOR_EACH (i, 0, N)
                FOR_EACH (k, kk, kk + RAGGED < N ? kk + RAGGED : N)
                    for (int j = jj; j < jj + RAGGED && j < N; j++)
                        c[i][j] += a[i][k] * b[k][j];
}

KERNEL void transpose(void)
{
    FOR_EACH (i, 0, N)
        FOR_EACH (j, 0, N)
            b[i][j] = a[j][i];
}

KERNEL void stencil(void)
{
    FOR_EACH (i, 1, N - 1)
        FOR_EACH (j, 1, N - 1)
            b[i][j] = a[i - 1][j] + a[i][j - 1] + a[i][j + 1] + a[i + 1][j];
}

KERNEL void fir(void)
{
    const int *in = &a[0][0];
    int *out = &c[0][0];
    FOR_EACH (i, 0, N * N - TAPS) {
        int sum = 0;
        FOR_EACH (k, 0, TAPS)
            sum += taps[k] * in[i + k];
        out[i] = sum;
    }
}

KERNEL void strided(void)
{
    const int *in = &b[0][0];
    int *out = &c[0][0];
    FOR_EACH (phase, 0, 6)
        FOR_EACH (i, 0, N * N / 6)
            out[phase * (N * N / 6) + i] = in[6 * i + phase];
}

KERNEL void triangle(void)
{
    FOR_EACH (i, 0, N)
        FOR_EACH (j, 0, i + 1) {
            int sum = 0;
            FOR_EACH (k, 0, j + 1)
                sum += a[i][k] * b[j][k];
            c[i][j] = sum;
        }
}

__attribute__((noipa)) int dot(const int *x, const int *y, int n)
{
    int sum = 0;
    FOR_EACH (i, 0, n)
        sum += x[i] * y[i];
    return sum;
}

KERNEL void by_calls(void)
{
    FOR_EACH (i, 0, N)
        FOR_EACH (j, 0, N)
            c[i][j] = dot(a[i], b[j], N);
}

void (*volatile const kernels[])(void) = { ijk,     ikj, jki,     tiled,    ragged,  transpose,
                                           stencil, fir, strided, triangle, by_calls };

int main(void)
{
    FOR_EACH (n, 0, (int)(sizeof kernels / sizeof *kernels)) {
        void (*const kernel)(void) = kernels[n];
        FOR_EACH (i, 0, FLUSHED_WORDS)
            (void)other[i];
        kernel();
    }
    return 0;
}
