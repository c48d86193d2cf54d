#pragma once

#include "lowdim/detail/base/order.hpp"
#include "lowdim/detail/plot/ellipses.hpp"
#include "lowdim/detail/plot/label_classes.hpp"
#include "lowdim/detail/plot/level_lines.hpp"
#include "lowdim/detail/plot/png.hpp"
#include "lowdim/plot.hpp"
#include "lowdim/selection/scree.hpp"

namespace lowdim::detail {

LOWDIM_LAZY Layer chosen_count(Index count, double at) {
  return {Layer::Kind::rule, concat("chosen: ", count), ink, 2, {{at, 0}}};
}

/// How many of `size` points to show: `most` if it is given, else 50 or twice the chosen count.
LOWDIM_LAZY Index shown_count(Index size, Index most, Index chosen, const Call& call) {
  if (most < 0) call.fail<InvalidOption>("max_components is ", most, "; give a positive count, or 0 for the default");
  return std::min(size, most > 0 ? most : std::max<Index>(50, 2 * chosen));
}

/// Says under a chart that it has only `shown` of the `total` things that it was given.
LOWDIM_LAZY void remark_if_cut(Chart& chart, Index shown, Index total, const char* which, const char* things) {
  if (shown < total)
    chart.remarks.push_back(concat("only the ", which, ' ', shown, " of ", total, ' ', things, " are shown"));
}

LOWDIM_LAZY void check_names(const std::vector<std::string>& names, Index features, const Call& call) {
  if (!names.empty() && length_of(names) != features)
    call.fail<InvalidOption>("feature_names has ", names.size(), " names for ", features,
                             " features; give one for each");
}

/// The `names` beside their points, but for the empty ones. There is one for each point, or none at all.
LOWDIM_LAZY Layer names_beside(const std::vector<Point>& points, const std::vector<std::string>& names,
                               const Call& call) {
  if (!names.empty() && names.size() != points.size())
    call.fail<InvalidOption>("point_names has ", names.size(), " names for ", points.size(),
                             " points; give one for each, which may be empty");
  Layer layer{Layer::Kind::names};
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) continue;
    layer.points.push_back(points[i]);
    layer.texts.push_back(names[i]);
  }
  return layer;
}

/// The label of the axis that shows a column of scores, such as "component 1 (62.0%)".
LOWDIM_LAZY std::string component_label(Index column, const Matrix<double>& shares, const Call& call) {
  if (shares.size() == 0) return concat("component ", column + 1);
  if (column >= shares.size() || shares(column) < 0 || shares(column) > 1.001)
    call.fail<InvalidOption>("shares has no number from 0 to 1 for column ", column,
                             "; give one for each column, as explained_variance_ratio() does");
  const double percent = 100 * shares(column);
  return concat("component ", column + 1, " (", with_decimals(percent, percent < 1 ? 2 : 1), "%)");
}

/// The root mean squared error of y as a prediction of x, and the share of the variance of x that it explains.
LOWDIM_LAZY std::string prediction_summary(const std::vector<Point>& points) {
  const double count = as_double(points.size());
  double mean = 0;
  for (const Point& point : points) mean += (point.x - points[0].x) / count;
  double error = 0;
  double spread = 0;
  for (const Point& point : points) {
    error = std::hypot(error, point.y - point.x);
    spread = std::hypot(spread, point.x - points[0].x - mean);
  }
  std::string text = concat("RMSE ", std::setprecision(3), error / std::sqrt(count));
  if (spread <= 1e-6 * error || spread == 0) return text;
  return concat(text, ", R² ", with_decimals(1 - (error / spread) * (error / spread), 3));
}

/// The `most` longest of `tips` as arrows, stretched alike to reach about as far as the points do.
LOWDIM_LAZY Layer biplot_arrows(const std::vector<Point>& tips, const std::vector<Point>& points,
                                const std::vector<std::string>& names, std::size_t most) {
  const auto reach = [](const std::vector<Point>& all) {
    double longest = 0;
    for (const Point& point : all) longest = std::max(longest, std::hypot(point.x, point.y));
    return longest > 0 ? longest : 1;
  };
  const double longest = reach(tips);
  const double wanted = 0.75 * reach(points);
  Vector<double> lengths(length_of(tips));
  std::transform(tips.begin(), tips.end(), lengths.data(), [](const Point& tip) { return std::hypot(tip.x, tip.y); });
  std::vector<Index> order = falling_order(lengths);
  order.resize(std::min(most, order.size()));
  Layer arrows{Layer::Kind::arrows};
  for (const Index column : order) {
    const auto j = static_cast<std::size_t>(column);
    arrows.points.push_back({tips[j].x / longest * wanted, tips[j].y / longest * wanted});
    arrows.texts.push_back(names.empty() ? concat("column ", j) : names[j]);
  }
  return arrows;
}

