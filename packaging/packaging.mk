# Installing and shipping; docs/install.md describes each goal.

PREFIX  ?= /usr/local
BINDIR  ?= $(PREFIX)/bin
LIBDIR  ?= $(PREFIX)/lib
INCDIR  ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR  ?= $(DATADIR)/man
BASHDIR ?= $(DATADIR)/bash-completion/completions
FISHDIR ?= $(DATADIR)/fish/vendor_completions.d
ZSHDIR  ?= $(DATADIR)/zsh/site-functions

VERSION := $(shell sed -n 's/.*CYCLEBOUND_VERSION "\(.*\)"/\1/p' src/base/version.h)
# git archive gives every file the time of the commit.
SOURCE_DATE_EPOCH ?= $(shell test -e .git && git log -1 --format=%ct 2>/dev/null || date -r README.md +%s)

# They keep their places relative to each other, so that the manual's links hold.
SHARED_FILES = README.md LICENSE benchmarks/README.md \
               $(sort $(shell find docs integration runtime targets annotations $(wildcard examples) -type f))
SHARED_DIR   = $(DESTDIR)$(DATADIR)/cyclebound

.PHONY: install uninstall dist distcheck deb

install: $(BUILD)/cyclebound $(BUILD)/$(SONAME)
	install -D -m 755 $< "$(DESTDIR)$(BINDIR)/cyclebound"
	install -D -m 644 $(BUILD)/$(SONAME) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	@ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libcyclebound.so"
	@install -D -m 644 src/api/cyclebound.h "$(DESTDIR)$(INCDIR)/cyclebound.h"
	@{ printf 'libdir=%s\nincludedir=%s\nversion=%s\n' "$(LIBDIR)" "$(INCDIR)" $(VERSION) | sed 's/ /\\ /g'; \
	    cat packaging/cyclebound.pc.in; } | install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/cyclebound.pc"
	@page=$$(packaging/man.sh $< packaging/cyclebound.1.in $(VERSION) \
	    "$$(date -u -d @$(SOURCE_DATE_EPOCH) +%F)" "$(DATADIR)/cyclebound") && printf '%s\n' "$$page" | \
	    install -D -m 644 /dev/stdin "$(DESTDIR)$(MANDIR)/man1/cyclebound.1"
	@install -D -m 644 packaging/completion.bash "$(DESTDIR)$(BASHDIR)/cyclebound"
	@install -D -m 644 packaging/completion.fish "$(DESTDIR)$(FISHDIR)/cyclebound.fish"
	@install -D -m 644 packaging/completion.zsh "$(DESTDIR)$(ZSHDIR)/_cyclebound"
	@for file in $(SHARED_FILES); do install -D -m 644 $$file "$(SHARED_DIR)/$$file" || exit; done
	@chmod 755 "$(SHARED_DIR)/integration/ci.sh"
	@echo "The manual starts at $(DATADIR)/cyclebound/README.md"

# Whatever else has been put among the shared files stays.
uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/cyclebound" "$(DESTDIR)$(MANDIR)/man1/cyclebound.1"
	@rm -f "$(DESTDIR)$(LIBDIR)/$(SONAME)" "$(DESTDIR)$(LIBDIR)/libcyclebound.so" \
	    "$(DESTDIR)$(LIBDIR)/pkgconfig/cyclebound.pc" "$(DESTDIR)$(INCDIR)/cyclebound.h"
	@rm -f "$(DESTDIR)$(BASHDIR)/cyclebound" "$(DESTDIR)$(FISHDIR)/cyclebound.fish" \
	    "$(DESTDIR)$(ZSHDIR)/_cyclebound"
	@for file in $(SHARED_FILES); do rm -f "$(SHARED_DIR)/$$file" || exit; done
	@test ! -d "$(SHARED_DIR)" || find "$(SHARED_DIR)" -type d -empty -delete

DIST = cyclebound-$(VERSION)
dist:
	@test -e .git || { echo "make dist packs the latest commit, so it needs a git clone" >&2; exit 1; }
	@git diff --quiet HEAD || echo "Changes that are not committed are left out" >&2
	@mkdir -p $(BUILD)
	git archive --prefix=$(DIST)/ --output=$(BUILD)/$(DIST).tar.gz HEAD

distcheck: dist
	@+work=$$(mktemp -d) && trap 'rm -rf "$$work"' EXIT && \
	    tar -C "$$work" -xzf $(BUILD)/$(DIST).tar.gz && \
	    $(SUBMAKE) -C "$$work/$(DIST)" install BUILD=build PREFIX="$$work/prefix" && \
	    cp tests/reference/elf/bubble.rv32im-O2.elf "$$work" && cd "$$work" && rm -r $(DIST) && \
	    prefix/bin/cyclebound validate bubble.rv32im-O2.elf --target ibex --entry task

deb:
	@scripts/install-packages.sh $(BUILD_DEBS) dpkg-dev
	@rm -rf $(BUILD)/deb
	@+$(SUBMAKE) install DESTDIR=$(BUILD)/deb/debian/cyclebound PREFIX=/usr \
	    ZSHDIR=/usr/share/zsh/vendor-completions >/dev/null
	@SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) packaging/deb.sh $(BUILD)/deb $(VERSION) $(BUILD)
