/* How cores and memory are counted, in cgroups that are plain folders. */
#include "base/cgroup.h"

#include <sched.h>
#include <sys/stat.h>

#include "base/cores.h"
#include "base/file.h"
#include "scratch.h"
#include "unit.h"

static void put(const char *path, const char *text) {
    assert_true(file_replace(path, str_from(text)));
}

static void the_tightest_quota_on_the_way_up_counts(UNUSED void **state) {
    assert_false(mkdir("two", 0700) || mkdir("two/a", 0700) || mkdir("two/a/b", 0700));
    put("member", "0::/a/b\n");
    put("two/a/b/cpu.max", "max 100000\n");
    assert_int_equal(cgroup_cores((CgroupPaths){"member", "two"}), INT64_MAX);
    put("two/a/b/cpu.max", "800000 100000\n");
    assert_int_equal(cgroup_cores((CgroupPaths){"member", "two"}), 8);
    put("two/a/cpu.max", "195000 50000\n");
    assert_int_equal(cgroup_cores((CgroupPaths){"member", "two"}), 3);
    put("two/cpu.max", "20000 100000\n");
    assert_int_equal(cgroup_cores((CgroupPaths){"member", "two"}), 1);
    assert_int_equal(cgroup_cores((CgroupPaths){"absent", "two"}), INT64_MAX);
}

static void a_container_of_version_1_has_its_group_at_the_mount(UNUSED void **state) {
    assert_false(mkdir("one", 0700) || mkdir("one/cpu,cpuacct", 0700));
    put("member", "5:memory:/docker/1f\n4:cpu,cpuacct:/docker/1f\n1:name=systemd:/docker/1f\n");
    put("one/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    put("one/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(cgroup_cores((CgroupPaths){"member", "one"}), INT64_MAX);
    put("one/cpu,cpuacct/cpu.cfs_quota_us", "400000\n");
    assert_int_equal(cgroup_cores((CgroupPaths){"member", "one"}), 4);
}

static void affinity_counts(UNUSED void **state) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(cores_usable(), 1);
}

static void memory_is_limited_in_either_version(UNUSED void **state) {
    CgroupPaths paths = {"member", "mem"};
    assert_false(mkdir("mem", 0700) || mkdir("mem/a", 0700) || mkdir("mem/a/b", 0700) ||
                 mkdir("mem/memory", 0700));
    put("member", "0::/a/b\n");
    put("mem/a/b/memory.max", "max\n");
    assert_int_equal(cgroup_memory_bytes(paths), INT64_MAX);
    put("mem/a/memory.max", "8589934592\n");
    assert_int_equal(cgroup_memory_bytes(paths), 8589934592);
    put("member", "4:memory:/docker/1f\n0::/\n");
    put("mem/memory/memory.limit_in_bytes", "268435456\n");
    assert_int_equal(cgroup_memory_bytes(paths), 268435456);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_quota_on_the_way_up_counts),
        cmocka_unit_test(a_container_of_version_1_has_its_group_at_the_mount),
        cmocka_unit_test(affinity_counts),
        cmocka_unit_test(memory_is_limited_in_either_version),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
