/* Reading a file: its header, the opcodes and keys that follow, and its checksum. */
#include "persist/rdb/read.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/number.h"
#include "base/words.h"
#include "persist/rdb/decode.h"
#include "persist/rdb/library.h"
#include "persist/rdb/repeats.h"
#include "store/aside.h"

enum {
    FIRST_WITH_CHECKSUM = 5,
    KEY_MIN_BYTES = 4, /* of all but a few */
    KEY_SHOWN_MAX = 64,
};

typedef struct {
    Decoder decoder;
    RdbReadOptions options;
    RdbReport *report;
    Load load;
    uint64_t db_number;
    size_t expected_keys; /* so far, in all databases */
    Loaded next;          /* what opcodes have said of the coming key */
    Buf name;             /* of a collection that is being read */
    Repeats *repeats;     /* in a rehearsal */
} Reader;

static bool keeps_keys(const Reader *reader) { return !reader->options.census && !reader->repeats; }

static Db *selected_db(const Reader *reader) {
    return (reader->options.is_aside ? aside_db : db_at)((int)reader->db_number);
}

static bool goes_on(void *context) {
    Reader *reader = context;
    RdbInput *in = &reader->decoder.in;
    if (reader->options.go_on && !reader->options.go_on(reader->options.context)) {
        in->was_abandoned = true;
        input_fail(in, "the load was abandoned");
    }
    return !in->has_failed;
}

/* ---- Failures ---- */

/* Only the first is reported. `key` may be NULL. */
static COLD void report_failure(Reader *reader, const char *cause, uint64_t offset,
                                const Str *key) {
    RdbReport *report = reader->report;
    if (report->error[0]) return;
    Buf line = {0};
    buf_printf(&line, "%s, at offset %" PRIu64, cause, offset);
    if (key) {
        buf_printf(&line, ", in the key ");
        words_quote(&line, str_head(*key, KEY_SHOWN_MAX));
        if (key->len > KEY_SHOWN_MAX) buf_printf(&line, "...");
    }
    snprintf(report->error, sizeof report->error, "%s", buf_cstr(&line));
    report->error_offset = offset;
    buf_free(&line);
}

static void report_input_failure(Reader *reader, const Str *key) {
    const RdbInput *in = &reader->decoder.in;
    if (in->has_failed) report_failure(reader, in->cause, in->failure_offset, key);
}

static void refuse_repeated_key(Str name, uint64_t offset, void *context) {
    Reader *reader = context;
    report_failure(reader, "a key is repeated", offset, &name);
    input_fail(&reader->decoder.in, "a key is repeated");
}

/* ---- The frame ---- */

static bool begins_with(Str text, Str prefix) {
    return str_equal(str_head(text, prefix.len), prefix);
}

static Str signature_of(RdbDialect dialect) {
    return dialect == DIALECT_VALKEY ? STR("VALKEY") : STR("REDIS");
}

bool rdb_has_signature(Str start) {
    return begins_with(start, signature_of(DIALECT_REDIS)) ||
           begins_with(start, signature_of(DIALECT_VALKEY));
}

/* 0 unless it is all digits. */
static int parse_version(Str digits) {
    int version = 0;
    for (size_t i = 0; i < digits.len; i++) {
        if (digits.ptr[i] < '0' || digits.ptr[i] > '9') return 0;
        version = 10 * version + digits.ptr[i] - '0';
    }
    return version;
}

static void read_header(Reader *reader) {
    RdbInput *in = &reader->decoder.in;
    RdbReport *report = reader->report;
    Str header = input_bytes(in, RDB_HEADER_LEN);
    bool is_valkeys = begins_with(header, signature_of(DIALECT_VALKEY));
    reader->decoder.dialect = report->dialect = is_valkeys ? DIALECT_VALKEY : DIALECT_REDIS;
    if (rdb_has_signature(header))
        report->version = parse_version(str_skip(header, signature_of(report->dialect).len));

    if (report->version < (is_valkeys ? RDB_OLDEST_VALKEY : 1))
        input_fail(in, "this is not an RDB file");
    else if (!decoder_accepts_version(report->dialect, report->version))
        input_fail(in, "the format %.*s is newer than Shrike knows (see rdb-version-check)",
                   STR_ARG(header));
}

