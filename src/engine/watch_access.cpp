#include "engine/watch_access.h"

#include "engine/client.h"

namespace streammill {

std::unique_ptr<watch::Hub> open_hub(const watch::Limits& limits) {
  return std::make_unique<watch::Hub>(watch::HubOptions{.open =
                                                            [](const std::string& profile) {
                                                              watch::Cluster cluster =
                                                                  Client(profile).cluster();
                                                              cluster.is_confidential = true;
                                                              return cluster;
                                                            },
                                                        .limits = limits});
}

}  // namespace streammill
