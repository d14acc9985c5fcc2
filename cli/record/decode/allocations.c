#include "record/decode/allocations.h"

// What is allocated outside every traced call has no path to be charged to.
static struct leak_record charge(struct task *task, uint64_t size_bytes)
{
    if (!task->stack.frames.count)
        return (struct leak_record){0};
    size_t first = task->pipeline->first_heap_counter;
    task_set_reading(task, first + HEAP_BYTES,
                     reading_add(task->readings[first + HEAP_BYTES], size_bytes));
    task_set_reading(task, first + HEAP_BLOCKS, task->readings[first + HEAP_BLOCKS] + 1);
    return (struct leak_record){task_enrol(task), task->stack.time_ns, size_bytes};
}

void allocations_take(struct task *task, struct cell cell)
{
    struct blocks *blocks = &task->commons->blocks;
    enum cell_kind kind = cell_kind(cell);
    if (!task->pipeline->counts_heap)
        return;
    if (kind == CELL_FREED) {
        task->last_freed = (struct freed){cell.body, blocks_remove(blocks, cell.body)};
        return;
    }
    if (kind == CELL_NOT_FREED) {
        blocks_add(blocks, task->last_freed.address, task->last_freed.block);
        return;
    }
    uint64_t size_bytes = fetched_take_size(&task->fetched);
    if (kind == CELL_ALLOCATED)
        blocks_add(blocks, cell.body, charge(task, size_bytes));
    else if (kind == CELL_UNMAPPED)
        task->unmapped_known = blocks_unmap(blocks, cell.body, size_bytes);
    else if (kind == CELL_MAPPED || task->unmapped_known)
        blocks_map(blocks, cell.body, charge(task, size_bytes));
}
