/* Finding keys by pattern: SCAN and KEYS. */
#include "base/mem.h"
#include "commands/cursor.h"
#include "commands/families.h"
#include "event/cron.h"
#include "exec/draft.h"
#include "exec/limits.h"
#include "store/listing.h"

/* ---- SCAN ---- */

static void scan_visit(const Record *record, void *context) {
    Scan *scan = context;
    if (scan->type && !str_is(*scan->type, record_type_name(record))) return;
    if (scan_matches(scan, record_key(record))) draft_add(&scan->found, record_key(record));
}

/* SCAN cursor [MATCH pattern] [COUNT count] [TYPE type] */
static void scan(Call *call) {
    Scan scan;
    if (!scan_parse_cursor(call, call->argv[1], &scan) ||
        !scan_begin(call, 2, SCAN_TAKES_TYPE, &scan))
        return;
    unsigned slot = scan.pattern && db_has_slots() ? slot_of_pattern(*scan.pattern) : SLOT_ANY;
    scan_finish(call, &scan, db_scan(call->db, scan.cursor, slot, scan.count, scan_visit, &scan));
}

/* ---- KEYS ---- */

typedef struct {
    Client *client;
    Reply *reply;
    Listing *listing;
    Draft found;
    Parking parking;
    Link link;
} Search;

static Chain searches; /* those that did not finish in their first slice */

static void search_free(Search *search) {
    if (chain_is_linked(&search->link)) chain_remove(&searches, &search->link);
    listing_end(search->listing);
    draft_discard(&search->found);
    mem_free(search);
}

static void search_add(Str key, void *context) { draft_add(context, key); }

static void search_cancel(Parking *parking) { search_free(CONTAINER_OF(parking, Search, parking)); }

static void search_finish(Search *search) {
    draft_finish(&search->found, search->reply);
    search_free(search);
}

static JobResult continue_searches(Slice slice) {
    Search *search = CHAIN_ITEM(searches.first, Search, link);
    if (!search) return JOB_DONE;
    chain_remove(&searches, &search->link);
    if (listing_continue(search->listing, slice)) {
        client_resume(search->client);
        search_finish(search);
    } else {
        chain_append(&searches, &search->link);
        limits_check_output(search->client, 0);
    }
    return searches.first ? JOB_UNFINISHED : JOB_DONE;
}

/* KEYS pattern */
static void keys(Call *call) {
    static CronJob job = {.run = continue_searches, .period_ms = CRON_ON_DEMAND};
    if (!call_check_pattern(call, call->argv[1])) return;
    Search *search = mem_zalloc(sizeof *search);
    search->client = call->client;
    search->reply = call->reply;
    draft_begin(&search->found, call);
    /* Closing a parked client frees its search, so that one's limits are checked between slices. */
    if (!call->atomic) search->found.reply.output.may_grow = NULL;
    search->listing = listing_begin(call->db, call->argv[1], search_add, &search->found);
    if (listing_continue(search->listing, call_slice(call))) {
        search_finish(search);
        return;
    }
    search->parking.cancel = search_cancel;
    client_park(call->client, &search->parking);
    chain_append(&searches, &search->link);
    cron_start(&job);
}

static const CommandRow rows[] = {
    {"scan", scan, -2, CMD_READONLY, ACL_KEYSPACE, "2.8.0",
     "cursor:int [MATCH pattern:pattern] [COUNT count:int] [TYPE type]",
     "Lists some keys, and gives the cursor from which to list more.", NO_KEYS,
     .tips = "nondeterministic_output request_policy:special response_policy:special"},
    {"keys", keys, 2, CMD_READONLY, ACL_KEYSPACE | ACL_DANGEROUS, "1.0.0", "pattern:pattern",
     "Lists the keys that match a pattern, without holding up other clients.", NO_KEYS,
     .tips = "request_policy:all_shards nondeterministic_output_order"},
};

void scan_commands_register(void) { command_register("generic", rows, COUNT_OF(rows)); }
