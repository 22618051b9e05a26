#include "annot/lexer.h"

#include <string.h>

typedef struct {
    const char *next, *line_start;
    uint32_t line;
} Scanner;

/* A line ends in LF, CRLF or a lone CR. */
static size_t line_end_length(const char *text)
{
    if (text[0] == '\r')
        return text[1] == '\n' ? 2 : 1;
    return text[0] == '\n';
}

static bool take_line_end(Scanner *scanner)
{
    const size_t length = line_end_length(scanner->next);
    if (length == 0)
        return false;
    scanner->next += length;
    scanner->line_start = scanner->next;
    scanner->line++;
    return true;
}

static bool take_continuation(Scanner *scanner)
{
    if (*scanner->next != '\\' || line_end_length(scanner->next + 1) == 0)
        return false;
    scanner->next++;
    return take_line_end(scanner);
}

static bool at_line_end(const Scanner *scanner)
{
    return *scanner->next == '\0' || line_end_length(scanner->next) > 0;
}

static bool take_comment(Scanner *scanner, LexStyle style)
{
    const char *text = scanner->next;
    if (text[0] == '/' && text[1] == '*') {
        scanner->next += 2;
        while (*scanner->next && strncmp(scanner->next, "*/", 2) != 0)
            if (!take_line_end(scanner))
                scanner->next++;
        scanner->next += *scanner->next ? 2 : 0;
        return true;
    }
    const bool hash = text[0] == '#' && style == LEX_HASH_COMMENTS_TOO;
    if (!hash && !(text[0] == '/' && text[1] == '/'))
        return false;
    while (!at_line_end(scanner))
        if (hash || !take_continuation(scanner))
            scanner->next++;
    return true;
}

/* Returns whether a line ended. */
static bool skip_space(Scanner *scanner, LexStyle style)
{
    bool line_ended = false;
    for (;;) {
        if (take_line_end(scanner))
            line_ended = true;
        else if (g_ascii_isspace(*scanner->next))
            scanner->next++;
        else if (!take_continuation(scanner) && !take_comment(scanner, style))
            return line_ended;
    }
}

static bool is_word_byte(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_' || byte == '$' || (byte & 0x80) != 0;
}

static void take_string(Scanner *scanner)
{
    const char quote = *scanner->next++;
    while (!at_line_end(scanner)) {
        if (take_continuation(scanner))
            continue;
        const char byte = *scanner->next++;
        if (byte == quote)
            return;
        if (byte == '\\' && *scanner->next)
            scanner->next++;
    }
}

static TokenKind take_token(Scanner *scanner)
{
    static const char pairs[][2] = { "->", "..", "::", "<=", ">=", "==", "!=",
                                     "<<", ">>", "&&", "||", "++", "--" };
    const char first = *scanner->next;
    if (first == '\0')
        return TOKEN_END;
    if (first == '"' || first == '\'') {
        take_string(scanner);
        return TOKEN_STRING;
    }
    if (is_word_byte(first)) {
        const bool number = g_ascii_isdigit(first);
        while (is_word_byte(*scanner->next) ||
               (number && *scanner->next == '\'' && g_ascii_isxdigit(scanner->next[1])))
            scanner->next++;
        return number ? TOKEN_NUMBER : TOKEN_WORD;
    }
    scanner->next++;
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        if (first == pairs[i][0] && *scanner->next == pairs[i][1]) {
            scanner->next++;
            break;
        }
    }
    return TOKEN_MARK;
}

Token *lex(Arena *arena, const char *text, LexStyle style)
{
    Scanner scanner = { .next = text, .line_start = text, .line = 1 };
    GArray *tokens = g_array_new(FALSE, FALSE, sizeof(Token));
    Token token = { 0 };
    do {
        token.starts_line = skip_space(&scanner, style) || tokens->len == 0;
        token.text = scanner.next;
        token.at = (TextPoint){ scanner.line, (uint32_t)(scanner.next - scanner.line_start) + 1 };
        token.kind = take_token(&scanner);
        token.length = (uint32_t)(scanner.next - token.text);
        g_array_append_val(tokens, token);
    } while (token.kind != TOKEN_END);
    size_t count = 0;
    return arena_take_array(arena, tokens, &count);
}

