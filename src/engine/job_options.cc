#include "engine/job_options.h"

#include "state/task_folders.h"

namespace tiermix {

JobOptions JobOptions::For(Share share) const {
  JobOptions own = *this;
  own.shape.share = share;
  own.state.dir = TaskFolder(state.dir, share);
  own.snapshot.dir = TaskFolder(snapshot.dir, share);
  return own;
}

}  // namespace tiermix
