EXTENSION = ddlgate
MODULE_big = ddlgate
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*.c src/*/*.c)))
DATA_built = ddlgate--1.0.sql
REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))

PG_CPPFLAGS = -Isrc
PG_CFLAGS = -MMD
SHLIB_LINK = -lcrypto -Wl,-Bsymbolic
EXTRA_CLEAN = $(OBJS:.o=.d)

PG_CONFIG ?= pg_config
override with_llvm = no
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

ddlgate--1.0.sql: $(sort $(wildcard src/sql/1.0/*.sql))
	cat $^ > $@

-include $(OBJS:.o=.d)