bool token_is(const Token *token, const char *text)
{
    return strncmp(token->text, text, token->length) == 0 && text[token->length] == '\0';
}

static const char *next_word(const char *words)
{
    words += strcspn(words, " ");
    return words + strspn(words, " ");
}

bool token_in(const Token *token, const char *texts)
{
    for (const char *word = texts; *word; word = next_word(word))
        if (strcspn(word, " ") == token->length && memcmp(word, token->text, token->length) == 0)
            return true;
    return false;
}

char *token_text(Arena *arena, const Token *token)
{
    if (token->kind != TOKEN_STRING)
        return arena_printf(arena, "%.*s", (int)token->length, token->text);
    const bool closed = token->length > 1 && token->text[token->length - 1] == token->text[0];
    return arena_printf(arena, "%.*s", (int)token->length - (closed ? 2 : 1), token->text + 1);
}

int text_point_compare(TextPoint a, TextPoint b)
{
    if (a.line != b.line)
        return a.line < b.line ? -1 : 1;
    return (a.column > b.column) - (a.column < b.column);
}

bool lex_number(const char *text, uint64_t *value)
{
    guint base = text[0] == '0' ? 8 : 10;
    if (text[0] == '0' && text[1] && strchr("xXbB", text[1])) {
        base = g_ascii_tolower(text[1]) == 'x' ? 16 : 2;
        text += 2;
    }
    guint64 number = 0;
    const bool good = g_ascii_string_to_unsigned(text, base, 0, INT64_MAX, &number, NULL);
    *value = number;
    return good;
}

void tokens_fail(TokenCursor *cursor, const char *expected)
{
    const Token *token = cursor->token;
    if (cursor->error)
        return;
    if (token->kind == TOKEN_END) {
        cursor->error = arena_printf(cursor->arena, "expected %s, but the text ends", expected);
        return;
    }
    g_autofree char *found = g_utf8_make_valid(token->text, MIN(token->length, 40));
    cursor->error = arena_printf(cursor->arena, "expected %s, but found `%s`", expected, found);
}

bool tokens_sees(const TokenCursor *cursor, TokenKind kind)
{
    return !cursor->error && cursor->token->kind == kind;
}

bool tokens_take(TokenCursor *cursor, const char *phrase)
{
    if (cursor->error)
        return false;
    const Token *token = cursor->token;
    for (const char *word = phrase; *word; word = next_word(word), token++)
        if (strcspn(word, " ") != token->length ||
            g_ascii_strncasecmp(word, token->text, token->length) != 0)
            return false;
    cursor->token = token;
    return true;
}

void tokens_expect(TokenCursor *cursor, const char *phrase)
{
    if (!tokens_take(cursor, phrase))
        tokens_fail(cursor, arena_printf(cursor->arena, "`%s`", phrase));
}

uint64_t tokens_number(TokenCursor *cursor)
{
    uint64_t value = 0;
    if (!tokens_sees(cursor, TOKEN_NUMBER)) {
        tokens_fail(cursor, "a number");
    } else if (!lex_number(token_text(cursor->arena, cursor->token), &value)) {
        tokens_fail(cursor, "a whole number below 2^63");
    } else {
        cursor->token++;
    }
    return value;
}

uint32_t tokens_word(TokenCursor *cursor)
{
    const uint64_t number = tokens_number(cursor);
    if (number > UINT32_MAX) {
        cursor->token--;
        tokens_fail(cursor, "a number that fits 32 bits");
    }
    return (uint32_t)number;
}

const char *tokens_text(TokenCursor *cursor, TokenKind kind, const char *expected)
{
    if (tokens_sees(cursor, kind))
        return token_text(cursor->arena, cursor->token++);
    tokens_fail(cursor, expected);
    return "";
}
