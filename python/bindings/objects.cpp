// A pandas column of Python objects as JSON text. The json module would take longer than all the
// rest of a write.
#include <arrow/array/builder_binary.h>
#include <arrow/table.h>
#include <nanobind/stl/string.h>

#include <cmath>
#include <string_view>

#include "base/arrow_status.h"
#include "base/text.h"
#include "bindings.h"
#include "codec/json/encoder.h"
#include "codec/json/forms.h"
#include "codec/json/scanner.h"

namespace streammill::python {
namespace {

[[noreturn]] void refuse(const std::string& what) {
  throw Error(ErrorCode::invalid_argument, what);
}

class ObjectSpeller {
 public:
  explicit ObjectSpeller(nb::handle simplify) : simplify_(simplify) {}

  std::string_view spell(nb::handle value) {
    text_.truncate(0);
    append(value, 0);
    return text_.view();
  }

 private:
  void append(nb::handle value, int depth) {
    if (depth > JsonScanner::max_depth)
      refuse("a value that contains itself or is nested too deep");
    PyObject* object = value.ptr();
    if (PyUnicode_CheckExact(object)) {
      append_string(object);
    } else if (PyLong_CheckExact(object)) {
      append_integer(value);
    } else if (PyFloat_CheckExact(object)) {
      append_float(PyFloat_AsDouble(object));
    } else if (PyDict_CheckExact(object)) {
      append_members(object, depth + 1);
    } else if (PyList_CheckExact(object)) {
      append_elements(object, depth + 1);
    } else if (value.is_none()) {
      text_.append("null");
    } else if (PyBool_Check(object)) {
      text_.append(object == Py_True ? "true" : "false");
    } else {
      append_simplified(value, depth + 1);
    }
  }

  void append_simplified(nb::handle value, int depth) {
    const nb::object simpler = simplify_(value);
    if (simpler.is(nb::handle(Py_NotImplemented))) {
      refuse(fmt("a value of type {}", nb::type_name(value.type()).c_str()));
    }
    if (nb::isinstance<nb::bytes>(simpler)) {
      text_.append(nb::borrow<nb::bytes>(simpler).c_str());
    } else {
      append(simpler, depth);
    }
  }

  void append_string(PyObject* string) {
    Py_ssize_t size = 0;
    const char* bytes = PyUnicode_AsUTF8AndSize(string, &size);
    if (bytes == nullptr) {
      PyErr_Clear();
      refuse("text that is not valid Unicode");
    }
    forms::append_json_string({bytes, static_cast<std::size_t>(size)}, text_);
  }

  void append_integer(nb::handle integer) {
    int overflow = 0;
    const long long number = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
    if (overflow == 0) {
      forms::append_integer(number, text_);
    } else {
      text_.append(nb::str(integer).c_str());
    }
  }

  void append_float(double number) {
    if (std::isfinite(number)) {
      forms::append_float(number, text_);
    } else {
      forms::append_non_finite_json(number, text_);
    }
  }

  void append_members(PyObject* dict, int depth) {
    text_.push('{');
    PyObject* name = nullptr;
    PyObject* item = nullptr;
    Py_ssize_t place = 0;
    for (bool first = true; PyDict_Next(dict, &place, &name, &item) != 0; first = false) {
      // Owned, since `simplify` lets other threads change the dict.
      const nb::object held = nb::borrow(item);
      if (!first) text_.push(',');
      const std::size_t start = text_.size();
      append(nb::borrow(name), depth);
      forms::quote_as_name(start, text_);
      text_.push(':');
      append(held, depth);
    }
    text_.push('}');
  }

  void append_elements(PyObject* list, int depth) {
    text_.push('[');
    for (Py_ssize_t i = 0; i < PyList_Size(list); ++i) {
      if (i > 0) text_.push(',');
      append(nb::borrow(PyList_GetItem(list, i)), depth);
    }
    text_.push(']');
  }

  nb::handle simplify_;
  Bytes text_ = Bytes::unlimited();
};

/// `simplify` turns any other object into one of JSON's types, into bytes that are JSON text
/// already, or into NotImplemented.
ArrowStream spell_objects(const std::string& name, const nb::list& values, nb::handle simplify) {
  ObjectSpeller speller(simplify);
  arrow::LargeStringBuilder builder;
  for (const nb::handle value : values) {
    if (builder.length() % 4096 == 0 && PyErr_CheckSignals() != 0) throw nb::python_error();
    std::string_view text;
    try {
      text = speller.spell(value);
    } catch (const Error& error) {
      refuse(
          fmt("row {} of column {} holds {}, which has no JSON form. Convert it first. Nothing "
              "was written.",
              builder.length(), in_quotes(name), error.what()));
    }
    check(text == "null" ? builder.AppendNull() : builder.Append(text));
  }
  const arrow::ArrayVector columns{unwrap(builder.Finish())};
  return ArrowStream::of(
      arrow::Table::Make(arrow::schema({json_text_field(name, builder.type())}), columns));
}

}  // namespace

void bind_objects(nb::module_& module) { module.def("spell_objects", spell_objects); }

}  // namespace streammill::python
