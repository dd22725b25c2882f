#pragma once

#include <optional>
#include <string>

#include "broker/broker.h"
#include "lake/metadata.h"
#include "land/checkpoint.h"
#include "land/spec.h"

namespace streammill::land {

/// A group that trails the table's checkpoint. Nothing resumes from it: it shows lag monitors how
/// far the table is, and keeps a broker such as Pulsar from dropping what has not landed.
class LagGroup {
 public:
  /// There is none unless the spec names one, or the broker needs it. `broker` must outlive it.
  LagGroup(Broker& broker, const PipelineSpec& spec, const Retention& retention);

  /// Where it is, if it vouches for everything after `table`'s checkpoint. Otherwise empty.
  Positions held(const lake::Metadata& table, Call& call);

  /// They are committed to the table, or are where a table without a checkpoint begins.
  void reached(const Positions& positions) { wanted_ = positions; }

  /// Tells the broker, at most every few seconds unless `at_once`. A failure costs no rows, so it
  /// is not thrown. The first of a run of them is returned as a warning.
  std::string move(TimePoint now, bool at_once, Call& call);

 private:
  Broker* broker_;
  std::string topic_;
  std::string name_;
  bool retains_;
  Positions wanted_;
  Positions told_;
  std::optional<TimePoint> last_tried_;
  bool failing_ = false;
};

}  // namespace streammill::land