static void read_trailer(Reader *reader) {
    RdbInput *in = &reader->decoder.in;
    RdbReport *report = reader->report;
    uint64_t stated = report->version >= FIRST_WITH_CHECKSUM ? (uint64_t)input_int64(in) : 0;
    report->identity = (DumpIdentity){input_offset(in), input_checksum(in)};
    report->has_checksum = stated != 0;
    if (report->has_checksum && stated != report->identity.checksum)
        input_fail(in, "the checksum is wrong");
}

/* ---- Opcodes ---- */

static void copy_printable(char *to, size_t size, const char *prefix, Str text) {
    snprintf(to, size, "%s%.*s", prefix, STR_ARG(str_head(text, size)));
    for (; *to; to++)
        if (*to < ' ' || *to > '~') *to = '?';
}

static void note_aux(RdbReport *report, Str name, Str value) {
    int64_t number;
    if (!number_parse(value, &number)) number = str_is(name, "repl-offset") ? -1 : 0;
    if (str_is(name, "ctime")) report->created_s = number;
    else if (str_is(name, "used-mem")) report->used_memory = number;
    else if (str_is(name, "aof-base") || str_is(name, "aof-preamble")) report->is_log_base = number;
    else if (str_is(name, "repl-offset")) report->repl_offset = number;
    else if (str_is(name, "repl-stream-db")) report->repl_stream_db = number;
    else if (str_is(name, "repl-id") && value.len == RDB_REPL_ID_LEN)
        copy_printable(report->repl_id, sizeof report->repl_id, "", value);
    else if (str_is(name, "shrike-ver"))
        copy_printable(report->writer, sizeof report->writer, "Shrike ", value);
    else if (str_is(name, "valkey-ver"))
        copy_printable(report->writer, sizeof report->writer, "Valkey ", value);
    else if (str_is(name, "redis-ver") && !report->writer[0])
        copy_printable(report->writer, sizeof report->writer, "Redis ", value);
}

static void read_aux(Reader *reader) {
    RdbInput *in = &reader->decoder.in;
    Str name = input_string(in), value = input_string(in);
    if (in->has_failed) return;
    note_aux(reader->report, name, value);
    if (reader->options.keeps_expired_if_replicated && reader->report->repl_id[0])
        reader->decoder.now = 0;
    if (reader->options.take_aux) reader->options.take_aux(name, value, reader->options.context);
}

static void select_db(Reader *reader) {
    RdbInput *in = &reader->decoder.in;
    uint64_t number = input_length(in);
    if (reader->options.census || number < (uint64_t)db_count()) reader->db_number = number;
    else
        input_fail(in, "the file has a database %" PRIu64 ", but the setting 'databases' is %d",
                   number, db_count());
}

/* All the hints together are believed only as far as the input could back them. */
static size_t read_expected_keys(Reader *reader) {
    RdbInput *in = &reader->decoder.in;
    uint64_t keys = input_length(in);
    input_length(in); /* those with deadlines */
    size_t credit = MAX(input_credit(in, UINT64_MAX, KEY_MIN_BYTES), reader->options.believed_keys);
    return MIN(keys, credit - MIN(credit, reader->expected_keys));
}

static void read_sizes(Reader *reader) {
    size_t keys = read_expected_keys(reader);
    if (keeps_keys(reader) && load_expect(selected_db(reader), keys, goes_on, reader))
        reader->expected_keys += keys;
}

static void note_deadline(Reader *reader, int64_t time_ms) {
    reader->next.deadline = time_ms == -1 ? NO_DEADLINE : (Deadline)MAX(time_ms, 0);
}

static void read_idle_time(Reader *reader) {
    uint64_t idle_s = input_length(&reader->decoder.in);
    reader->next.idle_s = (int64_t)MIN(idle_s, INT64_MAX);
}

/* A slot's number and its two counts of keys, which are only hints. */
static void read_slot_info(Reader *reader) {
    uint64_t slot = input_length(&reader->decoder.in);
    size_t keys = read_expected_keys(reader);
    if (keeps_keys(reader) && load_expect_in_slot(selected_db(reader), slot, keys))
        reader->expected_keys += keys;
}

static LibraryUse library_use(const RdbReadOptions *options) {
    if (options->census) return LIBRARY_VERIFY;
    if (options->is_aside) return LIBRARY_SET_ASIDE;
    return options->replaces ? LIBRARY_REPLACE : LIBRARY_ADD;
}

