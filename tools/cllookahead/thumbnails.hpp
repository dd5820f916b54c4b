// A small JPEG picture of each shot.
#pragma once

#include "tools/cllookahead/log_text.hpp"
#include "tools/cllookahead/output.hpp"
#include "tools/cllookahead/pipeline.hpp"

namespace cllookahead::program {

class Thumbnails {
 public:
  /// `turned` is the format of the upright picture.
  Thumbnails(const std::string& folder, const std::string& input, bool overwrite,
             const PictureFormat& turned);

  /// Takes each analysed frame.
  void add(const Sample& sample);
  /// `shots` are the rows of the log's format of that name.
  void publish(const std::vector<CsvRow>& shots);

 private:
  struct Picture {
    uint64_t frame;
    size_t bytes;
  };

  [[nodiscard]] std::string path_of(size_t shot) const;
  [[nodiscard]] PacketPtr compress(const AVFrame& frame) const;

  std::filesystem::path folder_;
  std::string input_;
  bool overwrite_;
  std::string filters_;
  NewFolders new_folders_;
  /// Which picture belongs to which shot is known only at the end, so they wait on disk.
  StagedFile waiting_;
  std::vector<Picture> pictures_;
};

}  // namespace cllookahead::program
