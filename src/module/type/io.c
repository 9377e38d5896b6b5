/* RedisModuleIO: how a module saves and loads its values and its global data, item by item.
 *
 * A module that does not declare that it handles errors is promised that no read fails. Redis keeps
 * that promise by exiting. Here the read jumps out of the module instead, which leaks what it has
 * built so far, but lets a damaged payload or file be refused like any other. */
#include <setjmp.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/mem.h"
#include "module/parts.h"
#include "module/services/basics.h"
#include "module/services/memory.h"
#include "module/type/type.h"
#include "persist/rdb/put.h"

struct RedisModuleIO {
    const RedisModuleType *type;
    Subject subject;
    RdbOutput *out; /* one of these two is set */
    RdbInput *in;
    jmp_buf escape;
    RedisModuleCtx *ctx; /* NULL until it is asked for */
};

static void close_io(RedisModuleIO *io) {
    if (io->ctx) context_release(io->ctx);
    mem_free(io->ctx);
    module_string_release(io->subject.name);
}

/* ---- Saving items ---- */

static void save_unsigned(RedisModuleIO *io, uint64_t value) {
    rdb_put_length(io->out, TAG_UNSIGNED);
    rdb_put_length(io->out, value);
}

static void save_signed(RedisModuleIO *io, int64_t value) { save_unsigned(io, (uint64_t)value); }

static void save_bytes(RedisModuleIO *io, const char *bytes, size_t len) {
    rdb_put_length(io->out, TAG_STRING);
    rdb_put_any_string(io->out, (Str){len ? bytes : "", len});
}

static void save_string(RedisModuleIO *io, RedisModuleString *string) {
    save_bytes(io, string->ptr, string->len);
}

static void save_float(RedisModuleIO *io, float value) {
    rdb_put_length(io->out, TAG_FLOAT);
    buf_append(&io->out->bytes, (Str){(const char *)&value, sizeof value});
}

static void save_double(RedisModuleIO *io, double value) {
    rdb_put_length(io->out, TAG_DOUBLE);
    buf_append(&io->out->bytes, (Str){(const char *)&value, sizeof value});
}

/* Its size differs between machines, so it goes as hexadecimal text. */
static void save_long_double(RedisModuleIO *io, long double value) {
    char text[64];
    save_bytes(io, text, (size_t)snprintf(text, sizeof text, "%La", value));
}

/* ---- Loading items ---- */

/* Whether all is well so far. */
static bool check(RedisModuleIO *io) {
    if (!io->in->has_failed) return true;
    if (!(io->type->module->options & REDISMODULE_OPTIONS_HANDLE_IO_ERRORS)) longjmp(io->escape, 1);
    return false;
}

static RdbInput *expect(RedisModuleIO *io, RdbTag tag) {
    input_release(io->in);
    if (input_length(io->in) != tag)
        input_fail(io->in, "the data of the module type %s is damaged", io->type->base.name);
    return io->in;
}

static uint64_t load_unsigned(RedisModuleIO *io) {
    uint64_t value = input_length(expect(io, TAG_UNSIGNED));
    return check(io) ? value : 0;
}

static int64_t load_signed(RedisModuleIO *io) { return (int64_t)load_unsigned(io); }

static char *load_bytes(RedisModuleIO *io, size_t *len) {
    Str bytes = input_string(expect(io, TAG_STRING));
    if (!check(io)) return NULL;
    if (len) *len = bytes.len;
    return memcpy(module_memory_alloc(bytes.len), bytes.ptr, bytes.len);
}

static RedisModuleString *load_string(RedisModuleIO *io) {
    Str bytes = input_string(expect(io, TAG_STRING));
    return check(io) ? module_string_create(NULL, bytes) : NULL;
}

static float load_float(RedisModuleIO *io) {
    float value;
    memcpy(&value, input_word(expect(io, TAG_FLOAT), sizeof value), sizeof value);
    return check(io) ? value : 0;
}

static double load_double(RedisModuleIO *io) {
    double value;
    memcpy(&value, input_word(expect(io, TAG_DOUBLE), sizeof value), sizeof value);
    return check(io) ? value : 0;
}

static long double load_long_double(RedisModuleIO *io) {
    char text[64];
    Str bytes = str_head(input_string(expect(io, TAG_STRING)), sizeof text);
    snprintf(text, sizeof text, "%.*s", STR_ARG(bytes));
    return check(io) ? strtold(text, NULL) : 0;
}

/* ---- Asking about it ---- */

static int has_failed(RedisModuleIO *io) { return io->in && io->in->has_failed; }
static const RedisModuleString *get_key(RedisModuleIO *io) { return subject_name(&io->subject); }
static int get_db(RedisModuleIO *io) { return io->subject.where.db; }

/* It is never entered, since it belongs to whatever work the store is doing. */
static RedisModuleCtx *get_context(RedisModuleIO *io) {
    if (!io->ctx) io->ctx = context_init(mem_alloc(sizeof *io->ctx), io->type->module, NULL, 0);
    return io->ctx;
}

static void log_error(RedisModuleIO *io, const char *level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    module_log(io->type->module, level, format, arguments);
    va_end(arguments);
}