static void read_library(Reader *reader) {
    RdbInput *in = &reader->decoder.in;
    Str code = input_string(in);
    if (in->has_failed || reader->options.skips_libraries) return;
    Buf error = {0};
    if (rdb_library_take(code, library_use(&reader->options), &error)) {
        reader->report->libraries++;
    } else {
        char cause[sizeof in->cause];
        copy_printable(cause, sizeof cause, "a library cannot be loaded: ", buf_str(&error));
        input_fail(in, "%s", cause);
    }
    buf_free(&error);
}

static void read_opcode(Reader *reader, RdbOpcode opcode) {
    Decoder *decoder = &reader->decoder;
    RdbInput *in = &decoder->in;
    switch (opcode) {
    case RDB_OP_DEADLINE_MS: note_deadline(reader, input_int64(in)); break;
    case RDB_OP_DEADLINE_S:
        note_deadline(reader, (int32_t)load_u32(input_word(in, 4)) * INT64_C(1000));
        break;
    case RDB_OP_IDLE: read_idle_time(reader); break;
    case RDB_OP_FREQUENCY: reader->next.frequency = input_byte(in); break;
    case RDB_OP_SELECT_DB: select_db(reader); break;
    case RDB_OP_RESIZE_DB: read_sizes(reader); break;
    case RDB_OP_AUX: read_aux(reader); break;
    case RDB_OP_SLOT_INFO: read_slot_info(reader); break;
    case RDB_OP_KEY_METADATA:
        if (decoder->dialect == DIALECT_REDIS) decode_metadata(decoder);
        else input_fail(in, "Shrike cannot resume an import of cluster slots");
        break;
    case RDB_OP_MODULE_AUX:
        load_drain(&reader->load); /* its module may look at the keys */
        rdb_custom_read_aux(in, decoder->custom_use);
        break;
    case RDB_OP_FUNCTION: read_library(reader); break;
    case RDB_OP_FUNCTION_DRAFT:
        input_fail(in, "its functions are in the format of a release candidate of Redis 7.0");
        break;
    case RDB_OP_END: break;
    }
}

/* ---- Keys ---- */

static void discard(Reader *reader, const Loaded *loaded) {
    if (!loaded->value.large) return;
    large_free(loaded->value.large);
    for (Slice slice = slice_begin(); large_has_garbage(); large_collect_step()) {
        if (!slice_is_over(slice)) continue;
        if (!goes_on(reader) || !large_has_garbage()) return;
        slice = slice_begin();
    }
}

static void count_key(RdbCounts *counts, const Loaded *loaded) {
    counts->keys++;
    counts->timed += loaded->deadline != NO_DEADLINE;
}

static void count_custom(RdbCensus *census, const char *name) {
    for (CustomCount *count = census->by_custom; count < census->by_custom + RDB_CENSUS_CUSTOMS;
         count++) {
        if (count->keys == 0) memcpy(count->name, name, sizeof count->name);
        if (strcmp(count->name, name) != 0) continue;
        count->keys++;
        return;
    }
}

static NOINLINE void take_census(Reader *reader, const Loaded *loaded, bool is_expired) {
    RdbCensus *census = reader->options.census;
    RdbCounts *in_db = &census->by_database[MIN(reader->db_number, RDB_CENSUS_DATABASES)];
    census->by_type[loaded->type]++;
    if (loaded->type == TYPE_MODULE) count_custom(census, reader->decoder.custom_name);
    count_key(in_db, loaded);
    count_key(&reader->report->counts, loaded);
    in_db->expired += is_expired;
    discard(reader, loaded);
}

static void accept_key(Reader *reader, Str name, uint64_t offset, bool is_expired) {
    const Loaded *loaded = &reader->next;
    reader->report->counts.expired += is_expired;
    if (UNLIKELY(reader->options.census)) {
        take_census(reader, loaded, is_expired);
    } else if (UNLIKELY(is_expired)) {
        discard(reader, loaded);
    } else if (UNLIKELY(reader->repeats)) {
        count_key(&reader->report->counts, loaded);
        repeats_add(reader->repeats, reader->db_number, name);
        discard(reader, loaded);
    } else {
        count_key(&reader->report->counts, loaded);
        load_key(&reader->load, selected_db(reader), name, loaded, offset);
    }
}

