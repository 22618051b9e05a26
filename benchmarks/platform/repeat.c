/* Takes the place of main.c for timing the simulator: runs every input set, over and over. */
#include "task.h"

int main(void)
{
    for (;;) {
        for (unsigned i = 0; i < task_input_count; i++) {
            task_load_input(i);
            task();
        }
    }
}
