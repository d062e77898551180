#pragma once

#include "command.h"

// Each is defined in NAME_command.cc, and listed in main.cc.
namespace tiermix {

Command CheckCommand();
Command DemoCommand();
Command ExportCommand();
Command GenCommand();
Command InspectCommand();
Command QueryCommand();
Command ReplayCommand();
Command ResplitCommand();
Command RunCommand();
Command SkewCommand();
Command SnapshotCommand();
Command VerifyCommand();

}  // namespace tiermix
