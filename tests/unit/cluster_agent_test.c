/* The rules of the cluster protocol, one at a time, in the simulated world. */
#include "cluster_operator.h"

enum { TIMEOUT_MS = 2000 };

#define M(index) (&world.machines[index])

static int begin(UNUSED void **state) {
    world_begin(1, TIMEOUT_MS);
    return 0;
}

static int end(UNUSED void **state) {
    world_end();
    return 0;
}

static uint64_t count_sent(MessageType type) {
    uint64_t count = 0;
    MACHINES_EACH (machine)
        if (machine->agent) count += agent_stats(machine->agent)->sent[type];
    return count;
}

/* ---- Failover */

static void test_the_replica_with_most_data_wins_and_the_shard_follows(UNUSED void **state) {
    form_cluster(9, 3);
    Machine *behind = node_id_compare(&M(3)->id, &M(6)->id) < 0 ? M(3) : M(6);
    Machine *ahead = behind == M(3) ? M(6) : M(3);
    crash(M(0));
    behind->offset--;
    settle();
    assert_true(leads(ahead) && follows(behind, ahead));
    boot(M(0));
    RUN_UNTIL(follows(M(0), ahead), TIMEOUT_MS);
}

static void test_a_restarted_primary_serves_nothing_until_it_hears_most(UNUSED void **state) {
    world.timeout_ms = 15000;
    form_cluster(6, 3);
    crash(M(0));
    settle();
    M(0)->side = 1;
    boot(M(0));
    for (int i = 0; i < 200; i++, run_for(AGENT_TICK_MS)) assert_false(view_of(M(0))->is_up);
    M(0)->side = 0;
    RUN_UNTIL(view_of(M(0))->is_up, world.timeout_ms);
    assert_true(follows(M(0), M(3)));
}

static void test_a_minority_goes_down_and_elects_nobody(UNUSED void **state) {
    form_cluster(6, 3);
    M(0)->side = M(3)->side = M(4)->side = 1;
    run_for(INT64_C(5) * TIMEOUT_MS);
    assert_false(view_of(M(0))->is_up);
    assert_false(leads(M(3)) || leads(M(4)));
}

static void test_shards_that_fail_together_recover_together(UNUSED void **state) {
    restore_cluster(30, 15);
    run_for(AGENT_TICK_MS);
    for (int i = 0; i < 7; i++) crash(M(i));
    run_for(TIMEOUT_MS + 2500);
    for (int i = 0; i < 7; i++) assert_true(leads(M(15 + i)));
}

static void test_a_vote_that_is_not_saved_is_not_cast(UNUSED void **state) {
    form_cluster(6, 3);
    M(1)->has_broken_disk = true;
    crash(M(0));
    run_for(INT64_C(5) * TIMEOUT_MS);
    assert_true(agent_stats(M(1)->agent)->received[MESSAGE_VOTE_REQUEST] > 0);
    assert_int_equal(agent_stats(M(1)->agent)->sent[MESSAGE_VOTE], 0);
    assert_false(leads(M(3)));
    M(1)->has_broken_disk = false;
    settle();
}

static void test_a_hung_disk_does_not_silence_a_node(UNUSED void **state) {
    form_cluster(6, 3);
    M(3)->has_hung_disk = true;
    assert_null(agent_fail_over(M(3)->agent, FAILOVER_AGREED));
    RUN_UNTIL(leads(M(3)), 500);
    RUN_UNTIL(follows(M(0), M(3)), 1000); /* before it takes writes again */
    assert_true(agent_bump_epoch(M(1)->agent));
    run_for(AGENT_TICK_MS);
    assert_true(agent_bump_epoch(M(3)->agent));
    run_for(INT64_C(5) * TIMEOUT_MS);
    assert_null(misconception(M(1), M(3)));
    M(3)->has_hung_disk = false;
    settle();
}

