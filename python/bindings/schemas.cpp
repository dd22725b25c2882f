#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <new>

#include "base/arrow_status.h"
#include "bindings.h"

namespace streammill::python {
namespace {

using Form = GivenSchema::Form;
using Text = std::optional<std::string>;

/// `content` is bytes, or the capsule of an Arrow schema.
void make_schema(GivenSchema* self, Form form, const nb::object& content,
                 const std::string& message) {
  GivenSchema schema{.form = form, .message = message};
  if (form == Form::columns) {
    void* exported = nb::cast<nb::capsule>(content).data("arrow_schema");
    schema.columns = unwrap(arrow::ImportSchema(static_cast<ArrowSchema*>(exported)));
  } else {
    const auto bytes = nb::cast<nb::bytes>(content);
    schema.text.assign(bytes.c_str(), bytes.size());
  }
  new (self) GivenSchema(std::move(schema));
}

void make_choices(SchemaChoices* self, const Text& format, const GivenSchema& schema,
                  const GivenSchema& key_schema, const Text& subject, bool may_register,
                  bool use_registry) {
  new (self) SchemaChoices{
      .format = format ? std::optional(parse_format(*format, "format")) : std::nullopt,
      .schema = schema,
      .key_schema = key_schema,
      .subject = subject,
      .may_register = may_register,
      .use_registry = use_registry};
}

}  // namespace

void bind_schemas(nb::module_& module) {
  nb::enum_<Form>(module, "SchemaForm")
      .value("none", Form::none)
      .value("text_or_file", Form::text_or_file)
      .value("content", Form::content)
      .value("file", Form::file)
      .value("columns", Form::columns);
  nb::class_<GivenSchema>(module, "GivenSchema").def("__init__", make_schema);
  nb::class_<SchemaChoices>(module, "SchemaChoices")
      .def("__init__", make_choices, nb::arg("format").none(), nb::arg("schema"),
           nb::arg("key_schema"), nb::arg("subject").none(), nb::arg("may_register"),
           nb::arg("use_registry"));
}

}  // namespace streammill::python