static void read_key(Reader *reader, uint8_t type) {
    Decoder *decoder = &reader->decoder;
    uint64_t offset = input_offset(&decoder->in) - 1;
    Str name = input_string(&decoder->in);
    if (UNLIKELY(decoder->in.has_failed)) return;
    if (type != RDB_TYPE_STRING) {
        reader->name.len = 0;
        buf_append(&reader->name, name);
        name = buf_str(&reader->name);
        decoder->where = (Whereabouts){name, (int)reader->db_number};
        if (type == RDB_TYPE_MODULE) load_drain(&reader->load);
    }
    if (LIKELY(decode_value(decoder, type, &reader->next)))
        accept_key(reader, name, offset, reader->next.deadline < decoder->now);
    else if (decoder->in.has_failed) report_input_failure(reader, &name);
    else if (decoder->has_expired_part) accept_key(reader, name, offset, true);
    else reader->report->empty_keys++;
    reader->next = LOADED_BLANK;
}

/* ---- The whole ---- */

static void read_body(Reader *reader) {
    RdbInput *in = &reader->decoder.in;
    for (uint8_t type; (type = input_byte(in)) != RDB_OP_END && !in->has_failed;) {
        if (type < RDB_OP_KEY_METADATA) read_key(reader, type);
        else read_opcode(reader, type);
        input_release(in);
    }
}

static void end_rehearsal(Reader *reader) {
    RdbInput *in = &reader->decoder.in;
    Slice slice = slice_begin();
    for (size_t part = 0; part < REPEATS_PARTS && !in->has_failed; part++) {
        if (repeats_found_in(reader->repeats, part)) input_fail(in, "a key is repeated");
        else if (slice_is_over(slice) && goes_on(reader)) slice = slice_begin();
    }
    repeats_free(reader->repeats);
}

static void log_omissions(const Reader *reader) {
    if (reader->report->empty_keys > 0)
        log_warning("Left out %" PRIu64 " keys that held empty collections",
                    reader->report->empty_keys);
    if (reader->decoder.dropped_metadata > 0)
        log_warning("Left out %" PRIu64 " pieces of key metadata that modules marked as optional",
                    reader->decoder.dropped_metadata);
}

bool rdb_read_from(RdbSource *source, RdbReadOptions options, RdbReport *report) {
    *report = (RdbReport){.repl_offset = -1};
    Reader reader = {.options = options, .report = report, .next = LOADED_BLANK};
    reader.load = (Load){.replaces = options.replaces,
                         .is_aside = options.is_aside,
                         .refuse = refuse_repeated_key,
                         .context = &reader};
    if (options.rehearses) reader.repeats = repeats_create();
    Deadline now = options.keeps_expired ? 0 : (Deadline)clock_wall_us() / 1000;
    decoder_init(&reader.decoder, DIALECT_REDIS, now);
    if (!keeps_keys(&reader))
        reader.decoder.custom_use = options.needs_no_modules ? CUSTOM_SKIP_ANY : CUSTOM_SKIP;
    input_open(&reader.decoder.in, source);

    read_header(&reader);
    read_body(&reader);
    read_trailer(&reader);
    if (keeps_keys(&reader)) {
        load_finish(&reader.load);
        log_omissions(&reader);
    }
    if (options.rehearses) end_rehearsal(&reader);
    report_input_failure(&reader, NULL);
    report->was_abandoned = reader.decoder.in.was_abandoned;

    decoder_free(&reader.decoder);
    buf_free(&reader.name);
    return !report->error[0];
}

typedef struct {
    RdbSource source;
    int fd;
} Descriptor;

static ssize_t read_descriptor(RdbSource *source, char *to, size_t room) {
    return read(CONTAINER_OF(source, Descriptor, source)->fd, to, room);
}

bool rdb_read(int fd, RdbReadOptions options, RdbReport *report) {
    Descriptor descriptor = {{read_descriptor, UINT64_MAX}, fd};
    struct stat status;
    off_t position = lseek(fd, 0, SEEK_CUR);
    if (position >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        descriptor.source.most_bytes = (uint64_t)MAX(status.st_size - position, 0);
    return rdb_read_from(&descriptor.source, options, report);
}
