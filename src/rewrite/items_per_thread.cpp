// Gives each thread the items of several. Where all of them pass the kernel's guards, they are interleaved.
// At the edges, they run one after another as the kernel was written.
#include <fmt/ranges.h>

#include "rewrite/guards.hpp"
#include "rewrite/interleave.hpp"
#include "support/error.hpp"

namespace warpfit::rewrite {
namespace {

enum class Layout : std::uint8_t {
  vectors,     // neighbours along the warp, moved 16 bytes at a time
  neighbours,  // across the warp, as rows of an image are
  strided,     // a whole grid apart
};

class ItemsWriter {
 public:
  ItemsWriter(const Kernel& kernel, const Evidence& evidence, const ThreadIndex& index, Layout layout,
              int count)
      : kernel_(kernel),
        index_(index),
        layout_(layout),
        count_(count),
        first_(kernel.new_name("first")),
        stride_(kernel.new_name("stride")),
        items_{kernel.new_name("items"), kernel.new_name("item"), {}},
        variance_(kernel, {index.variable->value}, steps_of(kernel, kernel.body)),
        guarded_(take_out_guards(kernel, variance_, *index.variable, first_,
                                 value_for(fmt::format("({} - 1)", items_.count)))),
        wide_(kernel, evidence, variance_, index, declared_in(guarded_.prelude), first_, items_.count,
              count) {
    items_.seeds[index.variable->value] = value_for(items_.item);
    if (layout == Layout::vectors) items_.wide = &wide_;
  }

  // Throws Error where the kernel has no such form.
  std::string write() {
    if (kernel_.find("return_statement") != guarded_.returns) throw Error("it returns after its guards");
    // This pass finds the vectors, whose types and tests come first.
    Writer unused(kernel_, kernel_.body);
    interleave(kernel_, variance_, guarded_.steps, items_, unused);
    if (layout_ == Layout::vectors && wide_.conditions().empty())
      throw Error("it has no neighbouring accesses");

    Writer writer(kernel_, kernel_.body);
    write_prelude(writer);
    std::vector<std::string> conditions = guarded_.conditions;
    conditions.insert(conditions.end(), wide_.conditions().begin(), wide_.conditions().end());
    items_.keeps_comments = conditions.empty();
    if (!conditions.empty())
      writer.open(
          fmt::format("if ({})", fmt::join(conditions, wide_.conditions().empty() ? " && " : " &&\n    ")));
    interleave(kernel_, variance_, guarded_.steps, items_, writer);
    if (!conditions.empty()) {
      writer.line("return;");
      writer.close();
      write_edges(writer);
    }
    return render(kernel_.function, {{&kernel_.body, writer.finish()}});
  }

 private:
  static Variables declared_in(const Steps& steps) {
    Variables variables;
    for (const Step& step : steps) variables.insert(step.declared);
    return variables;
  }

  std::string value_for(const std::string& item) const {
    return fmt::format("{} + {}{}", first_, item, layout_ == Layout::strided ? " * " + stride_ : "");
  }

  void write_prelude(Writer& writer) const {
    const Declaration& index = *index_.variable;
    writer.line("constexpr int {} = {};  // per thread", items_.count, count_);
    if (layout_ == Layout::strided) {
      writer.line("const {} {} = {};", type_of(index), first_, index.value->text());
      writer.line("const {0} {1} = ({0})gridDim.{2} * blockDim.{3};", type_of(index), stride_,
                  "xyz"[index_.grid_axis], "xyz"[index_.block_axis]);
    } else {
      writer.line("const {0} {1} = ({0})({2}) * {3};", type_of(index), first_, index.value->text(),
                  items_.count);
    }
    for (const Step& step : guarded_.prelude) step.write(writer, substitute_for({}));
    for (const std::string& definition : wide_.definitions()) writer.line("{}", definition);
  }

  void write_edges(Writer& writer) const {
    const Variables moved = declared_in(guarded_.prelude);
    const Substitute substitute = [&](const Node& node) -> std::optional<std::string> {
      if (items_.seeds.contains(&node)) return items_.seeds.at(&node);
      return node.type == "return_statement" ? std::optional("continue;") : std::nullopt;
    };
    writer.open(fmt::format("for (int {0} = 0; {0} < {1}; ++{0})", items_.item, items_.count));
    for (const Step& step : steps_of(kernel_, kernel_.body)) {
      if (!moved.contains(step.declared)) step.write(writer, substitute);
    }
    writer.close();
  }

  const Kernel& kernel_;
  ThreadIndex index_;
  Layout layout_;
  int count_;
  std::string first_;
  std::string stride_;
  Items items_;
  Variance variance_;
  Guarded guarded_;
  WideAccesses wide_;
};

Proposals propose_items(const Kernel& kernel, const Evidence& evidence) {
  int narrowest = 8;
  for (const int bytes : evidence.element_bytes)
    narrowest = bytes != 0 ? std::min(narrowest, bytes) : narrowest;
  const bool loops = !kernel.find("for_statement").empty();
  Proposals proposals;
  for (int axis = 0; axis < 3; ++axis) {
    const std::optional<ThreadIndex> index = thread_index(kernel, evidence, axis);
    // The index's own value must not need a local, since it now comes before them all.
    if (!index || std::ranges::any_of(kernel.variables_in(*index->variable->value), &Declaration::is_local))
      continue;
    const auto propose = [&](Layout layout, int count) {
      if (!evidence.can_divide(axis, count)) return false;
      try {
        Proposal proposal{{"items-per-thread"},
                          fmt::format("{} items per thread{}", count,
                                      axis == 0   ? ""
                                      : axis == 1 ? " along y"
                                                  : " along z"),
                          ItemsWriter(kernel, evidence, *index, layout, count).write()};
        if (layout == Layout::vectors) {
          proposal.kinds.emplace_back("wide-accesses");
          proposal.summary += ", moved as aligned vectors";
        }
        proposal.geometry.grid_divisors[axis] = count;
        proposals.push_back(std::move(proposal));
        return true;
      } catch (const Error&) {
        return false;
      }
    };
    if (index->block_axis != 0) {
      propose(Layout::neighbours, 4);
      if (loops || narrowest < 4) propose(Layout::neighbours, 8);
      continue;
    }
    const bool has_vectors = propose(Layout::vectors, 16 / narrowest);
    if (evidence.loses({FindingId::atomic_contention})) propose(Layout::strided, 16);
    if (!has_vectors) propose(Layout::strided, narrowest < 4 ? 8 : 4);
  }
  return proposals;
}

}  // namespace

Proposals give_threads_several_items(const Kernel& kernel, const Evidence& evidence) {
  if (!kernel.is_plain() || kernel.cooperates()) return {};
  if (const std::optional<std::string> named = with_named_indices(kernel, evidence)) {
    const Codebase codebase = kernel.codebase.with_text(kernel.function, *named);
    return propose_items(Kernel(codebase, source::name_in(&kernel.function)->text()), evidence);
  }
  return propose_items(kernel, evidence);
}

}  // namespace warpfit::rewrite
