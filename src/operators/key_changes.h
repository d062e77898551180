#pragma once

#include "model/batch.h"

// When a trade's key changes, the new key's task may need parts of the trade that only the former
// key's task holds. So the task that reads the change sends out two steps, and a third follows:
//
//   kLend    to the former key's task, which deletes its trade and sends it on as the loan
//   kAwait   the version itself, to the new key's task, where it and all later ones wait
//   kLoan    is applied under the new key, and then the versions that waited are
namespace tiermix {

// Takes from the batch the versions that have to wait, and puts back those whose loan has come.
// They wait among the `stored` bookmarks, to which it returns the changes.
Bookmarks HoldForLoans(Batch& batch, const Bookmarks& stored);

}  // namespace tiermix
