/* A cause for each kind of advice. The macros follow it. */
#define KEEP __attribute__((noipa))

#ifndef ROW_PADDING
#define ROW_PADDING 0
#endif
#ifndef GAP
#define GAP 0
#endif

enum { CHANNELS = 8, SAMPLES = 256 };
unsigned planar[CHANNELS][SAMPLES + ROW_PADDING / 4], frames[SAMPLES][CHANNELS];

KEEP void transpose(void)
{
#if defined INTERCHANGE
    for (unsigned channel = 0; channel < CHANNELS; channel++)
        for (unsigned sample = 0; sample < SAMPLES; sample++)
#elif defined TILE
    for (unsigned first = 0; first < CHANNELS; first += TILE)
        for (unsigned sample = 0; sample < SAMPLES; sample++)
            for (unsigned channel = first; channel < first + TILE; channel++)
#else
    for (unsigned sample = 0; sample < SAMPLES; sample++)
        for (unsigned channel = 0; channel < CHANNELS; channel++)
#endif
            frames[sample][channel] = planar[channel][sample];
}

struct {
    int left[1024];
    char gap[GAP];
    int right[1024];
} pair;

KEEP int clash(void)
{
    int sum = 0;
    for (int i = 0; i < 1024; i++)
        sum += pair.left[i] * pair.right[i];
    return sum;
}

int samples[4096], mean, peak;

KEEP void two_passes(void)
{
    int sum = 0, bits = 0;
    for (int i = 0; i < 4096; i++)
#ifdef FUSE
        sum += samples[i],
#else
        sum += samples[i];
    for (int i = 0; i < 4096; i++)
#endif
            bits |= samples[i];
    mean = sum;
    peak = bits;
}

#ifdef TOGETHER
#define APART __attribute__((aligned(32)))
#else
#define APART __attribute__((aligned(4096)))
#endif

KEEP APART int scale(int x)
{
    __asm__ volatile(".rept 16\n nop\n .endr");
    return 3 * x + 1;
}

KEEP APART int rivals(void)
{
    int sum = 0;
    for (int i = 0; i < 200; i++)
        sum += scale(i);
    return sum;
}

volatile int ready;
int gain;
float level;
double exact;
long long ticks;

KEEP void wait(void)
{
    while (!ready) { /* polling */
    }
}

KEEP void amplify(int *to, int n)
{
    for (int i = 0; i < n; i++)
        to[i] += gain; /* invariant-load */
}

KEEP void arithmetic(int n)
{
    level *= 1.5F; /* soft-float */
    exact += 0.1;  /* double */
    ticks /= n;    /* division */
}

__attribute__((optimize("O0"))) KEEP int unoptimized(void)
{
    int sum = 0;
    for (int i = 0; i < 50; i++) /* spills */
        sum += i;
    return sum;
}

KEEP int either(int slow)
{
    if (slow)
        return clash();
    amplify(samples, 10);
    return 0;
}

KEEP void thrice(void)
{
    for (int i = 0; i < 3; i++)
        amplify(samples, 100);
}

int main(void)
{
    transpose();
    clash();
    two_passes();
    rivals();
    return 0;
}