static void test_some_replicas_stand_only_when_forced(UNUSED void **state) {
    form_cluster(10, 5);
    M(5)->settings.never_fails_over = true;
    crash(M(0));
    crash(M(1));
    M(6)->replicated_ms -= INT64_C(20) * TIMEOUT_MS;
    run_for(INT64_C(5) * TIMEOUT_MS);
    assert_int_equal(count_sent(MESSAGE_VOTE_REQUEST), 0);
    assert_non_null(strstr(buf_cstr(&M(6)->warnings), "too old"));
    assert_string_equal(agent_fail_over(M(5)->agent, FAILOVER_AGREED),
                        "Master is down or failed, please use CLUSTER FAILOVER FORCE");
    assert_null(agent_fail_over(M(5)->agent, FAILOVER_FORCED));
    assert_null(agent_fail_over(M(6)->agent, FAILOVER_FORCED)); /* the votes split, at first */
    settle();
}

static void test_a_manual_failover_loses_no_write(UNUSED void **state) {
    form_cluster(6, 3);
    M(0)->offset += 1000;
    assert_null(agent_fail_over(M(3)->agent, FAILOVER_AGREED));
    RUN_UNTIL(leads(M(3)), 1000);
    assert_true(M(3)->offset >= M(0)->offset);
    settle();
    assert_true(follows(M(0), M(3)) && M(0)->paused_until_ms == 0);
}

static void test_an_offset_is_final_only_once_the_pause_has_taken_hold(UNUSED void **state) {
    form_cluster(6, 3);
    M(0)->is_pausing = true;
    assert_null(agent_fail_over(M(3)->agent, FAILOVER_AGREED));
    run_for(1000);
    assert_int_equal(count_sent(MESSAGE_VOTE_REQUEST), 0);
    M(0)->is_pausing = false;
    agent_paused(M(0)->agent);
    RUN_UNTIL(count_sent(MESSAGE_VOTE_REQUEST), AGENT_TICK_MS / 2);
}

static void test_a_manual_failover_that_cannot_finish_ends_the_pause(UNUSED void **state) {
    form_cluster(6, 3);
    M(3)->offset += 1000; /* as if its primary had restarted with a new history */
    M(3)->source = NULL;
    assert_null(agent_fail_over(M(3)->agent, FAILOVER_AGREED));
    RUN_UNTIL(M(0)->paused_until_ms, 100);
    RUN_UNTIL(!M(0)->paused_until_ms, 7000);
    assert_true(leads(M(0)) && !leads(M(3)));
}

static void
test_an_election_outranks_an_epoch_that_the_primary_takes_meanwhile(UNUSED void **state) {
    restore_cluster(6, 3);
    assert_null(agent_fail_over(M(3)->agent, FAILOVER_FORCED));
    assert_true(agent_bump_epoch(M(0)->agent));
    assert_true(self_of(M(0))->config_epoch < view_of(M(3))->current_epoch);
    RUN_UNTIL(follows(M(0), M(3)), 5000);
}

static void test_a_takeover_needs_no_majority(UNUSED void **state) {
    form_cluster(6, 3);
    for (int i = 0; i < 3; i++) M(i)->side = 1;
    for (int i = 3; i < 6; i++) assert_null(agent_fail_over(M(i)->agent, FAILOVER_TAKEOVER));
    run_for(INT64_C(3) * TIMEOUT_MS);
    assert_true(view_of(M(3))->is_up);
    for (int i = 0; i < 3; i++) M(i)->side = 0;
    settle();
    for (int i = 0; i < 3; i++) assert_true(follows(M(i), M(i + 3)));
}

/* ---- Replicas and slots */

static void test_one_spare_replica_moves_to_an_orphan(UNUSED void **state) {
    form_cluster(8, 3);
    crash(M(5));
    run_for(INT64_C(10) * TIMEOUT_MS);
    int moved = 0;
    MACHINES_EACH (machine) moved += follows(machine, M(2));
    assert_int_equal(moved, 1);
}

