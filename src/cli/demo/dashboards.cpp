#include "cli/demo/dashboards.h"

#include <nlohmann/json.hpp>

namespace streammill::cli {
namespace {

using Json = nlohmann::ordered_json;

struct Place {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

Json panel(const char* type, const char* title, Place place, const char* options = "{}") {
  return {{"type", type},
          {"title", title},
          {"options", Json::parse(options)},
          {"place",
           {{"x", place.x}, {"y", place.y}, {"width", place.width}, {"height", place.height}}}};
}

Json query(const char* name, const char* sql, const std::vector<Json>& panels) {
  return {{"name", name}, {"sql", sql}, {"panels", panels}};
}

constexpr const char* last_minute = R"(select count(*) as orders,
       round(sum(amount)) as revenue,
       avg(amount)::decimal(10, 2) as average,
       round(100 * avg((status = 'cancelled')::int), 1) as cancelled
from orders
where _sm_timestamp > now() - interval 1 minute)";

constexpr const char* orders_a_second =
    R"(select time_bucket(interval 2 second, _sm_timestamp) as time,
       region,
       count(*) / 2 as orders
from orders
-- The newest two seconds are still filling.
where time between now() - interval 2 minute and now() - interval 3 second
group by all
order by time, region)";

constexpr const char* statuses = R"(select status, count(*) as orders
from orders
where _sm_timestamp > now() - interval 1 minute
group by status
order by status)";

constexpr const char* regions = R"(select region, round(sum(amount)) as revenue
from orders
where _sm_timestamp > now() - interval 1 minute
group by region
order by revenue desc)";

constexpr const char* newest =
    R"(select order_id, customer.city, status, amount::decimal(10, 2) as amount
from orders
order by _sm_timestamp desc, order_id desc
limit 20)";

constexpr const char* totals = R"(select count(*) as orders,
       round(sum(amount)) as revenue,
       count(distinct customer.id) as customers
from shop.orders)";

constexpr const char* products =
    R"(select item.sku as product, round(sum(item.quantity * item.price)) as revenue
from (select unnest(items) as item from shop.orders)
group by product
order by revenue desc)";

constexpr const char* cities =
    R"(select customer.city, count(*) as orders, avg(amount)::decimal(10, 2) as average
from shop.orders
group by all
order by orders desc)";

}  // namespace

Json live_demo_dashboard() {
  const std::vector<Json> queries{
      query("The last minute", last_minute,
            {panel("counter", "Orders", {0, 0, 3, 3},
                   R"({"y": ["orders"], "label": "in the last minute"})"),
             panel("counter", "Revenue", {3, 0, 3, 3},
                   R"({"y": ["revenue"], "prefix": "$", "label": "in the last minute"})"),
             panel("counter", "Average order", {6, 0, 3, 3},
                   R"({"y": ["average"], "prefix": "$", "label": "after coupons"})"),
             panel("counter", "Cancelled", {9, 0, 3, 3},
                   R"({"y": ["cancelled"], "suffix": "%", "label": "of those orders"})")}),
      query("Orders a second", orders_a_second,
            {panel("area", "Orders a second", {0, 3, 8, 6},
                   R"({"x": "time", "y": ["orders"], "group": "region", "stacked": true})")}),
      query(
          "Orders by status", statuses,
          {panel("pie", "Orders by status", {8, 3, 4, 6}, R"({"x": "status", "y": ["orders"]})")}),
      query("Revenue by region", regions,
            {panel("bar", "Revenue by region", {0, 9, 6, 6},
                   R"({"x": "region", "y": ["revenue"]})")}),
      query("Newest orders", newest, {panel("table", "Newest orders", {6, 9, 6, 6})})};
  return {{"kind", "streaming"},
          {"name", "The shop, live"},
          {"description", "Made-up orders, as they arrive on the topic."},
          {"queries", queries}};
}

Json landed_demo_dashboard() {
  const std::vector<Json> queries{
      query("All orders", totals,
            {panel("counter", "Orders landed", {0, 0, 4, 3}, R"({"y": ["orders"]})"),
             panel("counter", "Revenue", {4, 0, 4, 3}, R"({"y": ["revenue"], "prefix": "$"})"),
             panel("counter", "Customers", {8, 0, 4, 3}, R"({"y": ["customers"]})")}),
      query("Revenue by product", products,
            {panel("bar", "Revenue by product", {0, 3, 7, 7},
                   R"({"x": "product", "y": ["revenue"]})")}),
      query("Cities", cities, {panel("table", "Cities", {7, 3, 5, 7})})};
  return {{"kind", "ordinary"},
          {"name", "The shop, so far"},
          {"description", "Every order that has landed in the table shop.orders."},
          {"queries", queries}};
}

}  // namespace streammill::cli
