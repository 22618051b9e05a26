/* annot/lexer.h - Tokens of C sources and of the annotation languages, which borrow C's. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

typedef enum { TOKEN_END, TOKEN_WORD, TOKEN_NUMBER, TOKEN_STRING, TOKEN_MARK } TokenKind;

/* Both count from 1, and the column counts bytes, as DWARF's does. */
typedef struct {
    uint32_t line, column;
} TextPoint;

typedef struct {
    TokenKind kind;
    const char *text; /* points into the input; a string includes its quotes */
    uint32_t length;
    TextPoint at;
    bool starts_line; /* a line that ends in a backslash goes on in the next */
} Token;

typedef enum { LEX_SLASH_COMMENTS, LEX_HASH_COMMENTS_TOO } LexStyle;

/* Never fails: an unclosed string ends with its line. The last token is TOKEN_END. */
Token *lex(Arena *arena, const char *text, LexStyle style);

bool token_is(const Token *token, const char *text);
/* `texts` is a list separated by blanks. */
bool token_in(const Token *token, const char *texts);
/* Without its quotes, if it is a string. */
char *token_text(Arena *arena, const Token *token);
int text_point_compare(TextPoint a, TextPoint b);

/* Decimal, 0x, 0b or leading-0 octal, below 2^63. */
bool lex_number(const char *text, uint64_t *value);

/* Reads tokens in order. The first failure sticks, and the cursor then matches nothing more. */
typedef struct {
    Arena *arena;
    const Token *token;
    const char *error; /* says what is wrong at `token` */
} TokenCursor;

void tokens_fail(TokenCursor *cursor, const char *expected);
bool tokens_sees(const TokenCursor *cursor, TokenKind kind);
/* Takes a run of tokens such as "no return", in any letter case, or else takes nothing. */
bool tokens_take(TokenCursor *cursor, const char *phrase);
void tokens_expect(TokenCursor *cursor, const char *phrase);
/* These give 0 or "" on failure. */
uint64_t tokens_number(TokenCursor *cursor);
uint32_t tokens_word(TokenCursor *cursor); /* a number that fits 32 bits */
const char *tokens_text(TokenCursor *cursor, TokenKind kind, const char *expected);
