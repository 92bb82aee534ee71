# The build is CMake's; these targets also fetch what it and the tests need, into build/.
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
VENV := build/venv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)

FLAGS_release := -DCMAKE_BUILD_TYPE=RelWithDebInfo -DWEIR_TESTS=OFF -DCMAKE_INSTALL_PREFIX=$(PREFIX)
FLAGS_dev := -DCMAKE_BUILD_TYPE=Debug
FLAGS_asan := $(FLAGS_dev) -DWEIR_SANITIZE=address,undefined
FLAGS_tsan := $(FLAGS_dev) -DWEIR_SANITIZE=thread
PYTEST := $(VENV)/bin/pytest

.PHONY: all build install check test test-engines format lint lint-changed clean
all: compile-release
build: compile-dev

compile-%:
	@test -f build/$*/build.ninja || cmake -S . -B build/$* -G Ninja $(FLAGS_$*) \
		$(if $(shell command -v ccache),-DCMAKE_C_COMPILER_LAUNCHER=ccache) >/dev/null
	@cmake --build build/$* -j $(JOBS)

check-%: compile-%
	ctest --test-dir build/$* -j $(JOBS) --output-on-failure

check: check-dev

format:
	@.ci/lint --fix --changed

lint: build
	@.ci/lint

lint-changed: build
	@.ci/lint --changed

clean:
	rm -rf build