/// One image as the data of an SVG image element, with each `block` x `block` square of pixels averaged.
LOWDIM_LAZY std::string image_data(const Matrix<double>& images, Index row, Index width, Index block,
                                   plot::Shading shading, Interval range) {
  const Index height = images.cols() / width;
  const Index shown_width = ceil_div(width, block);
  std::vector<double> means(static_cast<std::size_t>(shown_width * ceil_div(height, block)));
  for (Index y = 0; y < height; ++y) {
    for (Index x = 0; x < width; ++x) {
      const double area =
          product_of(std::min(block, width - x / block * block), std::min(block, height - y / block * block));
      means[static_cast<std::size_t>(y / block * shown_width + x / block)] += images(row, y * width + x) / area;
    }
  }
  if (shading != plot::Shading::shared) {
    range = {};
    for (const double mean : means) range.include(mean);
  }
  const bool by_sign = shading == plot::Shading::by_sign;
  range = (by_sign ? Interval{-range.magnitude(), range.magnitude()} : range).padded(0);
  constexpr std::size_t steps = 64;
  std::array<Colour, steps + 1> palette{};
  const auto stops = by_sign ? std::span<const Colour>(signed_stops) : grey_stops;
  for (std::size_t i = 0; i <= steps; ++i) palette[i] = blend(stops, as_double(i) / steps);
  std::string indices;
  for (const double mean : means)
    indices += static_cast<char>(std::lround(steps * std::clamp((mean - range.low) / range.length(), 0.0, 1.0)));
  return "data:image/png;base64," + base64(png(indices, static_cast<std::size_t>(shown_width), palette));
}

}  // namespace lowdim::detail

