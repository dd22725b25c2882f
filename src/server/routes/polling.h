#pragma once

#include <string>
#include <vector>

#include "server/route.h"
#include "server/routes/streams.h"

namespace streammill::server {

/// One request's dealings with the streams, as far as its caller may see them.
class Viewer {
 public:
  /// Both must outlive it.
  Viewer(Streams& streams, Request& request);

  [[nodiscard]] const Setup& setup() const { return *setup_; }

  /// The topics that the query names. Throws unless it is one SELECT on enabled ones.
  std::vector<watch::StreamId> topics_of(const std::string& profile, const std::string& sql);
  /// Checks in, and gives the text of a StreamResult. It starts nothing.
  std::string poll(const std::string& profile, const std::string& sql);
  /// The same, after taking slots for the query's cold topics. If it fails, it keeps none.
  std::string start(const std::string& profile, const std::string& sql);
  /// Takes slots for all of them, or for none.
  void start(std::vector<watch::StreamId> ids);

  /// Why starting these would be refused, as the `error` of that answer, or null.
  Json obstacle(const std::vector<watch::StreamId>& ids);
  /// Says who holds the slots, and names only the topics that the caller sees.
  [[nodiscard]] Refusal refusal(const watch::NoSlot& no_slot) const;
  [[nodiscard]] Json slot(const watch::Holder& holder) const;

 private:
  const watch::Request& ask(const std::string& profile, const std::string& sql);
  void give_back();

  watch::Hub* hub_;
  Request* request_;
  std::shared_ptr<const Setup> setup_;
  /// Kept from one panel to the next, as it holds every enabled topic of the profile.
  watch::Request asked_;
  std::vector<watch::StreamId> started_;
};

/// The path's {profile} and {topic}.
watch::StreamId stream_in(const Request& request);

}  // namespace streammill::server
