#pragma once

#include "analysis/checks/check.hpp"

namespace warpfit::checks {

// A launch that finds its arguments and its memory as an earlier one did, as in a timing loop, does just what
// that one did. So it is given the same results and the same verdict, and is not run.
class IdenticalLaunches {
 public:
  // `settings` stands for all else that the verdict depends on.
  Verdict recall_or(const exec::Job& job, std::uint64_t settings, const std::function<Verdict()>& check);

 private:
  struct Page {
    exec::Allocation* allocation;
    std::uint64_t offset;
    std::uint64_t bytes;
    std::uint64_t content = 0;  // digests, from before the launch
    std::uint64_t status = 0;
    std::vector<std::byte> result{};  // empty where the launch leaves the page as it was
  };

  struct Record {
    std::vector<Page> pages{};
    std::optional<Verdict> verdict{};
    int runs = 0;  // since it was last recalled
  };

  static std::vector<Page> pages_in(const Accesses& accesses);
  static std::uint64_t content_of(const Page& page);
  static std::uint64_t status_of(const Page& page);
  Record* record_for(const exec::Job& job, std::uint64_t settings);
  bool keep_results(Record& record, std::uint64_t room);
  void drop_results(Record& record);

  std::map<std::tuple<const exec::Program*, Shape, Dim3, std::vector<std::byte>, std::uint64_t>, Record>
      records_;
  std::uint64_t releases_ = 0;
  std::uint64_t kept_bytes_ = 0;
};

}  // namespace warpfit::checks
