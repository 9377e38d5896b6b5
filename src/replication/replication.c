/* Wires the parts of replication together. */
#include "replication/replication.h"

#include "replication/apply.h"
#include "replication/drain.h"
#include "replication/failover.h"
#include "replication/feed.h"
#include "replication/handshake.h"
#include "replication/history.h"
#include "replication/intake.h"
#include "replication/quorum.h"
#include "replication/resume.h"
#include "replication/role.h"
#include "replication/timeout.h"
#include "replication/upkeep.h"
#include "replication/uplink.h"
#include "replication/wait.h"

/* The order here is that of INFO's lines, which is Redis's. */
void replication_register(void) {
    timeout_register();
    role_register();
    handshake_register();
    feed_register();
    apply_register();
    upkeep_register();
    failover_register();
    history_register();
    intake_register();
    quorum_register();
    wait_register();
}

void replication_start(Loop *loop) {
    upkeep_start(loop);
    resume_start();
    role_start(loop);
    drain_start(loop);
    quorum_start();
    wait_start(loop);
}

void replication_stop(void) {
    uplink_close();
    upkeep_stop();
}
