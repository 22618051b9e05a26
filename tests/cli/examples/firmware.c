/* The program that the examples in --help speak of. */
int samples[16], result;

__attribute__((noipa)) int fir(const int *x, int n)
{
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += x[i];
    return sum;
}

__attribute__((noipa)) void task(void)
{
    result = fir(samples, 16);
}

int main(void)
{
    task();
    return 0;
}

#ifdef __arm__
/* It follows the two words of start-arm.S, and ends with SysTick's handler. */
__attribute__((section(".vectors"))) void (*const handlers[14])(void) = { [13] = task };
#endif
