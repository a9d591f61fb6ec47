// Put before each kernel of this folder, after GX, GY and GZ (the group) and one value of each `tune:` macro.
#define ITEMS (GX * GY * GZ)
#define LX ((int)get_local_id(0))
#define LY ((int)get_local_id(1))
#define LZ ((int)get_local_id(2))
#define ITEM ((LZ * GY + LY) * GX + LX)
#define X0 ((int)get_group_id(0) * GX)
#define Y0 ((int)get_group_id(1) * GY)
#define Z0 ((int)get_group_id(2) * GZ)
#define ROUNDS(count, step) (((count) + (step) - 1) / (step))
#define KERNEL __kernel __attribute__((reqd_work_group_size(GX, GY, GZ))) void
#define ALIGNED __attribute__((aligned(16)))
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
#define UNROLLED _Pragma("unroll") for

// The group shares out `count` elements, numbered e. All loads go out before the first store.
#define LOAD(held, count, value)                                         \
    UNROLLED (int round_ = 0; round_ < ROUNDS(count, ITEMS); round_++) { \
        int e = ITEM + round_ * ITEMS;                                   \
        if ((round_ + 1) * ITEMS <= (count) || e < (count))              \
            held[round_] = value;                                        \
    }
#define STORE(held, count, place)                                        \
    UNROLLED (int round_ = 0; round_ < ROUNDS(count, ITEMS); round_++) { \
        int e = ITEM + round_ * ITEMS;                                   \
        if ((round_ + 1) * ITEMS <= (count) || e < (count))              \
            place = held[round_];                                        \
    }

// Fills tile[r][c] with `value`. FILL 0 numbers the elements; FILL 1 steps the group over the tile, without division.
#define FILL_FLAT(type, tile, rows, columns, value)                                     \
    {                                                                                   \
        type held[ROUNDS((rows) * (columns), ITEMS)];                                   \
        UNROLLED (int n_ = 0; n_ < ROUNDS((rows) * (columns), ITEMS); n_++) {           \
            uint e = ITEM + n_ * ITEMS;                                                 \
            int r = e / (columns), c = e % (columns);                                   \
            if ((n_ + 1) * ITEMS <= (rows) * (columns) || e < (rows) * (columns))       \
                held[n_] = value;                                                       \
        }                                                                               \
        STORE(held, (rows) * (columns), tile[(uint)e / (columns)][(uint)e % (columns)]) \
    }
#define OVER_TILE(rows, columns, statement)                                                               \
    UNROLLED (int j_ = 0; j_ < ROUNDS(rows, GY); j_++)                                                    \
        UNROLLED (int i_ = 0; i_ < ROUNDS(columns, GX); i_++) {                                           \
            int r = LY + j_ * GY, c = LX + i_ * GX;                                                       \
            if (((j_ + 1) * GY <= (rows) || r < (rows)) && ((i_ + 1) * GX <= (columns) || c < (columns))) \
                statement;                                                                                \
        }
#define FILL_STEPPED(type, tile, rows, columns, value)      \
    {                                                       \
        type held[ROUNDS(rows, GY)][ROUNDS(columns, GX)];   \
        OVER_TILE(rows, columns, held[j_][i_] = value)      \
        OVER_TILE(rows, columns, tile[r][c] = held[j_][i_]) \
    }
#if FILL
#define FILL_TILE FILL_STEPPED
#else
#define FILL_TILE FILL_FLAT
#endif
