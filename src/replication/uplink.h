/* A replica's link to its primary, from one attempt to connect to the next. */
#pragma once

#include "base/buf.h"
#include "event/loop.h"

typedef struct {
    const char *host; /* must last until uplink_close */
    int port;
    bool is_bidden;                  /* a command asks for the first attempt */
    void (*agreed)(bool has_agreed); /* if set, see replication_follow_successor */
} UplinkTerms;

/* `changed` is called when the link may have come up or gone down. */
void uplink_start(Loop *loop, void (*changed)(void));

/* Connects at once, and again whenever the link is lost, until uplink_close. */
void uplink_open(UplinkTerms terms);
void uplink_close(void);
/* For a server that has become a primary, and so misses no link. */
void uplink_end_downtime(void);

/* Whether it has met a command that it cannot apply, and waits for the operator. */
bool uplink_is_stopped(void);

/* As ROLE gives it. */
const char *uplink_state_name(void);
/* INFO's lines, from master_link_status to total_disconnect_time_sec. */
void uplink_write_info(Buf *out);
