#pragma once

#include "engine/table_output.h"

// Other levels or a shorter window change the columns, so a stream of changes is owed every row.
// The debt is kept in the state, to outlast a run that fails.
namespace tiermix {

// Before the recount, which forgets the rows that there were.
void NoteOwedChanges(Task& task);

// After it. Writes every row, and a deletion for each that the recount has taken away.
void WriteOwedChanges(Task& task, TableOutput& output);

}  // namespace tiermix
