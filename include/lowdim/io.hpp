#pragma once

// Saving and loading models and moments, in the safetensors format. This header needs nlohmann-json.

#include <filesystem>
#include <fstream>
#include <ostream>
#include <string>
#include <utility>

#include "lowdim/core/estimator.hpp"
#include "lowdim/core/moments.hpp"
#include "lowdim/io/field_reader.hpp"
#include "lowdim/io/field_writer.hpp"
#include "lowdim/io/replace_file.hpp"

namespace lowdim {
namespace detail {

inline constexpr int format_version = 1;

template <class Model>
inline constexpr const char* scalar_name = nullptr;

template <template <class> class Model, Real Scalar>
inline constexpr const char* scalar_name<Model<Scalar>> = sizeof(Scalar) == 8 ? "double" : "float";

/// Between a model and the tensors that stand for it.
struct ModelFile {
  template <class Options, class State>
  static std::string_view name_of(const Estimator<Options, State>* /*model*/) {
    return State::name;
  }
  template <Real Scalar>
  static std::string_view name_of(const Moments<Scalar>* /*moments*/) {
    return "Moments";
  }
  template <Real Scalar>
  static std::string_view name_of(const PairedMoments<Scalar>* /*moments*/) {
    return "PairedMoments";
  }

  template <class Model>
  static std::string type_name() {
    return concat(name_of(static_cast<const Model*>(nullptr)), '<', scalar_name<Model>, '>');
  }

  template <class Options, class State>
  static void write(const Estimator<Options, State>& model, const FieldWriter& field) {
    State::fields(field, model.state("save"));
    Options options = model.options();
    if constexpr (requires { options.n_components.is_rule(); }) {
      if (options.n_components.is_rule()) options.n_components = model.n_components();
    }
    field("options", options);
    field("report", model.report());
  }

  template <class Options, class State>
  static void read(Estimator<Options, State>& model, const FieldReader& field) {
    State state;
    Report report;
    State::fields(field, state);
    field("options", model.options_);
    field("report", report);
    field.require(state.is_consistent(model.options_), "the model", "has parts that do not fit together");
    state.derive(model.options_, model.call("load"));
    model.commit(std::move(state), std::move(report));
  }

  template <class Model>
  requires requires(Model moments) { moments.scatter(); }
  static void write(const Model& moments, const FieldWriter& field) {
    Matrix<double> scatter = moments.scatter().lower();
    mirror_lower(scatter);
    field("scatter", scatter);
    field("columns", moments.scatter().columns());
    if constexpr (requires { moments.n_x_features(); }) field("n_x_features", moments.n_x_features());
  }

  template <class Model>
  requires requires(Model moments) { moments.scatter(); }
  static void read(Model& moments, const FieldReader& field) {
    Matrix<double> scatter;
    ColumnSummary columns;
    field("scatter", scatter);
    field("columns", columns);
    const Index width = columns.mean.size();
    field.require(has_shape(scatter, width, width) && columns.is_consistent(), "the moments",
                  "have parts that do not fit together");
    if constexpr (requires { moments.n_x_features(); }) {
      field("n_x_features", moments.n_x_features_);
      field.require(
          width == 0 ? moments.n_x_features_ == 0 : moments.n_x_features_ > 0 && moments.n_x_features_ < width,
          "n_x_features", "is out of range");
    }
    if (width > 0) moments.scatter_.add_group(columns, scatter, {"", "load"});
  }

  template <class Model>
  static TensorFile from_model(const Model& model, const Call& call) {
    TensorFile file{{{"format", "lowdim"}, {"version", std::to_string(format_version)}, {"model", type_name<Model>()}},
                    {}};
    write(model, FieldWriter(file, call));
    return file;
  }

  template <class Model>
  static Model to_model(TensorFile file, const Call& call) {
    if (file.metadata["version"] != std::to_string(format_version)) {
      call.fail<FileError>("the file has format version ", file.metadata["version"], ", newer than this lowdim's ",
                           format_version, "; upgrade lowdim");
    }
    if (file.metadata["model"] != type_name<Model>()) {
      call.fail<FileError>("the file holds the wrong model: ", file.metadata["model"], ", not ", type_name<Model>(),
                           "; load it as that");
    }
    Model model;
    try {
      read(model, FieldReader(file, call));
    } catch (const FileError&) {
      throw;
    } catch (const Error& error) {
      call.fail<FileError>("the file is damaged: ", error.what());
    }
    return model;
  }
};

}  // namespace detail

/// Any estimator, `Moments` or `PairedMoments`.
template <class T>
concept Saveable = requires(const T* model) {
  detail::ModelFile::name_of(model);
};

/// Writes a fitted model, or moments, to a binary stream.
template <Saveable Model>
void save(const Model& model, std::ostream& out) {
  const detail::Call call{"", "save"};
  bool written = false;
  try {
    detail::write_safetensors(detail::ModelFile::from_model(model, call),
                              [&](std::string_view bytes) { out.write(bytes.data(), std::ssize(bytes)); });
    written = out.flush().good();
  } catch (const std::ios_base::failure&) {
    written = false;
  }
  if (!written) call.fail<FileError>("the stream failed, so it does not hold the whole model");
}

/// Writes a fitted model, or moments, to a file. An old file is replaced atomically, or on any error left whole.
template <Saveable Model>
void save(const Model& model, const std::filesystem::path& path) {
  const detail::Call call{"", "save"};
  const detail::TensorFile file = detail::ModelFile::from_model(model, call);
  detail::replace_file(path, call, [&](detail::ByteSink write) { detail::write_safetensors(file, write); });
}

/// Reads one model from a binary stream, and leaves the stream just past it.
template <Saveable Model>
Model load(std::istream& in) {
  const detail::Call call{"", "load"};
  if (!in) call.fail<FileError>("the stream is not open, or has failed");
  return detail::ModelFile::to_model<Model>(detail::SafetensorsReader(in, call).read(), call);
}

/// Reads a model from a file. It gives the same bits as the one that was saved.
template <Saveable Model>
Model load(const std::filesystem::path& path) {
  const std::string name = detail::concat("load(", path, ")");
  const detail::Call call{"", name};
  std::ifstream in(path, std::ios::binary);
  if (!in) call.fail<FileError>("cannot open the file: ", std::generic_category().message(errno));
  detail::TensorFile file = detail::SafetensorsReader(in, call).read();
  if (in.peek() != std::ifstream::traits_type::eof())
    call.fail<FileError>("the file is damaged: bytes follow its checksum");
  return detail::ModelFile::to_model<Model>(std::move(file), call);
}

}  // namespace lowdim
