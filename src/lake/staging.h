#pragma once

#include <memory>
#include <span>

#include "lake/table.h"

namespace streammill::lake {

/// Builds replacements for some tables, while everyone else still sees the old ones. It removes the
/// files of those that it was never asked to publish. Not thread-safe.
class Staging {
 public:
  Staging(const Lake& real, std::span<const TableName> names, Call& call);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  Staging(Staging&&) = delete;
  Staging& operator=(Staging&&) = delete;
  ~Staging();

  /// In this lake those tables do not exist at first, and commits to them stay in memory. Other
  /// tables are the real ones.
  [[nodiscard]] const Lake& lake() const { return staged_; }

  /// Gives the real table the staged one's rows, schema and streammill properties in one commit,
  /// creating it if need be. Its earlier versions stay readable. If nothing was staged under that
  /// name, the real table, if any, is emptied. It may be called again after an Error.
  void publish(const TableName& name, Call& call);

 private:
  struct State;

  std::shared_ptr<State> state_;
  Lake staged_;
};

}  // namespace streammill::lake
