#include "land/run.h"

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "lake/staging.h"
#include "land/pipeline.h"

namespace streammill::land {
namespace {

constexpr Duration first_wait{250};
constexpr Duration longest_wait = std::chrono::seconds(8);
constexpr int tries_of_a_function = 3;

/// Breaks off a wait for the broker, once the pipeline has been told to finish.
struct BrokenOff : std::exception {};

/// Repeats steps through the failures that may pass.
class Runner {
 public:
  Runner(Meter& meter, Clock& clock, Call& call) : meter_(&meter), clock_(&clock), call_(&call) {
    call.observe([this] {
      meter_->report();
      if (pipeline_ != nullptr && pipeline_->is_fetching() && meter_->must_finish())
        throw BrokenOff();
    });
  }
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  Runner(Runner&&) = delete;
  Runner& operator=(Runner&&) = delete;
  ~Runner() { call_->observe(nullptr); }

  /// Returns whether it reached the spec's end.
  bool run(Pipeline& pipeline) {
    pipeline_ = &pipeline;
    repeat([&] { return pipeline.step(*call_); });
    pipeline_ = nullptr;
    return pipeline.is_complete();
  }

  /// Until `step` returns false.
  void repeat(const std::function<bool()>& step) {
    for (bool more = true; more;) {
      if (call_->expired()) throw timed_out();
      try {
        more = step();
        succeeded();
      } catch (const BrokenOff&) {
        continue;
      } catch (const FunctionFailed& failure) {
        function_failed(failure);
      } catch (const Error& error) {
        if (!may_pass(error) && !may_be_restarting(error)) throw;
        was_hung_up_on_ = !may_pass(error);
        if (call_->expired() && error.code() == ErrorCode::timeout) throw timed_out();
        wait(error);
      }
    }
  }

 private:
  /// A broker that is restarting hangs up as one that refuses does, but not twice in a row.
  [[nodiscard]] bool may_be_restarting(const Error& error) const {
    return (error.code() == ErrorCode::tls || error.code() == ErrorCode::authentication) &&
           pipeline_ != nullptr && (pipeline_->has_connected() || !was_hung_up_on_);
  }

  void succeeded() {
    next_wait_ = first_wait;
    function_failures_ = 0;
    if (!meter_->must_finish()) meter_->going_on();
    meter_->report();
  }

  void function_failed(const FunctionFailed& failure) {
    if (++function_failures_ == tries_of_a_function) {
      throw FunctionFailed(
          fmt("the function failed three times on one batch, none of which was "
              "committed. Fix it, and run it again.\n{}",
              failure.what()));
    }
    wait(failure);
  }

  /// Throws `error` once it cannot be waited out.
  void wait(const Error& error) {
    if (meter_->must_finish() || call_->expired()) throw Error(error);
    meter_->waiting(error.what());
    for (Duration left = next_wait_; left > Duration::zero() && !meter_->must_finish();
         left -= first_wait) {
      clock_->sleep(first_wait, *call_);
      if (call_->expired()) throw Error(error);
    }
    next_wait_ = std::min(next_wait_ * 2, longest_wait);
  }

  [[nodiscard]] Error timed_out() const {
    return {ErrorCode::timeout,
            fmt("the timeout passed with {} landed. Run it again to go on from there.",
                counted(meter_->status().messages, "message"))};
  }

  Meter* meter_;
  Clock* clock_;
  Call* call_;
  Pipeline* pipeline_ = nullptr;
  Duration next_wait_ = first_wait;
  int function_failures_ = 0;
  bool was_hung_up_on_ = false;
};

/// Returns false if it was told to finish first, which leaves the tables as they were.
bool rebuild(Broker& broker, const lake::Lake& lake, const PipelineSpec& spec, Meter& meter,
             Call& call) {
  Runner runner(meter, *lake.clock, call);
  std::optional<lake::Staging> staging;
  runner.repeat([&] {
    staging.emplace(lake, spec.tables, call);
    return false;
  });
  Pipeline pipeline(broker, staging->lake(), lake, spec, meter);
  if (!runner.run(pipeline)) return false;
  for (const lake::TableName& name : spec.tables) {
    runner.repeat([&] {
      staging->publish(name, call);
      return false;
    });
  }
  return true;
}

}  // namespace

bool may_pass(const Error& error) {
  switch (error.code()) {
    case ErrorCode::unreachable:
    case ErrorCode::broker:
    case ErrorCode::registry:
    case ErrorCode::timeout:
    case ErrorCode::incomplete_read:
    case ErrorCode::storage:
    case ErrorCode::commit_conflict:
    case ErrorCode::commit_unknown:
      return true;
    default:
      return false;
  }
}

Status run(Broker& broker, const lake::Lake& lake, PipelineSpec spec, const Controls& controls,
           Call& call) {
  spec.decode.naming = broker.naming();
  spec.validate();
  spec.decode.validate();
  Meter meter(controls, lake.clock);
  if (spec.rebuilds && !rebuild(broker, lake, spec, meter, call)) {
    throw Error(ErrorCode::pipeline_stopped,
                fmt("the rebuild was stopped before its end, so {} is as it was. Run it again.",
                    in_quotes(spec.tables.front().text())));
  }
  if (!spec.rebuilds || !spec.until_end) {
    spec.rebuilds = false;
    Pipeline pipeline(broker, lake, lake, spec, meter);
    Runner(meter, *lake.clock, call).run(pipeline);
  }
  meter.status().state = Status::State::finished;
  meter.report(true);
  return meter.status();
}

}  // namespace streammill::land
