# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Every helper that needs no BATS. The benchmarks and the demo use these too.

# shellcheck source=selftests/lib/sandbox.bash
source "${BASH_SOURCE[0]%/*}/sandbox.bash"
source "$ROOT/selftests/lib/process.bash"
source "$ROOT/selftests/lib/network.bash"
source "$ROOT/selftests/lib/middle.bash"
source "$ROOT/selftests/lib/xroce.bash"
