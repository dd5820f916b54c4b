// The program's verbs, each in a file of its name.
#pragma once

#include "tools/cllookahead/options.hpp"

namespace cllookahead::program {

extern const Verb kScenes;
extern const Verb kRates;
extern const Verb kEncode;
extern const Verb kFirstPass;
extern const Verb kDevices;

}  // namespace cllookahead::program
