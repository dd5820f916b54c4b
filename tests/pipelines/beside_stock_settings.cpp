#include "tests/pipelines/beside_stock_settings.hpp"

#include <map>
#include <set>
#include <span>

#include "tests/elements/tested_codec.hpp"

namespace cllookahead::test {
namespace {

std::string random_x264_option(Dice& dice) {
  return dice.one_of({"scenecut=0",
                      "scenecut=80",
                      "min-keyint=1",
                      "min-keyint=12",
                      "keyint=20",
                      "keyint=infinite",
                      "bframes=0",
                      "bframes=8",
                      "b-adapt=2",
                      "b-pyramid=strict",
                      "b-bias=30",
                      "ref=1",
                      "ref=9",
                      "crf=30",
                      "crf-max=35",
                      "qp=25",
                      "vbv-maxrate=300:vbv-bufsize=100",
                      "vbv-init=0.3",
                      "nal-hrd=cbr",
                      "nal-hrd=vbr",
                      "filler=1",
                      "open-gop=1",
                      "level=3.1",
                      "level=1",
                      "rc-lookahead=0",
                      "rc-lookahead=15",
                      "no-mbtree=1",
                      "aq-mode=0",
                      "aq-mode=3",
                      "qcomp=0.9",
                      "weightp=0",
                      "direct=temporal",
                      "slices=2",
                      "slice-max-size=300",
                      "tff=1",
                      "bff=1",
                      "fake-interlaced=1",
                      "pic-struct=1",
                      "bluray-compat=1",
                      "force-cfr=1",
                      "fps=30",
                      "sar=4/3",
                      "colormatrix=bt709",
                      "repeat-headers=1",
                      "stitchable=1",
                      "deblock=-2,-2",
                      "intra-refresh=1",
                      "zones=5,15,b=0.5",
                      "lookahead-threads=2",
                      "constrained-intra=1"});
}

std::string random_x265_option(Dice& dice) {
  if (chance(dice, 45)) {
    return dice.one_of({"ctu=16", "ctu=16", "ctu=32", "ctu=64", "crf=20", "crf=35", "fps=25",
                        "fps=60000/1001", "level-idc=2", "level-idc=3.1", "level-idc=41",
                        "level-idc=5.1", "high-tier=1", "no-high-tier=1", "level-idc=4:high-tier=1",
                        "vbv-maxrate=300:vbv-bufsize=100", "vbv-maxrate=40000:vbv-bufsize=80000",
                        "crf=24:vbv-maxrate=500:vbv-bufsize=1000"});
  }
  return dice.one_of({"ref=1",
                      "ref=6",
                      "ref=12",
                      "lossless=1",
                      "cu-lossless=1",
                      "bframes=0",
                      "bframes=2",
                      "bframes=8",
                      "b-adapt=0",
                      "b-pyramid=0",
                      "keyint=1",
                      "keyint=12",
                      "keyint=-1",
                      "min-keyint=5",
                      "scenecut=0",
                      "open-gop=0",
                      "open-gop=1",
                      "rc-lookahead=10",
                      "rc-lookahead=40",
                      "bframes=0:rc-lookahead=0",
                      "cutree=0",
                      "aq-mode=0",
                      "aq-mode=3",
                      "qg-size=8",
                      "qg-size=16",
                      "min-cu-size=16",
                      "qp=30",
                      "bitrate=150",
                      "qpmax=40",
                      "strict-cbr=1:vbv-bufsize=500",
                      "hrd=1:vbv-maxrate=3000:vbv-bufsize=3000",
                      "aud=1",
                      "repeat-headers=1",
                      "info=0",
                      "intra-refresh=1",
                      "temporal-layers=1",
                      "frame-threads=1",
                      "frame-threads=3",
                      "pools=none",
                      "wpp=0",
                      "slices=2",
                      "sao=0",
                      "weightb=1",
                      "sar=2",
                      "range=full",
                      "colormatrix=bt709",
                      "max-cll=1000,400",
                      "hash=1",
                      "radl=2:open-gop=0"});
}

std::string random_option_string(Dice& dice) {
  std::string options;
  for (int left = dice.one_of({1, 1, 2, 3}); left > 0; --left) {
    options += codec().is_x264 ? random_x264_option(dice) : random_x265_option(dice);
    if (left > 1) options += ':';
  }
  return options;
}

/// Any value that the property takes, as in a launch line.
std::string random_value(GParamSpec* spec, Dice& dice) {
  if (G_IS_PARAM_SPEC_BOOLEAN(spec)) return dice.one_of({"true", "false"});
  if (G_IS_PARAM_SPEC_ENUM(spec)) {
    const GEnumClass* choices = G_PARAM_SPEC_ENUM(spec)->enum_class;
    const GEnumValue& choice = choices->values[dice.below(choices->n_values)];
    const bool is_one_word = std::string(choice.value_nick).find(' ') == std::string::npos;
    return is_one_word ? choice.value_nick : std::to_string(choice.value);
  }
  if (G_IS_PARAM_SPEC_FLAGS(spec)) {
    const GFlagsClass* choices = G_PARAM_SPEC_FLAGS(spec)->flags_class;
    std::string flags = choices->values[dice.below(choices->n_values)].value_nick;
    if (chance(dice, 30)) flags = flags + '+' + choices->values[0].value_nick;
    return flags;
  }
  GValue number = G_VALUE_INIT;
  GValue typed = G_VALUE_INIT;
  g_value_set_int(g_value_init(&number, G_TYPE_INT), dice.one_of({0, 1, 2, 3, 5, 8, 16, 30, 60}));
  fail_unless(g_value_transform(&number, g_value_init(&typed, spec->value_type)),
              "no values are known for %s", spec->name);
  g_param_value_validate(spec, &typed);
  return StringPtr(gst_value_serialize(&typed)).get();
}

/// The properties that most lines set, with values that people give them.
std::map<std::string, std::string> common_properties(Dice& dice, bool must_be_fast) {
  std::map<std::string, std::string> chosen;
  const auto sometimes = [&](int percent, const char* name, const std::string& value) {
    if (chance(dice, percent)) chosen[name] = value;
  };
  if (must_be_fast) {
    chosen["speed-preset"] = dice.one_of({"ultrafast", "superfast", "veryfast"});
  } else {
    sometimes(60, "speed-preset",
              dice.one_of({"ultrafast", "superfast", "veryfast", "veryfast", "faster", "fast",
                           "medium", "slow"}));
    sometimes(3, "speed-preset", dice.one_of({"0", "slower"}));
  }
  sometimes(60, "bitrate", std::to_string(random_bitrate(dice)));
  sometimes(35, "key-int-max", dice.one_of({"1", "2", "10", "25", "30", "60", "2147483647"}));
  sometimes(10, "tune", "zerolatency");
  sometimes(codec().is_x264 ? 30 : 60, "option-string", '"' + random_option_string(dice) + '"');
  if (codec().is_x264) {
    sometimes(35, "pass", dice.one_of({"qual", "qual", "qual", "quant", "quant", "pass1"}));
    sometimes(25, "quantizer", dice.one_of({"0", "10", "23", "23", "35", "50"}));
    sometimes(30, "vbv-buf-capacity", dice.one_of({"0", "0", "40", "120", "2000", "10000"}));
    sometimes(40, "threads", dice.one_of({"1", "1", "2", "4"}));
    sometimes(15, "bframes", dice.one_of({"0", "1", "3", "16"}));
  } else {
    sometimes(10, "qp", dice.one_of({"0", "22", "35", "51"}));
    sometimes(10, "tune", dice.one_of({"0", "psnr", "grain", "fastdecode", "animation"}));
  }
  return chosen;
}

}  // namespace

int random_bitrate(Dice& dice) {
  if (chance(dice, 70)) return dice.one_of({30, 100, 300, 1000, 4000});
  return dice.one_of({1, 5, 13000, 25000, 60000, codec().is_x264 ? 2048000 : 102400});
}

std::string random_encoder_properties(Dice& dice, bool must_be_fast) {
  std::map<std::string, std::string> chosen = common_properties(dice, must_be_fast);

  const ObjectPtr<GstElement> stock(
      GST_ELEMENT(gst_object_ref_sink(gst_element_factory_make(codec().stock.c_str(), nullptr))));
  guint count = 0;
  const Owned<GParamSpec*, g_free> specs(
      g_object_class_list_properties(G_OBJECT_GET_CLASS(stock.get()), &count));
  const std::set<std::string> not_at_random{
      "name", "parent",  "option-string", "speed-preset",
      "pass", "bitrate", "log-level",     "multipass-cache-file"};
  const int percent = dice.one_of({0, 3, 3, 12});
  const guint32 seed = dice.below(G_MAXINT);
  for (GParamSpec* spec : std::span(specs.get(), count)) {
    // With dice for each property, a seed keeps its meaning in a GStreamer that has more of them.
    Dice own(seed + g_str_hash(spec->name));
    if (chance(own, percent) && !not_at_random.contains(spec->name))
      chosen.emplace(spec->name, random_value(spec, own));
  }
  if (codec().is_x264 && chance(dice, 10)) chosen["multipass-cache-file"] = "statistics";

  std::string properties;
  for (const auto& [name, value] : chosen) properties += ' ' + name + '=' + value;
  return properties;
}

std::string random_coded_fields(Dice& dice) {
  std::string fields;
  if (chance(dice, 20)) {
    fields += ",profile=";
    fields +=
        codec().is_x264
            ? dice.one_of({"constrained-baseline", "baseline", "main", "main", "high", "high",
                           "high-10", "high-4:2:2", "high-4:4:4", "high-10-intra", "{main,high}"})
            : dice.one_of({"main", "main", "main", "main-10", "main-10", "main-12", "main-444",
                           "main-422-10", "main-intra", "main-still-picture", "{main,main-10}"});
  }
  // x265enc refuses most levels, so that such a run seldom counts.
  if (chance(dice, codec().is_x264 ? 12 : 6)) {
    fields += ",level=(string)";
    fields += dice.one_of({"1", "2", "3", "3.1", "4", "4.1", "5", "5.1", "6.2"});
  }
  if (!codec().is_x264 && chance(dice, 8)) fields += dice.one_of({",tier=main", ",tier=high"});
  // Or x265enc tries every profile, and a still picture's leaves it coding nothing but keyframes.
  if (!codec().is_x264 && !fields.empty() && !fields.starts_with(",profile"))
    fields += ",profile={main,main-10,main-444,main-444-10}";
  return fields;
}

}  // namespace cllookahead::test