namespace lowdim::plot {

template <class>
Figure scree(const Spectrum& spectrum, const ScreeOptions& options) {
  using detail::Layer;
  const detail::Call call{"plot", "scree"};
  const Scree table = lowdim::scree(spectrum);
  const Index count =
      detail::shown_count(table.variance.size(), options.max_components, options.chosen.value_or(0), call);
  Layer variances{Layer::Kind::line, "variance", detail::category_colour(0), 0,
                  detail::numbered(table.variance.head(count), 1, call, "spectrum")};
  if (count <= 100) {
    variances.kind = Layer::Kind::bars;
    for (const detail::Point& top : std::exchange(variances.points, {}))
      variances.points.insert(variances.points.end(), {{top.x - 0.4, 0}, {top.x + 0.4, top.y}});
  }
  detail::Chart chart{.share_label = "cumulative share", .from_zero = true, .layers = {std::move(variances)}};
  chart.layers.push_back({.name = "cumulative share",
                          .colour = detail::category_colour(1),
                          .points = detail::numbered(table.cumulative.head(count), 1, call, "spectrum"),
                          .is_share = true});
  if (options.chosen)
    chart.layers.push_back(detail::chosen_count(*options.chosen, detail::as_double(*options.chosen) + 0.5));
  chart.x.whole = true;
  remark_if_cut(chart, count, table.variance.size(), "first", "components");
  return Figure(std::move(chart)).x_label("component").y_label("variance");
}

template <class>
Figure selection(const Selection& result, const SelectionOptions& options) {
  using detail::Layer;
  const detail::Call call{"plot", "selection"};
  const Index count = detail::shown_count(result.curve.size(), options.max_components, result.n_components, call);
  const auto shown = [&](const Vector<double>& values, const char* what) {
    return detail::numbered(values.head(std::min(count, values.size())), result.first, call, what);
  };
  const std::vector<detail::Point> curve = shown(result.curve, "curve");
  detail::Chart chart{.layers = {{.colour = detail::category_colour(0), .points = curve}}};
  if (result.standard_errors.size() > 0) {
    Layer bars{Layer::Kind::error_bars, "standard error", detail::category_colour(0)};
    for (const detail::Point& error : shown(result.standard_errors, "standard errors")) {
      const double y = curve[bars.points.size() / 2].y;
      bars.points.insert(bars.points.end(), {{error.x, y - error.y}, {error.x, y + error.y}});
    }
    chart.layers.push_back(std::move(bars));
  }
  if (result.threshold.size() > 0)
    chart.layers.push_back(
        {Layer::Kind::line, "threshold", detail::category_colour(1), 1, shown(result.threshold, "threshold")});
  chart.layers.push_back(detail::chosen_count(result.n_components, detail::as_double(result.n_components)));
  chart.x.whole = true;
  remark_if_cut(chart, count, result.curve.size(), "first", "counts");
  return Figure(std::move(chart)).x_label("components").y_label(result.criterion);
}

template <class>
Figure scores(const Numbers& Z, const ScoresOptions& options) {
  const detail::Call call{"plot", "scores"};
  const auto plane = [&](const Matrix<double>& values, const char* what) {
    if (std::min(options.x, options.y) < 0 || std::max(options.x, options.y) >= values.cols())
      call.fail<InvalidOption>("x and y are columns ", options.x, " and ", options.y, ", but the ", what, " have ",
                               values.cols(), "; choose others, or fit more components");
    std::vector<detail::Point> points;
    for (Index i = 0; i < values.rows(); ++i) points.push_back({values(i, options.x), values(i, options.y)});
    return points;
  };
  const std::vector<detail::Point> points = plane(checked(Z, call, "scores"), "scores");
  detail::Chart chart;
  detail::add_points(chart, points, options.labels, detail::category_colour(0), call);
  if (options.ellipses) detail::add_ellipses(chart, options.ellipse_level, call);
  if (const Matrix<double>& arrows = checked(options.arrows, call, "arrows"); arrows.size() > 0) {
    detail::check_names(options.feature_names, arrows.rows(), call);
    chart.layers.push_back(
        detail::biplot_arrows(plane(arrows, "arrows"), points, options.feature_names, options.max_arrows));
    remark_if_cut(chart, detail::length_of(chart.layers.back().points), arrows.rows(), "longest", "arrows");
    chart.x.include(0);
    chart.y.include(0);
    chart.equal_scales = true;
    chart.padding = 0.08;
  }
  chart.layers.push_back(detail::names_beside(points, options.point_names, call));
  const Matrix<double>& shares = checked(options.shares, call, "shares");
  return Figure(std::move(chart))
      .size(480, 400)
      .x_label(detail::component_label(options.x, shares, call))
      .y_label(detail::component_label(options.y, shares, call));
}

template <class>
Figure monitoring(const Numbers& t2, const Numbers& q, double t2_limit, double q_limit,
                  const MonitoringOptions& options) {
  using detail::Layer;
  const detail::Call call{"plot", "monitoring"};
  std::vector<detail::Point> points = detail::numbered(q, 0, call, "Q");
  const std::vector<detail::Point> across = detail::numbered(t2, 0, call, "T²");
  if (across.size() != points.size())
    call.fail<InvalidData>("there are ", across.size(), " values of T² and ", points.size(),
                           " of Q; give one of each for each row");
  const detail::Point limits = detail::points_of(Eigen::RowVector2d(t2_limit, q_limit), call, "limits")[0];
  std::vector<std::string> names = options.point_names;
  if (names.empty()) names.resize(points.size());
  for (std::size_t i = 0; i < std::min(points.size(), names.size()); ++i) {
    points[i].x = across[i].y;
    if (points[i].x <= limits.x && points[i].y <= limits.y) {
      names[i].clear();
    } else if (options.point_names.empty()) {
      names[i] = std::to_string(i);
    }
  }
  detail::Chart chart{.from_zero = true, .padding = 0.05};
  detail::add_points(chart, points, options.labels, detail::category_colour(0), call);
  const std::string level = detail::concat(" limit, ", 100 * options.alpha, '%');
  chart.layers.push_back({Layer::Kind::rule, "T²" + level, detail::ink, 1, {limits}});
  chart.layers.push_back({Layer::Kind::level, "Q" + level, detail::ink, 2, {limits}});
  chart.layers.push_back(detail::names_beside(points, names, call));
  chart.x.include(0);
  return Figure(std::move(chart)).x_label("Hotelling T²").y_label("Q residual");
}

template <class>
Figure predictions(const Numbers& measured, const Numbers& predicted, const PredictionsOptions& options) {
  const detail::Call call{"plot", "predictions"};
  const Matrix<double>& x = checked(measured, call, "measured values");
  const Matrix<double>& y = checked(predicted, call, "predicted values");
  if (!detail::has_shape(y, x.rows(), x.cols()) || x.size() == 0)
    call.fail<InvalidData>("the measured values are ", x.rows(), " x ", x.cols(), " and the predicted ones ", y.rows(),
                           " x ", y.cols(), "; give both a row for each sample and a column for each response");
  if (options.column < 0 || options.column >= x.cols())
    call.fail<InvalidOption>("column is ", options.column, ", but the values have ", x.cols(), "; count from 0");
  std::vector<detail::Point> points;
  detail::Interval range;
  for (Index i = 0; i < x.rows(); ++i) {
    points.push_back({x(i, options.column), y(i, options.column)});
    range.include(points.back().x);
    range.include(points.back().y);
  }
  range = range.padded(0.04);
  detail::Chart chart{.remarks = {detail::prediction_summary(points)}, .equal_scales = true, .padding = 0};
  detail::add_points(chart, points, options.labels, detail::category_colour(0), call);
  chart.layers.push_back(
      {.colour = 0x888888, .variant = 1, .points = {{range.low, range.low}, {range.high, range.high}}, .breaks = {2}});
  chart.layers.push_back(detail::names_beside(points, options.point_names, call));
  return Figure(std::move(chart)).size(360, 360).x_label("measured").y_label("predicted");
}

template <class>
Figure loadings(const Numbers& directions, const LoadingsOptions& options) {
  using detail::Layer;
  const detail::Call call{"plot", "loadings"};
  const Matrix<double>& values = checked(directions, call, "loadings");
  detail::check_names(options.feature_names, values.rows(), call);
  if (options.max_components < 1)
    call.fail<InvalidOption>("max_components is ", options.max_components, "; give at least 1");
  const Index count = std::min(values.cols(), options.max_components);
  const std::vector<detail::Point> positions = detail::numbered(options.positions, 0, call, "positions");
  if (!positions.empty() && detail::length_of(positions) != values.rows())
    call.fail<InvalidOption>("positions has ", positions.size(), " numbers for ", values.rows(),
                             " features; give one for each");
  const bool as_bars = values.rows() <= 40 && positions.empty();
  const double width = 0.8 / detail::as_double(std::max<Index>(count, 1));
  detail::Chart chart;
  for (Index l = 0; l < count; ++l) {
    const auto number = static_cast<std::size_t>(l);
    Layer layer{as_bars ? Layer::Kind::bars : Layer::Kind::line, detail::concat("component ", l + 1),
                detail::category_colour(number), number};
    for (Index j = 0; j < values.rows(); ++j) {
      const double x = detail::as_double(j) + (as_bars ? detail::as_double(l) * width - 0.4 : 0);
      layer.points.push_back({positions.empty() ? x : positions[static_cast<std::size_t>(j)].y, values(j, l)});
      if (as_bars) layer.points.push_back({x + width, 0});
    }
    chart.layers.push_back(std::move(layer));
  }
  chart.x.whole = positions.empty();
  if (as_bars) chart.x.names = options.feature_names;
  chart.x.label = !positions.empty() ? "position" : chart.x.names.empty() ? "column" : "";
  if (as_bars) chart.x.size = std::clamp(detail::product_of(values.rows(), 12 + 5 * count), 480.0, 900.0);
  remark_if_cut(chart, count, values.cols(), "first", "components");
  return Figure(std::move(chart)).y_label("loading");
}

template <class>
Picture images(const Numbers& rows, const ImagesOptions& options) {
  using detail::as_double, detail::length_of;
  const detail::Call call{"plot", "images"};
  const Matrix<double>& values = checked(rows, call, "images");
  const Index width = options.width != 0 ? options.width : static_cast<Index>(std::round(std::sqrt(values.cols())));
  if (values.size() == 0) call.fail<InvalidData>("there are no pixels; give an image in each row");
  if (width < 1 || values.cols() % width != 0 || (options.width == 0 && width * width != values.cols()))
    call.fail<InvalidOption>("a row has ", values.cols(), " pixels, which make no ",
                             options.width == 0 ? "square image" : detail::concat("image of width ", width),
                             "; set width, and give an image in each row");
  if (options.columns < 1) call.fail<InvalidOption>("columns is ", options.columns, "; give at least 1");
  if (length_of(options.captions) > values.rows())
    call.fail<InvalidOption>("there are ", options.captions.size(), " captions for ", values.rows(),
                             " images; give no more");
  const Index height = values.cols() / width;
  const Index longer = std::max(width, height);
  const double zoom = longer <= 160 ? as_double(detail::ceil_div(72, longer)) : 160 / as_double(longer);
  const detail::Point size{std::max(1.0, zoom * as_double(width)), std::max(1.0, zoom * as_double(height))};
  detail::Point cell{size.x + 8, size.y + (options.captions.empty() ? 8 : 26)};
  for (const std::string& caption : options.captions)
    cell.x = std::max(cell.x, std::ceil(detail::text_width(caption)) + 4);
  detail::Interval range;
  std::for_each(values.data(), values.data() + values.size(), [&](double value) { range.include(value); });

  detail::Svg svg;
  svg.title({12, 18}, options.title);
  const double top = options.title.empty() ? 12 : 36;
  for (Index i = 0; i < values.rows(); ++i) {
    const detail::Point at{8 + cell.x * as_double(i % options.columns) + std::floor((cell.x - size.x) / 2),
                           top + cell.y * as_double(i / options.columns)};
    svg.image(at, size, detail::image_data(values, i, width, detail::ceil_div(longer, 160), options.shading, range));
    svg.path(detail::rectangle(at, {at.x + size.x, at.y + size.y}), "#bbb", 1);
    if (i < length_of(options.captions))
      svg.text({at.x + size.x / 2, at.y + size.y + 11}, options.captions[static_cast<std::size_t>(i)], "middle");
  }
  const double across =
      std::max(cell.x * as_double(std::min(options.columns, values.rows())), detail::Svg::title_width(options.title));
  return Picture(
      svg.document({std::ceil(16 + across),
                    std::ceil(top + 4 + cell.y * as_double(detail::ceil_div(values.rows(), options.columns)))}));
}

template <class>
Figure contours(const std::function<Numbers(const Matrix<double>&)>& function, const Numbers& points,
                const ContoursOptions& options) {
  const detail::Call call{"plot", "contours"};
  const Index side = options.resolution;
  if (side < 2 || side > 2000) call.fail<InvalidOption>("resolution is ", side, "; it must be 2 to 2000");
  if (options.levels < 3 || options.levels > 100)
    call.fail<InvalidOption>("levels is ", options.levels, "; it must be 3 to 100");
  std::vector<detail::Point> places = detail::points_of(points, call, "points");
  detail::Chart chart{.padding = 0};
  for (const detail::Point& place : places) {
    chart.x.include(place.x);
    chart.y.include(place.y);
  }
  const detail::Interval x = chart.x.range = chart.x.range.padded(0.12);
  const detail::Interval y = chart.y.range = chart.y.range.padded(0.12);
  detail::add_points(chart, std::move(places), options.labels, 0x999999, call);

  Matrix<double> nodes(side * side, 2);
  for (Index i = 0; i < nodes.rows(); ++i) {
    nodes(i, 0) = std::lerp(x.low, x.high, detail::as_double(i % side) / detail::as_double(side - 1));
    nodes(i, 1) = std::lerp(y.low, y.high, detail::as_double(i / side) / detail::as_double(side - 1));
  }
  const Numbers result = function(nodes);
  const Matrix<double>& values = checked(result, call, "function's result");
  if (values.rows() != nodes.rows() || options.column < 0 || options.column >= values.cols())
    call.fail<InvalidData>("the function's result is ", values.rows(), " x ", values.cols(),
                           "; it must have a row for each of the ", nodes.rows(), " places, and a column ",
                           options.column);
  const double* heights = &values(0, options.column);
  detail::Interval range;
  std::for_each(heights, heights + nodes.rows(), [&](double height) { range.include(height); });
  range = range.padded(0);
  auto levels = detail::ticks_every(detail::round_step(range.length() / detail::as_double(options.levels)), range);
  std::reverse(levels.begin(), levels.end());  // The legend reads from high to low.
  for (const detail::TickMark& level : levels) {
    detail::Layer layer{.name = level.label,
                        .colour = detail::blend(detail::amount_stops, (level.value - range.low) / range.length())};
    detail::add_level_lines(layer, nodes, heights, side, level.value);
    if (!layer.points.empty()) chart.layers.push_back(std::move(layer));
  }
  // Equal scales if the shape allows, since the grid must fill the frame.
  const double aspect = std::clamp(y.length() / x.length(), 0.5, 1.25);
  return Figure(std::move(chart)).size(420, static_cast<int>(420 * aspect)).x_label("column 0").y_label("column 1");
}

}  // namespace lowdim::plot
