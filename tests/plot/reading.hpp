#pragma once

// Reads a picture back, with none of the code that wrote it.

#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "support/catch.hpp"

namespace lowdim::test {

struct Element {
  std::string tag;
  std::map<std::string, std::string> attributes;
  std::string text;

  [[nodiscard]] double number(const std::string& name) const { return std::stod(attributes.at(name)); }

  /// Where each piece of a path starts.
  [[nodiscard]] std::vector<Eigen::Vector2d> starts() const {
    std::vector<Eigen::Vector2d> result;
    std::istringstream data(attributes.at("d"));
    Eigen::Vector2d place;
    while (data.ignore(1'000'000, 'M') >> place(0) >> place(1)) result.push_back(place);
    return result;
  }
};

class Drawing {
 public:
  /// Requires one svg element of flat children, each closed, with numbers wherever numbers belong.
  explicit Drawing(const std::string& svg) {
    REQUIRE(svg.starts_with("<svg xmlns=\"http://www.w3.org/2000/svg\""));
    REQUIRE(svg.ends_with("</svg>\n"));
    std::istringstream lines(svg.substr(0, svg.size() - 7));
    bool sound = true;
    for (std::string head; std::getline(lines >> std::ws, head, '>');) {
      std::istringstream parts(head.substr(1));
      Element& element = elements_.emplace_back();
      parts >> element.tag;
      for (std::string name, value; std::getline(parts >> std::ws, name, '"') && std::getline(parts, value, '"');) {
        name.pop_back();
        sound &= element.attributes.emplace(name, value).second;
        const bool numeric = name == "d" || name == "x" || name == "y" || name == "width" || name == "height";
        sound &= !numeric || value.find_first_not_of("0123456789.-% MLHVmlhvz") == std::string::npos;
      }
      if (element.tag == "text") {
        std::string closing;
        std::getline(std::getline(lines, element.text, '<'), closing, '>');
        sound &= closing == "/text";
      } else if (elements_.size() > 1) {
        sound &= head.back() == '/' && (element.tag == "path" || element.tag == "rect" || element.tag == "image");
      }
    }
    REQUIRE(sound);
    CHECK(elements_[0].number("width") < 5000);
  }

  /// The elements that have an attribute with this value.
  [[nodiscard]] std::vector<Element> with(const std::string& name, const std::string& value) const {
    return select([&](const Element& element) {
      return element.attributes.contains(name) && element.attributes.at(name) == value;
    });
  }

  [[nodiscard]] std::vector<Element> tagged(const std::string& tag) const {
    return select([&](const Element& element) { return element.tag == tag; });
  }

  [[nodiscard]] bool says(const std::string& text) const {
    return !select([&](const Element& element) { return element.text == text; }).empty();
  }

  /// Where a reader would place a pair of values, from the outermost labels of the ticks.
  [[nodiscard]] Eigen::Vector2d place(double x, double y) const {
    const auto along = [&](const char* anchor, const char* axis, double value) {
      std::map<double, double> ticks;
      for (const Element& label : with("text-anchor", anchor)) {
        const bool names_a_point = label.attributes.contains("font-size");
        if (!names_a_point && label.text.find_first_not_of("0123456789.-") == std::string::npos)
          ticks[std::stod(label.text)] = label.number(axis);
      }
      REQUIRE(ticks.size() >= 2);
      const auto low = *ticks.begin();
      const auto high = *ticks.rbegin();
      return low.second + (high.second - low.second) * (value - low.first) / (high.first - low.first);
    };
    return {along("middle", "x", x), along("end", "y", y) - 4};  // A label's y is its baseline.
  }

 private:
  template <class Test>
  [[nodiscard]] std::vector<Element> select(const Test& test) const {
    std::vector<Element> result;
    for (const Element& element : elements_) {
      if (test(element)) result.push_back(element);
    }
    return result;
  }

  std::vector<Element> elements_;
};

}  // namespace lowdim::test
