/* annot/reader.h - What the readers of all formats share. */
#pragma once
#include "annot/lexer.h"
#include "annot/load.h"
#include "annot/sources.h"

typedef struct {
    Arena *arena;
    const Image *image;
    const AnnotRequest *request;
    Diag *diag;
    GArray *facts;
    Sources *sources;
    uint32_t files_read;
    uint32_t error_count;
} Reader;

/* Checks the fact and fills in its index and description. */
void reader_add(Reader *reader, Fact fact);
void reader_error(Reader *reader, DiagPlace place, const char *remedy, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
/* Warns of a statement that is left out, which can only make a bound looser. */
void reader_unused(Reader *reader, DiagPlace place, const char *statement);
/* Warns of a "?" that stands for a value. */
void reader_unfilled(Reader *reader, DiagPlace place);
/* A file's text in UTF-8, with no byte order mark. NULL after an error. */
const char *reader_text(Reader *reader, const char *path);

/* Reads statements that end in ';' with `read`, and goes on after one that is wrong. */
typedef void StatementReader(Reader *reader, TokenCursor *cursor, DiagPlace place);
void reader_statements(Reader *reader, const Token *tokens, const char *path,
                       StatementReader *read);
/* Moves to the end of the statement: its ';', or the '}' that closes its block. */
void reader_skip_statement(TokenCursor *cursor);

LoopFact reader_unbounded_loop(void);
Locator reader_number(int64_t number);
/* A variable, or ADDRESS+SIZE. It keeps `text`. */
bool reader_area(const char *text, Area *area);
const ContextStep *reader_step(Reader *reader, const ContextStep *outer, bool is_call, Locator at);
/* After the '(' of "(BASE, STRIDE, COUNT)", which holds COUNT + 1 values. */
ValueSet reader_progression(TokenCursor *cursor, Locator base);
/* The bytes of "int8" up to "uint64", or 0. */
uint32_t reader_type_bytes(const char *name);
/* Adds the facts that `bytes` bytes at `address` hold one of `values`. */
void reader_add_memory_value(Reader *reader, Fact fact, Locator address, uint32_t bytes,
                             ValueSet values);

void ffx_read(Reader *reader, const char *path, const char *text);
void f4_read(Reader *reader, const char *path, const char *text);
void ais_read(Reader *reader, const char *path, const char *text);
/* The section that CompCert leaves in the ELF, if there is one. */
void ais_read_section(Reader *reader);
void pragma_read_sources(Reader *reader);
