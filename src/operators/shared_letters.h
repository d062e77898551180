#pragma once

#include "model/batch.h"
#include "operators/exchange.h"

// The rows of one change event may go to several tasks, each of which may find nothing held for
// its own. The event is still one dead letter: they pass theirs to the first task, which sends one.
// In a job of one task, nothing here does anything.
namespace tiermix {

// Before the batch's versions are sent to their tasks.
void MarkSharedLetters(Batch& batch, Share share);

// After they are applied. Takes from the batch's rejections those that this task must not send.
// The first task lists those that it has sent among the `stored` bookmarks, for 30 to 60 days, and
// returns the changes to them.
Bookmarks SendSharedLettersOnce(Batch& batch, Exchange& exchange, const Bookmarks& stored,
                                Day today);

}  // namespace tiermix