static void form_cluster_with_two_empty_primaries(void) {
    form_cluster(3, 3);
    for (int i = 0; i < 2; i++) {
        boot(add_machine());
        meet(M(3 + i), M(0));
    }
    settle();
}

static void test_a_loop_of_replicas_gets_a_primary(UNUSED void **state) {
    form_cluster_with_two_empty_primaries();
    assert_null(agent_replicate(M(4)->agent, id_of(M(3)), false));
    assert_null(agent_replicate(M(3)->agent, id_of(M(4)), false));
    settle();
    assert_true(follows(M(4), M(3)) != follows(M(3), M(4)));
}

static void test_a_replica_leaves_a_chain(UNUSED void **state) {
    form_cluster_with_two_empty_primaries();
    assert_null(agent_replicate(M(4)->agent, id_of(M(3)), false));
    assert_null(agent_replicate(M(3)->agent, id_of(M(0)), false));
    settle();
    assert_true(follows(M(4), M(0)));
}

static void test_a_lost_slot_takes_its_keys_and_channels(UNUSED void **state) {
    form_cluster(6, 3);
    M(0)->keys = M(0)->channels = M(3)->channels = slots_between(0, 2);
    assert_true(set_slot(M(1), 0, SETSLOT_IMPORTING, M(0)) &&
                set_slot(M(1), 0, SETSLOT_NODE, M(1)));
    settle();
    SlotBits left = slots_between(1, 2);
    assert_true(slot_bits_equal(&M(0)->keys, &left) && slot_bits_equal(&M(0)->channels, &left) &&
                slot_bits_equal(&M(3)->channels, &left));
    assert_null(agent_fail_over(M(3)->agent, FAILOVER_AGREED));
    RUN_UNTIL(follows(M(0), M(3)), 1000);
    assert_true(slot_bits_equal(&M(0)->keys, &left) && slot_bits_equal(&M(0)->channels, &left));
}

static void test_a_start_imports_the_slots_of_stray_keys(UNUSED void **state) {
    form_cluster(3, 3);
    crash(M(1));
    M(1)->keys = slots_between(0, 1);
    boot(M(1));
    settle();
    assert_non_null(strstr(buf_cstr(&M(1)->disk), " [0-<-"));
}

static void test_a_migration_follows_a_failover_of_its_target(UNUSED void **state) {
    form_cluster(6, 3);
    assert_true(set_slot(M(0), 0, SETSLOT_MIGRATING, M(1)));
    crash(M(1));
    settle();
    assert_ptr_equal(view_of(M(0))->migrating_to[0], seen_by(M(0), M(4)));
}

/* ---- Membership */

static void test_one_order_makes_all_forget_for_a_time(UNUSED void **state) {
    form_cluster(6, 3);
    assert_null(agent_forget(M(0)->agent, id_of(M(5))));
    run_for(INT64_C(5) * TIMEOUT_MS);
    for (int i = 0; i < 5; i++) assert_null(seen_by(M(i), M(5)));
    assert_null(agent_forget(M(1)->agent, id_of(M(5))));
    run_for(60000);
    assert_non_null(agent_forget(M(1)->agent, id_of(M(5))));
    meet(M(0), M(5));
    settle();
}

static void test_a_node_that_is_reset_stays_out(UNUSED void **state) {
    form_cluster(6, 3);
    agent_reset(M(4)->agent, false);
    agent_reset(M(5)->agent, true);
    run_for(INT64_C(5) * TIMEOUT_MS);
    assert_true(view_of(M(4))->nodes.count == 1 && view_of(M(5))->nodes.count == 1);
    assert_null(M(4)->source);
    assert_true(node_is(seen_by(M(0), M(5)), NODE_NO_ADDRESS));
}

