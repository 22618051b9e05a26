/* core/vexriscv/pipeline.h - VexRiscv's pipeline, cycle by cycle, for the length of one step.
 * Two fetch stages lead to decode, execute, memory and write-back. A stage that holds also holds
 * all earlier ones, so a younger word never delays an older one. Times count from the step's start.
 */
#pragma once
#include "core/model.h"
#include "core/vexriscv/word.h"

/* The cache accesses of a step, in order. */
enum {
    VEX_SLOT_OWN,
    VEX_SLOT_LATE_FLUSH, /* a fence.i takes effect only after the lookup of the next word */
    VEX_SLOT_AFTER_FLUSH,
    VEX_SLOT_DATA,
    VEX_SLOT_WRONG_PATH,
    VEX_WRONG_PATH_WORDS = 3,
    VEX_SLOT_WRONG_DATA_FLUSH = VEX_SLOT_WRONG_PATH + VEX_WRONG_PATH_WORDS,
    VEX_SLOT_WRONG_FLUSH,
    VEX_SLOT_REPLAY,
};

typedef enum { VEX_OLDER, VEX_PREVIOUS, VEX_OWN, VEX_WRONG } VexAge;

typedef struct {
    VexRole role;
    VexAge age;
    CycleCause cause; /* of a bubble */
    uint32_t late_in_execute, late_in_memory;
    uint32_t bus_cycles; /* of its command on the data bus */
} VexStage;

/* What fetch delivers next. With VEX_FEED_UNKNOWN, a word waits at the door of decode. */
typedef enum { VEX_FEED_OWN, VEX_FEED_WRONG_PATH, VEX_FEED_UNKNOWN } VexFeed;
typedef enum { VEX_DECODE_EMPTY, VEX_DECODE_ARRIVING, VEX_DECODE_FULL } VexDecode;

#define VEX_NO_LINE UINT32_MAX
enum { VEX_MAX_UNSURE_WAITS = 7 };

typedef struct {
    const Step *step;
    uint32_t now;

    VexFeed feed;
    uint32_t feed_address;
    uint32_t wrong_words;   /* that have left decode */
    uint8_t own_slot;       /* of the next lookup of the step's own word */
    uint32_t latest_line;   /* looked up, and so present; or VEX_NO_LINE */
    uint32_t fetch_free;    /* when the first fetch stage may take an address again */
    bool fetch_stopped;     /* by a trap on the wrong path */
    bool flush_pending;     /* of the instruction cache */
    bool flushed;           /* and nothing has been looked up since */
    bool tag_stage_full;    /* the second fetch stage */
    CycleCause fetch_cause; /* of the bubbles that fetch delivers */
    VexDecode decode;
    VexWord word; /* in decode */

    VexStage execute, memory, write_back;
    uint32_t execute_free;    /* when a data refill or flush lets it go */
    bool data_flush_started;  /* by the word in execute */
    uint32_t memory_free;     /* when the divider does */
    uint32_t write_back_free; /* the last cycle of the word there */
    /* The queue of two bus commands: when it has a place again, and when the bus is idle. */
    uint32_t queue_free, bus_free;

    /* What the step's own instruction has met. */
    bool previous_retired, own_retired, queue_was_full;
    uint32_t previous_stamp, own_stamp;
    uint32_t nearby_stores; /* bit n: it passed the store n before the latest in write-back */
    uint32_t causes[CAUSE_COUNT];
    uint32_t refill_starts[VEX_SLOT_REPLAY + 1], refill_count;
} VexPipeline;

/* The step's instruction, with the outcome of a branch settled. */
VexWord vex_own_word(const Step *step);

void vex_tick(VexPipeline *pipe);
/* Starts the bus command, if any, of the word that is in write-back from this cycle. */
void vex_enter_write_back(VexPipeline *pipe);
void vex_enter_memory(VexPipeline *pipe);

/* For how long a refill, or a flush of the port's cache, keeps its side of the pipeline waiting. */
uint32_t vex_refill_cycles(const Target *target, const RegionTiming *timing);
uint32_t vex_flush_cycles(const Target *target, Port port);

static inline uint32_t vex_line(const Core *core, uint32_t address)
{
    return address / target_cache(core->target, PORT_CODE, 0)->line_bytes;
}

static inline bool vex_is_access(VexRole role)
{
    return role >= ROLE_LOAD && role <= ROLE_COLLIDING_LOAD;
}
