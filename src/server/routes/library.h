#pragma once

#include <memory>
#include <string>

#include "server/routes/context.h"

namespace streammill::server {

/// One transaction on the saved queries and dashboards, as far as a request's caller sees them.
/// It holds a Store, so end it before asking anything of the streams.
class Library {
 public:
  /// `request` must outlive it.
  Library(Context& context, Request& request, Store::Access access);

  /// One that the caller does not see is refused just as one that does not exist.
  Query query(std::int64_t id);
  Dashboard dashboard(std::int64_t id);
  [[nodiscard]] bool shows(const Query& query) const;

  /// Before any change to it or its parts: refuses all but its owner and administrators, and a
  /// `version` in the body that is not the current one. Then raises the version.
  void begin_change(const Shelf& shelf, const Item& item);
  /// Takes `name`, `description` and `archived` from the body, where it has them.
  void edit(const Shelf& shelf, const Item& item);
  void remove(const Shelf& shelf, const Item& item);
  void set_favorite(const Shelf& shelf, const Item& item, bool favorite);

  /// The fields of item_schema().
  Json describe(const Shelf& shelf, const Item& item);
  /// The page that the query string asks for.
  Reply list(const Shelf& shelf);

  Store& store() { return store_; }

 private:
  /// Nothing unless the caller sees it, and it has each of the words.
  std::optional<Item> match(const Shelf& shelf, std::int64_t id,
                            const std::vector<std::string>& words);
  [[nodiscard]] Json describe(const Item& item, bool favorite) const;

  Request* request_;
  std::shared_ptr<const Setup> setup_;
  Store store_;
};

/// The path's {id}, for a poll: the store is opened only if it has changed.
std::shared_ptr<const Query> cached_query(Context& context, Request& request);
std::shared_ptr<const Dashboard> cached_dashboard(Context& context, Request& request);

/// Refuses an item of the other kind. `remedy` says what to do with that one.
void require_kind(const Shelf& shelf, const Item& item, std::string_view kind,
                  std::string_view remedy);

Schema kind_schema();
Schema description_schema();
Schema item_schema();
/// What Library::edit() and begin_change() read.
Schema edit_schema();
Json to_json(const Visualization& visualization);
Schema visualization_schema();
Schema visualization_type_schema();

/// Listing and favourites, which are the same for both shelves.
void add_shelf_routes(Routes& routes, const Shelf& shelf);

}  // namespace streammill::server
