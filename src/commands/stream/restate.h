/* The effects of stream commands, in commands that Redis 7.0 and Valkey have too. Each function
 * does nothing unless effects are wanted. */
#pragma once

#include "commands/stream/call.h"

void restate_id(StreamId id);

/* XACK for the ids that a group no longer has pending, and XDEL. An empty list has no effect. */
void restate_acknowledged(const Edit *edit, Str group, const StreamId *ids, size_t count);
void restate_deleted(const Edit *edit, const IdList *list);

/* XCLAIM, which gives these pending entries the owner, time and count that they now have. They must
 * all have one owner and time. */
void restate_delivered(const Edit *edit, const Group *group, const IdList *list);

/* How many words restate_trim writes, and the words: an exact trim to the stream's present length.
 */
size_t restate_trim_words(const Stream *stream, RefPolicy refs);
void restate_trim(const Stream *stream, RefPolicy refs);
/* The same as a whole XTRIM. */
void restate_xtrim(const Edit *edit, RefPolicy refs);
