#include "support/digest.hpp"

#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>

namespace warpfit {

std::string digest(std::string_view content) {
  return to_string(
      boost::uuids::name_generator_sha1(boost::uuids::ns::oid())(content.data(), content.size()));
}

}  // namespace warpfit