/* ---- Values ---- */

static void save_object(RdbOutput *out, const RedisModuleType *type, void *object,
                        Whereabouts where) {
    RedisModuleIO io = {type, {.where = where}, .out = out};
    type->methods.rdb_save(&io, object);
    close_io(&io);
}

static bool is_saving;

bool type_is_saving(void) { return is_saving; }

void type_save(RdbOutput *out, const Custom *custom, Whereabouts where) {
    bool was_frozen = type_begin_interlude();
    bool was_saving = is_saving;
    is_saving = true;
    save_object(out, type_from(custom->type), custom->object, where);
    is_saving = was_saving;
    type_end_interlude(was_frozen);
}

/* These two are apart from the owners of `io`, which the jump would leave undefined. */
static NOINLINE void *call_load(RedisModuleIO *io, int version) {
    if (setjmp(io->escape)) return NULL;
    return io->type->methods.rdb_load(io, version);
}

static NOINLINE bool call_load_aux(RedisModuleIO *io, int version, AuxPlace place) {
    if (setjmp(io->escape)) return false;
    return io->type->methods.aux_load(io, version, (int)place) == REDISMODULE_OK;
}

static void *load_object(RdbInput *in, const RedisModuleType *type, int version,
                         Whereabouts where) {
    RedisModuleIO io = {type, {.where = where}, .in = in};
    void *object = type->methods.rdb_load ? call_load(&io, version) : NULL;
    close_io(&io);
    return object;
}

Custom *type_load(RdbInput *in, const CustomType *type, int version, Whereabouts where) {
    void *object = load_object(in, type_from(type), version, where);
    if (object) return custom_create(type, object);
    input_fail(in, "the module type %s refuses a value, in version %d of its encoding", type->name,
               version);
    return NULL;
}

/* These two are safe from any thread. The string has the items alone. */
static RedisModuleString *save_to_string(RedisModuleCtx *ctx, void *object,
                                         const RedisModuleType *type) {
    if (!type->methods.rdb_save) return NULL;
    RdbOutput out = rdb_output(DIALECT_REDIS);
    Buf scratch = {0};
    save_object(&out, type, object, NOWHERE);
    rdb_output_compress(&out, &scratch);
    RedisModuleString *string = module_string_create(ctx, buf_str(&out.bytes));
    buf_free(&scratch);
    rdb_output_free(&out);
    return string;
}

static void *load_version_from_string(const RedisModuleString *string, const RedisModuleType *type,
                                      int version) {
    RdbInput in;
    input_open_bytes(&in, module_string_str(string));
    void *object = load_object(&in, type, version, NOWHERE);
    input_close(&in);
    return object;
}

static void *load_from_string(const RedisModuleString *string, const RedisModuleType *type) {
    return load_version_from_string(string, type, 0);
}

/* ---- Global data ---- */

/* The second version leaves no trace if it writes nothing, so that the file loads without it. */
bool type_save_aux(RdbOutput *out, const CustomType *type, AuxPlace place) {
    const RedisModuleTypeMethods *methods = &type_from(type)->methods;
    RedisModuleTypeAuxSaveFunc save = methods->aux_save2 ? methods->aux_save2 : methods->aux_save;
    if (!save || !(methods->aux_save_triggers & (int)place)) return false;
    size_t start = out->bytes.len;
    RedisModuleIO io = {type_from(type), {.where = NOWHERE}, .out = out};
    bool was_frozen = type_begin_interlude();
    save(&io, (int)place);
    close_io(&io);
    type_end_interlude(was_frozen);
    return !methods->aux_save2 || out->bytes.len > start;
}

void type_load_aux(RdbInput *in, const CustomType *type, int version, AuxPlace place) {
    RedisModuleIO io = {type_from(type), {.where = NOWHERE}, .in = in};
    if (!io.type->methods.aux_load || !call_load_aux(&io, version, place))
        input_fail(in, "the module type %s refuses its global data", type->name);
    close_io(&io);
}

void module_register_type_io(void) {
    static const ApiRow rows[] = {
        API(SaveUnsigned, save_unsigned),
        API(SaveSigned, save_signed),
        API(SaveString, save_string),
        API(SaveStringBuffer, save_bytes),
        API(SaveFloat, save_float),
        API(SaveDouble, save_double),
        API(SaveLongDouble, save_long_double),
        API(LoadUnsigned, load_unsigned),
        API(LoadSigned, load_signed),
        API(LoadString, load_string),
        API(LoadStringBuffer, load_bytes),
        API(LoadFloat, load_float),
        API(LoadDouble, load_double),
        API(LoadLongDouble, load_long_double),
        API(IsIOError, has_failed),
        API(GetKeyNameFromIO, get_key),
        API(GetDbIdFromIO, get_db),
        API(GetContextFromIO, get_context),
        API(LogIOError, log_error),
        API(SaveDataTypeToString, save_to_string),
        API(LoadDataTypeFromString, load_from_string),
        API(LoadDataTypeFromStringEncver, load_version_from_string),
    };
    api_register(rows, COUNT_OF(rows));
}
