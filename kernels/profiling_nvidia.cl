// The probes of `profile` for NVIDIA, in OpenCL and in CUDA. A group's record is three zeroed words: the complement
// of its start, its end, and its unit.
//
// The group's first work-item notes the start. If every warp did, the kernel's first loads would queue behind their
// stores, which cost groups of 1,024 work-items 1.4 us on an H100. One lane of each warp takes the maximum of the end
// with its own time, so no barrier and no shared memory is needed. `red` returns nothing, so no warp waits for it. The
// two probes find their record in different ways, or ptxas would keep it in registers all along.

#ifdef __CUDACC__
#define ARISTOTLE_ASM asm volatile
#define ARISTOTLE_PLACE \
    "l"(__cvta_generic_to_global(aristotle_records)), "r"(blockIdx.x), "r"(blockIdx.y), "r"(blockIdx.z), \
    "r"(gridDim.x), "r"(gridDim.y)
#else
#define ARISTOTLE_ASM __asm__ volatile
#define ARISTOTLE_PLACE \
    "l"((ulong)aristotle_records), "r"((uint)get_group_id(0)), "r"((uint)get_group_id(1)), \
    "r"((uint)get_group_id(2)), "r"((uint)get_num_groups(0)), "r"((uint)get_num_groups(1))
#endif

#define ARISTOTLE_READ_CLOCK(now) ARISTOTLE_ASM("mov.u64 %0, %%globaltimer;" : "=l"(now))

#define ARISTOTLE_PROBE(steps) ARISTOTLE_ASM("{\n" \
    ".reg .pred leads;\n .reg .b32 lanes, plane, number;\n .reg .b64 now, record;\n" \
    steps "}" : : ARISTOTLE_PLACE : "memory")

#define ARISTOTLE_START ARISTOTLE_PROBE( \
    "mov.u32 lanes, %%tid.x;\n" \
    "mov.u32 number, %%tid.y;\n" \
    "or.b32 lanes, lanes, number;\n" \
    "mov.u32 number, %%tid.z;\n" \
    "or.b32 lanes, lanes, number;\n" \
    "setp.eq.u32 leads, lanes, 0;\n" \
    "@!leads bra NOTED;\n" \
    "mov.u64 now, %%globaltimer;\n" \
    "mad.lo.u32 number, %3, %5, %2;\n" \
    "mad.lo.u32 number, number, %4, %1;\n" \
    "mad.wide.u32 record, number, 24, %0;\n" \
    "mov.u32 number, %%smid;\n" \
    "not.b64 now, now;\n" \
    "st.global.u64 [record], now;\n" \
    "st.global.u32 [record+16], number;\n" \
    "NOTED:\n")

// Ids that both probes take can stay in registers between them, at a hot loop's expense. Read afresh, they cannot.
#ifdef ARISTOTLE_HARDWARE_IDS
#define ARISTOTLE_END_NUMBER \
    "mov.u32 number, %%ctaid.z;\n" \
    "mov.u32 plane, %%nctaid.y;\n" \
    "mov.u32 lanes, %%ctaid.y;\n" \
    "mad.lo.u32 number, number, plane, lanes;\n" \
    "mov.u32 plane, %%nctaid.x;\n" \
    "mov.u32 lanes, %%ctaid.x;\n" \
    "mad.lo.u32 number, number, plane, lanes;\n"
#else
#define ARISTOTLE_END_NUMBER \
    "mul.lo.u32 plane, %4, %5;\n" \
    "mad.lo.u32 number, %2, %4, %1;\n" \
    "mad.lo.u32 number, %3, plane, number;\n"
#endif

// The maximum of the complements gives the first end instead. One build that took both would double the overhead.
#ifdef ARISTOTLE_FIRST_END
#define ARISTOTLE_WHICH_END "not.b64 now, now;\n"
#else
#define ARISTOTLE_WHICH_END
#endif

// Lane 0 may have left, so the lowest of those that are here leads. The comment keeps the compiler from merging the
// probes of several returns: lanes that leave early would wait there for lanes that wait for them at a barrier.
#define ARISTOTLE_QUOTED(site) #site
#define ARISTOTLE_END_AT(site) ARISTOTLE_PROBE( \
    "mov.u64 now, %%globaltimer;\n" \
    "activemask.b32 lanes;\n" \
    "mov.u32 number, %%lanemask_lt;\n" \
    "and.b32 lanes, lanes, number;\n" \
    "setp.eq.u32 leads, lanes, 0;\n" \
    ARISTOTLE_WHICH_END \
    ARISTOTLE_END_NUMBER \
    "mad.wide.u32 record, number, 24, %0;\n" \
    "@leads red.global.max.u64 [record+8], now; // " ARISTOTLE_QUOTED(site) "\n")
#define ARISTOTLE_END ARISTOTLE_END_AT(__COUNTER__)
