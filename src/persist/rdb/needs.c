/* Streams keep a census of their features, and the store lists the hashes with field deadlines. */
#include "persist/rdb/needs.h"

#include "store/db.h"
#include "types/forms.h"
#include "types/stream/stream.h"

RdbNeeds rdb_needs_of_streams(void) {
    StreamCensus streams = stream_census();
    bool settings_are_stock = forms()->stream_idmp_duration == PRODUCERS_STOCK_DURATION_S &&
                              forms()->stream_idmp_maxsize == PRODUCERS_STOCK_MESSAGES;
    if (streams.with_released) return NEEDS_RELEASED_ENTRIES;
    if (streams.with_producers || (streams.all && !settings_are_stock)) return NEEDS_PRODUCERS;
    return NEEDS_NOTHING;
}

/* Without producers, only hashes have parts with deadlines. */
bool rdb_needs_of_data(Slice slice, RdbNeeds *needs) {
    *needs = rdb_needs_of_streams();
    for (int i = 0; i < db_count() && *needs == NEEDS_NOTHING; i++) {
        bool is_found;
        if (!db_seek_timed_parts(db_at(i), slice, &is_found)) return false;
        if (is_found) *needs = NEEDS_FIELD_DEADLINES;
    }
    return true;
}

int rdb_version_for(RdbNeeds needs, RdbDialect dialect) {
    static const int versions[] = {RDB_OLDEST_WRITTEN, 12, 13, 14};
    return needs != NEEDS_NOTHING && dialect == DIALECT_VALKEY ? RDB_NEWEST_VALKEY
                                                               : versions[needs];
}
