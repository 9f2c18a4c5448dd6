# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

SIM := $(O)/selftests/sim
SIM_OBJ := $(O)/obj/selftests/sim
TEST_UNITS += $(SIM)/schedules

$(SIM)/schedules: $(addprefix $(SIM_OBJ)/,schedules.o flow.o script.o network.o host.o) $(ENGINE)
	$(call link,$(ENGINE_LIBS))
