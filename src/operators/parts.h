#pragma once

#include "model/table_shape.h"
#include "operators/combiner.h"
#include "operators/exchange.h"
#include "operators/hot_sellers.h"
#include "operators/journal_draft.h"
#include "operators/lanes.h"
#include "operators/window.h"
#include "state/state.h"

namespace tiermix {

// What a task's operators share.
struct Parts {
  Parts(const TableShape& shape, const JoinOptions& join, Store& store, const Workers& workers)
      : lanes(workers),
        state(store, shape.levels, workers),
        window(shape.window_days, state.progress),
        hot(join, state),
        combiner(state.totals, lanes),
        journal(state.labels),
        exchange(shape.share, lanes, window, state.progress) {}

  Lanes lanes;
  State state;
  Window window;
  HotSellers hot;
  Combiner combiner;
  JournalDraft journal;
  Exchange exchange;
};

}  // namespace tiermix