static void test_a_meeting_outlasts_a_partition_and_a_vain_one_ends(UNUSED void **state) {
    form_cluster(3, 3);
    boot(add_machine());
    M(3)->settings.ip = "192.0.2.1"; /* nobody can dial it back */
    agent_settings_changed(M(3)->agent);
    meet(M(3), M(0));
    meet(M(1), M(1));
    assert_true(agent_meet(M(1)->agent, STR("192.0.2.2"), 1, 2));
    run_for(INT64_C(5) * TIMEOUT_MS);
    assert_int_equal(view_of(M(1))->nodes.count, 3);
    M(3)->settings.ip = "";
    settle();
}

static void test_new_addresses_and_names_spread(UNUSED void **state) {
    form_cluster(6, 3);
    crash(M(0));
    give_new_ip(M(0));
    M(0)->settings.hostname = "a.example";
    M(0)->settings.client_ipv4 = "192.0.2.7";
    boot(M(0));
    settle();
    const ClusterNode *seen = seen_by(M(3), M(0));
    assert_string_equal(seen->address.ip, M(0)->ip);
    assert_string_equal(seen->hostname, "a.example");
    assert_string_equal(seen->for_clients.ipv4, "192.0.2.7");
    assert_string_equal(self_of(M(0))->address.ip, M(0)->ip);
    M(0)->settings.hostname = "";
    RUN_UNTIL(!*seen->hostname, 500);
}

static void test_no_message_waits_for_a_node_that_is_long_silent(UNUSED void **state) {
    form_cluster(3, 3);
    M(2)->side = 1;
    run_for(INT64_C(3) * TIMEOUT_MS);
    agent_publish(M(0)->agent, STR("news"), STR("hello"), false);
    assert_int_equal(count_sent(MESSAGE_PUBLISH), 1);
}

static void test_messages_reach_the_cluster_or_the_shard(UNUSED void **state) {
    form_cluster(9, 3);
    agent_publish(M(3)->agent, STR("news"), STR("hello"), false);
    agent_publish(M(3)->agent, STR("news"), STR("hello"), true);
    run_for(10);
    MACHINES_EACH (machine) {
        assert_int_equal(machine->messages, machine != M(3));
        assert_int_equal(machine->shard_messages, machine == M(0) || machine == M(6));
    }
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)
    const struct CMUnitTest tests[] = {
        TEST(test_the_replica_with_most_data_wins_and_the_shard_follows),
        TEST(test_a_restarted_primary_serves_nothing_until_it_hears_most),
        TEST(test_a_minority_goes_down_and_elects_nobody),
        TEST(test_shards_that_fail_together_recover_together),
        TEST(test_a_vote_that_is_not_saved_is_not_cast),
        TEST(test_a_hung_disk_does_not_silence_a_node),
        TEST(test_some_replicas_stand_only_when_forced),
        TEST(test_a_manual_failover_loses_no_write),
        TEST(test_an_offset_is_final_only_once_the_pause_has_taken_hold),
        TEST(test_a_manual_failover_that_cannot_finish_ends_the_pause),
        TEST(test_an_election_outranks_an_epoch_that_the_primary_takes_meanwhile),
        TEST(test_a_takeover_needs_no_majority),
        TEST(test_one_spare_replica_moves_to_an_orphan),
        TEST(test_a_loop_of_replicas_gets_a_primary),
        TEST(test_a_replica_leaves_a_chain),
        TEST(test_a_lost_slot_takes_its_keys_and_channels),
        TEST(test_a_start_imports_the_slots_of_stray_keys),
        TEST(test_a_migration_follows_a_failover_of_its_target),
        TEST(test_one_order_makes_all_forget_for_a_time),
        TEST(test_a_node_that_is_reset_stays_out),
        TEST(test_a_meeting_outlasts_a_partition_and_a_vain_one_ends),
        TEST(test_new_addresses_and_names_spread),
        TEST(test_no_message_waits_for_a_node_that_is_long_silent),
        TEST(test_messages_reach_the_cluster_or_the_shard),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
