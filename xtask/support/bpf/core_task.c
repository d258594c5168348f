/* Reads the current task through deliberately wrong layouts, so only CO-RE relocation gives the
 * right answers. Each program returns 0, or the line of the first check that fails.
 */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>

#define CHECK(condition) do { if (!(condition)) return __LINE__; } while (0)

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct list_head___wrong {
    long gap[3];
    struct list_head___wrong *prev, *next;
};

struct cred___wrong {
    char gap[100];
    struct { int gap; unsigned val; } euid;
};

struct task_struct___wrong {
    char gap[3];
    char comm[16];
    int tgid;
    long absent_from_the_kernel;
    struct task_struct___wrong *group_leader, *real_parent;
    struct list_head___wrong tasks;
    union { short other; struct { int gap2; int pid; }; };
    const struct cred___wrong *cred;
    int static_prio;
};

struct bpf_insn___wrong {
    char gap[5];
    __u8 src_reg : 4, other : 1;
    int imm;
    __u8 dst_reg : 4;
    short off;
};

struct absent_from_the_kernel { int field; };
#pragma clang attribute pop

enum bpf_map_type___wrong { BPF_MAP_TYPE_ARRAY___wrong = 77, ABSENT_FROM_THE_KERNEL___wrong };

struct bpf_insn sample = { .dst_reg = 3, .src_reg = 9, .off = -2, .imm = 123456 };

SEC("raw_tp") int probed_reads(void *context)
{
    struct task_struct___wrong *task = (void *)bpf_get_current_task();
    __u64 ids = bpf_get_current_pid_tgid();

    CHECK(BPF_CORE_READ(task, pid) == (int)ids);
    CHECK(BPF_CORE_READ(task, group_leader, tgid) == ids >> 32);
    CHECK(BPF_CORE_READ(task, real_parent, pid) == 1);
    CHECK(BPF_CORE_READ(task, static_prio) == 120);
    CHECK(BPF_CORE_READ(task, comm[2]) == 'i');
    CHECK(BPF_CORE_READ(task, tasks.next, prev) == &task->tasks);
    return 0;
}

static __noinline int parent_of(struct task_struct___wrong *task)
{
    return task->real_parent->pid;
}

SEC("raw_tp") int direct_reads(void *context)
{
    struct task_struct___wrong *task = (void *)bpf_get_current_task_btf();

    CHECK(task->pid == (int)bpf_get_current_pid_tgid());
    CHECK(task->group_leader->tgid == task->pid);
    CHECK(parent_of(task) == 1);
    CHECK(task->static_prio == 120);
    CHECK(task->comm[0] == 'i' && task->comm[1] == 'n' && task->comm[3] == 't');
    CHECK(task->cred->euid.val == 0);
    return 0;
}

/* Each relocated access must stay behind its guard, and two must not merge into one. */
SEC("raw_tp") int guarded_reads(void *context)
{
    struct task_struct___wrong *task = (void *)bpf_get_current_task_btf();
    long value;

    if (bpf_core_field_exists(task->absent_from_the_kernel))
        value = task->absent_from_the_kernel;
    else
        value = task->static_prio;
    CHECK(value == 120);
    return 0;
}

SEC("raw_tp") int bitfields_and_stores(void *context)
{
    struct bpf_insn___wrong *insn = (void *)&sample;

    CHECK(BPF_CORE_READ_BITFIELD_PROBED(insn, dst_reg) == 3);
    CHECK(BPF_CORE_READ_BITFIELD(insn, src_reg) == 9);
    CHECK(insn->off == -2);
    insn->imm = 42;
    barrier();
    CHECK(sample.imm == 42);
    return 0;
}

SEC("raw_tp") int type_queries(void *context)
{
    CHECK(bpf_core_type_size(struct list_head___wrong) == 16);
    CHECK(bpf_core_type_exists(struct task_struct___wrong));
    CHECK(!bpf_core_type_exists(struct absent_from_the_kernel));
    CHECK(!bpf_core_type_matches(struct task_struct___wrong));
    CHECK(bpf_core_type_id_kernel(struct cred___wrong) != bpf_core_type_id_local(struct cred___wrong));
    CHECK(bpf_core_field_offset(struct list_head___wrong, prev) == 8);
    CHECK(bpf_core_field_size(struct task_struct___wrong, comm) == 16);
    CHECK(bpf_core_enum_value(enum bpf_map_type___wrong, BPF_MAP_TYPE_ARRAY___wrong) == BPF_MAP_TYPE_ARRAY);
    CHECK(!bpf_core_enum_value_exists(enum bpf_map_type___wrong, ABSENT_FROM_THE_KERNEL___wrong));
    return 0;
}

char _license[] SEC("license") = "GPL";
