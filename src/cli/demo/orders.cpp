#include "cli/demo/orders.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <ranges>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace streammill::cli {
namespace {

struct Product {
  std::string_view sku;
  std::size_t cents = 0;
};

struct Place {
  std::string_view region;
  std::string_view city;
};

constexpr std::array<Product, 7> products{{{"kettle", 3490},
                                           {"desk-lamp", 5900},
                                           {"notebook", 450},
                                           {"headphones", 11850},
                                           {"backpack", 7425},
                                           {"green-tea", 899},
                                           {"office-chair", 45000}}};
constexpr std::array<Place, 7> places{{{"europe", "Zürich"},
                                       {"europe", "Lisbon"},
                                       {"europe", "Kraków"},
                                       {"americas", "São Paulo"},
                                       {"americas", "Toronto"},
                                       {"asia", "東京"},
                                       {"africa", "Nairobi"}}};
constexpr std::array<std::string_view, 6> statuses{"placed", "placed", "paid",
                                                   "paid",   "paid",   "shipped"};
constexpr std::array<std::string_view, 3> channels{"web", "ios", "android"};

std::string money(std::size_t cents) { return fmt("{}.{:02}", cents / 100, cents % 100); }

double milliseconds_of(TimePoint time) {
  return static_cast<double>(time.time_since_epoch().count());
}

TimePoint time_of(double milliseconds) {
  return TimePoint(Duration(static_cast<std::int64_t>(milliseconds)));
}

/// From 25 to 175 a second.
double rate_at(double milliseconds) {
  const auto wave = [&](double seconds) {
    return std::sin(2 * std::numbers::pi * milliseconds / 1000 / seconds);
  };
  const double rush = std::pow(std::max(wave(97), 0.0), 12);
  return 55 + (22 * wave(61)) + (8 * wave(17)) + (90 * rush);
}

}  // namespace

double DemoOrders::wait_at(double time) {
  return std::uniform_real_distribution(0.0, 2000 / rate_at(time))(random_);
}

std::vector<std::string> DemoOrders::before(TimePoint now, std::size_t count) {
  due_ = milliseconds_of(now);
  std::vector<TimePoint> times;
  for (double time = due_; times.size() < count; times.push_back(time_of(time))) {
    time -= wait_at(time);
  }
  std::vector<std::string> orders;
  for (const TimePoint time : std::views::reverse(times)) orders.push_back(order_at(time));
  return orders;
}

std::vector<std::string> DemoOrders::until(TimePoint now) {
  // A machine that has slept does not make up for all of it.
  due_ = std::max(due_, milliseconds_of(now - std::chrono::minutes(1)));
  std::vector<std::string> orders;
  while (due_ < milliseconds_of(now)) {
    orders.push_back(order_at(time_of(due_)));
    due_ += wait_at(due_);
  }
  return orders;
}

std::string DemoOrders::order_at(TimePoint time) {
  std::vector<std::string> items(1 + below(3));
  std::size_t cents = 0;
  for (std::string& item : items) {
    const Product& product = products.at(below(products.size()));
    const std::size_t quantity = 1 + (below(5) / 3);
    cents += quantity * product.cents;
    item = fmt(R"({{"sku":"{}","quantity":{},"price":{}}})", product.sku, quantity,
               money(product.cents));
  }
  const std::size_t customer = 1 + below(400);
  const Place& place = places.at(customer % places.size());
  const std::string_view channel = channels.at(below(channels.size()));
  const std::string_view status =
      below(25) == 0 ? "cancelled" : statuses.at(below(statuses.size()));
  const bool has_coupon = below(5) == 0;
  return fmt(R"({{"_sm_key":"C-{0}","_sm_headers":{{"channel":"{1}"}},"_sm_timestamp":"{2}",)"
             R"("order_id":"O-{3}","status":"{4}","region":"{5}","amount":{6},)"
             R"("customer":{{"id":{0},"city":"{7}"}},"items":[{8}]{9}}})"
             "\n",
             customer, channel, format_time(time), number_++, status, place.region,
             money(has_coupon ? cents * 9 / 10 : cents), place.city, join(items, ","),
             has_coupon ? R"(,"coupon":"WELCOME10")" : "");
}

}  // namespace streammill::cli
