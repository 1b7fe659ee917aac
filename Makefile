EXTENSION = ddlgate
MODULE_big = ddlgate
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*.c src/*/*.c src/*/*/*.c)))
DATA_built = ddlgate--1.0.sql ddlgate--1.0--1.1.sql
REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))

PG_CPPFLAGS = -Isrc -include src/util/loops.h -I$(libpq_srcdir)
PG_CFLAGS = -MMD -MP -fno-semantic-interposition -fno-plt
SHLIB_LINK = -lcrypto -Wl,--version-script=src/exports.map
SHLIB_LINK_INTERNAL = $(libpq)
EXTRA_CLEAN = $(OBJS:.o=.d) src/rules/conditions.inc

PG_CONFIG ?= pg_config
override with_llvm = no
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# CREATE EXTENSION runs both scripts, so a fresh catalog is the same as an updated one.
ddlgate--1.0.sql: $(sort $(wildcard src/sql/1.0/*.sql))
ddlgate--1.0--1.1.sql: $(sort $(wildcard src/sql/1.1/*.sql))
$(DATA_built):
	cat $^ > $@

src/rules/error_codes.o: src/rules/conditions.inc
src/rules/conditions.inc: src/rules/conditions.awk $(datadir)/errcodes.txt
	awk -f $^ > $@

-include $(OBJS:.o=.d)
