/* Kernels with a size argument, which main() calls at three sizes. */
#define KERNEL __attribute__((noinline, used))
enum { MOST = 64 };

int left[MOST * MOST], right[MOST * MOST], out[MOST * MOST];
short taps[MOST];
volatile int sizes[3] = { 20, 37, 64 };
volatile int sink;

KERNEL int sum(const int *values, int n)
{
    int total = 0;
    for (int i = 0; i < n; i++)
        total += values[i];
    return total;
}

KERNEL void axpy(int *y, const int *x, int n)
{
    while (n--)
        *y++ += 5 * *x++;
}

KERNEL void every_other(unsigned n, int *to)
{
    for (unsigned i = 0; i < 2 * n; i += 2)
        to[i] = left[i] ^ right[i];
}

KERNEL void fir(int n)
{
    for (int i = 0; i < n; i++) {
        int total = 0;
        for (int k = 0; k < 40; k++)
            total += taps[k] + left[i + k];
        out[i] = total;
    }
}

KERNEL void transpose(int n)
{
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            out[k * n + i] = left[i * n + k];
}

KERNEL void cube(int n)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            int total = 0;
            for (int k = 0; k < n; k++)
                total += left[i * n + k] ^ right[k * n + j];
            out[i * n + j] = total;
        }
}

KERNEL int pairs(int n)
{
    int total = 0;
    for (int i = 0; i < n; i++)
        for (int k = i + 1; k < n; k++)
            total += left[i] ^ left[k];
    return total;
}

/* Triangular through a call. */
KERNEL void prefixes(int n)
{
    for (int i = 1; i <= n; i++)
        out[i] = sum(left, i);
}

int main(void)
{
    for (int i = 0; i < 3; i++) {
        sink = sum(right, sizes[i]);
        axpy(out, left, sizes[i]);
        every_other((unsigned)sizes[i], out);
        fir(sizes[i]);
        transpose(sizes[i]);
        cube(sizes[i]);
        sink = pairs(sizes[i]);
    }
    for (int i = 0; i < 3; i++)
        prefixes(sizes[i]);
    return 0;
}
