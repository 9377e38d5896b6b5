/* Finding a request's placeholders, and writing over them. */
#include "tools/benchmark/volley.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/mem.h"
#include "resp/response.h"

/* Twelve digits are three look-ups, which is a fifth of the cost of formatting them. */
enum { GROUP_DIGITS = 4, GROUP_VALUES = 10000 };
static char groups[GROUP_VALUES][GROUP_DIGITS];

static void make_groups(void) {
    for (int value = 0; value < GROUP_VALUES; value++)
        for (int at = GROUP_DIGITS, rest = value; at > 0; rest /= 10)
            groups[value][--at] = (char)('0' + rest % 10);
}

static void write_number(char *to, uint64_t number) {
    to = mempcpy(to, groups[number / GROUP_VALUES / GROUP_VALUES], GROUP_DIGITS);
    to = mempcpy(to, groups[number / GROUP_VALUES % GROUP_VALUES], GROUP_DIGITS);
    memcpy(to, groups[number % GROUP_VALUES], GROUP_DIGITS);
}

static void find_places(Places *places, Str request, Str placeholder) {
    Buf found = {0};
    for (size_t at = 0;; at += placeholder.len) {
        const char *next =
            memmem(request.ptr + at, request.len - at, placeholder.ptr, placeholder.len);
        if (!next) break;
        at = (size_t)(next - request.ptr);
        buf_append(&found, (Str){(const char *)&at, sizeof at});
    }
    *places = (Places){(size_t *)found.ptr, found.len / sizeof(size_t)};
}

static size_t find_key_number(const Volley *volley, Str request) {
    ResponseParser parser = {0};
    const Response *arguments;
    Str rest = request;
    ASSERT(response_parse(&parser, &rest, &arguments) == RESPONSE_READY);
    const Response *key = arguments + 1;
    while (key->text.ptr + key->text.len <= request.ptr + volley->tags.at[0]) key++;
    size_t start = (size_t)(key->text.ptr - request.ptr), end = start + key->text.len;
    response_parser_free(&parser);

    for (size_t i = 0; i < volley->numbers.count; i++)
        if (volley->numbers.at[i] >= start && volley->numbers.at[i] < end) return i;
    return SIZE_MAX;
}

void volley_init(Volley *volley, Str request, const Plan *plan, uint64_t seed) {
    *volley = (Volley){.bytes = mem_resize_array(NULL, (size_t)plan->depth, request.len),
                       .request_bytes = request.len,
                       .seed = seed,
                       .keyspace = (uint64_t)plan->keyspace,
                       .is_sequential = plan->is_sequential};
    for (size_t i = 0; i < (size_t)plan->depth; i++)
        memcpy(volley->bytes + i * request.len, request.ptr, request.len);
    if (!groups[0][0]) make_groups();
    if (plan->keyspace) find_places(&volley->numbers, request, STR(VOLLEY_NUMBER));
    if (plan->is_cluster) find_places(&volley->tags, request, STR(VOLLEY_TAG));
    if (volley->tags.count > 0) volley->key_number = find_key_number(volley, request);
}

void volley_free(Volley *volley) {
    mem_free(volley->bytes);
    mem_free(volley->numbers.at);
    mem_free(volley->tags.at);
}

/* In sequence, the places start evenly apart. So each goes through all the numbers, as a key beside
 * a numbered value must, and together they repeat none too soon, as the keys of MSET must not. */
static uint64_t number_for(const Volley *volley, uint64_t request, size_t place) {
    if (volley->is_sequential) {
        uint64_t count = volley->numbers.count, spacing = (volley->keyspace + count - 1) / count;
        return (request + place * spacing) % volley->keyspace;
    }
    uint64_t serial = request * volley->numbers.count + place;
    return (__uint128_t)XXH3_64bits_withSeed(&serial, sizeof serial, volley->seed) *
               volley->keyspace >>
           64;
}

void volley_choose_tags(const Volley *volley, Share share, const Server *server) {
    for (size_t i = 0; i < share.count; i++) {
        uint64_t number = volley->key_number == SIZE_MAX
                              ? 0
                              : number_for(volley, share.first + i, volley->key_number);
        share.tags[i] =
            atomic_load_explicit(&server->tags[number % server->tag_count], memory_order_relaxed);
    }
}

FLATTEN Str volley_fill(Volley *volley, Share share) {
    if (volley->numbers.count + volley->tags.count > 0) {
        for (size_t i = 0; i < share.count; i++) {
            char *request = volley->bytes + i * volley->request_bytes;
            for (size_t place = 0; place < volley->numbers.count; place++)
                write_number(request + volley->numbers.at[place],
                             number_for(volley, share.first + i, place));
            for (size_t place = 0; place < volley->tags.count; place++)
                memcpy(request + volley->tags.at[place] + 1, &share.tags[i], sizeof(HashTag));
        }
    }
    return (Str){volley->bytes, share.count * volley->request_bytes};
}
